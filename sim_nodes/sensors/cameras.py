"""Pinhole cameras, with one ray a pixel.

A surface is matt: it shows its albedo times (ambient + n·s), where s points at the sun, unless
something hides the sun. Soil and rock are mottled by their place, so that features can be tracked.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import Fields
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.rays import turned
from sim_nodes.sensors.sensor import RangingSensor, Sensor, SensorTopic

_MOST_RAYS = 2**22
_SKY = (0.62, 0.5, 0.4)
_AMBIENT = 0.12
_EXPOSURE = 1.5
_MOTTLED = 3  # the first materials: soil, disturbed soil and rock
_GRAINS = (0.012, 0.05, 0.25, 1.3)  # m
_MOTTLING = 0.36  # of each size of grain, from darkest to lightest
_LUMA = (0.299, 0.587, 0.114)
_GAMMA = np.rint(255 * np.linspace(0, 1, 4096) ** (1 / 2.2)).astype(np.uint8)


class Picture(NamedTuple):
    """A camera's reading.

    Attributes:
        time: Simulated seconds.
        pixels: By [row, column], from the top left. A camera's are bytes, with a last axis for red,
            green and blue unless it is grey. A depth camera's are distances along its axis, m, and
            infinite beyond its range.
        matrix: The 3 × 3 intrinsics, from the optical frame to (column, row, 1): CameraInfo's `k`.
    """

    time: float
    pixels: Array
    matrix: Array

    @property
    def points(self) -> Array:
        """Of a depth camera: a row of (x, y, z) for each depth, in the optical frame, m."""
        rows, columns = np.nonzero(np.isfinite(self.pixels))
        rays = turned(
            np.column_stack([columns, rows, np.ones(len(rows))]), np.linalg.inv(self.matrix)
        )
        return rays * self.pixels[rows, columns, None]


class Pinhole(RangingSensor):
    """What the cameras share."""

    size: tuple[int, int] = Field((320, 240), description="width and height, pixels")
    fov_deg: float = number(70.0, 1, 170, "from its left edge to its right")

    @model_validator(mode="after")
    def _has_pixels(self) -> Self:
        if min(self.size) < 1 or math.prod(self.size) > _MOST_RAYS:
            raise InputError(f"size: must be [width, height], with at most {_MOST_RAYS} pixels")
        return self

    @property
    def reading_frame(self) -> str:
        """The optical frame, with x to the right, y down and z ahead."""
        return f"{self.frame}_optical"

    @property
    def intrinsics(self) -> tuple[float, float, float]:
        """The focal length, and the centre's column and row, in pixels."""
        width, height = self.size
        return (
            width / 2 / math.tan(math.radians(self.fov_deg) / 2),
            width / 2 - 0.5,
            height / 2 - 0.5,
        )

    @property
    def matrix(self) -> Array:
        focal, column, row = self.intrinsics
        return np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]])

    @property
    def reach(self) -> float:
        """The distance to a far corner of what it sees, m."""
        return self.range[1] * float(np.linalg.norm(self.intrinsics)) / self.intrinsics[0]

    def message(self, reading: Picture) -> Fields:
        pixels = reading.pixels
        width, height = self.size
        encoding = "rgb8" if pixels.ndim > 2 else "mono8"
        return {
            "height": height,
            "width": width,
            "step": pixels.nbytes // height,
            "encoding": "32FC1" if pixels.dtype == np.float32 else encoding,
            "data": pixels.reshape(-1).view(np.uint8),
        }

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        info = f"{self._info_folder(sensors)}/camera_info"
        return [
            SensorTopic(info, "sensor_msgs/CameraInfo", self._camera_info, False, measured=False),
            SensorTopic(self.name, "sensor_msgs/Image", self.message),
        ]

    def _info_folder(self, sensors: Sequence[Sensor]) -> str:
        """It is the image's own, as image_transport expects, unless another camera is there."""
        folder = self.name.rpartition("/")[0]
        names = [other.name for other in sensors if isinstance(other, Pinhole)]
        users = sum(folder in (name, name.rpartition("/")[0]) for name in names)
        return folder if folder and users == 1 else self.name

    def _camera_info(self, _: None) -> Fields:
        return {
            "height": self.size[1],
            "width": self.size[0],
            "distortion_model": "plumb_bob",
            "d": np.zeros(5),
            "k": self.matrix.ravel(),
            "r": np.eye(3).ravel(),
            "p": (self.matrix @ np.eye(3, 4)).ravel(),
        }


@lru_cache(32)
def _rays(camera: Pinhole) -> Array:
    """Each has z = 1, so that a distance along it is a depth."""
    rows, columns = np.indices(camera.size[::-1]).reshape(2, -1)
    pixels = np.column_stack([columns, rows, np.ones(len(rows))])
    return turned(pixels, np.linalg.inv(camera.matrix))


class DepthCamera(Pinhole):
    """Each pixel is a distance along its axis."""

    range: tuple[float, float] = Field((0.05, 20.0), description="nearest and farthest depth, m")
    noise: float = number(0.0, 0, 1, "standard deviation at 1 m, which grows with depth squared, m")

    def measure(self, context: SensorContext) -> Picture:
        origin = context.pose[:3, 3].copy()
        rays = turned(_rays(self), context.pose)
        depths = context.scene(self.reach).cast(origin, rays, *self.range).distance
        if self.noise:
            seen = np.isfinite(depths)
            errors = self.noise * depths[seen] ** 2 * context.random.standard_normal(seen.sum())
            depths[seen] = (depths[seen] + errors).clip(*self.range)
        return Picture(
            context.time, depths.astype(np.float32).reshape(self.size[::-1]), self.matrix
        )


@subkernel
def _speck(i: int, j: int) -> float:
    mixed = (i * 374761393 + j * 668265263) & 0xFFFFFFFF
    mixed = (mixed ^ mixed >> 13) * 1274126177 & 0xFFFFFFFF
    return (mixed ^ mixed >> 16) / 2**32 - 0.5


@subkernel
def _mottle(x: float, y: float, pixel: float) -> float:
    """Return smooth noise about 1, without the grains that are smaller than a pixel there."""
    shade = 1.0
    for grain in _GRAINS:
        if grain > pixel:
            i = math.floor(x / grain)
            j = math.floor(y / grain)
            u = x / grain - i
            v = y / grain - j
            south = (1 - u) * _speck(i, j) + u * _speck(i + 1, j)
            north = (1 - u) * _speck(i, j + 1) + u * _speck(i + 1, j + 1)
            shade += _MOTTLING * (1 - pixel / grain) * ((1 - v) * south + v * north)
    return shade


@kernel
def _place(origin: Array, rays: Array, depths: Array, normals: Array, points: Array) -> None:
    """Put each point a little off its surface, which would otherwise hide the sun from it."""
    for ray in range(len(rays)):
        lift = 0.002 + 0.001 * depths[ray]
        for axis in range(3):
            place = origin[axis] + depths[ray] * rays[ray, axis] + lift * normals[ray, axis]
            points[ray, axis] = place if depths[ray] < math.inf else math.nan


@kernel
def _paint(
    points: Array, widths: Array, materials: Array, light: Array, albedos: Array, pixels: Array
) -> None:
    for ray in range(len(points)):
        shade = _EXPOSURE * light[ray]
        if 0 <= materials[ray] < _MOTTLED:
            x, y, z = points[ray]
            shade *= _mottle(x + 0.6 * z, y + 0.8 * z, widths[ray])
        for band in range(pixels.shape[1]):
            value = albedos[materials[ray], band] * (shade if materials[ray] >= 0 else 1.0)
            pixels[ray, band] = _GAMMA[int(min(value, 1.0) * (len(_GAMMA) - 1))]


class Camera(Pinhole):
    """It shows what the sun lights, and its shadows."""

    range: tuple[float, float] = Field((0.05, 100.0), description="nearest and farthest depth, m")
    colour: bool = Field(True, description="else it is grey")
    noise: float = number(0.0, 0, 1, "standard deviation, as a share of white")

    def measure(self, context: SensorContext) -> Picture:
        scene = context.scene(self.reach)
        sun = context.sun.direction
        daylight = context.sun.elevation_deg > 0
        origin = context.pose[:3, 3].copy()
        rays = turned(_rays(self), context.pose)
        depths, materials, normals = scene.cast(origin, rays, *self.range)
        points = np.empty_like(rays)
        _place(origin, rays, depths, normals, points)
        facing = np.maximum(np.einsum("ij,j->i", normals, sun.astype(np.float32)), 0) * daylight
        light = _AMBIENT + facing * ~scene.hidden(points, sun)
        albedos = np.vstack([context.palette, np.multiply(_SKY, daylight)]) ** 2.2
        if not self.colour:
            albedos = (albedos @ _LUMA)[:, None].copy()
        pixels = np.empty((len(rays), albedos.shape[1]), np.uint8)
        _paint(points, 2 * depths / self.intrinsics[0], materials, light, albedos, pixels)
        if self.noise:
            errors = 255 * self.noise * context.random.standard_normal(pixels.shape, np.float32)
            pixels = np.rint(pixels + errors).clip(0, 255).astype(np.uint8)
        shape = (*self.size[::-1], 3) if self.colour else self.size[::-1]
        return Picture(context.time, pixels.reshape(shape), self.matrix)
