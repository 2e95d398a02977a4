"""The ground's temperature in a world, from the light that cameras and panels get."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.sky import Sky
from sim_nodes.thermal.regolith import REGOLITHS, RegolithColumn, absorbed

_LOOKS = 96  # at the sun in a day
_STEPS = 16  # between them
_BEARINGS = np.linspace(0, math.tau, 72, endpoint=False)
_PATCH = 10.0  # m across, of ground that has one temperature


def has_temperature(sky: Sky) -> bool:
    """Tell whether the ground's is known: on the Moon or Mars, at a time."""
    return sky.moves and sky.planet.name in REGOLITHS


class GroundTemperature:
    """Each patch starts as if the day before the world's start had always repeated itself.

    It gets no light or heat from other ground, so a lasting shadow is colder than a real one.
    """

    def __init__(self, sky: Sky) -> None:
        self._sky = sky
        usual = REGOLITHS[sky.planet.name]
        self._regolith = usual._replace(albedo=(sky.site and sky.site.albedo) or usual.albedo)
        self._step = self._regolith.day / (_LOOKS * _STEPS)
        self._look = lru_cache(None)(self._look_at_sun)
        self._track = lru_cache(8)(self._make_track)
        self._patch = lru_cache(256)(self._make_patch)

    def _look_at_sun(self, look: int) -> tuple[float, ...]:
        sun, direct, diffuse = self._sky.daylight(look * _STEPS * self._step)
        return *sun.direction, sun.radius, direct, diffuse

    def _make_track(self, first: int, end: int) -> Array:
        """Return `_look_at_sun` by column, for the middle of each step between two looks."""
        looks = np.arange(first, end + 1)
        times = first + (np.arange((end - first) * _STEPS) + 0.5) / _STEPS
        known = np.transpose([self._look(look) for look in looks.tolist()])
        return np.array([np.interp(times, looks, column) for column in known])

    def _make_patch(self, i: int, j: int) -> tuple[RegolithColumn, Callable[[int, int], Array]]:
        x, y = i * _PATCH, j * _PATCH
        offsets = _PATCH / 2 * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])
        heights = self._sky.terrain.natural_height(x + offsets[0], y + offsets[1])
        normal = np.append(np.nan_to_num(heights[2::2] - heights[1::2]) / _PATCH, 1.0)
        normal /= np.linalg.norm(normal)
        known = heights[np.isfinite(heights)]
        eye = np.array([[x, y, (known[0] if len(known) else 0.0) + 0.3]])
        skyline = self._sky.horizon(x, y).elevations(eye.repeat(len(_BEARINGS), axis=0), _BEARINGS)

        def fluxes(first: int, end: int) -> Array:
            east, north, up, radius, direct, diffuse = self._track(first, end)
            hidden = np.interp(np.arctan2(east, north), _BEARINGS, skyline, period=math.tau)
            lit = (0.5 + (np.arctan2(up, np.hypot(east, north)) - hidden) / (2 * radius)).clip(0, 1)
            return absorbed(self._regolith, direct * lit, normal @ (east, north, up), diffuse)

        return RegolithColumn(self._regolith, fluxes(-_LOOKS, 0)), fluxes

    def at(self, x: float, y: float, time: float) -> float:
        """Return the surface's temperature at a place, and some seconds from the start, K."""
        column, fluxes = self._patch(round(x / _PATCH), round(y / _PATCH))
        index, share = divmod(time / self._step + _LOOKS * _STEPS - 1, 1)
        if (lacking := int(index) + 2 - len(column.surface)) > 0:
            first = len(column.surface) // _STEPS - _LOOKS
            column.advance(fluxes(first, first + math.ceil(lacking / _STEPS)))
        before, after = column.surface[int(index) : int(index) + 2]
        return before + share * (after - before)
