"""A model of the ground beside a rover.

The camera gives it its shape. What the arm then meets moves that shape, and sets its stiffness,
around each place that was touched.
"""

import math

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.geometry.scene import MaterialRegion
from sim_nodes.haptics.geometry.sources import Grid
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master.profile import Ratings
from sim_nodes.teleop.models.octree import OctreeModel
from sim_nodes.teleop.models.presses import Presses, Touch
from sim_nodes.teleop.slaves.base import Telemetry

_NODES = 37  # across the model
_SPAN = 0.24  # m of the master's that the model covers
_CHANGE = 0.004  # m by which the camera's heights must differ to count as new
_GAP = 0.002  # m by which the tool may be in the model before it is taken to be wrong
_REBUILD = 20  # reports between new octrees
_MOST_TOUCHES = 24
_FRICTION = 0.5  # of the model
_LAG = 0.03  # the model's damping over its stiffness, s


class GroundMap:
    """Heights and stiffnesses around the master's centre.

    Args:
        origin: That centre, in the map, m.
        scale: Metres of the tool for each of the master.
        stiffness: Where nothing has touched, N/m.
    """

    def __init__(self, origin: Array, scale: float, stiffness: float) -> None:
        from scipy.ndimage import distance_transform_edt  # slow, so before any hand is led

        self._distances = distance_transform_edt
        self._stiffness = stiffness
        self._span = _SPAN * scale
        self._cell = self._span / (_NODES - 1)
        self._corner = origin[:2] - self._span / 2
        self._seen = np.full((_NODES, _NODES), np.nan)
        self._ground: Array | None = None  # the same with its gaps filled
        self._modelled = self._seen  # and as the touches have moved it
        self._presses = Presses()
        self._touches: list[tuple[Touch, float]] = []  # each with the camera's height there
        self.changed = True
        """Whether `solids` would give something new."""

    def observe(self, telemetry: Telemetry) -> None:
        if telemetry.cloud is not None:
            self.see(telemetry.cloud[np.isfinite(telemetry.cloud).all(axis=1)])
        self.feel(telemetry.tool[:3], telemetry.force)

    def _height(self, grid: Array, point: Array) -> float:
        u, v = ((point[:2] - self._corner) / self._cell).clip(0, _NODES - 1.001).tolist()
        (a, b), (c, d) = grid[int(u) : int(u) + 2, int(v) : int(v) + 2].tolist()
        return float(a + (c - a) * (u % 1) + (b - a + (a - b - c + d) * (u % 1)) * (v % 1))

    def seen_height(self, point: Array) -> float:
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
                if abs(self.seen_height(touch.point) - then) < 2 * _CHANGE
            ]
            self._remodel()

    def feel(self, tip: Array, force: Array) -> None:
        """Take one of the arm's reports."""
        touch = self._presses.observe(tip, force)
        if self._ground is None:
            return
        if not (touch or self._presses.known) and tip[2] < self._height(self._modelled, tip) - _GAP:
            touch = Touch(tip, self._stiffness)  # where the model had ground, it met none
        if touch:
            apart = [
                each
                for each in self._touches
                if math.dist(each[0].point[:2], touch.point[:2]) > self._cell
            ]
            self._touches = [
                *apart[1 - _MOST_TOUCHES :],
                (touch, self.seen_height(touch.point)),
            ]
            self._remodel()

    def _remodel(self) -> None:
        assert self._ground is not None
        x, y = np.indices(self._seen.shape) * self._cell + self._corner[:, None, None]
        apart = [np.hypot(x - touch.point[0], y - touch.point[1]) for touch, _ in self._touches]
        weights = np.exp(-np.square(apart) / (2 * (3 * self._cell) ** 2))
        offsets = [touch.point[2] - seen for touch, seen in self._touches]
        rise = np.tensordot(offsets, weights, 1) / np.maximum(weights.sum(axis=0), 1.0)
        self._modelled = self._ground + rise
        self.changed = True

    def solids(self, force_scale: float = 1.0) -> list[SceneObject]:
        """Return what is to be touched, in the map, with its forces divided by `force_scale`."""
        self.changed = False
        if self._ground is None:
            return []

        def material(stiffness: float, bed_depth: float = 0.0, bed: float = 0.0) -> Material:
            own, bed = (min(value / force_scale, 1e6) for value in (stiffness, bed))
            soft = {"mass": 0, "damping": _LAG * own, "stiffness": max(own, 1.0)}
            harder = {"bed_depth": bed_depth, "bed_stiffness": bed}
            return Material.parse(soft | harder | {"friction": _FRICTION})

        size = (4 * self._cell, 4 * self._cell, 20 * self._cell)
        regions = tuple(
            MaterialRegion(
                size=size, position=touch.point.round(4).tolist(), material=material(*touch[1:])
            )
            for touch, _ in self._touches
        )
        # A tool that is deep in a thin slab would be pushed out through its underside.
        grid = Grid(cell=self._cell, heights=self._modelled.round(4).tolist(), depth=self._span / 2)
        return [
            SceneObject(
                grid=grid,
                position=(*self._corner.tolist(), 0.0),
                resolution=self._cell,
                material=material(self._stiffness),
                regions=regions,
            )
        ]


class GroundModel(OctreeModel):
    """A point on a `GroundMap`, whose octree is built again as that changes."""

    def __init__(self, ground: GroundMap, ratings: Ratings) -> None:
        super().__init__(pack_scene(ground.solids()), polyhedra([]), ratings)
        self._ground = ground
        self._reports = 0

    def observe(self, telemetry: Telemetry) -> None:
        self._ground.observe(telemetry)
        self._reports += 1
        if self._ground.changed and self._reports % _REBUILD == 0:
            self.coupling.set_world(pack_scene(self._ground.solids()), 1.0)
