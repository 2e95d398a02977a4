"""Fit a few soil values to measurements, and say how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from sim_nodes.core.config import bounds, canonical
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.soil.arc import TALLEST_GROUSER
from sim_nodes.soil.measurements import Measurements
from sim_nodes.soil.soil import Soil
from sim_nodes.soil.state import EXTENSIONS

FITTABLE = (*EXTENSIONS, "shear_modulus", "friction_deg", "cohesion", "kphi", "n")
FOLDS = 5
_SCATTER = 0.05  # of forces over load, of slip, and of sinkage over radius
_TRUST = {"straight": 1.0, "sideways": 0.5, "skid": 0.4, "buried": 0.1}  # as the repeats scatter
_PULL = 0.3  # towards the start, so that a value which the data ignore stays there
_UNSUPPORTED = 100.0  # residual of a trial whose load the soil cannot carry
_VAGUEST = 0.6  # standard error over size, beyond which data do not determine a value
_FAILED = 2.4  # RMS residual, in units of _SCATTER


@dataclass(frozen=True)
class Fit:
    start: Soil
    soil: Soil
    spreads: dict[str, float]  # standard error of each fitted value
    warnings: list[str]
    failure: str | None  # why the result should not be used
    fitted_errors: list[dict[str, Array]]  # for each file, as Measurements.errors
    left_out_errors: list[dict[str, Array]]  # the same, each row from a fit that never saw it


def _typical(name: str) -> float:
    return float(getattr(Soil.parse("dry_sand"), name) or 0.2)


def _weighed(
    data: Sequence[Measurements], columns: Sequence[dict[str, Array]], scaled: bool = True
) -> Array:
    """Return the values of the rows that were measured, in one vector, as residuals if `scaled`."""
    rows = [np.zeros(0)]
    for part, errors in zip(data, columns, strict=True):
        trust = np.array([_TRUST[regime] for regime in part.regimes])
        for name, error in errors.items():
            size = _SCATTER * (part.wheel.radius if name == "sinkage" else 1.0)
            values = trust * np.nan_to_num(error / size, nan=_UNSUPPORTED) if scaled else error
            rows.append(values[np.isfinite(part.measured[name])])
    return np.concatenate(rows)


class _Problem:
    """Least squares in the ratios of some values to their first guesses."""

    def __init__(self, start: Soil, names: Sequence[str], data: Sequence[Measurements]) -> None:
        self.start, self.names, self.data = start, list(names), data
        self.first = np.array([getattr(start, name) or _typical(name) for name in names])
        self.span = np.array([bounds(Soil.model_fields[name]) for name in names]).T / self.first
        self.simulated = any(part.vehicle for part in data)
        self.nudge = 0.04 if self.simulated else 1e-3  # the soil's grid roughens a drive

    def soil_at(self, ratios: Array) -> Soil:
        values = dict(zip(self.names, map(float, ratios * self.first), strict=True))
        return self.start.model_copy(update=values)

    def residuals(self, ratios: Array) -> Array:
        soil = self.soil_at(ratios)
        return _weighed(self.data, [part.errors(soil) for part in self.data])

    def slopes(self, ratios: Array) -> Array:
        here, columns = self.residuals(ratios), []
        for unit, ratio, high in zip(np.eye(len(ratios)), ratios, self.span[1], strict=True):
            step = self.nudge * max(ratio, 0.2) * (1 if ratio * (1 + self.nudge) < high else -1)
            columns.append((self.residuals(ratios + step * unit) - here) / step)
        return np.column_stack(columns)

    def solve(self) -> tuple[Array, Array, Array]:
        """Return the best ratios, and the residuals and their slopes there."""
        count = len(self.names)
        result = least_squares(
            lambda ratios: np.concatenate([self.residuals(ratios), _PULL * (ratios - 1)]),
            np.ones(count),
            lambda ratios: np.vstack([self.slopes(ratios), _PULL * np.eye(count)]),
            bounds=self.span,
            xtol=self.nudge / 10,
            ftol=self.nudge / 2,
            max_nfev=15 if self.simulated else 100,
        )
        return result.x, result.fun[:-count], result.jac[:-count]


def _spreads(slopes: Array) -> Array:
    return np.sqrt(
        np.abs(np.diag(np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(slopes.shape[1]))))
    )


def suggest_values(
    start: Soil, data: Sequence[Measurements], settled: Sequence[str] = ()
) -> list[str]:
    """Return the values that the runs determine, taking the most telling ones first.

    A value is added if, with it, the scatter of the runs leaves every one chosen sure enough.
    """
    regimes = {regime for part in data for regime in part.regimes}
    sinkage = any("sinkage" in part.measured for part in data)
    grousers = any(part.wheel.grouser_height for part in data)
    bare = all(p.wheel.grouser_height < TALLEST_GROUSER / 2 * p.wheel.radius for p in data)
    useful = {
        "exit_ratio": sinkage,
        "slip_sinkage": sinkage,
        "skid_sinkage": sinkage and "skid" in regimes,
        "side_sinkage": sinkage and "sideways" in regimes,
        "grouser_dig": sinkage and grousers,
        "bulldozing": regimes != {"straight"},
        "smooth_loss": not sinkage and bare,
        "friction_deg": not sinkage and not bare,
        "backfill": True,
        "shear_modulus": not sinkage,
        "grouser_shear": sinkage and grousers,
        "kphi": not sinkage,
    }
    names = [name for name, wanted in useful.items() if wanted and name not in settled]
    slopes, chosen = _Problem(start, names, data).slopes(np.ones(len(names))), list[int]()
    for index in range(len(names)):
        if (
            2 * len(chosen) < len(slopes) - 1
            and _spreads(slopes[:, [*chosen, index]]).max() < _VAGUEST
        ):
            chosen.append(index)
    if not chosen:
        raise InputError(f"these runs determine none of {', '.join(names)}: name some in --values")
    return [names[index] for index in chosen]


def _left_out(problem: _Problem, best: tuple[Array, Array, Array]) -> list[dict[str, Array]]:
    """Cross-validate. Repeats of a run share a fold, or they would vouch for each other.

    With a whole rover, each fold's fit is one Gauss-Newton step from the best one.
    """
    data, (ratios, residuals, slopes) = problem.data, best
    keys = sorted({key for part in data for key in part.conditions()})
    folds = [np.array([keys.index(key) % FOLDS for key in part.conditions()]) for part in data]
    errors = [{name: np.full(len(p.trials), np.nan) for name in p.measured} for p in data]
    of_row = _weighed(
        data, [dict.fromkeys(p.measured, f) for p, f in zip(data, folds, strict=True)], False
    )
    for fold in range(min(FOLDS, len(keys)) if len(keys) > 1 else 0):
        if problem.simulated:
            rows = np.vstack([slopes[of_row != fold], _PULL * np.eye(len(ratios))])
            misfit = np.concatenate([residuals[of_row != fold], _PULL * (ratios - 1)])
            own = np.clip(ratios - np.linalg.lstsq(rows, misfit, rcond=None)[0], *problem.span)
        else:
            seen = [
                p.select(f != fold) for p, f in zip(data, folds, strict=True) if (f != fold).any()
            ]
            own = _Problem(problem.start, problem.names, seen).solve()[0]
        for part, among, into in zip(data, folds, errors, strict=True):
            if (among == fold).any():
                for name, error in part.select(among == fold).errors(problem.soil_at(own)).items():
                    into[name][among == fold] = error
    return errors


def _doubts(soil: Soil, spreads: dict[str, float]) -> list[str]:
    doubts = []
    for name, spread in spreads.items():
        value = getattr(soil, name)
        if spread > _VAGUEST * max(abs(value), 0.2 * _typical(name)):
            doubts.append(f"the data do not determine {name}: {value:.3g} ± {spread:.2g}")
        elif any(abs(value - end) < 0.02 * spread for end in bounds(Soil.model_fields[name]) or ()):
            doubts.append(
                f"{name} ended at its limit, {value:.3g}: it stands in for something else"
            )
    return doubts


def fit_soil(
    start: Soil,
    data: Sequence[Measurements],
    values: Sequence[str] = (),
    settled: Sequence[str] = (),
) -> Fit:
    """Fit `values`, or a suggested few that are not `settled`, by weighted least squares.

    The others stay as they are.
    """
    names = list(dict.fromkeys(map(canonical, values))) or suggest_values(start, data, settled)
    for name in names:
        if name not in FITTABLE:
            raise unknown_name("value to fit", name, FITTABLE)
    count = sum(
        int(np.isfinite(column).sum()) for part in data for column in part.measured.values()
    )
    if count <= len(names):
        raise InputError(f"{count} usable measurements cannot determine {len(names)} values")
    problem = _Problem(start, names, data)
    ratios, residuals, slopes = best = problem.solve()
    soil = problem.soil_at(ratios)
    soil = soil.model_copy(update={name: float(f"{getattr(soil, name):.4g}") for name in names})
    scatter = np.sqrt(max(residuals @ residuals / (count - len(names)), 0.1))
    spreads = dict(zip(names, (scatter * _spreads(slopes) * problem.first).tolist(), strict=True))
    warnings, failure = _doubts(soil, spreads), None
    if any(part.slopes is not None and not part.vehicle for part in data):
        warnings.append(
            "a tilt bed was taken as equal wheels on fresh soil: give --rover for a whole one"
        )
    if (misfit := np.sqrt(np.mean(residuals**2))) > _FAILED:
        failure = (
            f"its error is {misfit * _SCATTER:.2g} of load or slip, and "
            f"{_FAILED * _SCATTER:g} is the most "
            "that passes. Check the wheel's size and load, start from another --soil, or "
            "name --values"
        )
    fitted = [part.errors(soil) for part in data]
    return Fit(start, soil, spreads, warnings, failure, fitted, _left_out(problem, best))


def rms_by_regime(data: Measurements, errors: dict[str, Array]) -> dict[tuple[str, str], float]:
    """Return the RMS error for each (regime, quantity) that has rows."""
    return {
        (regime, name): float(np.sqrt(np.mean(error[rows] ** 2)))
        for regime in _TRUST
        for name, error in errors.items()
        if (rows := (data.regimes == regime) & np.isfinite(data.measured[name])).any()
    }
