"""The base class for Gymnasium environments of your own."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import gymnasium
import numpy as np

from sim_nodes.core.errors import InputError, RefusedError, SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.rover import Rover, RoverConfig

Observation = TypeVar("Observation")
Info = dict[str, Any]
_FASTEST = 0.5  # m/s


class RoverTask(gymnasium.Env[Observation, Array], ABC, Generic[Observation]):
    """An episodic task for one rover. Set `observation_space`, and define `observe` and `reward`.

    Each step calls `act`, simulates for `period`, and then calls `observe`, `terminated`, `reward`
    and `info`, in that order. Draw anything random from `self.np_random`. If the simulation
    diverges or leaves the map, the episode ends with the last observation and `failure_reward`.

    Args:
        world: A world file, its keys, or a `RoverConfig`. Sensors go under its `rover`.
        period: Simulated seconds of a step.
        time_limit: Simulated seconds after which an episode is truncated.
        render_mode: It draws nothing: give the rover a camera, and `sense` it.

    Attributes:
        rover: That of the present episode, with its true state and its sensors.
        top_speed: What an action of 1 asks for, m/s: the wheels' fastest, up to 0.5.
        failure_reward: For a step on which the simulation fails; -1 unless you set it.
    """

    rover: Rover
    failure_reward = -1.0

    def __init__(
        self,
        world: RoverConfig | Mapping[str, object] | Path | str | None = None,
        period: float = 0.1,
        time_limit: float = 60.0,
        render_mode: None = None,
    ) -> None:
        if not (0.005 <= period <= 60 and 0 < time_limit <= math.inf):
            raise InputError("period must be from 0.005 to 60, and time_limit above 0")
        if isinstance(world, Path | str):
            world = RoverConfig.from_file(world)
        self.world = RoverConfig.parse(world or {}, "world")
        self.period = period
        self.time_limit = time_limit
        self.top_speed = min(self.world.mechanism.top_speed, _FASTEST)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,))

    def make_world(self) -> RoverConfig:
        """Return the world of a new episode. By default that is `world` with a new terrain seed."""
        seed = int(self.np_random.integers(2**31))
        return self.world.replace(terrain=self.world.terrain.replace(seed=seed))

    def begin(self) -> None:
        """Prepare an episode, once its `rover` stands at the start."""

    def act(self, action: Array) -> None:
        """Command the rover. For other actions, such as torques, set `action_space` too.

        Args:
            action: By default the forward speed and the turn rate, each from -1 to 1.
        """
        forward, turn = np.asarray(action, float).tolist()
        top_rate = self.top_speed / self.rover.mechanism.reach
        self.rover.drive(
            self.top_speed * min(max(forward, -1), 1), 0.0, top_rate * min(max(turn, -1), 1)
        )

    @abstractmethod
    def observe(self) -> Observation:
        """Return the observation, from `rover.sense` or from its true state."""

    @abstractmethod
    def reward(self) -> float:
        """Return the reward for the step that has just been taken."""

    def terminated(self) -> bool:
        """Tell whether the episode is over. By default, that is when overturned or on its belly."""
        return self.rover.trouble in ("overturned", "on its belly")

    def info(self) -> Info:
        """Return whatever else a step or a reset should report."""
        return {}

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.close()
        self.rover = Rover(self.make_world())
        self.begin()
        self._observation = self.observe()
        return self._observation, self.info()

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, Info]:
        if not hasattr(self, "rover"):
            raise RefusedError("call `reset` before `step`")
        self.act(action)
        try:
            self.rover.advance(self.period)
        except SimulationError:
            return self._observation, self.failure_reward, True, False, self.info()
        self._observation = self.observe()
        terminated = bool(self.terminated())
        truncated = bool(self.rover.time >= self.time_limit)
        return self._observation, float(self.reward()), terminated, truncated, self.info()

    def close(self) -> None:
        if hasattr(self, "rover"):
            self.rover.world.stepper.sensing.release()
