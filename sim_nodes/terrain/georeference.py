"""Where a height map is on its body, and how large its pixels really are there."""

import math
from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.warp import transform

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array

_FIGURE = ("datum", "ellps", "a", "b", "rf", "R")
_STRIDE = 10.0  # m over which a projection is differentiated
_MOST_TAPER = 0.05  # by which the scale may differ between a map's centre and its edges


class Location(NamedTuple):
    """Of a map's centre."""

    latitude: float  # rad
    longitude: float  # rad, east
    north: float  # true north's bearing in the map, clockwise from +y, rad
    radius: float  # of the body, as the map has it, m
    geodetic: bool  # whether the map is of an ellipsoid, so that its latitude is the vertical's


class Projection(NamedTuple):
    """Joins x and y to a coordinate system. Points are rows of two values.

    Attributes:
        crs: That system.
        matrix: From (x, y, 1) to its coordinates.
    """

    crs: CRS
    matrix: Array

    @classmethod
    def around(
        cls, latitude_deg: float, longitude_deg: float, radius: float, north: float
    ) -> "Projection":
        """Return one whose origin is at a place, where true north has this bearing, rad."""
        crs = CRS.from_dict(proj="aeqd", lat_0=latitude_deg, lon_0=longitude_deg, R=radius)
        cos, sin = math.cos(north), math.sin(north)
        return cls(crs, np.array([[cos, -sin, 0.0], [sin, cos, 0.0]]))

    @property
    def _degrees(self) -> dict[str, object]:
        return {"proj": "longlat"} | {k: v for k, v in self.crs.to_dict().items() if k in _FIGURE}

    def project(self, places: Array) -> Array:
        return np.asarray(places @ self.matrix[:, :2].T + self.matrix[:, 2])

    def unproject(self, points: Array) -> Array:
        return np.asarray(np.linalg.solve(self.matrix[:, :2], (points - self.matrix[:, 2]).T).T)

    def to_degrees(self, places: Array) -> Array:
        """Return rows of longitude and latitude."""
        return np.transpose(transform(self.crs, self._degrees, *self.project(places).T))

    def from_degrees(self, degrees: Array) -> Array:
        """Return the places of rows of longitude and latitude."""
        try:
            points = np.transpose(transform(self._degrees, self.crs, *degrees.T))
        except Exception:  # rasterio does not export the class of PROJ's errors
            raise InputError("is not a place that the map's projection has") from None
        if self.crs.is_geographic:
            middle = self.matrix[0, 2]
            points[:, 0] = (points[:, 0] - middle + 180) % 360 - 180 + middle
        return self.unproject(points)

    def north_at(self, latitude_deg: float, longitude_deg: float) -> float:
        """Return true north's bearing at a place, clockwise from +y, rad."""
        latitudes = np.clip(latitude_deg + np.array([-1e-3, 1e-3]), -90, 90)
        south, north = self.from_degrees(np.column_stack([[longitude_deg] * 2, latitudes]))
        return math.atan2(*(north - south))


def _jacobian(crs: CRS, x: float, y: float) -> tuple[Array, float, float]:
    """Return the matrix from the map's units to metres east and north, and the place in degrees."""
    figure = {key: value for key, value in crs.to_dict().items() if key in _FIGURE}
    (longitude,), (latitude,) = transform(crs, {"proj": "longlat"} | figure, [x], [y])
    local = {"proj": "aeqd", "lat_0": latitude, "lon_0": longitude} | figure
    east, north = _STRIDE * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
    points = np.array(transform(local, crs, east, north))
    steps = points[:, ::2] - points[:, 1::2]
    if crs.is_geographic:
        steps[0] = (steps[0] + 180) % 360 - 180
    return np.linalg.inv(steps / (2 * _STRIDE)), latitude, longitude


def georeference(file: DatasetReader) -> tuple[Array, Location | None]:
    """Return the matrix from (column, row) steps to metres on the ground, and the map's place.

    The map keeps its own axes, so only the stretch of its projection is taken out.
    """
    grid = file.transform
    steps = np.array([[grid.a, grid.b], [grid.d, grid.e]])
    crs = file.crs
    if not (crs and (crs.is_geographic or crs.is_projected)):
        return steps, None
    west, south, east, north = file.bounds
    middle = (west + east) / 2
    try:
        to_ground, latitude, longitude = _jacobian(crs, middle, (south + north) / 2)
        edges = [
            _jacobian(crs, middle, (y * 99 + (south + north) / 2) / 100) for y in (south, north)
        ]
        left, stretches, right = np.linalg.svd(to_ground)
        taper = max(abs(np.linalg.svd(edge[0])[1] / stretches - 1).max() for edge in edges)
    except Exception:  # rasterio does not export the class of PROJ's errors
        taper = math.inf
    if not taper < _MOST_TAPER / 2:
        raise InputError(
            "is too large, or too near a pole, for its projection to be taken as flat: "
            "crop it, project it with `gdalwarp -t_srs`, or give terrain.pixel_size"
        )
    true_north = (left @ right)[1]
    figure = crs.to_dict()
    radius = figure.get("R") or figure.get("a") or 6.371e6
    geodetic = "R" not in figure and figure.get("b") != radius
    angles = math.radians(latitude), math.radians(longitude), math.atan2(*true_north)
    return right.T * stretches @ right @ steps, Location(*angles, float(radius), geodetic)
