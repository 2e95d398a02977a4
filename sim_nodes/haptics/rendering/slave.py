"""The remote arm, the real wall under it, and what the arm learns of that wall.

The wall is a level plane with a law of its own: nothing here uses the octree or its contacts.
Forces are positive when pressing down.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from sim_nodes.core.config import Config, number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.material import Impedance

WALL_VALUES = ("height", "mass", "damping", "stiffness")
_TICK = 0.001  # s
_APPROACH = 150.0  # N short of the force limit, for each m/s at which it may near a bare spring
_HOLD = 0.05  # s for which the arm runs on along its last command, when no new one comes
_SMOOTHING = 0.05  # of each new sample, in the estimator's filter
_MEMORY = 1 - _TICK / 60  # it forgets over a minute of contact
_CONTACT_SIGMAS = 5
_LEAST_SAMPLES = 20


class Wall(Impedance):
    """A level wall."""

    height: float = number(0.0, -10, 10, "of its surface, m")

    def row(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, name)) for name in WALL_VALUES)


class SlaveConfig(Config):
    """A Cartesian arm under position control, with a force sensor."""

    mass: float = number(2.0, 0.1, 100, "that it moves, kg")
    bandwidth: float = number(120.0, 5, 400, "of its position control, rad/s")
    force_limit: float = number(40.0, 0.1, 1e4, "the most that it presses with, N")
    force_margin: float = number(5.0, 0.1, 1e4, "the most beyond what the operator feels, N")
    sensor_noise: float = number(0.02, 0, 1, "standard deviation of its force sensor, N")
    estimate: bool = Field(True, description="whether the model follows what the arm finds")


class Target(NamedTuple):
    position: Array
    velocity: Array
    force: float | None  # that the operator feels there, if it is predicted


class WallEstimator:
    """Least squares on f = k (h - z) - b z' - m z'', which is linear in (k h, k, b, m).

    The model is the prior, so what the motion does not reveal keeps its modelled value.
    """

    def __init__(self, model: Wall) -> None:
        self._model = model
        k = max(model.stiffness, 1.0)
        self._prior = np.array([0.0, k, model.damping, model.mass])
        doubts = np.array([0.05 * k, k, model.damping + 10, model.mass + 0.1])
        self._prior_weight = np.diag(doubts**-2)
        self._samples = 0
        self._filtered = np.zeros(5)
        self._sums = np.zeros((5, 5))

    def observe(self, z: float, rate: float, acceleration: float, force: float) -> None:
        """Take one sample in contact. Filtering both sides alike leaves the law intact."""
        sample = np.array([1.0, self._model.height - z, -rate, -acceleration, force])
        self._samples += 1
        self._filtered += _SMOOTHING * (sample - self._filtered)
        self._sums = _MEMORY * self._sums + self._filtered[:, None] * self._filtered

    @property
    def has_met_wall(self) -> bool:
        """Until it has, `wall` is only the model. Noise alone may give a sample or two."""
        return self._samples >= _LEAST_SAMPLES

    @property
    def wall(self) -> Wall:
        weight = self._sums[:4, :4] + self._prior_weight
        pull = self._prior_weight @ self._prior
        offset, k, b, m = np.linalg.solve(weight, self._sums[:4, 4] + pull).tolist()
        k = max(k, 1.0)
        height = self._model.height + offset / k
        return Wall.model_construct(height=height, mass=max(m, 0), damping=max(b, 0), stiffness=k)


class Slave:
    def __init__(
        self, config: SlaveConfig, wall: Wall, model: Wall, start: ArrayLike, seed: int
    ) -> None:
        self.config = config
        self.wall = wall
        self.position = np.array(start, float)
        self.velocity = np.zeros(3)
        self.force = 0.0
        self.estimator = WallEstimator(model)
        self._target = Target(self.position.copy(), np.zeros(3), 0.0)
        self._age = 0.0
        self._impact = _APPROACH + model.damping + model.mass / _TICK
        self._random = np.random.default_rng(seed)

    def command(self, target: Target) -> None:
        self._target = target
        self._age = 0.0

    def halt(self) -> None:
        """Stay where it is, and press no harder."""
        self.command(Target(self.position.copy(), np.zeros(3), self.force))

    def _effort(self) -> Array:
        config = self.config
        target = self._target
        rate = target.velocity * (self._age < _HOLD)
        goal = target.position + target.velocity * (min(self._age, _HOLD) - _TICK)
        w = config.bandwidth
        effort = config.mass * w * (w * (goal - self.position) + 2 * (rate - self.velocity))
        most = config.force_limit
        if target.force is not None:
            effort[2] -= target.force
            most = min(most, target.force + config.force_margin)
        effort[2] = max(effort[2], -most)
        if target.force is None:  # nobody foresees the wall, and momentum would pass the limit
            fastest = (most - self.force) / self._impact
            braking = config.mass * (-fastest - self.velocity[2]) / _TICK - self.force
            effort[2] = max(effort[2], braking)
        return effort

    def tick(self) -> None:
        """Advance one millisecond. The wall's force is taken at the end of it."""
        wall = self.wall
        mass = self.config.mass
        before = float(self.velocity[2])
        self.velocity += self._effort() * (_TICK / mass)
        depth = wall.height - float(self.position[2])
        self.force = 0.0
        if depth > 0:
            drag = wall.stiffness * _TICK + wall.damping + wall.mass / _TICK
            push = wall.stiffness * depth + wall.mass * before / _TICK - drag * self.velocity[2]
            self.force = max(float(push) / (1 + drag * _TICK / mass), 0.0)
            self.velocity[2] += self.force * _TICK / mass
        self.position += self.velocity * _TICK
        self._age += _TICK

        sensed = self.force + self.config.sensor_noise * self._random.standard_normal()
        if sensed > _CONTACT_SIGMAS * self.config.sensor_noise:
            z = self.position[2]
            rate = self.velocity[2]
            self.estimator.observe(z, rate, (rate - before) / _TICK, sensed)
