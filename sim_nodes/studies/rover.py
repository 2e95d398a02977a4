"""`kind: rover`: a list of steps."""

import math
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from sim_nodes.core.config import number
from sim_nodes.core.errors import RefusedError, SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.rover import WHEELS, Rover, RoverConfig, modes
from sim_nodes.rover.rover import Pose, Wheels
from sim_nodes.rover.steps import AnyStep, Timed
from sim_nodes.studies.report import curves, track_map
from sim_nodes.studies.results import MAX_ROWS, Result, Scenario, Summary, limit_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("t", "step", *Pose._fields),
    *(f"{quantity}_{wheel}" for quantity in Wheels._fields for wheel in WHEELS),
    *("energy", "belly_force"),
)


def by_wheel(log: dict[str, Array], quantity: str, factor: float = 1.0) -> dict[str, Array]:
    return {wheel: log[f"{quantity}_{wheel}"] * factor for wheel in WHEELS}


class _Recorder:
    """Advances a rover, pausing at each time to log."""

    def __init__(self, rover: Rover, every: float) -> None:
        self.rover = rover
        self._every = max(every, rover.plant.step)
        self.rows: list[Array] = []
        self.step = 0
        self.record()

    def record(self) -> None:
        rover = self.rover
        totals = (rover.energy, rover.plant.rig.belly_force)
        self.rows.append(
            np.concatenate([(rover.time, self.step), rover.pose, *rover.wheels, totals])
        )
        if len(self.rows) > MAX_ROWS + 1:
            raise RefusedError(f"the log has reached {MAX_ROWS} rows: raise log_every")

    def advance(self, seconds: float) -> None:
        end = self.rover.time + seconds
        while (due := len(self.rows) * self._every) <= end + 1e-9:
            self.rover.advance_to(due)
            self.record()
        self.rover.advance_to(end)


class RoverScenario(Scenario, RoverConfig):
    """A rover carries out steps, one after another."""

    steps: tuple[AnyStep, ...] = Field(min_length=1, description="each names what to `do`")
    log_every: float = number(0.1, 1e-4, 1e6, "s")

    @model_validator(mode="after")
    def _log_fits(self) -> Self:
        limit_rows(
            sum(step.seconds for step in self.steps if isinstance(step, Timed)), self.log_every
        )
        return self

    def run(self) -> Result:
        rover, error = Rover(self), None
        recorder = _Recorder(rover, self.log_every)
        try:
            for recorder.step, step in enumerate(self.steps):
                before, began = rover.pose, rover.time
                if isinstance(step, Timed):
                    step.command(rover)
                    recorder.advance(step.seconds)
                else:
                    for _ in step.start(rover):
                        recorder.advance(modes.PERIOD)
        except (RefusedError, SimulationError) as stop:
            error = f"steps[{recorder.step}] ({self.steps[recorder.step].do}): {stop}"
        if rover.time > recorder.rows[-1][0] and not error:
            recorder.record()
        result = Result.of(COLUMNS, recorder.rows)
        return result.ending(self._summary(result.log, before, began), error)

    def _summary(self, log: dict[str, Array], before: Pose, began: float) -> Summary:
        x, y = log["x"], log["y"]
        turning = abs(np.array([*by_wheel(log, "rate").values()])) > 0.01
        slips = np.array([*by_wheel(log, "slip").values()])[turning]
        east, north = x[-1] - before.x, y[-1] - before.y
        advance = east * math.cos(before.yaw) + north * math.sin(before.yaw)
        return {
            "seconds": log["t"][-1],
            "x": x[-1],
            "y": y[-1],
            "yaw": log["yaw"][-1],
            "distance": np.hypot(np.diff(x), np.diff(y)).sum(),
            "last_step_speed": advance / max(log["t"][-1] - began, 1e-9),
            "mean_slip": slips.mean() if slips.size else 0.0,
            "max_sinkage": np.max([*by_wheel(log, "sinkage").values()]),
            "max_tilt_deg": np.degrees(np.arccos(np.cos(log["roll"]) * np.cos(log["pitch"]))).max(),
            "energy": log["energy"][-1],
        }

    def plots(self, result: Result) -> list["Figure"]:
        log, terrain = result.log, self.make_terrain()
        groups = {
            "slip": {wheel: slip.clip(-1, 1.5) for wheel, slip in by_wheel(log, "slip").items()},
            "sinkage, mm": by_wheel(log, "sinkage", 1e3),
            "load, N": by_wheel(log, "load"),
            "attitude, °": {name: np.degrees(log[name]) for name in ("roll", "pitch")},
            "body above ground, m": {"": log["z"] - terrain.height(log["x"], log["y"])},
            "motors' work, J": {"": log["energy"]},
        }
        return [
            track_map(terrain, {"track": np.column_stack([log["x"], log["y"]])}),
            curves(log["t"], groups),
        ]
