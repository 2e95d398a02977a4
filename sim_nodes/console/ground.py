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
from sim_nodes.sky import Sky
from sim_nodes.sky.light import disc_share
from sim_nodes.terrain.grid import grid_triangles
from sim_nodes.terrain.memory import RUT_CELL
from sim_nodes.terrain.solids import shade as hide
from sim_nodes.terrain.terrain import around

_DARKER = 0.7  # of the soil's colour in a rut, and of a camera's rocks
_STRUCTURE = (158, 163, 173)
_SHADOW = 0.45  # of the ground's colour, where the terrain hides the sun
_SUN_STRIDE = 0.02  # rad by which the sun moves before shadows are drawn again
_REDRAW = 5.0  # m of travel
_WIDEST_RELIEF = 4.0  # m
_DARK_DEPTH = 0.015  # m
_SIGHT = 70.0  # m within which a click counts
_CLICK_STRIDE = 0.05  # m
_ROCK_SHADOW = 8.0  # m of ground that a rock may hide from a click
_ROCK_REACH = 45.0  # m
# Fine under the rover and coarse towards the horizon.
_OFFSETS = 3.2 * np.sinh(np.linspace(-4.1, 4.1, 161))
_RELIEF_LIGHT = (0.5, -0.6)  # from which slopes are tinted, so that they show in any sun


def _darkened(colour: Sequence[float]) -> tuple[int, int, int]:
    red, green, blue = (round(255 * _DARKER * share) for share in colour)
    return red, green, blue


class GroundMesh:
    """Trenches and heaps are in relief within `relief` metres. Further off, ruts are dark."""

    def __init__(self, scene: viser.SceneApi, parent: str, sky: Sky, relief: float) -> None:
        terrain, planet = sky.terrain, sky.planet
        self._sky = sky
        self._sun = sky.sun(0.0)  # by which the shadows were drawn
        self._soil = np.array(planet.soil)
        self._stone = _darkened(planet.rock)
        self._scene = scene
        self._parent = parent
        self._terrain = terrain
        self._relief = min(relief, _WIDEST_RELIEF)
        self._centre = (math.inf, math.inf)
        self._changes = np.zeros((0, 3))
        self._draw_solids("structures", [each.surface for each in terrain.structures], _STRUCTURE)

    def follow(self, x: float, y: float, seconds: float) -> None:
        sun = self._sky.sun(seconds)
        sun_moved = math.dist(sun.direction, self._sun.direction) > _SUN_STRIDE
        if sun_moved or math.dist(self._centre, (x, y)) > (self._relief / 4 or _REDRAW):
            self._sun = sun
            self._centre = (x, y)
            self._draw_soil("soil", x + _OFFSETS, y + _OFFSETS, hole=self._relief)
            self._draw_solids(
                "rocks", self._terrain.rock_shapes(around(x, y, _ROCK_REACH)), self._stone
            )
            self._draw_moved_soil()

    def _draw_soil(
        self, name: str, x: Array, y: Array, depths: Array | float = 0.0, hole: float = 0.0
    ) -> None:
        """Draw a grid, but for a square around the centre whose half-side is `hole`."""
        east, north = np.meshgrid(x, y, indexing="ij")
        heights = self._terrain.height(east, north) - depths
        slope_x, slope_y = np.nan_to_num(np.gradient(heights, x, y))
        shade = (
            0.92
            - 0.9 * (slope_x * _RELIEF_LIGHT[0] + slope_y * _RELIEF_LIGHT[1]).clip(-0.1, 0.3)
            - 0.12 * (self._terrain.region(east, north) > 0)
            - 0.45 * np.tanh(np.maximum(depths, 0) / _DARK_DEPTH)
        )
        shade += 0.012 * np.random.default_rng(0).standard_normal(shade.shape)
        points = np.column_stack(
            [east.ravel(), north.ravel(), np.nan_to_num(heights + depths).ravel() + 0.05]
        )
        lit = disc_share(self._sky.horizon(*self._centre), points, self._sun)
        shade *= _SHADOW + (1 - _SHADOW) * lit.reshape(shade.shape)
        faces = grid_triangles(np.arange(heights.size).reshape(heights.shape))
        faces = faces[np.isfinite(heights.ravel()[faces]).all(axis=1)]
        vertices = np.column_stack([east.ravel(), north.ravel(), np.nan_to_num(heights).ravel()])
        inside = abs(vertices[:, :2] - self._centre).max(axis=1) < hole
        faces = faces[~inside[faces].all(axis=1)]
        colours = linear_colours(shade.reshape(-1, 1) * self._soil)
        mesh = trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False)
        self._scene.add_mesh_trimesh(f"{self._parent}/{name}", matte(mesh), cast_shadow=False)

    def _draw_solids(self, name: str, hulls: Sequence[Hull], colour: tuple[int, int, int]) -> None:
        corners = np.vstack([np.zeros((3, 3)), *(hull.triangles.reshape(-1, 3) for hull in hulls)])
        faces = np.arange(len(corners)).reshape(-1, 3)
        self._scene.add_mesh_simple(
            f"{self._parent}/{name}", corners, faces, color=colour, flat_shading=True, side="double"
        )

    def draw_changes(self, cells: Array) -> None:
        """Show soil that was moved, from rows of (x, y, depth). A heap's depth is negative."""
        if not np.array_equal(cells, self._changes):
            self._changes = cells
            self._draw_moved_soil()

    def _draw_moved_soil(self) -> None:
        cells = self._changes
        if self._relief and math.isfinite(self._centre[0]):
            count = 2 * math.ceil(self._relief / RUT_CELL) + 1
            first = np.floor(np.divide(self._centre, RUT_CELL)) - count // 2
            nodes = (np.floor(cells[:, :2] / RUT_CELL) - first).astype(int)
            near = ((nodes >= 0) & (nodes < count)).all(axis=1)
            depths = np.zeros((count, count))
            depths[tuple(nodes[near].T)] = cells[near, 2]
            x, y = (first[:, None] + np.arange(count) + 0.5) * RUT_CELL
            self._draw_soil("relief", x, y, depths)
            cells = cells[~near]
        self._draw_ruts(cells[cells[:, 2] > 0])

    def _draw_ruts(self, cells: Array) -> None:
        square = RUT_CELL / 2 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        corners = (cells[:, None] + square).reshape(-1, 3)
        corners[:, 2] = np.nan_to_num(self._terrain.height(corners[:, 0], corners[:, 1])) + 0.006
        faces = (4 * np.arange(len(cells))[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
        self._scene.add_mesh_simple(
            f"{self._parent}/ruts",
            corners,
            faces,
            color=_darkened(self._soil.tolist()),
            cast_shadow=False,
            visible=len(cells) > 0,
        )

    def hit(self, origin: Array, direction: Array) -> Array:
        """Return where a ray first meets the ground.

        Raises RefusedError if it meets none, or a rock.
        """
        distances = np.arange(0, _SIGHT, _CLICK_STRIDE)
        x, y, z = (origin + np.outer(distances, direction)).T
        above = z - self._terrain.top(x, y)
        if not (above <= 0).any() or not (first := int((above <= 0).argmax())):
            raise RefusedError("That is the sky, or too far: click the ground.")
        distance = distances[first] + _CLICK_STRIDE * above[first] / (
            above[first - 1] - above[first]
        )
        point = np.asarray(origin + np.nan_to_num(distance, nan=distances[first]) * direction)
        on_a_rock = np.zeros(1, bool)
        for rock in self._terrain.rock_shapes(around(point[0], point[1], _ROCK_SHADOW)):
            hide(rock.planes(), np.array([point]), -np.array(direction, float), _SIGHT, on_a_rock)
        if on_a_rock[0]:
            raise RefusedError("That is a rock: click the ground.")
        return point
