"""Fit each rig's data again, print the errors, and draw the figures of docs/validation.md."""

from pathlib import Path

from sim_nodes.soil import Soil, Wheel
from sim_nodes.soil.fitting import fit_soil, rms_by_regime
from sim_nodes.soil.measurements import Measurements
from sim_nodes.soil.soil import EXTENSIONS
from sim_nodes.studies.fit import compare, error_table

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared/data/wheel"
CMU = Wheel(radius=0.058, width=0.05)
VIPER = Wheel(radius=0.25, width=0.2, grouser_height=0.025)
RIGS = {
    "cmu_sand": [
        ("cmu_smooth", CMU, None),
        ("cmu_grousered", CMU.replace(grouser_height=0.005), None),
    ],
    "tohoku_sand": [("tohoku_dry_sand", Wheel(radius=0.09, width=0.1, grouser_height=0.01), None)],
    "grc1": [("mgru3_slope_grc1", VIPER, 88 * 9.81 / 4)],
}


def draw(data: Measurements, preset: str) -> None:
    soil = Soil.parse(preset)
    figure = compare(data, {preset: soil, "textbook": soil.textbook()})
    figure.savefig(ROOT / "docs/images" / data.name.replace(".csv", ".png"), dpi=100)


for preset, files in RIGS.items():
    rig = [Measurements.read(DATA / f"{name}.csv", wheel, load=load) for name, wheel, load in files]
    usual = Soil.parse("dry_sand").model_dump(include=set(EXTENSIONS))
    fit = fit_soil(Soil.parse({"preset": preset} | usual), rig)
    print(preset, {name: f"{getattr(fit.soil, name)} ± {e:.2g}" for name, e in fit.spreads.items()})
    for row in error_table(rig, fit)[1:]:
        print("|", " | ".join(map(str, row)), "|")
    for part in rig:
        draw(part, preset)

viper = Measurements.read(DATA / "viper_wheel_grc3.csv", VIPER)
grc1 = Soil.parse("grc1")
print(
    "VIPER on grc1, textbook and preset:",
    [rms_by_regime(viper, viper.errors(s)) for s in (grc1.textbook(), grc1)],
)
draw(viper, "grc1")
