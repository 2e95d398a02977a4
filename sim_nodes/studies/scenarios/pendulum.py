"""`kind: pendulum`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import model_validator
from typing_extensions import Self

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.pendulum import Pendulum, PendulumConfig
from sim_nodes.pendulum.integrators import INTEGRATORS
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.log import limit_rows
from sim_nodes.studies.reports.plots import curves, panels
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 1e9
_COMPARED_STEPS = 200_000
_COMPARED_POINTS = 400


class _Swing(Episode):
    """It has diverged once it has gained as much energy as the motion itself can have."""

    def __init__(self, scenario: "PendulumScenario") -> None:
        links = range(1, len(scenario.links) + 1)
        states = (f"{name}{i}" for name in ("theta", "omega") for i in links)
        self.columns = ("t", *states, "energy", "kinetic", "potential")
        self.tick = scenario.step
        self._last = round(scenario.seconds / scenario.step)
        self._pendulum = pendulum = Pendulum(scenario)
        self._first = first = pendulum.energy
        self._energies = np.array([first, first, first + pendulum.energy_scale + 1e-12])

    @property
    def time(self) -> float:
        return round(self._pendulum.time, 9)

    def advance_to(self, time: float) -> bool:
        due = min(round(time / self.tick), self._last)
        steps = due - round(self._pendulum.time / self.tick)
        self._pendulum.swing_freely(steps * self.tick, self._energies)
        return due < self._last

    def row(self) -> list[float]:
        p = self._pendulum
        return [self.time, *p.angles, *p.rates, p.energy, p.kinetic_energy, p.potential_energy]

    def figures(self) -> dict[str, float]:
        error = abs(self._energies[:2] - self._first).max()
        return {"seconds": self.time, "energy": self._first, "max_energy_error": error}


class PendulumScenario(Scenario, PendulumConfig):
    """A chain swings freely. The report compares all five integrators."""

    seconds: float = number(10.0, 0, 1e6, "of the run, s")
    log_every: float = number(0.01, 1e-7, 1e6, "between the log's rows, s")

    @model_validator(mode="after")
    def _ends_in_time(self) -> Self:
        limit_rows(self.seconds, self.log_every)
        if self.seconds / self.step > _MOST_STEPS:
            raise InputError(f"step: a run may have at most {_MOST_STEPS:.0e} steps")
        return self

    def build(self) -> Episode:
        return _Swing(self)

    def success(self, result: Result) -> tuple[str, str]:
        return "Finished", "The integrator stayed stable. How well it kept the energy is below."

    def _energies(self, integrator: str, seconds: float) -> Iterator[tuple[float, float]]:
        pendulum = Pendulum(self)
        pendulum.integrator = integrator
        with contextlib.suppress(SimulationError):  # its curve ends where it failed
            for _ in range(_COMPARED_POINTS + 1):
                yield pendulum.time, pendulum.energy
                pendulum.advance(seconds / _COMPARED_POINTS)

    def describe(self) -> str:
        return (
            f"{len(self.links)} links swing for {self.seconds:g} s at {self.gravity:g} m/s², "
            f"by {self.integrator} with steps of {self.step:g} s"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        groups = {
            "angle, rad": {name: log[name] for name in log if name.startswith("theta")},
            "energy, J": {name: log[name] for name in ("kinetic", "potential", "energy")},
        }
        comparison, (axis,) = panels(1, height=3.5)
        seconds = min(self.seconds, _COMPARED_STEPS * self.step / max(len(self.links) / 3, 1) ** 2)
        for name in INTEGRATORS:
            times, energy = np.transpose([*self._energies(name, seconds)])
            axis.semilogy(times, np.maximum(abs(energy - energy[0]), 1e-16), label=name)
        axis.set(
            xlabel="time, s",
            ylabel="change of energy, J",
            title=f"Each integrator at {self.step:g} s",
        )
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        return [curves(log["t"], groups), comparison]
