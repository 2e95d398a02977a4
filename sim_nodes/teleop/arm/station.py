"""The operator's end: a model of the ground to touch at once, and the orders that go to the arm.

This is Chen and Huang's scheme. The camera gives the model its shape. What the arm then meets
moves that shape, and sets its stiffness, around each place that was touched.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from transforms3d.euler import euler2mat, mat2euler
from transforms3d.quaternions import quat2mat

from sim_nodes.core.config import Config, number
from sim_nodes.core.jit import Array
from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.geometry.scene import MaterialRegion, SceneFile
from sim_nodes.haptics.geometry.sources import Grid
from sim_nodes.rover import Rover
from sim_nodes.teleop.arm.touches import Presses, Touch

_NODES = 37  # across the model
_SPAN = 0.24  # m of the master's that the model covers
_CHANGE = 0.004  # m by which the camera's heights must differ to count as new
_GAP = 0.002  # m by which the tool may be in the model before it is taken to be wrong
_MOST_TOUCHES = 24
_FRICTION = 0.5  # of the model
_LAG = 0.03  # the model's damping over its stiffness, s


class ArmLink(Config):
    """How a master leads the rover's arm."""

    feedback: Literal["virtual", "direct", "none"] = Field(
        "virtual", description="the model's force at once, the arm's a round trip late, or none"
    )
    scale: float = number(3.0, 0.1, 100, "metres of the tool for each of the master")
    force_scale: float = number(15.0, 0.1, 1e4, "newtons on the tool for each on the hand")
    force_limit: float = number(100.0, 0.1, 1e4, "the most that the arm presses with, N")
    force_margin: float = number(10.0, 0.1, 1e4, "the most beyond what the operator feels, N")
    arm_speed: float = number(0.1, 0.001, 1, "the fastest that the tool follows, m/s")
    ground_stiffness: float = number(2000.0, 10, 1e6, "of the model where nothing has touched, N/m")


class ArmTarget(NamedTuple):
    """What goes to the arm, as the arguments of `Rover.reach`."""

    position: Array
    turn: Array
    speed: float
    force_limit: float


def follow(rover: Rover, order: ArmTarget) -> None:
    """The usual controller at the far end."""
    rover.reach(*order)


class ArmStation:
    """`origin` is where the master's centre is in the map, and `yaw` the rover's heading."""

    def __init__(self, link: ArmLink, origin: Array, yaw: float) -> None:
        from scipy.ndimage import distance_transform_edt  # slow, so before any hand is led

        self._distances = distance_transform_edt
        self._link = link
        self._origin = origin
        self._yaw = yaw
        self._cell = _SPAN * link.scale / (_NODES - 1)
        self._corner = origin[:2] - _SPAN * link.scale / 2
        self._seen = np.full((_NODES, _NODES), np.nan)
        self._ground: Array | None = None  # the same with its gaps filled
        self._modelled = self._seen  # and as the touches have moved it
        self._presses = Presses()
        self._touches: list[tuple[Touch, float]] = []  # each with the camera's height there
        self.changed = True
        """Whether `scene` would give something new."""

    def _height(self, grid: Array, point: Array) -> float:
        u, v = ((point[:2] - self._corner) / self._cell).clip(0, _NODES - 1.001).tolist()
        (a, b), (c, d) = grid[int(u) : int(u) + 2, int(v) : int(v) + 2].tolist()
        return float(a + (c - a) * (u % 1) + (b - a + (a - b - c + d) * (u % 1)) * (v % 1))

    def pictured_height(self, point: Array) -> float:
        """Return the ground's height by the camera alone, or NaN before its first picture."""
        return self._height(self._seen if self._ground is None else self._ground, point)

    def see(self, points: Array) -> None:
        """Take a cloud in the map. Where it shows nothing, the model stays as it was."""
        nodes = np.rint((points[:, :2] - self._corner) / self._cell).astype(int)
        inside = ((nodes >= 0) & (nodes < _NODES)).all(axis=1)
        index = nodes[inside] @ (_NODES, 1)
        sums, counts = (
            np.bincount(index, w, _NODES**2).reshape(_NODES, -1) for w in (points[inside, 2], None)
        )
        heights = sums / np.maximum(counts, 1)
        new = (counts > 0) & ~(abs(heights - self._seen) < _CHANGE)
        if new.any():
            self._seen[new] = heights[new]
            nearest = self._distances(np.isnan(self._seen), return_indices=True)[1]
            self._ground = self._seen[tuple(nearest)]
            self._touches = [
                (touch, then)
                for touch, then in self._touches
                if abs(self.pictured_height(touch.point) - then) < 2 * _CHANGE
            ]
            self._remodel()

    def feel(self, tip: Array, force: Array) -> None:
        """Take one of the arm's reports."""
        touch = self._presses.observe(tip, force)
        if self._ground is None:
            return
        if not (touch or self._presses.known) and tip[2] < self._height(self._modelled, tip) - _GAP:
            touch = Touch(
                tip, self._link.ground_stiffness
            )  # where the model had ground, it met none
        if touch:
            apart = [
                each
                for each in self._touches
                if math.dist(each[0].point[:2], touch.point[:2]) > self._cell
            ]
            self._touches = [
                *apart[1 - _MOST_TOUCHES :],
                (touch, self.pictured_height(touch.point)),
            ]
            self._remodel()

    def _remodel(self) -> None:
        assert self._ground is not None
        x, y = np.indices(self._seen.shape) * self._cell + self._corner[:, None, None]
        apart = [np.hypot(x - touch.point[0], y - touch.point[1]) for touch, _ in self._touches]
        weights = np.exp(-np.square(apart) / (2 * (3 * self._cell) ** 2))
        offsets = [touch.point[2] - pictured for touch, pictured in self._touches]
        rise = np.tensordot(offsets, weights, 1) / np.maximum(weights.sum(axis=0), 1.0)
        self._modelled = self._ground + rise
        self.changed = True

    def _material(
        self, stiffness: float, bed_depth: float = 0.0, bed_stiffness: float = 0.0
    ) -> Material:
        own, bed = (
            min(value / self._link.force_scale, 1e6) for value in (stiffness, bed_stiffness)
        )
        soft = {"mass": 0, "damping": _LAG * own, "stiffness": max(own, 1.0), "friction": _FRICTION}
        return Material.parse(soft | {"bed_depth": bed_depth, "bed_stiffness": bed})

    def _solid(self) -> SceneObject:
        size = (4 * self._cell, 4 * self._cell, 20 * self._cell)
        regions = [
            MaterialRegion(
                size=size,
                position=touch.point.round(4).tolist(),
                material=self._material(*touch[1:]),
            )
            for touch, _ in self._touches
        ]
        # A tool that is deep in a thin slab would be pushed out through its underside.
        depth = _SPAN * self._link.scale / 2
        return SceneObject(
            grid=Grid(cell=self._cell, heights=self._modelled.round(4).tolist(), depth=depth),
            position=(*self._corner.tolist(), 0.0),
            resolution=self._cell,
            material=self._material(self._link.ground_stiffness),
            regions=tuple(regions),
        )

    def scene(self) -> SceneFile:
        """Return what the master is to touch, in the map."""
        self.changed = False
        link = self._link
        modelled = link.feedback == "virtual" and self._ground is not None
        stage = {
            "origin": self._origin.tolist(),
            "scale": link.scale,
            "yaw_deg": math.degrees(self._yaw),
        }
        return SceneFile.parse(
            stage | {"scene": [self._solid()] if modelled else [], "frame": "map"}
        )

    def hand_at(self, tip: Array, turn: Array) -> tuple[Array, float]:
        """Return the master's position and pitch at which its tool has the arm's pose."""
        unturn = euler2mat(0, 0, -self._yaw)
        pitch = mat2euler(unturn @ quat2mat(turn))[1]
        return unturn @ (tip - self._origin) / self._link.scale, pitch

    def order(self, position: Array, turn: Array, felt: Array) -> ArmTarget:
        """Return the order for the tool's pose in the model, and the force on the hand."""
        link = self._link
        limit = self._link.force_limit
        if link.feedback == "virtual":
            limit = min(limit, link.force_scale * math.hypot(*felt) + link.force_margin)
        return ArmTarget(position.copy(), turn.copy(), link.arm_speed, limit)
