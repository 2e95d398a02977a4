"""From the options of `sim-nodes fit` to its tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sim_nodes.core.config import parse_gravity
from sim_nodes.core.errors import InputError
from sim_nodes.rover import RoverConfig
from sim_nodes.soil import Trial, Wheel
from sim_nodes.soil.laws import DEFAULT
from sim_nodes.soil.measurements import Measurements, Sheet
from sim_nodes.soil.plates import PlateRow, PlateTests
from sim_nodes.studies.analysis.drive_bags import read_bag_log
from sim_nodes.studies.analysis.drive_logs import (
    BAG_SUFFIXES,
    NoSteadyDriveError,
    is_drive_log,
    read_csv_log,
    slip_against_slope,
)
from sim_nodes.studies.analysis.fit import whole_vehicle
from sim_nodes.studies.analysis.inspection import read_rover

_MOST_DRIVES = 200  # rows that a whole rover drives


def _drive_log(
    path: Path, config: RoverConfig | None, pose_topic: str | None
) -> tuple[Measurements, str]:
    if not config:
        raise InputError(f"{path}: is a drive log, so give the --rover that drove it")
    if path.is_file() and path.suffix.lower() not in BAG_SUFFIXES:
        log, note = read_csv_log(path, config.mechanism)
    else:
        log, note = read_bag_log(path, config.mechanism, pose_topic)
    wheel = config.mechanism.wheel
    rows = slip_against_slope(log, wheel.radius, path)
    trials = [Trial(load=config.wheel_load, slip=slip) for slip in rows[:, 2]]
    slips = {"slip": rows[:, 2]}
    vehicle = whole_vehicle(config)
    return Measurements(path.name, wheel, config.gravity, trials, slips, rows[:, :2], vehicle), note


def _wheel_runs(
    sheet: Sheet,
    config: RoverConfig | None,
    sizes: dict[str, object],
    load: float | None,
    gravity: float,
) -> Measurements:
    if not config and not sizes.keys() >= {"radius", "width"}:
        raise InputError(f"{sheet.path}: give the wheel's --radius and --width, or --rover")
    wheel = Wheel.parse((config.mechanism.wheel.model_dump() if config else {}) | sizes)
    if not (config and sheet.is_tilt_bed):
        return sheet.runs(wheel, gravity, load)
    if wheel != config.mechanism.wheel or load or "load" in sheet.table.used:
        raise InputError(
            f"{sheet.path}: --rover gives the wheels and their load, so leave those out"
        )
    if len(sheet.table.rows) > _MOST_DRIVES:
        raise InputError(
            f"{sheet.path}: a rover drives at most {_MOST_DRIVES} rows: average them in bins"
        )
    return sheet.runs(wheel, gravity, config.wheel_load, whole_vehicle(config))


def read_tables(
    tables: Sequence[Path],
    rover: str | None = None,
    radius: float | None = None,
    width: float | None = None,
    grouser_height: Sequence[float] = (),
    grousers: Sequence[int] = (),
    load: float | None = None,
    gravity: str = "earth",
    only: Sequence[str] = (),
    pose_topic: str | None = None,
    model: str | None = None,
    slip_radius: str | None = None,
    stiffness: float | None = None,
) -> tuple[list[PlateTests | Measurements], list[str]]:
    """Return the tables, and a note for each on which of its columns were used.

    The arguments are the options of `sim-nodes fit`.
    """
    for option, given in (("--grouser-height", grouser_height), ("--grousers", grousers)):
        if len(given) not in (0, 1, len(tables)):
            raise InputError(f"give {option} once, or once for each table")
    if not all("=" in choice for choice in only):
        raise InputError("--only takes COLUMN=VALUE, such as heading_deg=90")
    chosen = {title.strip(): value.strip() for title, _, value in (c.partition("=") for c in only)}
    config = RoverConfig.parse({"rover": read_rover(rover), "gravity": gravity}) if rover else None
    found: list[PlateTests | Measurements] = []
    notes = []
    unusable = None
    for index, path in enumerate(tables):
        if is_drive_log(path):
            if chosen:
                raise InputError(f"{path}: is a drive log, whose rows --only cannot choose")
            try:
                runs, note = _drive_log(path, config, pose_topic)
                found.append(runs)
            except NoSteadyDriveError as error:
                note = f"Left out {error}"
                unusable = error
            notes.append(note)
            continue
        sheet = Sheet.read(path, chosen)
        notes.append(sheet.columns_note())
        if sheet.model is PlateRow:
            found.append(sheet.plates())
            continue
        options: dict[str, object] = {
            "slip_radius": slip_radius,
            "stiffness": stiffness,
            "radius": radius,
            "width": width,
            "grouser_height": grouser_height[index % len(grouser_height)]
            if grouser_height
            else None,
            "grousers": grousers[index % len(grousers)] if grousers else None,
        }
        sizes = {key: value for key, value in options.items() if value is not None}
        found.append(_wheel_runs(sheet, config, sizes, load, parse_gravity(gravity)))
    if unusable and not found:
        raise unusable
    law = RoverConfig.parse({"model": model or DEFAULT}).model
    return [
        replace(each, model=law) if isinstance(each, Measurements) else each for each in found
    ], notes
