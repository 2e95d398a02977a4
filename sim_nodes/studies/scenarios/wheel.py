"""`kind: wheel`: one wheel on a carriage."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from sim_nodes.core.config import Gravity, input_file
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.soil import Soil, SteadyState, Trial, Wheel, run_trials
from sim_nodes.soil.cautions import cautions, speed_cautions
from sim_nodes.soil.laws import ModelName
from sim_nodes.soil.measurements import read_trials
from sim_nodes.studies.episode import Episode, TickedEpisode
from sim_nodes.studies.reports.labels import soil_label
from sim_nodes.studies.reports.plots import panels
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Testbed(TickedEpisode):
    """Each tick shows one trial."""

    columns = ("load", "slip", "slip_angle_deg", *SteadyState._fields)
    timed = False

    def __init__(self, scenario: "WheelScenario") -> None:
        super().__init__(1.0, len(scenario.trials) - 1)
        self._scenario = s = scenario
        self._steady = run_trials(s.soil, s.wheel, s.trials, gravity=s.gravity, model=s.model)

    def step(self) -> bool:
        return True

    def row(self) -> list[float]:
        trial = self._scenario.trials[self.ticks]
        slip = trial.slip_ratio() if trial.slip is None else trial.slip
        steady = (values[self.ticks] for values in self._steady)
        return [trial.load, slip, trial.slip_angle_deg, *steady]

    def figures(self) -> dict[str, float]:
        means = {f"mean_{name}": values.mean() for name, values in self._steady._asdict().items()}
        return {"trials": len(self._scenario.trials)} | means

    def findings(self, finished: bool) -> Iterator[Finding]:
        for index in np.flatnonzero(np.isnan(self._steady.sinkage)):
            yield Finding(Reason.SANK, f"trials[{index}]: the soil cannot carry this load")


class WheelScenario(Scenario):
    """A row of steady-state results for each trial."""

    model: ModelName = Field(
        "wong_reece",
        description="the wheel-soil law: `wong_reece`, `bekker`, or `package.module:function`",
    )
    wheel: Wheel = Field(Wheel(), description="its size")
    soil: Soil = Field(description="a preset, a mapping or a soil file")
    gravity: Gravity = 9.81
    trials: tuple[Trial, ...] = Field(min_length=1, description="or a CSV file with these columns")

    @field_validator("trials", mode="before")
    @classmethod
    def _from_file(cls, value: object, info: ValidationInfo) -> object:
        return read_trials(input_file(value, info)) if isinstance(value, str) else value

    def build(self) -> Episode:
        return _Testbed(self)

    def success(self, result: Result) -> tuple[str, str]:
        return "Finished", "The soil carried every load."

    def notes(self, result: Result) -> list[str]:
        loads = [trial.load for trial in self.trials]
        found = [
            sentence
            for load in (min(loads), max(loads))
            for sentence in cautions(self.soil, self.wheel, load, self.gravity)
        ]
        fastest = max(abs(speed) for trial in self.trials for speed in trial.velocities())
        return [*dict.fromkeys(found), *speed_cautions(fastest)]

    def describe(self) -> str:
        return (
            f"A wheel of {self.wheel.radius:g} m radius and {self.wheel.width:g} m width, on "
            f"{soil_label(self.soil)}, at {self.gravity:g} m/s², by {self.model}"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        figure, axes = panels(2, 2, height=2.8)
        units = {"drawbar": "N", "sinkage": "m", "side_force": "N", "torque": "N m"}
        for axis, (name, unit) in zip(axes, units.items(), strict=True):
            dots = axis.scatter(log["slip"], log[name], c=log["slip_angle_deg"], vmin=0, vmax=90)
            axis.set(xlabel="slip", ylabel=f"{name.replace('_', ' ')}, {unit}")
        figure.colorbar(dots, ax=axes[1], label="slip angle, °")
        return [figure]
