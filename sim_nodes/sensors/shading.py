"""The radiance that reaches a camera along each of its rays.

Lunar soil and rock follow Hapke's model, and all else is matt. Light is not passed on from one
surface to another. Soil and rock are mottled by their place, so that features can be tracked.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Config, Triple, number
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import dot, norm, scale, vec
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.hapke import DIFFUSE_ALBEDO, geometry_table, reflectance
from sim_nodes.sky.light import NEAR, Daylight, disc_share
from sim_nodes.terrain.craters import hashed
from sim_nodes.terrain.materials import NOTHING, ROCK, SOIL

if TYPE_CHECKING:
    from sim_nodes.terrain.scenery import RayScene

_GRAINS = (0.012, 0.05, 0.25, 1.3)  # m
_MOTTLING = 0.36  # of each size of grain, from darkest to lightest
_DISTURBED = 0.65  # of fresh soil's albedo
_STRUCTURE = (0.62, 0.64, 0.68)
_ROCK_SHADES = (0.55, 1.6)  # of the usual rock's albedo
_SAME_HORIZON = (0.25, 0.02)  # m across, and m up, within which points share their far horizon


class Lamp(Config):
    """It points the way that its camera does."""

    intensity: float = number(..., 0, 1e6, "of visible light, along its axis, W/sr")
    position: Triple = Field((0.0, 0.0, 0.0), description="ahead of, left of and above the lens, m")
    beam_deg: float = number(90.0, 1, 179, "across its beam, where it has half that intensity")


class _Surfaces(NamedTuple):
    """One row for each ray."""

    rays: Array  # in the map
    depths: Array
    normals: Array
    materials: Array
    instances: Array
    points: Array  # a little off the surface, which would otherwise shade itself; NaN for the sky


@kernel
def _place(origin: Array, seen: _Surfaces) -> None:
    for ray in range(len(seen.rays)):
        depth = seen.depths[ray]
        lift = 0.002 + 0.001 * depth
        for axis in range(3):
            place = origin[axis] + depth * seen.rays[ray, axis] + lift * seen.normals[ray, axis]
            seen.points[ray, axis] = place if seen.materials[ray] != NOTHING else math.nan


@kernel
def _group(seen: _Surfaces, groups: Array, leaders: Array) -> int:
    """Put each point in the group of the one before it, if it is near that group's first."""
    count = 0
    for ray in range(len(groups)):
        if seen.materials[ray] != NOTHING:
            slack = 1 + seen.depths[ray] / NEAR
            last = leaders[max(count - 1, 0)]
            east = seen.points[ray, 0] - seen.points[last, 0]
            north = seen.points[ray, 1] - seen.points[last, 1]
            up = seen.points[ray, 2] - seen.points[last, 2]
            apart = abs(east) + abs(north) > _SAME_HORIZON[0] * slack
            if not count or apart or abs(up) > _SAME_HORIZON[1] * slack:
                leaders[count] = ray
                count += 1
        groups[ray] = max(count - 1, 0)
    return count


@kernel
def _add_light(seen: _Surfaces, towards: Array, beam: Array, table: Array, light: Array) -> None:
    """Add a source's radiance, before the albedo. An empty `table` makes the ground matt."""
    for ray in range(len(light)):
        source = vec(towards[min(ray, len(towards) - 1)])
        normal = vec(seen.normals[ray])
        lit = dot(normal, source)
        if beam[ray] <= 0 or lit <= 0 or seen.materials[ray] == NOTHING:
            continue
        if len(table) and seen.materials[ray] <= ROCK:
            eye = scale(vec(seen.rays[ray]), -1 / norm(vec(seen.rays[ray])))
            scattered = reflectance(table, lit, dot(normal, eye), dot(source, eye))
            light[ray] += beam[ray] * scattered / DIFFUSE_ALBEDO
        else:
            light[ray] += beam[ray] * lit / math.pi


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
def _paint(
    seen: _Surfaces,
    light: Array,
    albedos: Array,
    pixel_angle: float,
    skylight: float,
    sun: Array,
    radiance: Array,
) -> None:
    """The last albedo is the sky's colour. `sun` is its direction, radius and radiance."""
    for ray in range(len(light)):
        material = seen.materials[ray]
        shade = light[ray] + skylight * (1 + seen.normals[ray, 2]) / 2
        dust = 0.0
        glare = 0.0
        if material == NOTHING:
            way = scale(vec(seen.rays[ray]), 1 / norm(vec(seen.rays[ray])))
            off = 1 - dot(way, vec(sun))
            shade = skylight * (1.1 - 0.4 * abs(way[2]) + 1.5 / (1 + 30 * off))
            glare = sun[4] if 2 * off < sun[3] ** 2 else 0.0
        elif material <= ROCK and shade > 0:
            x, y, z = seen.points[ray]
            shade *= _mottle(x + 0.6 * z, y + 0.8 * z, 2 * seen.depths[ray] * pixel_angle)
            if material == ROCK:
                darkest, lightest = _ROCK_SHADES
                shade *= darkest + (lightest - darkest) * hashed(seen.instances[ray], 0, 0) ** 2
                dust = hashed(seen.instances[ray], 0, 1)
        for band in range(radiance.shape[1]):
            albedo = (1 - dust) * albedos[material, band] + dust * albedos[SOIL, band]
            radiance[ray, band] = shade * albedo + glare


def _albedos(context: SensorContext, bands: Array) -> Array:
    planet = context.sky.planet
    soil, rock, structure, sky = np.array([planet.soil, planet.rock, _STRUCTURE, planet.sky]) ** 2.2
    ground = np.array([soil, _DISTURBED * soil, rock])
    if planet.name == "moon":
        ground *= DIFFUSE_ALBEDO / soil.mean()
    colours = np.vstack([ground, structure, context.palette**2.2, sky / (sky.mean() or 1.0)])
    return np.ascontiguousarray(colours @ bands)


def _sunlight(context: SensorContext, scene: "RayScene", seen: _Surfaces, light: Daylight) -> Array:
    """Return the beam at each point. Rays find what shades it nearby, and the horizon the rest."""
    groups, leaders = np.zeros((2, len(seen.rays)), np.int32)
    count = _group(seen, groups, leaders)
    if not (count and light.direct):
        return np.zeros(len(groups))
    horizon = context.sky.horizon(*context.pose[:2, 3])
    beams = light.direct * disc_share(horizon, seen.points[leaders[:count]], light.sun, NEAR)
    return np.asarray(beams.take(groups) * ~scene.hidden(seen.points, light.sun.direction, NEAR))


def _lamplight(lamp: Lamp, pose: Array, scene: "RayScene", seen: _Surfaces) -> tuple[Array, Array]:
    """Return the direction to a lamp and its beam, at each point."""
    ahead, left, up = lamp.position
    offsets = np.nan_to_num(pose[:3, :3] @ (-left, -up, ahead) + pose[:3, 3] - seen.points, nan=1.0)
    squares = np.einsum("ij,ij->i", offsets, offsets) + 1e-9
    towards = offsets / np.sqrt(squares)[:, None]
    power = math.log(0.5) / math.log(math.cos(math.radians(lamp.beam_deg) / 2))
    lobe = np.maximum(-np.einsum("ij,j->i", towards, pose[:3, 2]), 0) ** power
    return towards, lamp.intensity * lobe / squares * ~scene.hidden(seen.points, offsets, 0.9)


def radiance(
    context: SensorContext,
    scene: "RayScene",
    origin: Array,
    rays: Array,
    far: float,
    pixel_angle: float,
    bands: Array,
    lamps: Sequence[Lamp],
) -> Array:
    """Return it by ray and band, W/m²/sr. `bands` has a column of red, green and blue for each."""
    hits = scene.cast(origin, rays, far)
    found = hits.distance, hits.normal, hits.material, scene.instances(hits)
    seen = _Surfaces(rays, *found, np.empty_like(rays))
    _place(origin, seen)
    sky = context.sky
    daylight = sky.daylight(context.time)
    sun = daylight.sun
    table = geometry_table() if sky.planet.name == "moon" else np.zeros((0, 0, 0, 2), np.float32)
    light = np.zeros(len(rays))
    _add_light(
        seen, np.array([sun.direction]), _sunlight(context, scene, seen, daylight), table, light
    )
    for lamp in lamps:
        _add_light(seen, *_lamplight(lamp, context.pose, scene, seen), table, light)
    glare = daylight.direct * sky.visible(sun, origin) / (math.pi * sun.radius**2)
    disc = np.array([*sun.direction, sun.radius, glare])
    result = np.empty((len(rays), bands.shape[1]), np.float32)
    skylight = daylight.diffuse / math.pi
    _paint(seen, light, _albedos(context, bands), pixel_angle, skylight, disc, result)
    return result
