"""Places that are given in degrees, or in a map's own coordinates."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.config import canonical, parse_number
from sim_nodes.core.errors import InputError
from sim_nodes.sky.bodies import PLANETS
from sim_nodes.sky.site import Site
from sim_nodes.terrain import Terrain

if TYPE_CHECKING:
    from sim_nodes.terrain.georeference import Projection

_DEGREES = {"longitude_deg": 360.0, "latitude_deg": 90.0}
_NEARBY = math.radians(30)  # of arc, within which a map's projection is taken to hold
_PROJECTED = {"easting": 1e8, "northing": 1e8}


def north_of(site: Site, terrain: Terrain) -> float:
    """Return true north's bearing in the map at a site's own place, clockwise from +y, rad.

    A map of somewhere else, which only lends its shape, keeps the north of its own centre.
    """
    location, projection = terrain.location, terrain.projection
    if not (location and projection):
        return 0.0
    assert site.latitude_deg is not None and site.longitude_deg is not None
    latitude, longitude = math.radians(site.latitude_deg), math.radians(site.longitude_deg)
    cosine = math.sin(latitude) * math.sin(location.latitude) + math.cos(latitude) * math.cos(
        location.latitude
    ) * math.cos(longitude - location.longitude)
    if cosine < math.cos(_NEARBY):
        return location.north
    return projection.north_at(site.latitude_deg, site.longitude_deg)


def projection_of(site: Site | None, terrain: Terrain) -> "Projection | None":
    """Return what joins a world's x and y to its body, if its site or its map says where it is."""
    from sim_nodes.terrain.georeference import Projection

    if not site or site.latitude_deg is None or site.longitude_deg is None:
        return terrain.projection
    return Projection.around(
        site.latitude_deg, site.longitude_deg, PLANETS[site.body].radius, north_of(site, terrain)
    )


def is_off_grid(place: object) -> bool:
    """Tell whether a mapping gives its place otherwise than by x and y."""
    return isinstance(place, Mapping) and any(canonical(k) in _DEGREES | _PROJECTED for k in place)


def with_xy(place: Mapping[str, object], site: Site | None, terrain: Terrain) -> dict[str, object]:
    """Return a mapping with x and y in place of its degrees, or of its easting and northing."""
    keys = {canonical(key): value for key, value in place.items()}
    pair = _DEGREES if keys.keys() & _DEGREES else _PROJECTED
    if keys.keys() & {"x", "y", *_DEGREES, *_PROJECTED} != pair.keys():
        raise InputError("give x and y, or latitude_deg and longitude_deg, or easting and northing")
    projection = projection_of(site, terrain) if pair is _DEGREES else terrain.projection
    if not projection:
        raise InputError(
            f"{min(pair)} needs a map with a projection"
            + ", or a `site` with a place" * (pair is _DEGREES)
        )
    point = np.array([[parse_number(keys.pop(key), -most, most) for key, most in pair.items()]])
    x, y = (projection.from_degrees if pair is _DEGREES else projection.unproject)(point)[
        0
    ].tolist()
    return keys | {"x": round(x, 3), "y": round(y, 3)}
