"""What many places see of the sun or the Earth, slot by slot, as tables that kernels read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.records import Record, Rows, Triplet
from sim_nodes.sky import Daylight
from sim_nodes.sky.horizon import Horizon

_BEARINGS = 360
_LOWEST = -0.15  # rad of elevation below which no place sees a body, and no horizon is needed


class Look(Record):
    """A body in one slot of time."""

    before: int  # the rows of the horizons on either side of it
    after: int
    share: float  # of the way from the first to the second
    elevation: float  # rad
    radius: float  # rad
    direction: Triplet
    direct: float  # W/m²
    diffuse: float


class Sight(NamedTuple):
    horizons: Array  # elevations by bearing and place, rad
    looks: Rows[Look]  # by slot
    upper: Array  # the same horizons from higher up, where the tallest panel ends

    def raised_to(self, elevation: float) -> "Sight":
        """Return it with a skyline of this height all round."""
        low, high = (
            np.maximum(each, np.float32(elevation)) for each in (self.horizons, self.upper)
        )
        return Sight(low, self.looks, high)


@kernel
def disc_seen(sight: Sight, slot: int, place: int, height: float = 0.0) -> float:
    """Return the share of the disc that a place sees, at a share of the way up to `upper`."""
    look = sight.looks[min(slot, len(sight.looks) - 1)]
    before = sight.horizons[look.before, place]
    horizon = before + look.share * (sight.horizons[look.after, place] - before)
    if height:
        before = sight.upper[look.before, place]
        horizon += height * (
            before + look.share * (sight.upper[look.after, place] - before) - horizon
        )
    radii = (look.elevation - horizon) / look.radius
    if abs(radii) >= 1:
        return 1.0 if radii > 0 else 0.0
    return float(0.5 + (math.asin(radii) + radii * math.sqrt(1 - radii * radii)) / math.pi)


class Skylines:
    """The horizons of some points. Each bearing is traced once, when it is first needed.

    Args:
        horizon: Of their ground.
        points: (x, y, z) in the last axis, m. With three axes, they are a grid.
        rise: Of their `upper` horizons above them, m.
    """

    def __init__(self, horizon: Horizon, points: Array, rise: float) -> None:
        self._rises = (0.0, rise) if rise else (0.0,)
        self._horizon = horizon
        self._points = points.reshape(-1, 3)
        self._shape = points.shape[:-1]
        self._traced: dict[int, Array] = {}

    def _at(self, bearing: int) -> Array:
        if bearing not in self._traced:
            angle = math.tau * bearing / _BEARINGS
            found = [
                self._horizon.elevations(np.add(self._points, (0, 0, z)), angle)
                for z in self._rises
            ]
            self._traced[bearing] = np.array(found, np.float32)
        return self._traced[bearing]

    def sight(self, lights: Sequence[Daylight], spared: Sequence[int] | None = None) -> Sight:
        """Return the sight of a body that is in these places in turn.

        With `spared`, each point but those has the highest horizon of its neighbours, as a margin.
        """
        looks = Look.zeros(len(lights))
        rows: dict[int, int] = {}
        for look, (body, direct, diffuse) in zip(looks, lights, strict=True):
            look.direct, look.diffuse = direct, diffuse
            look.elevation, look.radius, look.direction = (
                body.elevation,
                body.radius,
                body.direction,
            )
            if body.elevation > _LOWEST:
                bearing, look.share = divmod(
                    math.atan2(*body.direction[:2]) / math.tau * _BEARINGS, 1
                )
                sides = (int(bearing + side) % _BEARINGS for side in (0, 1))
                look.before, look.after = (rows.setdefault(side, len(rows) + 1) for side in sides)
        level = np.zeros((len(self._rises), len(self._points)), np.float32)
        traced = np.stack([level, *map(self._at, rows)], axis=1)
        horizons = traced[0]
        if spared is not None:
            own = horizons[:, spared]
            grids = horizons.reshape(-1, *self._shape)
            horizons = scipy.ndimage.maximum_filter(grids, (1, 3, 3)).reshape(len(grids), -1)
            horizons[:, spared] = own
        return Sight(horizons, looks, traced[-1])
