"""The ground of a traverse as a grid, and the power that a rover has and needs on it."""

import math

import numpy as np
import scipy

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Reason
from sim_nodes.rover.navigation.grid import Cell
from sim_nodes.rover.sunlight import panel_layout
from sim_nodes.sky import Luminary
from sim_nodes.sky.light import disc_share
from sim_nodes.studies.traverse.mission import Mission

_CELLS = 200  # across the grid, at most
_FINEST = 1.0  # m
_ROOM = 0.5  # of the goals' span, that is searched around them


class Survey:
    """Places are rows of (x, y), and headings are anticlockwise from +x, rad."""

    def __init__(self, mission: Mission) -> None:
        self._mechanism = mechanism = mission.mechanism
        self.terrain = terrain = mission.make_terrain()
        self.sky = mission.make_sky(terrain)
        places = mission.places
        for x, y in places[np.isnan(terrain.height(*places.T))]:
            raise RefusedError(
                f"({x:g}, {y:g}) is off the map, or on a hole in it", Reason.NO_ROUTE
            )
        self.room = room = _ROOM * np.ptp(places, axis=0).max() + 20 * mechanism.reach
        low = np.maximum(places.min(axis=0) - room, terrain.extent[:2])
        high = np.minimum(places.max(axis=0) + room, terrain.extent[2:])
        self.cell = max(_FINEST, float((high - low).max()) / _CELLS)
        self.x, self.y = (np.arange(low[i] + self.cell / 2, high[i], self.cell) for i in range(2))
        self.places = np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1)
        self.heights = terrain.height(self.x[:, None], self.y)
        self.gradients = np.dstack([*np.gradient(self.heights, self.cell)])
        self.slopes = np.arctan(np.linalg.norm(self.gradients, axis=-1))
        self.soils = terrain.region(self.x[:, None], self.y)
        edge = np.pad(np.isnan(self.slopes), 1, constant_values=True)
        across = 2 * math.ceil(mechanism.reach / self.cell) + 1
        self.unknown = scipy.ndimage.maximum_filter(edge, across)[1:-1, 1:-1]
        self._horizon = self.sky.horizon_over((*low, *high), self.cell / 2)
        self._height = mechanism.standing_height + mechanism.chassis_bounds[1, 2]

    def cell_at(self, x: float, y: float) -> Cell:
        return int(abs(self.x - x).argmin()), int(abs(self.y - y).argmin())

    def ground_at(self, places: Array) -> Array:
        """Return rows of the height, and of its gradient along x and y."""
        indices = ((places - self.places[0, 0]) / self.cell).T
        layers = (self.heights, self.gradients[..., 0], self.gradients[..., 1])
        found = [
            scipy.ndimage.map_coordinates(np.nan_to_num(layer), indices, order=1, mode="nearest")
            for layer in layers
        ]
        return np.column_stack(found)

    def eyes(self, places: Array) -> Array:
        """Return the top of the rover's body at each place, as (x, y, z)."""
        heights = np.nan_to_num(self.terrain.height(*places.T))
        return np.column_stack([places, heights + self._height])

    def visible(self, eyes: Array, luminary: Luminary) -> Array:
        return disc_share(self._horizon, eyes, luminary)

    def panel_normals(self, gradients: Array, headings: Array | float) -> Array:
        """Return them in the map, by place, panel and axis, for a rover that lies on the ground."""
        up = np.column_stack([-gradients, np.ones(len(gradients))])
        level = np.broadcast_to(np.stack([np.cos(headings), np.sin(headings)], -1), gradients.shape)
        ahead = np.column_stack([level, (level * gradients).sum(axis=1)])
        axes = np.stack([ahead, np.cross(up, ahead), up], axis=1)
        axes /= np.linalg.norm(axes, axis=2, keepdims=True)
        return np.asarray(panel_layout(self._mechanism).normals @ axes)

    def powers(self, seconds: float, lit: Array, normals: Array) -> tuple[Array, Array]:
        """Return what the panels give, and what all but the motors draw, W."""
        battery = self._mechanism.battery
        assert battery
        light = self.sky.daylight(seconds)
        solar = panel_layout(self._mechanism).power(
            light, normals, lit[:, None], bool(self.sky.site)
        )
        return solar, battery.standby_power(lit)

    def sunlit(self, eyes: Array, seconds: float) -> Array:
        light = self.sky.daylight(seconds)
        return self.visible(eyes, light.sun) if light.direct else np.zeros(len(eyes))
