"""The measurements that the soil law is fitted to and checked against, from `../shared/data`."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sim_nodes.rover import RoverConfig
from sim_nodes.soil import Trial, Wheel
from sim_nodes.soil.measurements import Measurements
from sim_nodes.studies.analysis.fit_inputs import read_tables

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared/data"
TOYOURA = ("yoshida_size", "inotsume_grousers", "sutoh_grouser_count")
CMU = Wheel(radius=0.058, width=0.05)
VIPER = Wheel(radius=0.25, width=0.2, grouser_height=0.025)
MARS = 3.71


def rows(name: str) -> list[dict[str, str]]:
    with (DATA / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def column(table: list[dict[str, str]], name: str) -> np.ndarray:
    return np.array([float(row[name]) for row in table])


def on_slopes(
    name: str, wheel: Wheel, load: float, table: list[dict[str, str]], gravity: float = 9.81
) -> Measurements:
    slips = column(table, "slip")
    slopes = np.column_stack([column(table, "slope_deg"), np.full(len(table), 90)])
    trials = [Trial(load=load, slip=slip) for slip in slips]
    return Measurements(name, wheel, gravity, trials, {"slip": slips}, slopes)


def designs(name: str) -> list[Measurements]:
    """Return the runs of each wheel design and load in a file of `design/`."""
    keys = ("wheel_radius", "wheel_width", "grousers", "grouser_height", "load")
    groups = defaultdict(list)
    for row in rows(f"design/{name}"):
        groups[tuple(float(row[key]) for key in keys)].append(row)
    found = []
    for (radius, width, count, height, load), table in groups.items():
        wheel = Wheel.model_construct(
            radius=radius, width=width, grousers=int(count), grouser_height=height
        )
        label = f"r {1e3 * radius:g}, b {1e3 * width:g}, {count:g} × {1e3 * height:g}, {load:g} N"
        if "slope_deg" in table[0]:
            found.append(on_slopes(label, wheel, load, table))
        else:
            trials = [Trial(load=load, slip=slip) for slip in column(table, "slip")]
            measured = {key: column(table, key) for key in ("drawbar", "sinkage")}
            found.append(Measurements(label, wheel, 9.81, trials, measured))
    return found


def wheel_runs(name: str, wheel: Wheel, load: float | None = None) -> Measurements:
    return Measurements.read(DATA / f"wheel/{name}.csv", wheel, load=load)


def vehicle_runs(rover: str, *only: str) -> Measurements:
    return read_tables([DATA / f"vehicle/{rover}_slope.csv"], rover, only=only)[0][0]


def scarecrow_sinkage() -> Measurements:
    """Scarecrow's mean sinkage on the dunes, as one wheel at each slip."""
    table = rows("vehicle/scarecrow_sinkage")
    config = RoverConfig.parse({"rover": "scarecrow", "gravity": "earth"})
    trials = [Trial(load=config.wheel_load, slip=slip) for slip in column(table, "slip")]
    measured = {"sinkage": column(table, "sinkage")}
    return Measurements("scarecrow_sinkage", config.mechanism.wheel, 9.81, trials, measured)


def curiosity() -> Measurements:
    """Curiosity on Gale's sands: 900 kg on Scarecrow's wheels."""
    table = [row for row in rows("off_earth/mars_slip_slope") if row["rover"] == "curiosity"]
    wheel = RoverConfig.parse({"rover": "scarecrow"}).mechanism.wheel
    return on_slopes("curiosity", wheel, 900 * MARS / 6, table, MARS)


def by_preset() -> dict[str, list[Measurements]]:
    """Return the runs that each fitted preset stands for."""
    return {
        "toyoura": [design for name in TOYOURA for design in designs(name)],
        "cmu_sand": [
            wheel_runs("cmu_smooth", CMU),
            wheel_runs("cmu_grousered", CMU.replace(grouser_height=0.005)),
        ],
        "tohoku_sand": [
            wheel_runs("tohoku_dry_sand", Wheel(radius=0.09, width=0.1, grouser_height=0.01))
        ],
        "grc1": [wheel_runs("mgru3_slope_grc1", VIPER, 88 * 9.81 / 4)],
        "dumont_dunes": [vehicle_runs("scarecrow", "soil=dumont_dunes"), scarecrow_sinkage()],
        "mars_yard": [vehicle_runs("scarecrow", "soil=mars_yard")],
        "grc1_loose": [vehicle_runs("scarab", "heading_deg=90")],
    }


def as_single_wheel(runs: Measurements) -> Measurements:
    return replace(runs, vehicle=None)
