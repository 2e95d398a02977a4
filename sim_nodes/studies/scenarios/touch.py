"""`kind: touch`: a tool is led along a path, with no master and so no device limits."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError
from sim_nodes.haptics import Environment, SceneObject, Tool
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.simulated import Script
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario, limit_rows, log_ticks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("t", "x", "y", "z", "fx", "fy", "fz", "tx", "ty", "tz", "fv", "ee")
LONGEST = 3600.0  # s


class TouchScenario(Scenario, Script):
    """The scene's wrench on a tool, at 1 kHz."""

    scene: tuple[SceneObject, ...] = Field(description="the objects")
    tool: Tool = Field(Tool(), description="`point`, a box, a mesh, or a list of them")
    log_every: float = number(0.01, TICK, 1e6, "between the log's rows, s")

    @model_validator(mode="after")
    def _ends_in_time(self) -> Self:
        limit_rows(self.path[-1].t, self.log_every)
        if self.path[-1].t > LONGEST:
            raise InputError(f"path: may last at most {LONGEST:g} s")
        return self

    def run(self) -> Result:
        environment = Environment(self.scene, self.tool)
        log = Log(COLUMNS)
        logged = set(log_ticks(self.path[-1].t, self.log_every, TICK))
        times = np.arange(max(logged) + 1) / round(1 / TICK)
        poses = zip(self.positions(times), self.turns(times), strict=True)
        with log.until_stopped():
            for tick, (position, turn) in enumerate(poses):
                force, torque = environment.move(position, turn)
                if tick in logged:
                    kinds = [contact.kind for contact in environment.contacts]
                    counts = kinds.count("fv"), kinds.count("ee")
                    log.add((times[tick], *position, *force, *torque, *counts))
        result = Result(log.close(), {})

        def greatest(*names: str) -> float:
            return np.linalg.norm([result.log[name] for name in names], axis=0).max(initial=0)

        summary = {
            "seconds": log.time,
            "max_force": greatest("fx", "fy", "fz"),
            "max_torque": greatest("tx", "ty", "tz"),
        }
        return result.ending(summary, log.error)

    def describe(self) -> str:
        return (
            f"A tool is led through {len(self.path)} waypoints in {self.path[-1].t:g} s, "
            f"in a scene of {len(self.scene)} object(s)"
        )

    def plots(self, result: Result) -> list["Figure"]:
        labels = {
            "position, m": COLUMNS[1:4],
            "force, N": COLUMNS[4:7],
            "torque, N m": COLUMNS[7:10],
            "contacts": COLUMNS[10:],
        }
        log = result.log
        return [
            curves(log["t"], {label: {n: log[n] for n in names} for label, names in labels.items()})
        ]
