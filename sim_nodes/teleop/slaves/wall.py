"""Chen and Huang's slave: a point that presses a level wall, and finds out what that wall is.

The wall has a law of its own: nothing here uses the octree or its contacts.
"""

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Config, number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.material import Wall
from sim_nodes.teleop.slaves.base import Slave, Telemetry

_APPROACH = 150.0  # N short of the force limit, for each m/s at which it may near a bare spring
_ESTIMATE_EVERY = 50  # ticks
_SMOOTHING = 0.05  # of each new sample, in the estimator's filter
_MEMORY = 1 - TICK / 60  # it forgets over a minute of contact
_CONTACT_SIGMAS = 5
_LEAST_SAMPLES = 20


class SlaveConfig(Config):
    """A Cartesian arm under position control, with a force sensor."""

    mass: float = number(2.0, 0.1, 100, "that it moves, kg")
    bandwidth: float = number(120.0, 5, 400, "of its position control, rad/s")
    force_limit: float = number(40.0, 0.1, 1e4, "the most that it presses with, N")
    force_margin: float = number(5.0, 0.1, 1e4, "the most beyond what the operator feels, N")
    sensor_noise: float = number(0.02, 0, 1, "standard deviation of its force sensor, N")
    estimate: bool = Field(True, description="whether the model follows what the arm finds")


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


class WallSlave(Slave):
    """A free mass above the wall.

    Args:
        config: Its mass, its limit and its sensor.
        wall: The real one.
        model: What it is believed to be.
        start: The point's position, m.
        seed: Of the sensor's noise.
        foreseen: Whether its controller predicts the wall. If not, it nears it no faster than
            keeps the impact within its force limit.
    """

    def __init__(
        self, config: SlaveConfig, wall: Wall, model: Wall, start: Array, seed: int, foreseen: bool
    ) -> None:
        super().__init__(start, config.mass)
        self.servo_stiffness = config.mass * config.bandwidth**2
        self.estimator = WallEstimator(model)
        self.estimate = self.estimator.wall.row()
        self._config = config
        self._wall = wall
        self._impact = None if foreseen else _APPROACH + model.damping + model.mass / TICK
        self._random = np.random.default_rng(seed)
        self._ticks = 0

    def step(self, efforts: Array | None, grip: bool) -> None:
        """The wall's force is taken at the end of the tick."""
        wall = self._wall
        rates = self.rates
        before = float(rates[2])
        rates[:] = 0.0 if efforts is None else rates + efforts * self._gives
        if self._impact and efforts is not None:
            fastest = (self._config.force_limit - self.force[2]) / self._impact
            rates[2] = max(rates[2], -fastest - self.force[2] * self._gives[2])
        depth = wall.height - float(self.pose[2])
        force = 0.0
        if depth > 0:
            drag = wall.stiffness * TICK + wall.damping + wall.mass / TICK
            push = wall.stiffness * depth + wall.mass * before / TICK - drag * rates[2]
            give = 0.0 if efforts is None else self._gives[2]
            force = max(float(push) / (1 + drag * give), 0.0)
            rates[2] += force * give
        self.pose += rates * TICK
        self.tool[:] = self.pose
        self.force[2] = force
        noise = self._config.sensor_noise
        self.sensed[2] = sensed = force + noise * self._random.standard_normal()
        if sensed > _CONTACT_SIGMAS * noise:
            self.estimator.observe(self.pose[2], rates[2], (rates[2] - before) / TICK, sensed)
        if self._ticks % _ESTIMATE_EVERY == 0:
            self.estimate = self.estimator.wall.row()
        self._ticks += 1

    def telemetry(self) -> Telemetry:
        found = self.estimate if self.estimator.has_met_wall else None
        return Telemetry(self.tool, self.force, wall=found)
