"""The sun and the Earth as seen from a place on a body, by Astronomy Engine.

Bodies turn as the IAU's 2015 report has it. Latitudes are those of the local vertical.
"""

import math
from datetime import datetime, timezone
from functools import lru_cache

import astronomy
import numpy as np
from transforms3d.euler import euler2mat

from sim_nodes.core.jit import Array
from sim_nodes.sky.bodies import PLANETS

AU = 1e3 * astronomy.KM_PER_AU
_J2000 = datetime(2000, 1, 1, 12, tzinfo=timezone.utc)
_KNOT = 300.0  # s between the times that are worked out in full


def _to_local(body: str, latitude: float, longitude: float, time: astronomy.Time) -> Array:
    """Return the rotation from the J2000 equator's axes to east, north and up."""
    if body == "earth":
        observer = astronomy.Observer(math.degrees(latitude), math.degrees(longitude))
        north, west, up = np.array(astronomy.Rotation_EQJ_HOR(time, observer).rot).T
        return np.array([-west, north, up])
    axis = astronomy.RotationAxis(astronomy.Body[body.capitalize()], time)
    node, tilt, spin = np.radians([15 * axis.ra + 90, 90 - axis.dec, axis.spin % 360])
    surface = euler2mat(longitude + math.pi / 2, math.pi / 2 - latitude, 0, "rzxz")
    return np.asarray(euler2mat(node, tilt, spin, "rzxz") @ surface).T


@lru_cache(16384)
def _at_knot(body: str, latitude: float, longitude: float, knot: int) -> Array:
    time = astronomy.Time(knot * _KNOT / 86400)
    own, earth = (
        astronomy.HelioVector(astronomy.Body[name.capitalize()], time) for name in (body, "earth")
    )
    centre = np.array([own.x, own.y, own.z])
    seen = AU * np.array([-centre, (earth.x, earth.y, earth.z) - centre])
    return seen @ _to_local(body, latitude, longitude, time).T - (0, 0, PLANETS[body].radius)


def sun_and_earth(
    body: str, latitude: float, longitude: float, start: datetime, seconds: float
) -> Array:
    """Return a row of (east, north, up) for each, m, some seconds after a time.

    Light time and aberration are left out: together they are under 0.02°.
    """
    knot, share = divmod(((start - _J2000).total_seconds() + seconds) / _KNOT, 1.0)
    before = _at_knot(body, latitude, longitude, int(knot))
    return before + share * (_at_knot(body, latitude, longitude, int(knot) + 1) - before)
