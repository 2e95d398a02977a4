"""`RoverGoal-v0`: reach a goal across rocks and soft soil."""

import math
from collections.abc import Sequence

import gymnasium
import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.vec import inverse, quat, rotate, vec
from sim_nodes.learning.task import Info, RoverTask
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.navigation.planner import tallest_drivable_rock
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.terrain import around

_BEARINGS = np.radians(np.linspace(-80, 80, 9))
_STATE = 9  # values before the clearances
# In the rover's `reach`:
_GOAL = (8.0, 11.0)
_THERE = 0.5
_SIGHT = 4.0
_TIME_ALLOWED = 2.5  # times what the straight line takes at full speed
_ARRIVAL = 1.0
_MISHAP = -1.0
_TIME_COST = 0.2


@kernel
def _observe(
    motion: Array, slips: Array, goal: Array, rocks: Array, scales: Array, out: Array
) -> float:
    """Fill in an observation, and return the distance to the goal.

    `motion` is a position, a quaternion and a twist. `scales` is the greatest speed, the
    greatest turn rate, the goal's first distance, and the farthest that rocks are seen.
    """
    turn = quat(motion[3:])
    ahead = rotate(turn, (1.0, 0.0, 0.0))
    up = rotate(inverse(turn), (0.0, 0.0, 1.0))
    yaw = math.atan2(ahead[1], ahead[0])
    x, y, _ = vec(motion)
    distance = math.hypot(goal[0] - x, goal[1] - y)
    bearing = math.atan2(goal[1] - y, goal[0] - x) - yaw
    out[0] = distance / scales[2] / 2
    out[1] = math.cos(bearing)
    out[2] = math.sin(bearing)
    out[3] = motion[7] / scales[0]
    out[4] = motion[8] / scales[0]
    out[5] = motion[12] / scales[1]
    out[6] = up[0]
    out[7] = up[1]
    out[8] = slips.mean()
    for index in range(len(_BEARINGS)):
        east = math.cos(yaw + _BEARINGS[index])
        north = math.sin(yaw + _BEARINGS[index])
        free = scales[3]
        for rock in rocks:
            along = (rock[0] - x) * east + (rock[1] - y) * north
            inside = rock[2] ** 2 - ((rock[0] - x) * north - (rock[1] - y) * east) ** 2
            if along > 0 and inside > 0:
                free = min(free, max(along - math.sqrt(inside), 0.0))
        out[_STATE + index] = free / scales[3]
    for index in range(len(out)):
        out[index] = min(max(out[index], -1.0), 1.0)
    return distance


class RoverGoal(RoverTask[Array]):
    """The seed draws the soil, the hills, the rocks and the goal. Lengths suit the rover's size.

    An action is forward speed and turn rate, each from -1 to 1. An observation is the goal's
    distance and its bearing's cosine and sine; vx, vy and wz; the forward and leftward parts of
    the vertical; mean slip; and how far the rover could drive before it met a tall rock, at nine
    bearings from 80° right to 80° left. The reward is the share of the way that was gained, less
    0.2 over the whole time allowed, with 1 for arriving and -1 for overturning or grounding.

    Args:
        rover: What a file has under `rover`: a preset, a path or a mapping.
        soils: Those to draw from, as presets, files or mappings.
        gravity: A name, or m/s².
        period: Simulated seconds of a step.
        rocks: How many that it cannot cross lie between the start and the goal.
        render_mode: It draws nothing: give the rover a camera, and `sense` it.
        step: A fixed time step, s, against which to check a policy; else the motion decides.
    """

    def __init__(
        self,
        rover: object = "zhurong",
        soils: Sequence[object] = ("utopia", "dry_sand", "mars_yard"),
        gravity: str | float = "mars",
        period: float = 0.1,
        rocks: int = 3,
        render_mode: None = None,
        step: float | None = None,
    ) -> None:
        if not (0.005 <= period <= 60 and 0 <= rocks <= 100 and soils) or isinstance(soils, str):
            raise InputError("period must be 0.005 to 60, rocks 0 to 100, and soils a list")
        self._worlds = [
            RoverConfig.parse({"rover": rover, "soil": s, "gravity": gravity, "step": step})
            for s in soils
        ]
        super().__init__(self._worlds[0], period)
        self._mechanism = self.world.mechanism
        self._rock_count = rocks
        self.observation_space = gymnasium.spaces.Box(-1.0, 1.0, (_STATE + len(_BEARINGS),))

    def make_world(self) -> RoverConfig:
        random = self.np_random
        reach = self._mechanism.reach
        goal = reach * random.uniform(*_GOAL) * np.exp(1j * random.uniform(-1, 1))
        self._goal = np.array([goal.real, goal.imag])
        self._way = abs(goal)
        places = goal * random.uniform(0.35, 0.72, self._rock_count)
        places += 1j * goal / abs(goal) * reach * random.uniform(-2.5, 2.5, self._rock_count)
        heights = self._mechanism.wheel.radius * random.uniform(2.5, 4, self._rock_count)
        terrain = {
            "seed": int(random.integers(2**31)),
            "relief": random.uniform(0, 0.8) * min(reach, 1),
            "rock_density": 0,
            "rocks": [
                {"x": p.real, "y": p.imag, "height": h}
                for p, h in zip(places, heights, strict=True)
            ],
        }
        return self._worlds[random.integers(len(self._worlds))].replace(terrain=terrain)

    def _tall_rocks(self, terrain: Terrain, reach: float) -> Array:
        """Return rows of (x, y, radius), widened by half the rover."""
        rocks = terrain.rocks(around(0, 0, reach))
        tall = rocks[rocks[:, 4] > tallest_drivable_rock(self._mechanism)]
        return np.ascontiguousarray(
            np.add(tall[:, [0, 1, 3]], (0, 0, self._mechanism.footprint[2]))
        )

    def begin(self) -> None:
        reach = self._mechanism.reach
        speed = self.top_speed
        self._rocks = self._tall_rocks(self.rover.terrain, self._way)
        self._scales = np.array([speed, speed / reach, self._way, _SIGHT * reach])
        self.time_limit = _TIME_ALLOWED * self._way / speed
        self._distance = self._way
        self._arrived = self._failed = False

    def observe(self) -> Array:
        observation = np.zeros(_STATE + len(_BEARINGS), np.float32)
        motion, slips = self.rover.motion
        before = self._distance
        self._distance = _observe(motion, slips, self._goal, self._rocks, self._scales, observation)
        self._gained = before - self._distance
        self._tilted = math.hypot(observation[6], observation[7]) > 0.7
        return observation

    def terminated(self) -> bool:
        suspect = self._tilted or self.rover.belly_force > 0  # the full test is slow
        self._failed = suspect and super().terminated()
        self._arrived = self._distance < _THERE * self._mechanism.reach and not self._failed
        return self._arrived or self._failed

    def reward(self) -> float:
        reward = self._gained / self._way - _TIME_COST * self.period / self.time_limit
        return reward + _ARRIVAL * self._arrived + _MISHAP * self._failed

    def info(self) -> Info:
        return {"is_success": self._arrived}
