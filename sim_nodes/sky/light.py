"""The one light that cameras, panels and the planner share."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.core.config import GRAVITIES
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.sky.bodies import PLANETS, planet_with
from sim_nodes.sky.horizon import HeightGrid, Horizon
from sim_nodes.sky.places import north_of
from sim_nodes.sky.site import Site, Sun
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.procedural import Box
from sim_nodes.terrain.terrain import around

NEAR = 30.0  # m within which rocks, structures and rovers cast shadows
LIGHT_SPEED = 299_792_458.0  # m/s
_SUN_RADIUS = 6.957e8  # m
_EARTH_RADIUS = 6.371e6  # m
_AT_ONE_AU = 1361.0  # W/m²
_SUN_AT_ONE_AU = 4.65e-3  # rad
_LOST = 0.2  # share of the air's extinction that does not reach the ground as skylight
_SNAP = 32.0  # m that an observer moves before the ground around it is sampled again
_FINE = (96.0, 0.75)  # the reach and the cell of that, m
_NATIVE = 1e5  # m: as much of a map as can be read at its own pixels


class Luminary(NamedTuple):
    """The sun or the Earth.

    Attributes:
        direction: The unit vector towards it, in the map.
        radius: Of its disc, rad.
        distance: m.
        azimuth: Clockwise from true north, rad.
        elevation: Above the level at the map's origin, rad.
    """

    direction: Array
    radius: float
    distance: float
    azimuth: float
    elevation: float


class Daylight(NamedTuple):
    """On open ground.

    Attributes:
        sun: Where it stands.
        direct: On a surface that faces the whole disc, W/m².
        diffuse: From the sky, on a level surface, W/m².
    """

    sun: Luminary
    direct: float
    diffuse: float


class Sky:
    """A world's sun and Earth. Times are seconds from its start.

    Air of the optical depth τ passes exp(−τ / μ) of the beam, where μ is the sine of the sun's
    elevation, and 1 / (1 + 0.2 τ / μ) of beam and skylight together. With no `site` the beam is
    not dimmed, and only cameras get skylight.

    Args:
        site: The body, place and time, if the world has them.
        sun: Where it stands if there is no time.
        gravity: By which the body is told if there is no site, m/s².
        terrain: Whose horizon hides them.
    """

    def __init__(self, site: Site | None, sun: Sun, gravity: float, terrain: Terrain) -> None:
        self.site = site
        self.terrain = terrain
        self.planet = PLANETS[site.body] if site else planet_with(gravity)
        self.moves = bool(site and site.time)
        self._fixed = sun
        on_mars = site.body == "mars" if site else abs(gravity - GRAVITIES["mars"]) < 0.05
        self._usual = PLANETS["mars"].irradiance if on_mars else _AT_ONE_AU
        stated = site.optical_depth if site else None
        self._depth = self.planet.optical_depth if stated is None else stated
        self._place = self._find_place(site) if site and site.time else (0.0, 0.0, 0.0)
        self._around = lru_cache(8)(self._make_horizon_around)

    def _find_place(self, site: Site) -> tuple[float, float, float]:
        """Return the vertical's latitude, the longitude, and north's bearing in the map, rad."""
        location = self.terrain.location
        if site.latitude_deg is not None and site.longitude_deg is not None:
            latitude = self.planet.vertical(math.radians(site.latitude_deg))
            return latitude, math.radians(site.longitude_deg), north_of(site, self.terrain)
        if not location:
            raise InputError(
                "site: a time needs latitude_deg and longitude_deg, or a map with them"
            )
        if not math.isclose(location.radius, self.planet.radius, rel_tol=0.02):
            raise InputError(
                f"site: the map is of a body of radius {location.radius / 1e3:.0f} km, and not of "
                f"`{site.body}`: change `body`, or give latitude_deg and longitude_deg"
            )
        latitude = location.latitude
        if not location.geodetic:
            latitude = self.planet.vertical(latitude)
        return latitude, location.longitude, location.north

    def _luminary(
        self, azimuth: float, elevation: float, radius: float, distance: float
    ) -> Luminary:
        bearing = azimuth + self._place[2]
        level = math.cos(elevation)
        way = np.array([level * math.sin(bearing), level * math.cos(bearing), math.sin(elevation)])
        return Luminary(way, radius, distance, azimuth % math.tau, elevation)

    def _seen(self, seconds: float, row: int, radius: float) -> Luminary:
        from sim_nodes.sky.ephemeris import sun_and_earth

        assert self.site and self.site.start
        latitude, longitude, _ = self._place
        vectors = sun_and_earth(self.site.body, latitude, longitude, self.site.start, seconds)
        east, north, up = vectors[row].tolist()
        distance = math.hypot(east, north, up)
        angles = math.atan2(east, north), math.asin(up / distance)
        return self._luminary(*angles, radius / distance, distance)

    def sun(self, seconds: float) -> Luminary:
        """Return where the sun stands.

        Args:
            seconds: From the start.
        """
        if self.moves:
            return self._seen(seconds, 0, _SUN_RADIUS)
        radius = _SUN_AT_ONE_AU * math.sqrt(self._usual / _AT_ONE_AU)
        angles = math.radians(self._fixed.azimuth_deg), math.radians(self._fixed.elevation_deg)
        return self._luminary(*angles, radius, _SUN_RADIUS / radius)

    def earth(self, seconds: float) -> Luminary | None:
        """Return where the Earth stands, or None on it, or if the `site` has no time.

        Args:
            seconds: From the start.
        """
        elsewhere = self.moves and self.planet.name != "earth"
        return self._seen(seconds, 1, _EARTH_RADIUS) if elsewhere else None

    def daylight(self, seconds: float) -> Daylight:
        """Return the sun, and its light before any shadow.

        Args:
            seconds: From the start.
        """
        sun = self.sun(seconds)
        above = self._fixed.irradiance
        if above is None:
            above = _AT_ONE_AU * (sun.radius / _SUN_AT_ONE_AU) ** 2
        height = math.sin(sun.elevation)
        if height <= 0:  # on an airless body, high ground may still be lit
            return Daylight(sun, above if self.site and not self._depth else 0.0, 0.0)
        beam = math.exp(-self._depth / height)
        diffuse = above * height * (1 / (1 + _LOST * self._depth / height) - beam)
        return Daylight(sun, above * beam if self.site else above, diffuse)

    @cached_property
    def _whole_map(self) -> list[HeightGrid]:
        overview = self.terrain.overview()
        return [HeightGrid.of(*overview)] if overview else []

    @cached_property
    def _wider_map(self) -> list[HeightGrid]:
        wider = self.terrain.surroundings()
        return [HeightGrid.of(*wider)] if wider else []

    @cached_property
    def _skyline(self) -> Array | None:
        far = self.terrain.config.horizon
        if not (far and far.azimuth_deg):
            return None
        return np.asarray(
            np.radians(np.transpose([far.azimuth_deg, far.elevation_deg]))
            + np.array([self._place[2], 0])
        )

    @cached_property
    def _floor(self) -> float:
        grids = self._whole_map + self._wider_map
        return min((float(np.nanmin(grid.heights)) for grid in grids), default=math.inf)

    def horizon_over(self, box: Box, cell: float) -> Horizon:
        """Return the horizon for points in a box, whose own ground is sampled at this spacing."""
        grids = [HeightGrid.sampled(self.terrain, box, cell)]
        if self._whole_map and max(self._whole_map[0].heights.shape) >= 2048:  # so it was thinned
            x, y = np.add(box[:2], box[2:]) / 2
            patch = self.terrain.pixels(around(x, y, _NATIVE))
            grids += [HeightGrid.of(*patch)] if patch else []
        grids += self._whole_map + self._wider_map
        return Horizon(grids, self.planet.radius, self._floor, self._skyline)

    def _make_horizon_around(self, i: int, j: int) -> Horizon:
        return self.horizon_over(around(i * _SNAP, j * _SNAP, _FINE[0]), _FINE[1])

    def horizon(self, x: float, y: float) -> Horizon:
        """Return the horizon for an observer at this place, and for what it sees."""
        return self._around(round(x / _SNAP), round(y / _SNAP))

    def visible(self, luminary: Luminary, point: Array) -> float:
        """Return the share of a disc that is above the ground's horizon.

        Args:
            luminary: The sun or the Earth.
            point: (x, y, z) in the map, m.
        """
        points = np.array([point], float)
        return float(disc_share(self.horizon(*points[0, :2]), points, luminary)[0])


def disc_share(horizon: Horizon, points: Array, luminary: Luminary, beyond: float = 0.0) -> Array:
    """Return the share of a disc that each point sees, over a horizon that is level across it."""
    clear = horizon.clearance(points, luminary.direction, 1.01 * luminary.radius, beyond)
    radii = np.minimum(np.maximum(clear / luminary.radius, -1.0), 1.0)
    return np.asarray(0.5 + (np.arcsin(radii) + radii * np.sqrt(1 - radii**2)) / math.pi)
