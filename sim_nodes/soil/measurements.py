"""Measured runs of one wheel, and what a soil predicts for them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim_nodes.core.config import Config, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.tables import read_table
from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.testbed import Trial, run_trials, slip_on_slopes

_ROLLING = -0.02  # slip down to this is a rolling wheel and a noisy tachometer, not skid


class _TestbedRow(Trial):
    drawbar: float | None = number(None, -1e5, 1e5, "N")
    side_force: float | None = number(None, -1e5, 1e5, "N")
    sinkage: float | None = number(None, 0, 1, "m")
    torque: float | None = number(None, -1e5, 1e5, "N m")


class _SlopeRow(Config):
    slope_deg: float = number(..., -10, 60, "uphill")
    slip: float = number(..., -1, 1, "as a fraction")
    load: float | None = number(None, 0.01, 1e5, "the weight on one wheel on level ground, N")


def read_trials(path: Path) -> list[Trial]:
    """Read the trials of a CSV file, ignoring any results beside them."""
    rows = read_table(path, Trial.model_fields)
    return [Trial.parse(row, f"{path}: line {line}") for line, row in rows]


@dataclass(frozen=True)
class Measurements:
    """Rows of a testbed file, or of a slip-versus-slope file if `slopes` is given."""

    name: str
    wheel: Wheel
    gravity: float
    trials: list[Trial]
    measured: dict[str, Array]  # by quantity; NaN where a cell was empty
    slopes: Array | None = None  # rad

    @classmethod
    def read(
        cls, path: Path, wheel: Wheel, gravity: float = 9.81, load: float | None = None
    ) -> "Measurements":
        """Read either kind of file. `load` stands in for a missing column of that name."""
        table = read_table(path, [*_TestbedRow.model_fields, "slope_deg"])
        sloped = any("slope_deg" in row for _, row in table)
        model = _SlopeRow if sloped else _TestbedRow
        given = {"load": load} if load and not any("load" in row for _, row in table) else {}
        rows = [
            model.parse(
                given | {key: cell for key, cell in row.items() if key in model.model_fields},
                f"{path}: line {line}",
            ).model_dump(exclude_none=True)
            for line, row in table
        ]
        if any("load" not in row for row in rows):
            raise InputError(f"{path}: give the weight on one wheel, N, by a column or --load")
        names = ("slip",) if sloped else ("drawbar", "side_force", "sinkage", "torque")
        columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
        measured = {name: column for name, column in columns.items() if np.isfinite(column).any()}
        if not measured:
            raise InputError(f"{path}: has no results; expected any of {', '.join(names)}")
        trials = [Trial.parse({k: r[k] for k in Trial.model_fields if k in r}) for r in rows]
        slopes = np.radians([row["slope_deg"] for row in rows]) if sloped else None
        return cls(path.name, wheel, gravity, trials, measured, slopes)

    def select(self, keep: Array) -> "Measurements":
        """Return the rows where `keep` is true."""
        return replace(
            self,
            trials=[trial for trial, kept in zip(self.trials, keep, strict=True) if kept],
            measured={name: column[keep] for name, column in self.measured.items()},
            slopes=None if self.slopes is None else self.slopes[keep],
        )

    @property
    def loads(self) -> Array:
        return np.array([trial.load for trial in self.trials])

    @property
    def regimes(self) -> Array:
        """Each row's kind of motion: straight, sideways, skid, or buried (past the axle)."""
        skid = np.array([trial.slip_ratio() for trial in self.trials]) < _ROLLING
        skid |= [
            (t.rim_speed or 0) < (1 + _ROLLING) * (t.speed or 0) and t.slip is None
            for t in self.trials
        ]
        angle = np.array([abs(trial.slip_angle_deg) for trial in self.trials])
        buried = self.measured.get("sinkage", np.zeros(len(angle))) > self.wheel.radius
        return np.select([buried, skid, angle > 0], ["buried", "skid", "sideways"], "straight")

    def conditions(self) -> list[tuple[float, ...]]:
        """Return a key for each row that the repeats of one run share."""
        if self.slopes is not None:
            return [(round(np.degrees(slope) / 2),) for slope in self.slopes]
        return [(round(t.slip_angle_deg), round(12 * t.overall_slip())) for t in self.trials]

    def predict(self, soil: Soil) -> dict[str, Array]:
        """Return the model's value for each measured one."""
        if self.slopes is not None:
            slips = [
                slip_on_slopes(soil, self.wheel, load, np.array([slope]), gravity=self.gravity)[0]
                for load, slope in zip(self.loads, self.slopes, strict=True)
            ]
            return {"slip": np.array(slips)}
        result = run_trials(soil, self.wheel, self.trials, gravity=self.gravity)
        return {name: getattr(result, name) for name in self.measured}

    def errors(self, soil: Soil) -> dict[str, Array]:
        """Return model minus measurement: forces over load, torque over load times radius."""
        units = {
            "drawbar": self.loads,
            "side_force": self.loads,
            "torque": self.loads * self.wheel.radius,
        }
        return {
            name: (values - self.measured[name]) / units.get(name, 1.0)
            for name, values in self.predict(soil).items()
        }
