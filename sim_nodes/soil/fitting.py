"""Fit a few soil values to measurements, and say how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from sim_nodes.core.config import bounds, canonical
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.soil.kernel import EXTENSIONS
from sim_nodes.soil.measurements import Measurements
from sim_nodes.soil.soil import Soil

FITTABLE = (*EXTENSIONS, "shear_modulus", "friction_deg", "cohesion", "kphi", "n")
FOLDS = 5
_SCATTER = 0.05  # of forces over load, of slip, and of sinkage over radius
# The model is least sure of skid, and assumes a wheel that is not buried past its axle.
_TRUST = {"straight": 1.0, "sideways": 0.5, "skid": 0.1, "buried": 0.0}
_PULL = 0.3  # towards the start, so that a value which the data ignore stays there
_UNSUPPORTED = 100.0  # residual of a trial whose load the soil cannot carry


@dataclass(frozen=True)
class Fit:
    start: Soil
    soil: Soil
    spreads: dict[str, float]  # standard error of each fitted value
    warnings: list[str]
    fitted_errors: list[dict[str, Array]]  # for each file, as Measurements.errors
    left_out_errors: list[dict[str, Array]]  # the same, each row from a fit that never saw it


def suggest_values(data: Sequence[Measurements]) -> list[str]:
    """Return the few values that these kinds of run can determine."""
    regimes = {regime for part in data for regime in part.regimes}
    sinkage = any("sinkage" in part.measured for part in data)
    grousers = any(part.wheel.grouser_height for part in data)
    sideways = "sideways" in regimes and any("side_force" in part.measured for part in data)
    useful = {
        "exit_ratio": True,
        "slip_sinkage": sinkage,
        "skid_sinkage": sinkage and "skid" in regimes,
        "side_sinkage": sinkage and "sideways" in regimes,
        "grouser_shear": grousers,
        "grouser_dig": grousers and sinkage,
        "bulldozing": sideways,
        "shear_modulus": not sinkage and not grousers,
    }
    return [name for name, wanted in useful.items() if wanted]


def _residuals(soil: Soil, data: Sequence[Measurements]) -> Array:
    rows = [np.zeros(0)]
    for part in data:
        trust = np.array([_TRUST[regime] for regime in part.regimes])
        for name, error in part.errors(soil).items():
            size = _SCATTER * (part.wheel.radius if name == "sinkage" else 1.0)
            used = np.isfinite(part.measured[name]) & (trust > 0)
            rows.append((trust * np.nan_to_num(error / size, nan=_UNSUPPORTED))[used])
    return np.concatenate(rows)


def _solve(start: Soil, names: Sequence[str], data: Sequence[Measurements]) -> tuple[Soil, Array]:
    """Return the fitted soil and the standard error of each value."""
    usual = Soil.parse("dry_sand")
    first = np.array([getattr(start, name) or getattr(usual, name) for name in names])
    low, high = np.array([bounds(Soil.model_fields[name]) for name in names]).T

    def soil_at(ratios: Array) -> Soil:
        return start.model_copy(update=dict(zip(names, map(float, ratios * first), strict=True)))

    def cost(ratios: Array) -> Array:
        return np.concatenate([_residuals(soil_at(ratios), data), _PULL * (ratios - 1)])

    span = (low / first, high / first)
    result = least_squares(cost, np.ones(len(names)), bounds=span, diff_step=1e-3, xtol=1e-5)
    slopes = result.jac[: -len(names)]
    misfit = result.fun[: -len(names)]
    variance = max(misfit @ misfit / max(len(misfit) - len(names), 1), 0.1)
    covariance = variance * np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(len(names)))
    return soil_at(result.x), np.sqrt(np.abs(np.diag(covariance))) * first


def _left_out(
    start: Soil, names: Sequence[str], data: Sequence[Measurements]
) -> list[dict[str, Array]]:
    """Cross-validate. Repeats of a run share a fold, or they would vouch for each other."""
    keys = sorted({key for part in data for key in part.conditions()})
    folds = [np.array([keys.index(key) % FOLDS for key in part.conditions()]) for part in data]
    errors = [{name: np.full(len(p.trials), np.nan) for name in p.measured} for p in data]
    for fold in range(min(FOLDS, len(keys)) if len(keys) > 1 else 0):
        seen = [p.select(f != fold) for p, f in zip(data, folds, strict=True) if (f != fold).any()]
        soil, _ = _solve(start, names, seen)
        for part, among, into in zip(data, folds, errors, strict=True):
            for name, error in part.errors(soil).items():
                into[name][among == fold] = error[among == fold]
    return errors


def _doubts(soil: Soil, spreads: dict[str, float]) -> list[str]:
    doubts = []
    for name, spread in spreads.items():
        value = getattr(soil, name)
        if spread > 0.5 * max(abs(value), 0.2 * getattr(Soil.parse("dry_sand"), name)):
            doubts.append(f"the data do not determine {name}: {value:.3g} ± {spread:.2g}")
        elif any(abs(value - end) < 0.02 * spread for end in bounds(Soil.model_fields[name]) or ()):
            doubts.append(
                f"{name} ended at its limit, {value:.3g}: it stands in for something else"
            )
    return doubts


def fit_soil(start: Soil, data: Sequence[Measurements], values: Sequence[str] = ()) -> Fit:
    """Fit `values`, or a suggested few, by weighted least squares. The others stay as they are."""
    names = list(dict.fromkeys(map(canonical, values))) or suggest_values(data)
    for name in names:
        if name not in FITTABLE:
            raise unknown_name("value to fit", name, FITTABLE)
    if (count := len(_residuals(start, data))) <= len(names):
        raise InputError(f"{count} usable measurements cannot determine {len(names)} values")
    soil, errors = _solve(start, names, data)
    soil = soil.model_copy(update={name: float(f"{getattr(soil, name):.4g}") for name in names})
    spreads = dict(zip(names, map(float, errors), strict=True))
    warnings = _doubts(soil, spreads)
    if buried := sum(int((part.regimes == "buried").sum()) for part in data):
        warnings.append(f"{buried} trials with the wheel buried past its axle were not fitted")
    fitted = [part.errors(soil) for part in data]
    return Fit(start, soil, spreads, warnings, fitted, _left_out(start, names, data))


def rms_by_regime(data: Measurements, errors: dict[str, Array]) -> dict[tuple[str, str], float]:
    """Return the RMS error for each (regime, quantity) that has rows."""
    return {
        (regime, name): float(np.sqrt(np.mean(error[rows] ** 2)))
        for regime in _TRUST
        for name, error in errors.items()
        if (rows := (data.regimes == regime) & np.isfinite(data.measured[name])).any()
    }
