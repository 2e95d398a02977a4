"""`kind: wheel`: one wheel on a carriage."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from sim_nodes.core.config import Gravity, input_file
from sim_nodes.soil import Soil, Trial, Wheel, run_trials
from sim_nodes.soil.cautions import cautions, speed_cautions
from sim_nodes.soil.laws import ModelName, advice_on
from sim_nodes.soil.measurements import read_trials
from sim_nodes.studies.reports.labels import soil_label
from sim_nodes.studies.reports.plots import panels
from sim_nodes.studies.scenarios.results import Result, Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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

    def run(self) -> Result:
        steady = run_trials(
            self.soil, self.wheel, self.trials, gravity=self.gravity, model=self.model
        )
        slips = [trial.slip_ratio() if trial.slip is None else trial.slip for trial in self.trials]
        log = {
            "load": np.array([trial.load for trial in self.trials]),
            "slip": np.array(slips),
            "slip_angle_deg": np.array([trial.slip_angle_deg for trial in self.trials]),
        } | steady._asdict()
        sunk = np.flatnonzero(np.isnan(steady.sinkage))
        reason = f"the soil cannot carry this load{advice_on(self.model)}"
        error = f"trials[{sunk[0]}]: {reason}" if len(sunk) else None
        means = {f"mean_{name}": values.mean() for name, values in steady._asdict().items()}
        return Result(log, {}).ending({"trials": len(self.trials)} | means, error)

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
