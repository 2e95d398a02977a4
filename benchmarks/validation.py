"""Fit each data set again, print the errors, and draw the soil figures of docs/validation.md.

Name some of the parts to run only those.
"""

import sys
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from soil_data import (
    DATA,
    MARS,
    ROOT,
    TOYOURA,
    VIPER,
    by_preset,
    column,
    curiosity,
    designs,
    rows,
    vehicle_runs,
    wheel_runs,
)

from sim_nodes.core.tables import write_table
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.trials import drive_on_slope, in_parallel, turn_in_place
from sim_nodes.soil import Soil, Trial, Wheel, run_trials
from sim_nodes.soil.fitting import fit_soil, rms_by_regime
from sim_nodes.soil.measurements import Measurements
from sim_nodes.studies.analysis.fit import FitResult, compare, error_table
from sim_nodes.studies.analysis.fit_inputs import read_tables
from sim_nodes.studies.reports.plots import panels

IMAGES = ROOT / "docs/images"
MOON = 1.62
# The six measurable values that each other design set starts from, as published where they are.
OTHER_SANDS = {
    "nakashima_grousers_load": {"friction_deg": 37.2, "cohesion": 0},
    "watanabe_width": {"friction_deg": 35, "cohesion": 0},
    "ding_grousers": {"n": 1.1, "kc": 15.6e3, "kphi": 2407.4e3, "cohesion": 250},
    "kls1_grousers": {"friction_deg": 40.6, "cohesion": 1716},
}


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def draw(data: Measurements, preset: str, name: str = "") -> None:
    soil = Soil.parse(preset)
    figure = compare(data, {preset: soil, "textbook": soil.textbook()})
    figure.savefig(IMAGES / f"{name or Path(data.name).stem}.png", dpi=100)


def predict(preset: str, runs: Measurements) -> None:
    soil = Soil.parse(preset)
    textbook, own = (rms_by_regime(runs, runs.errors(each)) for each in (soil.textbook(), soil))
    for key in own:
        print(runs.name, preset, *key, f"textbook {textbook[key]:.3g}, preset {own[key]:.3g}")


def refit(preset: str, runs: list[Measurements], values: str) -> None:
    for part in runs:
        predict(preset, part)
    fit = fit_soil(Soil.parse(preset), runs, values.split())
    print(preset, {name: f"{getattr(fit.soil, name)} ± {e:.2g}" for name, e in fit.spreads.items()})
    for row in error_table(runs, fit)[1:]:
        print("|", " | ".join(map(str, row)), "|")


def wheels() -> None:
    runs = by_preset()
    viper = wheel_runs("viper_wheel_grc3", VIPER)
    refit("cmu_sand", runs["cmu_sand"], "kphi friction_deg shear_modulus")
    refit("tohoku_sand", runs["tohoku_sand"], "kphi friction_deg shear_modulus backfill")
    refit("grc1", runs["grc1"], "kphi friction_deg shear_modulus")
    predict("grc1", viper)
    draw(viper, "grc1")
    for preset in ("cmu_sand", "tohoku_sand", "grc1"):
        for part in runs[preset]:
            draw(part, preset)


def vehicles() -> None:
    runs = by_preset()
    for preset in ("dumont_dunes", "mars_yard", "grc1_loose"):
        refit(preset, runs[preset][:1], "kphi friction_deg shear_modulus")
        draw(vehicle_runs("scarab") if preset == "grc1_loose" else runs[preset][0], preset, preset)
    predict("grc1_loose", vehicle_runs("scarab", "heading_deg=30"))


def trend(first: Measurements, second: Measurements, soil: Soil) -> str:
    """Compare two designs that differ in one thing, over the slopes or slips that both ran."""
    sizes = [runs.wheel.model_dump() | {"load": runs.loads[0]} for runs in (first, second)]
    differ = [key for key in sizes[0] if sizes[0][key] != sizes[1][key]]
    if "radius" in differ or not all(size["grousers"] for size in sizes):
        differ = [key for key in differ if key != "grouser_height"]  # it goes with those
    name = "slip" if "slip" in first.measured else "drawbar"
    x = [
        np.array([t.slip for t in runs.trials]) if runs.slopes is None else runs.slopes[:, 0]
        for runs in (first, second)
    ]
    common = np.linspace(max(map(min, x)), min(map(max, x)), 20)
    if len(differ) != 1 or common[0] > common[-1]:
        return ""

    def change(before: np.ndarray, after: np.ndarray) -> float:
        unit = 1 if name == "slip" else first.loads[0]
        return np.mean(np.interp(common, x[1], after) - np.interp(common, x[0], before)) / unit

    measured = change(first.measured[name], second.measured[name])
    ours = change(first.predict(soil)[name], second.predict(soil)[name])
    verdict = "right" if measured * ours > 0 else "wrong"
    what = f"{differ[0]} {sizes[0][differ[0]]:g} to {sizes[1][differ[0]]:g}"
    return f"| {what} | {name} | {measured:+.2f} | {ours:+.2f} | {verdict} |"


def design_sets() -> None:
    """Each design is predicted by a soil that was fitted to all the others."""
    figure, axes = panels(1, 3, height=4, sharey=True)
    sands = [(TOYOURA, Soil.parse("toyoura"), ["kphi", "shear_modulus"])]
    sands += [
        (
            (name,),
            Soil.parse({"preset": "toyoura"} | values),
            ["kphi", "shear_modulus", "friction_deg"],
        )
        for name, values in OTHER_SANDS.items()
    ]
    for names, start, values in sands:
        sets = {name: designs(name) for name in names}
        every = [runs for found in sets.values() for runs in found]
        soil = start if names == TOYOURA else fit_soil(start, every, values).soil
        for name, found in sets.items():
            key = "slip" if "slip" in found[0].measured else "drawbar"
            others = [fit_soil(soil, [r for r in every if r is not runs], values) for runs in found]
            left = [runs.errors(fit.soil)[key] for runs, fit in zip(found, others, strict=True)]
            fitted = rms(np.concatenate([runs.errors(soil)[key] for runs in found]))
            print(f"{name}, {key}: fitted {fitted:.3f}, left out {rms(np.concatenate(left)):.3f},")
            print("  by design", [round(rms(errors), 3) for errors in left])
            print(*filter(None, (trend(*pair, soil) for pair in combinations(found, 2))), sep="\n")
            if name in TOYOURA:
                axis = axes[TOYOURA.index(name)]
                for index, (runs, fit) in enumerate(zip(found, others, strict=True)):
                    slopes = runs.slopes[:, 0]
                    axis.plot(slopes, runs.measured["slip"], f"oC{index}", ms=4, label=runs.name)
                    axis.plot(slopes, runs.predict(fit.soil)["slip"], f"C{index}")
                axis.set(title=name.split("_")[0].title(), xlabel="slope, °")
                axis.legend(fontsize="x-small", loc="upper center", bbox_to_anchor=(0.5, -0.18))
    axes[0].set_ylabel("slip")
    figure.savefig(IMAGES / "toyoura.png", dpi=100)


def slip_and_sinkage(
    rover: object, soil: object, slopes: list[float], gravity: float = 9.81, heading: float = 90
) -> np.ndarray:
    config = RoverConfig.parse({"rover": rover, "soil": soil, "gravity": gravity})
    runs = in_parallel(lambda slope: drive_on_slope(config, slope, heading), slopes)
    return np.array([(run.slip, run.sinkage) for run in runs]).T


def gravity() -> None:
    for label, mass, g in (("Earth", 240, 9.81), ("Mars", 240, MARS), ("Moon", 240, MOON)):
        print(label, slip_and_sinkage({"mass": mass}, "grc1", [10], g).ravel())
    print("A sixth of the mass on Earth", slip_and_sinkage({"mass": 40}, "grc1", [10]).ravel())
    exomars = Wheel(radius=0.1425, width=0.12, grouser_height=0.009, grousers=12)
    for preset in ("grc1_loose", "dumont_dunes"):
        trials = [Trial(load=164, slip=slip) for slip in (0.2, 0.7)]
        pulls = [
            run_trials(Soil.parse(preset), exomars, trials, gravity=g).drawbar
            for g in (9.81, MARS, MOON)
        ]
        print(f"{preset}: pull lost at 164 N, Mars and Moon:", (1 - pulls[1:] / pulls[0]).round(2))


def off_earth() -> None:
    for radius in (0.135, 0.145):
        zhurong = {"wheel_radius": radius, "grouser_height": 0.005}
        print("Zhurong", radius, slip_and_sinkage(zhurong, "utopia", [0.55], MARS).ravel())
    yutu = {"suspension": "rocker_bogie", "mass": 135, "wheel_radius": 0.15, "wheel_width": 0.15}
    print("Yutu-2", slip_and_sinkage(yutu, "lunar", [0], MOON).ravel())

    figure, (plates, slopes) = panels(1, 2, height=3.3)
    lunar = Soil.parse("lunar")
    for index, test in enumerate(("a16_15", "a16_16")):
        table = rows("off_earth/apollo_plate")
        table = [row for row in table if row["test"] == test and row["loading"] == "1"]
        pressure = column(table, "load") / (0.0254 * 0.127)
        ours = (pressure / lunar.modulus(0.0254)) ** (1 / lunar.n)
        measured = column(table, "sinkage")
        offset = np.mean(measured - ours)
        modulus = 1 / np.polyfit(pressure, measured, 1)[0]
        print(test, f"{1e3 * rms(ours + offset - measured):.1f} mm", offset, modulus)
        plates.plot(1e3 * (measured - offset), pressure / 1e3, f"oC{index}", ms=4, label=test)
    plates.plot([0, 70], [0, 0.07 * lunar.modulus(0.0254) / 1e3], "k", label="lunar")
    plates.set(
        xlabel="sinkage less an offset, mm", ylabel="pressure, kPa", title="Apollo 16's plate"
    )
    plates.legend()

    table = [row for row in rows("off_earth/mars_slip_slope") if row["rover"] == "curiosity"]
    angles = curiosity().slopes[:, 0].tolist()
    rover = {"preset": "scarecrow", "mass": 900}
    slip, depth = slip_and_sinkage(rover, "gale_sand", angles, MARS)
    spread = column(table, "slip_spread")
    errors = slip - column(table, "slip")
    print(
        f"Curiosity: {rms(errors):.2f}, {(abs(errors) < spread).sum()} of {len(slip)} in the band"
    )
    print("  sinkage", depth.round(3))
    slopes.errorbar(angles, column(table, "slip"), spread, fmt="o", ms=4, label="measured")
    slopes.plot(angles, slip, "k", label="gale_sand")
    slopes.set(xlabel="slope, °", ylabel="slip", title="Curiosity on Gale's sands")
    slopes.legend()
    figure.savefig(IMAGES / "off_earth.png", dpi=100)


def sinkage() -> None:
    table = rows("vehicle/scarecrow_sinkage")
    slips = column(table, "slip")
    measured = column(table, "sinkage")
    figure, (axis,) = panels(1, height=3.3)
    axis.plot(slips, 1e3 * measured, "o", label="measured")
    dunes = Soil.parse("dumont_dunes")
    for label, soil, style in (("dumont_dunes", dunes, "-"), ("textbook", dunes.textbook(), ":")):
        slip, depth = slip_and_sinkage("scarecrow", soil, list(range(25)))
        error = np.interp(slips, slip[slip < 1], depth[slip < 1]) - measured
        print(f"Scarecrow's sinkage, {label}: {1e3 * rms(error):.1f} mm")
        axis.plot(slip[slip < 1], 1e3 * depth[slip < 1], "C0" + style, label=label)
    axis.set(xlabel="slip", ylabel="sinkage, mm", title="Scarecrow's sinkage")
    axis.legend()
    figure.savefig(IMAGES / "scarecrow_sinkage.png", dpi=100)


def turning() -> None:
    husky = {"urdf": DATA / "robots/husky_description/urdf/husky.urdf"}
    loam = Soil.parse("sandy_loam")
    shared = loam.replace(side_loss=Soil.parse("dry_sand").side_loss)
    for label, soil in (("textbook", loam.textbook()), ("shared", shared), ("sandy_loam", loam)):
        config = RoverConfig.parse({"rover": husky, "gravity": "earth"}).replace(soil=soil)
        print(f"Husky's yaw rate over that without slip, {label}: {turn_in_place(config)[0]:.2f}")


def smoothness() -> None:
    pairs = [("scarecrow", "dumont_dunes"), ("scarecrow", "mars_yard"), ("scarab", "grc1_loose")]
    for rover, preset in (*pairs, ("zhurong", "dry_sand")):
        for heading in (90, 0):
            slip = slip_and_sinkage(rover, preset, np.arange(0, 28, 0.5).tolist(), 9.81, heading)[0]
            steps = np.diff(slip[: np.argmax(np.append(abs(slip), 1) >= 0.99) + 1])
            print(f"{rover}, {preset}, heading {heading}: {steps.min():.3f} to {steps.max():.3f}")


def drive_logs() -> None:
    """Fit noisy logs of a known soil, and count the seeds in which each interval holds it."""
    truth = Soil.parse({"preset": "dry_sand", "friction_deg": 30, "shear_modulus": 0.03})
    world = {"rover": "scarecrow", "soil": truth, "gravity": "earth"}
    logs = []
    for slope in (0, 9, 15, 20):
        rover = Rover(RoverConfig.parse(world | {"terrain": {"slope_deg": slope}}))
        rover.drive(0.12)
        logs.append([])
        for _ in range(300):
            rover.advance(0.2)
            logs[-1].append((rover.time, *rover.pose[:3], rover.pose.yaw, rover.wheels.rate.mean()))
    held = Counter()
    for seed in range(10):
        random = np.random.default_rng(seed)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{index}.csv") for index in range(len(logs))]
            for path, log in zip(paths, logs, strict=True):
                noisy = random.normal(log, (0, 0.02, 0.02, 0.03, 0.01, 0.01))
                write_table(path, ("time", "x", "y", "z", "yaw", "wheel_speed"), noisy.tolist())
            tables, _ = read_tables(paths, "scarecrow")
        outcome = FitResult.of(Soil.parse("dry_sand"), tables, [], 9.81)
        intervals = {name: outcome.interval(name) for name in outcome.soil.uncertainty.relative}
        print(seed, {name: f"{low:.3g} to {high:.3g}" for name, (low, high) in intervals.items()})
        held.update(n for n, (low, high) in intervals.items() if low < getattr(truth, n) < high)
    print("Seeds in which the interval holds the truth:", dict(held))


for part in (
    *(wheels, vehicles, design_sets, gravity, off_earth),
    *(sinkage, turning, smoothness, drive_logs),
):
    if part.__name__ in sys.argv or not sys.argv[1:]:
        part()
