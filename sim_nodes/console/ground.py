"""The terrain in the browser, with its rocks and ruts."""

import math
from collections.abc import Sequence

import numpy as np
import trimesh
import viser

from sim_nodes.console.robot import linear_colours, matte
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.grid import grid_triangles
from sim_nodes.terrain.memory import RUT_CELL
from sim_nodes.terrain.scenery import ROCK, RayScene, Scenery
from sim_nodes.terrain.terrain import around

_SAND = np.array([0.74, 0.53, 0.37])
_RUT = (134, 88, 58)
_STONE = (112, 88, 76)
_STRUCTURE = (158, 163, 173)
_REDRAW = 5.0  # m of travel
_SIGHT = 70.0  # m within which a click counts
_ROCK_REACH = 45.0  # m
# Fine under the rover and coarse towards the horizon.
_OFFSETS = 3.2 * np.sinh(np.linspace(-4.1, 4.1, 161))
_SUN = np.array([0.5, -0.6, 0.62])


class GroundMesh:
    def __init__(self, scene: viser.SceneApi, parent: str, terrain: Terrain) -> None:
        self._scene = scene
        self._parent = parent
        self._terrain = terrain
        self._centre = (math.inf, math.inf)
        self._ruts = np.full((1, 3), np.nan)
        self._sight: RayScene | None = None
        self.draw_ruts(np.zeros((0, 3)))
        self._draw_solids("structures", [each.surface for each in terrain.structures], _STRUCTURE)

    def follow(self, x: float, y: float) -> None:
        if math.dist(self._centre, (x, y)) > _REDRAW:
            self._centre = (x, y)
            self._draw_soil(x + _OFFSETS, y + _OFFSETS)
            self._draw_solids("rocks", self._terrain.rock_shapes(around(x, y, _ROCK_REACH)), _STONE)

    def _draw_soil(self, x: Array, y: Array) -> None:
        east, north = np.meshgrid(x, y, indexing="ij")
        heights = self._terrain.height(east, north)
        slope_x, slope_y = np.nan_to_num(np.gradient(heights, x, y))
        shade = (
            0.92
            - 0.9 * (slope_x * _SUN[0] + slope_y * _SUN[1])
            - 0.12 * (self._terrain.region(east, north) > 0)
        )
        shade += 0.012 * np.random.default_rng(0).standard_normal(shade.shape)
        faces = grid_triangles(np.arange(heights.size).reshape(heights.shape))
        faces = faces[np.isfinite(heights.ravel()[faces]).all(axis=1)]
        vertices = np.column_stack([east.ravel(), north.ravel(), np.nan_to_num(heights).ravel()])
        colours = linear_colours(shade.reshape(-1, 1) * _SAND)
        mesh = trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False)
        self._scene.add_mesh_trimesh(f"{self._parent}/soil", matte(mesh), cast_shadow=False)

    def _draw_solids(self, name: str, hulls: Sequence[Hull], colour: tuple[int, int, int]) -> None:
        corners = np.vstack([np.zeros((3, 3)), *(hull.triangles.reshape(-1, 3) for hull in hulls)])
        faces = np.arange(len(corners)).reshape(-1, 3)
        self._scene.add_mesh_simple(
            f"{self._parent}/{name}", corners, faces, color=colour, flat_shading=True, side="double"
        )

    def draw_ruts(self, cells: Array) -> None:
        """Darken the ground at rows of (x, y, z)."""
        if np.array_equal(cells, self._ruts):
            return
        self._ruts = cells
        square = RUT_CELL / 2 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        corners = (cells[:, None] + square).reshape(-1, 3)
        corners[:, 2] = np.nan_to_num(self._terrain.height(corners[:, 0], corners[:, 1])) + 0.006
        faces = (4 * np.arange(len(cells))[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
        self._scene.add_mesh_simple(
            f"{self._parent}/ruts",
            corners,
            faces,
            color=_RUT,
            cast_shadow=False,
            visible=len(cells) > 0,
        )

    def hit(self, origin: Array, direction: Array) -> Array:
        """Return where a ray first meets the ground.

        Raises RefusedError if it meets none, or a rock.
        """
        self._sight = self._sight or RayScene(Scenery(self._terrain), _SIGHT)
        self._sight.update(origin, None)
        (distance,), (material,), _ = self._sight.cast(
            origin, np.array([direction], float), 0.0, _SIGHT
        )
        if material == ROCK or not np.isfinite(distance):
            raise RefusedError(
                f"That is {'a rock' if material == ROCK else 'the sky, or too far'}: click "
                f"the ground."
            )
        return np.asarray(origin + distance * direction)
