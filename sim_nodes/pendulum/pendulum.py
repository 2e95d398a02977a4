"""The pendulum as users see it: its configuration, state and energy."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Gravity, canonical, number
from sim_nodes.core.errors import InputError, SimulationError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.pendulum.equations import Chain, solve_rates
from sim_nodes.pendulum.integrators import (
    INTEGRATORS,
    WORK_ROWS,
    IntegratorName,
    integrate,
    swing_freely,
)

MAX_LINKS = 200


class Link(Config):
    """A rigid link: a uniform rod, unless `com` or `inertia` is given."""

    length: float = number(..., 1e-3, 100, "from joint to joint, m")
    mass: float = number(..., 1e-6, 1e4, "of the link, kg")
    com: float | None = number(None, 1e-4, 100, "centre of mass from the link's joint, m")
    inertia: float | None = number(None, 0, 1e6, "about the centre of mass, kg m²")
    damping: float = number(0.0, 0, 1e4, "on the joint's relative rate, N m s")


_RODS = (Link(length=0.4, mass=2), Link(length=0.4, mass=2), Link(length=0.2, mass=1))


class PendulumConfig(Config):
    """A chain, where it starts, and how it is integrated."""

    gravity: Gravity = 9.81
    links: tuple[Link, ...] = Field(_RODS, description=f"1 to {MAX_LINKS}, from the pivot out")
    angles: tuple[float, ...] = Field((), description="from the upward vertical, rad; else hanging")
    rates: tuple[float, ...] = Field((), description="rad/s; else at rest")
    integrator: IntegratorName = Field("gauss", description="method of integration")
    step: float = number(0.001, 1e-7, 0.1, "time step, s")

    @model_validator(mode="after")
    def _one_value_a_link(self) -> Self:
        if not 1 <= len(self.links) <= MAX_LINKS:
            raise InputError(f"links: must have 1 to {MAX_LINKS} entries")
        for key, values in (("angles", self.angles), ("rates", self.rates)):
            if values and len(values) != len(self.links):
                raise InputError(f"{key}: has {len(values)} values for {len(self.links)} links")
        return self


def _chain(config: PendulumConfig) -> Chain:
    links = config.links
    n = len(config.links)
    masses = np.array([link.mass for link in links])
    levers = np.tril(np.tile([link.length for link in links], (n, 1)), -1)
    levers += np.diag([link.com or link.length / 2 for link in links])
    inertias = [k.mass * k.length**2 / 12 if k.inertia is None else k.inertia for k in links]
    return Chain(
        coupling=levers.T @ (masses[:, None] * levers) + np.diag(inertias),
        moment=levers.T @ masses,
        damping=np.array([link.damping for link in links]),
        field=np.array([0.0, -config.gravity]),
        torque=np.zeros(n),
        factor=np.zeros((n, n)),
        trig=np.zeros((2, n)),
    )


class Pendulum:
    """A planar chain in the x-z plane, with its pivot at the origin.

    Args:
        config: Its links, start, gravity and integrator; else the default triple pendulum.
    """

    def __init__(self, config: PendulumConfig | None = None) -> None:
        self.config = config or PendulumConfig()
        self.integrator = self.config.integrator
        self._chain = _chain(self.config)
        self._lengths = np.array([link.length for link in self.config.links])
        self._work = np.zeros((WORK_ROWS, 2 * len(self._lengths)))
        self.reset()

    def reset(self) -> None:
        """Go back to the configured start, at time zero, with no push and a still pivot."""
        n = len(self._lengths)
        self._chain.torque[:] = 0.0
        self.accelerate_pivot(0.0, 0.0)
        angles = np.array(self.config.angles or [math.pi] * n)
        mass_matrix = self._chain.coupling * np.cos(angles[:, None] - angles)
        momenta = mass_matrix @ np.array(self.config.rates or [0.0] * n)
        self._state = np.concatenate([angles, momenta])
        self._steps = 0
        self._until = 0.0

    @property
    def integrator(self) -> str:
        """The integrator's name. It may be changed at any time."""
        return INTEGRATORS[self._method]

    @integrator.setter
    def integrator(self, name: str) -> None:
        if canonical(name) not in INTEGRATORS:
            raise unknown_name("integrator", name, INTEGRATORS)
        self._method = INTEGRATORS.index(canonical(name))

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self._steps * self.config.step

    @property
    def angles(self) -> Array:
        """Absolute angles from the upward vertical, not wrapped, rad."""
        return self._state[: len(self._lengths)].copy()

    @property
    def rates(self) -> Array:
        """Absolute angular rates, rad/s."""
        rates = np.empty(len(self._lengths))
        solve_rates(self._chain, self._state, rates)
        return rates

    @property
    def points(self) -> Array:
        """(x, z) of the pivot and of each link's far end, m."""
        spans = self._lengths[:, None] * np.column_stack([np.sin(self.angles), np.cos(self.angles)])
        return np.vstack([np.zeros(2), np.cumsum(spans, axis=0)])

    @property
    def kinetic_energy(self) -> float:
        """Relative to the pivot, J."""
        return float(self.rates @ self._state[len(self._lengths) :]) / 2

    @property
    def potential_energy(self) -> float:
        """Zero at the pivot's height, J."""
        return self.config.gravity * float(self._chain.moment @ np.cos(self.angles))

    @property
    def energy_scale(self) -> float:
        """Its kinetic energy now, and the potential energy from hanging to upright, J."""
        return self.kinetic_energy + 2 * self.config.gravity * float(abs(self._chain.moment).sum())

    @property
    def energy(self) -> float:
        """Kinetic and potential together, J."""
        return self.kinetic_energy + self.potential_energy

    def accelerate_pivot(self, ax: float, az: float) -> None:
        """Set the pivot's acceleration, until the next call.

        Args:
            ax: Horizontal, m/s².
            az: Upward, m/s².
        """
        self._chain.field[:] = -ax, -self.config.gravity - az

    def push(self, link: int, along: float, force: ArrayLike) -> None:
        """Apply a force to a link, until the next call.

        Args:
            link: Its index, from 0 at the pivot.
            along: The distance from that link's joint, m.
            force: (fx, fz), horizontal and upward, N.
        """
        fx, fz = np.asarray(force)
        levers = np.where(np.arange(len(self._lengths)) < link, self._lengths, 0.0)
        levers[link] = along
        self._chain.torque[:] = levers * (fx * np.cos(self.angles) - fz * np.sin(self.angles))

    def advance(self, seconds: float) -> None:
        """Simulate, to the nearest step. Raises SimulationError if the integrator fails.

        Args:
            seconds: For how long.
        """
        if not 0 <= seconds < math.inf:
            raise InputError(f"seconds must be finite and not negative, not {seconds}")
        self._run(seconds, integrate)

    def swing_freely(self, seconds: float, energies: Array) -> None:
        """Advance with a still pivot and no push, and watch the energy at every step.

        Args:
            seconds: For how long.
            energies: The least and the greatest so far, which it updates, and then the energy
                above which it has diverged, J.
        """
        self._run(seconds, swing_freely, energies)

    def _run(self, seconds: float, stepping: Callable[..., int], *more: Array) -> None:
        """If it diverges, it is left at its last sound step."""
        step = self.config.step
        self._until += seconds
        steps = round(self._until / step) - self._steps
        state = self._state.copy()
        done = stepping(self._chain, state, step, steps, self._method, self._work, *more)
        self._steps += done
        if done < steps:
            integrate(self._chain, self._state, step, done, self._method, self._work)
            self._until = self.time
            raise SimulationError(
                f"the pendulum diverged at t = {self.time:.3f} s with {self.integrator}: "
                f"use a step below {step:g} s or another integrator"
            )
        self._state = state
