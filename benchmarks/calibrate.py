"""Fit the law's shared constants, and the fitted presets, to all the measurements at once.

It prints values for `effects.py` and `presets.yaml`, and starts from those that are there. A whole
rover is taken as one wheel, plus the difference between the two, which is measured in each round.

Left out: Zhurong, Yutu-2, Apollo, VIPER, Scarab across the slope, and every design set but Toyoura.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares
from soil_data import as_single_wheel, by_preset, curiosity

from sim_nodes.soil import Soil, Wheel
from sim_nodes.soil.effects import CONSTANTS
from sim_nodes.soil.measurements import Measurements
from sim_nodes.soil.testbed import slip_on_slopes

STRAIGHT = [
    *("patch_length", "cohesion_arc", "exit_ratio", "rim_grip", "smooth_loss", "grouser_burial"),
    *("grouser_count", "slip_sinkage", "grouser_dig", "rim_dig", "half_dig", "backfill"),
    "backfill_patch",
]
DRAGGED = [
    *("skid_sinkage", "side_sinkage", "shedding", "side_loss", "bulldozing", "tread_share"),
    *("wall_friction", "sweeping", "spin_sweeping", "glancing", "sidling"),
]
OWN = {
    "toyoura": ["kphi", "shear_modulus"],
    "cmu_sand": ["kphi", "friction_deg", "shear_modulus"],
    "tohoku_sand": ["kphi", "friction_deg", "shear_modulus", "backfill"],
    "grc1": ["kphi", "friction_deg", "shear_modulus"],
    "dumont_dunes": ["kphi", "friction_deg", "shear_modulus"],
    "mars_yard": ["kphi", "friction_deg", "shear_modulus"],
    "grc1_loose": ["kphi", "friction_deg", "shear_modulus"],
}
# The RMS error that counts as one, by file, motion and quantity: about the least that a fit to that
# file alone has reached. Each of these weighs the same, however many rows it has.
AIMS = {
    "cmu_smooth.csv": {
        "straight": {"drawbar": 0.035, "sinkage": 0.002},
        "sideways": {"drawbar": 0.045, "side_force": 0.045, "sinkage": 0.003},
        "skid": {"drawbar": 0.12, "side_force": 0.074, "sinkage": 0.003},
        "buried": {"drawbar": 0.16, "side_force": 0.22, "sinkage": 0.008},
    },
    "cmu_grousered.csv": {
        "straight": {"drawbar": 0.028, "sinkage": 0.002},
        "sideways": {"drawbar": 0.065, "side_force": 0.092, "sinkage": 0.003},
        "skid": {"drawbar": 0.11, "side_force": 0.065, "sinkage": 0.003},
        "buried": {"drawbar": 0.15, "side_force": 0.33, "sinkage": 0.01},
    },
    "scarecrow_sinkage": {"straight": {"sinkage": 0.007}},
}
USUAL_AIM = {"toyoura": 0.11, "dumont_dunes": 0.025, "mars_yard": 0.028, "grc1_loose": 0.025}
USUAL_AIM |= {"tohoku_sand": 0.035, "grc1": 0.05, "gale_sand": 0.2}
CONFIDENCE = 4.0  # of each of those, against the first guesses
PRIOR = {
    "friction_deg": 0.1,
    "kphi": 1.5,
    "shear_modulus": 0.4,
}  # of a logarithm; 0.7 for any other
# What is physical: a grouser moves little more than it sweeps, and no sand here is mud or rock.
RANGES = {"exit_ratio": (0.1, 0.8), "sidling": (0.01, 1.0), "grouser_dig": (0.3, 1.6)}
RANGES |= {"shear_modulus": (0.003, 0.05), "kphi": (1e5, 2e7)}
RANGES |= {"mars_yard.kphi": (1.5e6, 2e7), "grc1.kphi": (1e6, 2e7)}
LEAST_RISE = 7.0  # degrees of slope for each unit of slip

RUNS = by_preset() | {"gale_sand": [curiosity()]}
SOILS = {name: Soil.parse(name) for name in RUNS}
KNOWN: dict[tuple[object, ...], np.ndarray] = {}
GUESSES: dict[tuple[str, str], float] = {}


def set_values(keys: list[tuple[str, str]], values: np.ndarray) -> None:
    for (preset, name), value in zip(keys, values.tolist(), strict=True):
        if preset:
            SOILS[preset] = SOILS[preset].model_copy(update={name: value})
        else:
            CONSTANTS[name] = CONSTANTS[name]._replace(shared=value)
    for preset, soil in SOILS.items():  # which takes the shared constants again
        SOILS[preset] = Soil.parse(soil.model_dump(exclude_unset=True))


def misfit(preset: str, runs: Measurements, offset: np.ndarray | float = 0.0) -> np.ndarray:
    key = (id(runs), id(offset), SOILS[preset], *CONSTANTS.values())
    if key not in KNOWN:
        parts = []
        for name, error in as_single_wheel(runs).errors(SOILS[preset]).items():
            for regime in np.unique(runs.regimes):
                aim = AIMS.get(runs.name, {}).get(regime, {}).get(name) or USUAL_AIM.get(preset)
                rows = np.isfinite(runs.measured[name]) & (runs.regimes == regime)
                if aim and rows.any():
                    scaled = np.nan_to_num((error + offset)[rows] / aim, nan=20)
                    parts.append(CONFIDENCE * scaled / np.sqrt(rows.sum()))
        KNOWN[key] = np.concatenate(parts)
    return KNOWN[key]


def steepness() -> np.ndarray:
    """Return how far the slip of a smooth wheel on weak soil rises too fast with the slope."""
    soil = SOILS["dumont_dunes"].replace(friction_deg=24, shear_modulus=0.008)
    slopes = np.arange(0, 24, 0.5)
    slips = slip_on_slopes(soil, Wheel(radius=0.25, width=0.3), 500, np.radians(slopes))
    return np.array([100 * max(np.diff(slips).max() - 0.5 / LEAST_RISE, 0.0)])


def fit(keys: list[tuple[str, str]], residuals: Callable[[], list[np.ndarray]]) -> None:
    first = np.array([getattr(SOILS[p], name) if p else CONSTANTS[name].shared for p, name in keys])
    pull = np.array([1 / PRIOR.get(name, 0.7) for _, name in keys])
    guess = np.array([GUESSES.setdefault(*pair) for pair in zip(keys, first, strict=True)])
    ranges = [RANGES.get(".".join(key)) or RANGES.get(key[1], (1e-4, 1e3)) for key in keys]

    def scaled(logs: np.ndarray) -> np.ndarray:
        set_values(keys, first * np.exp(logs))
        return np.concatenate([*residuals(), pull * (logs + np.log(first / guess))])

    limits = np.log(np.transpose(ranges) / first)
    start = np.clip(0.0, limits[0] + 0.03, limits[1] - 0.03)
    KNOWN.clear()
    found = least_squares(scaled, start, bounds=limits, ftol=1e-3, x_scale=1 / pull)
    scaled(found.x)


def fit_round() -> None:
    parts = [(preset, runs) for preset in OWN for runs in RUNS[preset]]
    offsets = [
        runs.predict(SOILS[preset])["slip"].clip(max=1)
        - as_single_wheel(runs).predict(SOILS[preset])["slip"]
        if runs.vehicle
        else 0.0
        for preset, runs in parts
    ]
    keys = [("", name) for name in STRAIGHT + DRAGGED] + [(p, name) for p in OWN for name in OWN[p]]
    fit(
        keys,
        lambda: [*(misfit(*part, o) for part, o in zip(parts, offsets, strict=True)), steepness()],
    )


if __name__ == "__main__":
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 2):
        fit_round()
    OWN["gale_sand"] = ["kphi", "shear_modulus"]
    fit(
        [("gale_sand", name) for name in OWN["gale_sand"]],
        lambda: [misfit("gale_sand", *RUNS["gale_sand"])],
    )
    for name in (*STRAIGHT, *DRAGGED):
        print(f"{name}: {CONSTANTS[name].shared:.3g}")
    for preset, names in OWN.items():
        print(preset, {name: float(f"{getattr(SOILS[preset], name):.3g}") for name in names})
