"""The master as a stick: the twist that it asks for, and what the hand feels."""

import math

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics import Material, Octree
from sim_nodes.haptics.geometry.scene import cloud_octree
from sim_nodes.planning.ability import MAX_SLIP
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.navigation.planner import (
    MAX_ROCK,
    tallest_drivable_rock,
)
from sim_nodes.rover.readings import Pose
from sim_nodes.rover.trials import abilities
from sim_nodes.teleop.driving.ghost import Twist
from sim_nodes.teleop.link import LinkConfig
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.terrain import around

PERIOD = 0.1  # s between commands
_DEAD_BAND = 0.08  # of the stick's travel
_CELL = 0.1  # m
_WARNED_SLOPE = math.radians(20)  # beyond which it warns any rover
_SURVEY = 6.0  # m around the rover
_RESURVEY = 2.0  # m of travel after which it is done again
_WARNING = 0.7  # m from a hazard at which the force sets in


class DrivingConfig(LinkConfig):
    """Driving through a delay."""

    prediction: bool = Field(True, description="whether a ghost shows where the rover will be")
    from_earth: bool = Field(
        False,
        description="add the site's light time to the delays, and lose all while it is hidden",
    )
    force: bool = Field(True, description="whether the hand feels hazards, slip and sinkage")
    speed: float = number(0.15, 0.001, 1, "at full stick, m/s")
    turn_rate: float = number(0.12, 0.001, 1, "at full stick, rad/s")
    max_rock: float = number(
        MAX_ROCK, 0, 5, "a taller rock is a hazard, m; less for small wheels unless given"
    )
    warning_force: float = number(1.5, 0, 20, "on the hand, when a hazard is about to be met, N")
    drag_force: float = number(1.0, 0, 20, "against the hand at full stick and full slip, N")


def hazardous_rock(config: DrivingConfig, world: RoverConfig) -> float:
    """Return the height above which a rock is a hazard to this rover, m."""
    given = "max_rock" in config.model_fields_set
    return config.max_rock if given else tallest_drivable_rock(world.mechanism)


def stick_twist(config: DrivingConfig, ahead: float, left: float) -> Twist:
    """Return the twist for a stick whose axes run from -1 to 1."""
    ahead, left = (
        math.copysign(min(max(abs(axis) - _DEAD_BAND, 0) / (1 - _DEAD_BAND), 1), axis)
        for axis in (ahead, left)
    )
    return (config.speed * ahead, 0.0, config.turn_rate * left)


def drag_share(slips: Array, sinkages: Array, radius: float) -> float:
    """Return how hard the ground is to drive on, from 0 to 1."""
    return min(float(np.abs(slips).mean() + sinkages.mean() / radius), 1.0)


def compile_hazards() -> None:
    """Compile the octree's kernels now, or a first start would stall at the first rock."""
    cloud_octree([[0, 0, 0]], _CELL, Material()).gap(np.ones((1, 3)), _WARNING)


class Hazards:
    """An octree of the terrain that the rover should not meet: rocks, steep ground and holes."""

    def __init__(self, config: DrivingConfig, world: RoverConfig, terrain: Terrain) -> None:
        self._config = config
        self._terrain = terrain
        self._mechanism = world.mechanism
        self._max_rock = hazardous_rock(config, world)
        self._steepest = np.array(
            [each.steepest(_WARNED_SLOPE) for each in abilities(world, MAX_SLIP)]
        )
        self._centre = (math.inf, math.inf)
        self.octree: Octree | None = None

    def _survey(self, pose: Pose) -> None:
        self._centre = (pose.x, pose.y)
        offsets = np.arange(-_SURVEY, _SURVEY, _CELL) + _CELL / 2
        x, y = np.meshgrid(
            *(round(c / _CELL) * _CELL + offsets for c in self._centre), indexing="ij"
        )
        span = max(np.ptp(self._mechanism.hubs[:, 0]) / 2, _CELL)
        east = self._terrain.top(x + span, y) - self._terrain.top(x - span, y)
        north = self._terrain.top(x, y + span) - self._terrain.top(x, y - span)
        slope = np.arctan2(np.hypot(east, north), 2 * span)
        hazard = ~(slope <= self._steepest[self._terrain.region(x, y)])
        for cx, cy, _, radius, height in self._terrain.rocks(around(pose.x, pose.y, _SURVEY)):
            if height > self._max_rock:
                hazard |= np.hypot(x - cx, y - cy) < radius
        x = x[hazard]
        y = y[hazard]
        points = np.column_stack([x, y, np.nan_to_num(self._terrain.height(x, y), nan=pose.z)])
        self.octree = cloud_octree(points, _CELL, Material()) if len(points) else None

    def force(self, pose: Pose, twist: Twist, drag: float) -> Array:
        """Return the force on the stick, in the rover's axes: drag, and a push from hazards."""
        held_back = self._config.drag_force * drag * twist[0] / self._config.speed
        return self._warning(pose, twist[0] < 0) - (held_back, 0, 0)

    def _warning(self, pose: Pose, reversing: bool) -> Array:
        """Each half of the leading edge is pushed away from the hazard nearest to it."""
        if math.dist(self._centre, pose[:2]) > _RESURVEY:
            self._survey(pose)
        push = np.zeros(2)
        if self.octree is None:
            return np.zeros(3)
        sin = math.sin(pose.yaw)
        cos = math.cos(pose.yaw)
        sign = -1 if reversing else 1
        to_map = np.array([[cos, -sin], [sin, cos]])
        behind, ahead, side = self._mechanism.footprint
        nose = -behind if reversing else ahead
        for far in (side, -side):
            ends = np.array([[nose, 0], [nose, far]]) @ to_map.T + pose[:2]
            bumper = np.array([[*end, pose.z + dz] for end in ends for dz in (-2, 2)])
            gap = self.octree.gap(bumper, _WARNING)
            away = np.array(gap.normal[:2]) @ to_map if gap.distance else np.array([-sign, 0.0])
            head_on = max(-sign * away[0], 0)
            away[1] -= math.copysign(head_on, far)  # steers to the free side
            push += (1 - gap.distance / _WARNING) * away * (1, sign) / 2
        return np.append(self._config.warning_force * push, 0.0)
