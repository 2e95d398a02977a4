"""From the options of `sim-nodes fit` to its tables."""

from collections.abc import Sequence
from pathlib import Path

from sim_nodes.core.config import parse_gravity
from sim_nodes.core.errors import InputError
from sim_nodes.rover import RoverConfig
from sim_nodes.soil import Wheel
from sim_nodes.soil.measurements import Measurements, Sheet
from sim_nodes.soil.plates import PlateRow, PlateTests
from sim_nodes.studies.fit import whole_vehicle
from sim_nodes.studies.inspection import read_rover

_MOST_DRIVES = 200  # rows that a whole rover drives


def read_tables(
    tables: Sequence[Path],
    rover: str | None = None,
    radius: float | None = None,
    width: float | None = None,
    grouser_height: Sequence[float] = (),
    load: float | None = None,
    gravity: str = "earth",
    only: Sequence[str] = (),
) -> tuple[list[PlateTests | Measurements], list[str]]:
    """Return the tables, and a note for each on which of its columns were used."""
    if len(grouser_height) not in (0, 1, len(tables)):
        raise InputError("give --grouser-height once, or once for each table")
    if not all("=" in choice for choice in only):
        raise InputError("--only takes COLUMN=VALUE, such as heading_deg=90")
    chosen = {title.strip(): value.strip() for title, _, value in (c.partition("=") for c in only)}
    config = RoverConfig.parse({"rover": read_rover(rover), "gravity": gravity}) if rover else None
    found: list[PlateTests | Measurements] = []
    sheets = [Sheet.read(path, chosen) for path in tables]
    for index, sheet in enumerate(sheets):
        if sheet.model is PlateRow:
            found.append(sheet.plates())
            continue
        height = grouser_height[index % len(grouser_height)] if grouser_height else None
        sizes = {"radius": radius, "width": width, "grouser_height": height}
        sizes = {key: value for key, value in sizes.items() if value is not None}
        if not config and (radius is None or width is None):
            raise InputError(f"{sheet.path}: give the wheel's --radius and --width, or --rover")
        wheel = Wheel.parse((config.mechanism.wheel.model_dump() if config else {}) | sizes)
        if not (config and sheet.is_tilt_bed):
            found.append(sheet.runs(wheel, parse_gravity(gravity), load))
            continue
        if wheel != config.mechanism.wheel or load or "load" in sheet.table.used:
            raise InputError(
                f"{sheet.path}: --rover gives the wheels and their load, so leave those out"
            )
        if len(sheet.table.rows) > _MOST_DRIVES:
            raise InputError(
                f"{sheet.path}: a rover drives at most {_MOST_DRIVES} rows: average them in bins"
            )
        found.append(sheet.runs(wheel, config.gravity, config.wheel_load, whole_vehicle(config)))
    return found, [sheet.columns_note() for sheet in sheets]
