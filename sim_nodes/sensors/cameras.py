"""Pinhole cameras, with one ray a pixel.

A surface is matt: it shows its albedo times (ambient + n·s), where s points at the sun, unless
something hides the sun. Soil and rock are mottled by their place, so that features can be tracked.
"""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.mechanism.equipment import Camera, DepthCamera, Pinhole
from sim_nodes.sensors.rays import turned
from sim_nodes.sensors.sun import Sun

if TYPE_CHECKING:
    from sim_nodes.terrain.scenery import View

_SKY = (0.62, 0.5, 0.4)
_AMBIENT, _EXPOSURE = 0.12, 1.5
_MOTTLED = 3  # the first materials: soil, disturbed soil and rock
_GRAINS = (0.012, 0.05, 0.25, 1.3)  # m
_MOTTLING = 0.36  # of each size of grain, from darkest to lightest
_LUMA = (0.299, 0.587, 0.114)
_GAMMA = np.rint(255 * np.linspace(0, 1, 4096) ** (1 / 2.2)).astype(np.uint8)


class Picture(NamedTuple):
    """A camera's reading, with rows from the top."""

    time: float
    pixels: Array  # bytes, grey or RGB; or depths along the axis, m, infinite beyond the range
    matrix: Array  # from the optical frame to (column, row, 1), as `k` in a CameraInfo

    @property
    def points(self) -> Array:
        """Of a depth camera: a row of (x, y, z) for each depth, in the optical frame, m."""
        rows, columns = np.nonzero(np.isfinite(self.pixels))
        rays = turned(
            np.column_stack([columns, rows, np.ones(len(rows))]), np.linalg.inv(self.matrix)
        )
        return rays * self.pixels[rows, columns, None]


def camera_matrix(camera: Pinhole) -> Array:
    focal, column, row = camera.intrinsics
    return np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]])


@lru_cache(32)
def _rays(camera: Pinhole) -> Array:
    """Each has z = 1, so that a distance along it is a depth."""
    rows, columns = np.indices(camera.size[::-1]).reshape(2, -1)
    pixels = np.column_stack([columns, rows, np.ones(len(rows))])
    return turned(pixels, np.linalg.inv(camera_matrix(camera)))


def depth(
    camera: DepthCamera, view: "View", pose: Array, random: np.random.Generator, time: float
) -> Picture:
    """Return what a depth camera reads, with its optical frame at a 4 × 4 pose in the map."""
    depths = view.cast(pose[:3, 3].copy(), turned(_rays(camera), pose), *camera.range).distance
    if camera.noise:
        seen = np.isfinite(depths)
        errors = camera.noise * depths[seen] ** 2 * random.standard_normal(seen.sum())
        depths[seen] = (depths[seen] + errors).clip(*camera.range)
    return Picture(
        time, depths.astype(np.float32).reshape(camera.size[::-1]), camera_matrix(camera)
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
            i, j = math.floor(x / grain), math.floor(y / grain)
            u, v = x / grain - i, y / grain - j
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


def photograph(
    camera: Camera,
    view: "View",
    pose: Array,
    random: np.random.Generator,
    time: float,
    sun: Sun,
    palette: Array,
) -> Picture:
    """The same for a camera. `palette` has each material's colour, as a screen shows it."""
    origin, rays, up = pose[:3, 3].copy(), turned(_rays(camera), pose), sun.elevation_deg > 0
    depths, materials, normals = view.cast(origin, rays, *camera.range)
    _place(origin, rays, depths, normals, points := np.empty_like(rays))
    facing = np.maximum(np.einsum("ij,j->i", normals, sun.direction.astype(np.float32)), 0) * up
    light = _AMBIENT + facing * ~view.hidden(points, sun.direction)
    albedos = np.vstack([palette, np.multiply(_SKY, up)]) ** 2.2
    albedos = albedos if camera.colour else (albedos @ _LUMA)[:, None].copy()
    pixels = np.empty((len(rays), albedos.shape[1]), np.uint8)
    _paint(points, 2 * depths / camera.intrinsics[0], materials, light, albedos, pixels)
    if camera.noise:
        errors = 255 * camera.noise * random.standard_normal(pixels.shape, np.float32)
        pixels = np.rint(pixels + errors).clip(0, 255).astype(np.uint8)
    shape = (*camera.size[::-1], 3) if camera.colour else camera.size[::-1]
    return Picture(time, pixels.reshape(shape), camera_matrix(camera))
