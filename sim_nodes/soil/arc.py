"""Pressure and shear over a rigid wheel's arc of contact, by Wong and Reece or by Bekker."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import NODES, ContactState, Motion, SoilValues, WheelValues

# Gauss-Legendre nodes: one set ahead of the peak pressure, and its mirror image behind.
_HALF = NODES // 2
_PLACES = (np.polynomial.legendre.leggauss(_HALF)[0] + 1) / 2
_WEIGHTS = np.polynomial.legendre.leggauss(_HALF)[1] / 2
_SHEAR_DAMPING = 0.03  # s; acts only while the shear is changing
_SOFT_SHEAR = 0.025  # m of shear modulus, past which a rover sways so slowly that it needs more
TALLEST_GROUSER = 0.12  # radii: the tallest in any data that a preset was fitted to


@subkernel
def _sin_cos(angle: float) -> tuple[float, float]:
    """Taylor's series, good to 1e-8 within a right angle, at a third of the library's cost."""
    x = angle * angle
    sin = 1 + x * (
        -1 / 6
        + x
        * (
            1 / 120
            + x * (-1 / 5040 + x * (1 / 362880 + x * (-1 / 39916800 + x * (1 / 6227020800))))
        )
    )
    cos = 1 + x * (
        -1 / 2
        + x * (1 / 24 + x * (-1 / 720 + x * (1 / 40320 + x * (-1 / 3628800 + x * (1 / 479001600)))))
    )
    return angle * sin, cos


@subkernel
def grouser_share(wheel: WheelValues) -> float:
    """Return h / r, up to the most for which its effect has been measured."""
    return min(wheel.grouser_height / wheel.radius, TALLEST_GROUSER)


@kernel
def shear_damping(soil: SoilValues) -> float:
    """Return the time by which the shear force leads the shear, s."""
    return _SHEAR_DAMPING * max((soil.shear_modulus / _SOFT_SHEAR) ** 2, 1.0)


@subkernel
def _mobilise(
    state: ContactState,
    node: int,
    slide_x: float,
    slide_y: float,
    transport: float,
    h: float,
    damping: float,
) -> tuple[float, float]:
    """Advance one node's shear, and return the share of the soil's strength that acts there.

    Dahl's law m' = (v - |v| m) / K gives Janosi's 1 - exp(-j/K) under one-way sliding. The node
    also takes over its upstream neighbour's state, at a rate fitted to that exponential.
    `h` is dt / K, `transport` the speed of that hand-over times K, and `damping` in steps.
    """
    slide = math.sqrt(slide_x * slide_x + slide_y * slide_y)
    x = slide / max(transport, 1e-30)
    inflow = transport / (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))
    up_x, up_y = (state.along[node - 1], state.across[node - 1]) if node else (0.0, 0.0)
    keep = 1 / (1 + h * (slide + inflow))
    along = (state.along[node] + h * (slide_x + inflow * up_x)) * keep
    across = (state.across[node] + h * (slide_y + inflow * up_y)) * keep
    share_x = along + damping * (along - state.along[node])
    share_y = across + damping * (across - state.across[node])
    state.along[node], state.across[node] = along, across
    excess = share_x * share_x + share_y * share_y
    cut = 1 / math.sqrt(excess) if excess > 1 else 1.0
    return share_x * cut, share_y * cut


class Patch(NamedTuple):
    drawbar: float
    side: float
    normal: float
    rim_force: float
    strength: float  # the most shear force that the patch can carry
    lever: float  # of the side force below the axle, m


@subkernel
def wong_reece(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    m: Motion,
    depth: float,
    firmness: float,
    loosened: float,
    dt: float,
) -> Patch:
    """Integrate σ = k (r (cos θ − cos θ1))ⁿ and τ = (c + σ tan φ) m over the arc.

    σ peaks at θm = (0.4 + 0.15 s) θ1, and is its stretched mirror image behind. This is Wong and
    Reece (1967). Past the axle, the arc stays a quarter turn and the pressure goes on growing.
    """
    r = wheel.radius
    last_cos = max(1 - depth / r, 0.0)
    entry = math.acos(last_cos)
    peak = (0.4 + 0.15 * state.slip) * entry
    leaving = soil.exit_ratio * entry * (1 - state.skid) / loosened
    front, rear = entry - peak, peak + leaving
    squeeze = firmness / loosened
    bare = 1 - grouser_share(wheel) / TALLEST_GROUSER
    edge_grip = 1 + soil.grouser_shear * grouser_share(wheel)  # sideways, the soil itself shears
    grip = edge_grip - soil.smooth_loss * bare
    h, damping = dt / soil.shear_modulus, shear_damping(soil) / dt
    carry = abs(m.rim_speed) * soil.shear_modulus / r

    # A pair of mirrored nodes shares its pressure, so each power is taken once.
    p0 = p1 = p2 = p3 = 0.0
    drawbar = side = normal = rim_force = strength = lever = 0.0
    last_angle = entry
    last_sin = math.sqrt(1 - last_cos * last_cos)
    for node in range(NODES):
        ahead = node < _HALF
        i = node if ahead else NODES - 1 - node
        angle = entry - _PLACES[i] * front if ahead else peak - (1 - _PLACES[i]) * rear
        sin, cos = _sin_cos(angle)
        if ahead:
            sunk = max(depth - r * (1 - cos), 1e-30) * squeeze
            pressure = math.exp(soil.log_modulus + soil.n * math.log(sunk))
            p0, p1, p2, p3 = pressure, p0, p1, p2
        else:
            pressure, p0, p1, p2 = p0, p1, p2, p3
        per_span = 1 / (last_angle - angle)
        hub_along_rim = m.vx * (last_sin - sin) + state.lead * m.vz * (cos - last_cos)
        slide = m.rim_speed - hub_along_rim * per_span
        share_x, share_y = _mobilise(state, node, slide, -m.vy, carry * per_span, h, damping)
        last_angle, last_sin, last_cos = angle, sin, cos

        area = r * wheel.width * _WEIGHTS[i] * (front if ahead else rear)
        most = area * grip * (soil.cohesion + pressure * soil.tan_friction)
        drawbar += most * share_x * cos - area * pressure * state.lead * sin
        normal += area * pressure * cos + most * share_x * state.lead * sin
        side += most * share_y
        rim_force += most * share_x
        strength += most
        lever += most * r * cos
    side *= edge_grip / grip
    return Patch(drawbar, side, normal, rim_force, strength, lever / max(strength, 1e-300))


@subkernel
def bekker(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    m: Motion,
    depth: float,
    firmness: float,
    dt: float,
) -> Patch:
    """Bekker's closed forms over a patch of length √(D z), as Zhang and others (2019) use them."""
    length = math.sqrt(2 * wheel.radius * depth)
    pressure = math.exp(soil.log_modulus + soil.n * math.log(depth * firmness))
    normal = wheel.width * length * pressure * (3 - soil.n) / 3
    strength = wheel.width * length * soil.cohesion + normal * soil.tan_friction
    h, damping = dt / soil.shear_modulus, shear_damping(soil) / dt
    carry = abs(m.rim_speed) * soil.shear_modulus / length
    thrust = side = last = 0.0
    for node in range(NODES):
        i = node % _HALF
        place = (node // _HALF + _PLACES[i]) / 2
        along, across = _mobilise(
            state, node, m.rim_speed - m.vx, -m.vy, carry / (place - last), h, damping
        )
        thrust += strength * along * _WEIGHTS[i] / 2
        side += strength * across * _WEIGHTS[i] / 2
        last = place
    compaction = wheel.width * pressure * depth / (soil.n + 1) * (1 + soil.a1 * state.slip)
    return Patch(thrust - state.lead * compaction, side, normal, thrust, strength, wheel.radius)
