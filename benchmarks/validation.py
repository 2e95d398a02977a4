"""Fit each data set again, print the errors, and draw the figures of docs/validation.md."""

import sys
from pathlib import Path

import numpy as np

from sim_nodes.rover import RoverConfig
from sim_nodes.rover.trials import drive_on_slope, in_parallel, turn_in_place
from sim_nodes.soil import Soil, Wheel
from sim_nodes.soil.fitting import fit_soil, rms_by_regime
from sim_nodes.soil.measurements import Measurements
from sim_nodes.studies.fit import compare, error_table
from sim_nodes.studies.fit_inputs import read_tables
from sim_nodes.studies.report import panels

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared/data"
CMU = Wheel(radius=0.058, width=0.05)
VIPER = Wheel(radius=0.25, width=0.2, grouser_height=0.025)


def wheel_runs(name: str, wheel: Wheel, load: float | None = None) -> Measurements:
    return Measurements.read(DATA / f"wheel/{name}.csv", wheel, load=load)


def vehicle_runs(rover: str, *only: str) -> Measurements:
    return read_tables([DATA / f"vehicle/{rover}_slope.csv"], rover, only=only)[0][0]


def draw(data: Measurements, preset: str, name: str = "") -> None:
    soil = Soil.parse(preset)
    figure = compare(data, {preset: soil, "textbook": soil.textbook()})
    figure.savefig(ROOT / "docs/images" / f"{name or Path(data.name).stem}.png", dpi=100)


def refit(preset: str, runs: list[Measurements], values: str) -> None:
    fit = fit_soil(Soil.parse(preset), runs, values.split())
    print(preset, {name: f"{getattr(fit.soil, name)} ± {e:.2g}" for name, e in fit.spreads.items()})
    for row in error_table(runs, fit)[1:]:
        print("|", " | ".join(map(str, row)), "|")


def predict(preset: str, runs: Measurements) -> None:
    soil = Soil.parse(preset)
    errors = [rms_by_regime(runs, runs.errors(each)) for each in (soil.textbook(), soil)]
    print(f"{runs.name} on {preset} with no fit, textbook and preset:", errors)


def wheels() -> None:
    cmu = [
        wheel_runs("cmu_smooth", CMU),
        wheel_runs("cmu_grousered", CMU.replace(grouser_height=0.005)),
    ]
    tohoku = wheel_runs("tohoku_dry_sand", Wheel(radius=0.09, width=0.1, grouser_height=0.01))
    mgru3 = wheel_runs("mgru3_slope_grc1", VIPER, 88 * 9.81 / 4)
    viper = wheel_runs("viper_wheel_grc3", VIPER)
    sinking = "exit_ratio slip_sinkage skid_sinkage side_sinkage grouser_dig"
    refit("cmu_sand", cmu, f"{sinking} backfill bulldozing")
    refit("tohoku_sand", [tohoku], "exit_ratio grouser_shear")
    refit("grc1", [mgru3], "cohesion backfill")
    predict("grc1", viper)
    for runs, preset in zip(
        [*cmu, tohoku, mgru3, viper], ["cmu_sand"] * 2 + ["tohoku_sand"] + ["grc1"] * 2, strict=True
    ):
        draw(runs, preset)


def vehicles() -> None:
    for preset in ("dumont_dunes", "mars_yard"):
        runs = vehicle_runs("scarecrow", f"soil={preset}")
        refit(preset, [runs], "smooth_loss backfill")
        draw(runs, preset, preset)
    refit("grc1_loose", [vehicle_runs("scarab", "heading_deg=90")], "kphi backfill")
    predict("grc1_loose", vehicle_runs("scarab", "heading_deg=30"))
    draw(vehicle_runs("scarab"), "grc1_loose", "grc1_loose")


def slip_and_sinkage(rover: str, soil: Soil, slopes: np.ndarray, heading: float = 90) -> np.ndarray:
    config = RoverConfig.parse({"rover": {"preset": rover}, "gravity": "earth"}).replace(soil=soil)
    runs = in_parallel(lambda slope: drive_on_slope(config, slope, heading), slopes.tolist())
    return np.array([(run.slip, run.sinkage) for run in runs]).T


def sinkage() -> None:
    path = DATA / "vehicle/scarecrow_sinkage.csv"
    slips, measured = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2)).T
    figure, (axis,) = panels(1, height=3.3)
    axis.plot(slips, 1e3 * measured, "o", label="measured")
    dunes = Soil.parse("dumont_dunes")
    for label, soil, style in (("dumont_dunes", dunes, "-"), ("textbook", dunes.textbook(), ":")):
        slip, depth = slip_and_sinkage("scarecrow", soil, np.arange(25.0))
        slip, depth = slip[slip < 1], depth[slip < 1]
        error = np.interp(slips, slip, depth) - measured
        print(f"Scarecrow's sinkage, {label}: {1e3 * np.sqrt(np.mean(error**2)):.1f} mm")
        axis.plot(slip, 1e3 * depth, "C0" + style, label=label)
    axis.set(xlabel="slip", ylabel="sinkage, mm", title="Scarecrow's sinkage, not fitted")
    axis.legend()
    figure.savefig(ROOT / "docs/images/scarecrow_sinkage.png", dpi=100)


def turning() -> None:
    husky = {"urdf": DATA / "robots/husky_description/urdf/husky.urdf"}
    loam = Soil.parse("sandy_loam")
    for label, soil in (
        ("textbook", loam.textbook()),
        ("no side_loss", loam.replace(side_loss=0)),
        ("sandy_loam", loam),
    ):
        config = RoverConfig.parse({"rover": husky, "gravity": "earth"}).replace(soil=soil)
        print(f"Husky's yaw rate over that without slip, {label}: {turn_in_place(config)[0]:.2f}")


def smoothness() -> None:
    pairs = [("scarecrow", "dumont_dunes"), ("scarecrow", "mars_yard"), ("scarab", "grc1_loose")]
    for rover, preset in (*pairs, ("zhurong", "dry_sand")):
        for heading in (90, 0, -90):
            slip = slip_and_sinkage(rover, Soil.parse(preset), np.arange(0, 28, 0.5), heading)[0]
            steps = np.diff(slip[: np.argmax(np.append(abs(slip), 1) >= 0.99) + 1])
            print(f"{rover}, {preset}, heading {heading}: {steps.min():.3f} to {steps.max():.3f}")


PARTS = {part.__name__: part for part in (wheels, vehicles, sinkage, turning, smoothness)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
