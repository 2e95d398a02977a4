"""How lunar soil scatters light: Hapke's model, with roughness (Hapke, 2012).

    r = w / 4π · μ0e / (μ0e + μe) · [p(g) (1 + B / (1 + tan(g/2) / h)) + H(μ0e) H(μe) − 1] S

r is radiance over the irradiance that faces the sun, and g is the phase angle. The values are
those of Project Chrono's VIPER demonstration. Their origin has not been traced. Such values are
fitted with the porosity factor K at 1, so it is left out.
"""

import math
from functools import cache

import numpy as np

from sim_nodes.core.jit import Array, subkernel

_ALBEDO = 0.32357  # w, of single scattering
_LOBE = 0.23955  # b
_BACKWARD = 0.30452  # c
_SURGE = 1.80238  # B
_SURGE_WIDTH = 0.07145  # h
_ROUGHNESS = math.radians(23.4)
_NODES = (49, 49, 25)  # over √μ0, √μ, and the sine of half the azimuth between sun and eye
DIFFUSE_ALBEDO = 0.11  # for light from all sides


def _multiple(cosine: Array) -> Array:
    """Chandrasekhar's H, in Hapke's approximation of 2002."""
    root = math.sqrt(1 - _ALBEDO)
    diffusive = (1 - root) / (1 + root)
    logarithm = np.log((1 + cosine) / cosine)
    return 1 / (1 - _ALBEDO * cosine * (diffusive + (0.5 - diffusive * cosine) * logarithm))


def _roughened(incidence: Array, emergence: Array, azimuth: Array) -> tuple[Array, Array, Array]:
    """Return the effective cosines μ0e and μe, and the shadowing S."""
    slope = math.tan(_ROUGHNESS)
    chi = 1 / math.sqrt(1 + math.pi * slope**2)

    def e1(angle: Array) -> Array:
        return np.exp(-2 / (math.pi * slope * np.tan(angle)))

    def e2(angle: Array) -> Array:
        return np.exp(-1 / (math.pi * (slope * np.tan(angle)) ** 2))

    def effective(angle: Array, tilt: Array) -> Array:
        return chi * (np.cos(angle) + np.sin(angle) * slope * tilt)

    def eta(angle: Array) -> Array:
        return effective(angle, e2(angle) / (2 - e1(angle)))

    less = np.minimum(incidence, emergence)
    more = np.maximum(incidence, emergence)
    below = 2 - e1(more) - azimuth / math.pi * e1(less)
    aside = np.sin(azimuth / 2) ** 2 * e2(less)
    of_less = effective(less, (np.cos(azimuth) * e2(more) + aside) / below)
    of_more = effective(more, (e2(more) - aside) / below)
    lit = np.where(incidence <= emergence, of_less, of_more)
    seen = np.where(incidence <= emergence, of_more, of_less)
    overlap = np.exp(-2 * np.tan(azimuth / 2))
    shadowing = seen / eta(emergence) * np.cos(incidence) / eta(incidence) * chi
    return lit, seen, shadowing / (1 - overlap + overlap * chi * np.cos(less) / eta(less))


@cache
def geometry_table() -> Array:
    """Return the factor before the bracket, over μ0, and the bracket's H H − 1, at the nodes."""
    lit, seen, half = np.meshgrid(*(np.linspace(0, 1, n) for n in _NODES), indexing="ij")
    incidence, emergence = (np.arccos((root**2).clip(1e-4, 1 - 1e-9)) for root in (lit, seen))
    lit, seen, shadowing = _roughened(incidence, emergence, 2 * np.arcsin(half * (1 - 1e-9)))
    factor = _ALBEDO / (4 * math.pi) * lit / (lit + seen) * shadowing
    multiple = _multiple(lit) * _multiple(seen) - 1
    return np.stack([factor / np.cos(incidence), multiple], axis=-1).astype(np.float32)


@subkernel
def _lobe(cosine: float) -> float:
    base = 1 - 2 * _LOBE * cosine + _LOBE**2
    return (1 - _LOBE**2) / (base * math.sqrt(base))


@subkernel
def reflectance(table: Array, lit: float, seen: float, phase: float) -> float:
    """Return r, 1/sr, for the cosines of the angles of incidence, emergence and phase."""
    sines = math.sqrt(max((1 - lit * lit) * (1 - seen * seen), 1e-12))
    azimuth = min(max((phase - lit * seen) / sines, -1.0), 1.0)
    u = math.sqrt(min(lit, 1.0)) * (table.shape[0] - 1.0001)
    v = math.sqrt(min(max(seen, 0.0), 1.0)) * (table.shape[1] - 1.0001)
    t = math.sqrt((1 - azimuth) / 2) * (table.shape[2] - 1.0001)
    i = int(u)
    j = int(v)
    k = int(t)
    factor = 0.0
    multiple = 0.0
    for a in range(2):
        for b in range(2):
            weight = (u - i if a else 1 + i - u) * (v - j if b else 1 + j - v)
            far = weight * (t - k)
            near = weight - far
            factor += near * table[i + a, j + b, k, 0] + far * table[i + a, j + b, k + 1, 0]
            multiple += near * table[i + a, j + b, k, 1] + far * table[i + a, j + b, k + 1, 1]
    single = (1 + _BACKWARD) / 2 * _lobe(phase) + (1 - _BACKWARD) / 2 * _lobe(-phase)
    half_tangent = math.sqrt(max(1 - phase, 0.0) / max(1 + phase, 1e-9))
    return lit * factor * (single * (1 + _SURGE / (1 + half_tangent / _SURGE_WIDTH)) + multiple)
