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
from sim_nodes.studies.reports.plots import curves, panels
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario, limit_rows, log_ticks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 1e9
_COMPARED_STEPS = 200_000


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

    def _swing(self, integrator: str, seconds: float, every: float) -> Iterator[Pendulum]:
        pendulum = Pendulum(self)
        done = 0
        pendulum.integrator = integrator
        for tick in log_ticks(seconds, every, self.step):
            pendulum.advance((tick - done) * self.step)
            done = tick
            yield pendulum

    def run(self) -> Result:
        links = range(1, len(self.links) + 1)
        states = (f"{name}{i}" for name in ("theta", "omega") for i in links)
        log = Log(("t", *states, "energy", "kinetic", "potential"))
        with log.until_stopped():
            for p in self._swing(self.integrator, self.seconds, self.log_every):
                energies = (p.energy, p.kinetic_energy, p.potential_energy)
                log.add((round(p.time, 9), *p.angles, *p.rates, *energies))
        result = Result(log.close(), {})
        energy = result.log["energy"]
        summary = {
            "seconds": log.time,
            "energy": energy[0],
            "max_energy_error": abs(energy - energy[0]).max(),
        }
        return result.ending(summary, log.error)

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
            rows: list[tuple[float, float]] = []
            with contextlib.suppress(SimulationError):  # its curve ends where it failed
                rows.extend((p.time, p.energy) for p in self._swing(name, seconds, seconds / 400))
            times, energy = np.array(rows).T
            axis.semilogy(times, np.maximum(abs(energy - energy[0]), 1e-16), label=name)
        axis.set(
            xlabel="time, s",
            ylabel="change of energy, J",
            title=f"Each integrator at {self.step:g} s",
        )
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        return [curves(log["t"], groups), comparison]
