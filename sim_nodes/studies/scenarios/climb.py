"""`kind: mobility`: a rover's steepest slope and energy, quickly enough to sweep its design."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Gravity, number
from sim_nodes.mechanism import Description
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.trials import Run, drive_on_slope
from sim_nodes.soil import Soil
from sim_nodes.soil.laws import ModelName
from sim_nodes.studies.climbing import SLOPES, climbing_figures, until_failure
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.results import Result, Scenario
from sim_nodes.studies.scenarios.rover_log import describe_world

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ClimbScenario(Scenario):
    """A whole rover drives straight up ever steeper planes, as in `sim-nodes mobility`."""

    rover: Description = Field(Description(), description="a mapping, a preset or a file")
    soil: Soil = Field(description="a preset, a mapping or a soil file")
    gravity: Gravity = 3.71
    model: ModelName = Field(
        "wong_reece",
        description="the wheel-soil law: `wong_reece`, `bekker`, or `package.module:function`",
    )
    slope_deg: float = number(0.0, -45, 45, "on which `energy_per_metre` is measured")

    @property
    def world(self) -> RoverConfig:
        keys = {key: getattr(self, key) for key in ("rover", "soil", "gravity", "model")}
        return RoverConfig.parse(keys | {"terrain": {"slope_deg": self.slope_deg}})

    def run(self) -> Result:
        world = self.world
        up = until_failure(partial(drive_on_slope, world), SLOPES)
        log = {"slope_deg": up["x"]} | {name: up[name] for name in Run._fields}
        energy = drive_on_slope(world, self.slope_deg).energy
        summary = climbing_figures(up) | {"energy_per_metre": energy}
        stuck = None if summary["steepest_slope_deg"] else "the rover was stuck on level ground"
        return Result(log, {}).ending(summary, stuck)

    def describe(self) -> str:
        return describe_world(self.world).rpartition(", over ")[0]

    def notes(self, result: Result) -> list[str]:
        return [*self.world.mechanism.notes, *self.world.cautions]

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        going = log["slip"] < 0.95
        groups = {
            "slip": {"": np.minimum(log["slip"], 1)},
            "mean sinkage, mm": {"": 1e3 * log["sinkage"]},
            "motors' work, J a metre": {"": np.where(going, log["energy"], np.nan)},
        }
        return [curves(log["slope_deg"], groups, "slope, °")]
