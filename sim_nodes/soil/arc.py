"""Pressure and shear over a rigid wheel's arc of contact, by Wong and Reece or by Bekker."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import subkernel
from sim_nodes.soil.state import NODES, ContactState, Motion, SoilValues, WheelValues, flushed

# Gauss-Legendre nodes: one set ahead of the peak pressure, and its mirror image behind.
_HALF = NODES // 2
_PLACES = (np.polynomial.legendre.leggauss(_HALF)[0] + 1) / 2
_WEIGHTS = np.polynomial.legendre.leggauss(_HALF)[1] / 2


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
    `h` is dt / K, `transport` the rate of that hand-over times K, and `damping` in steps.
    """
    slide = math.sqrt(slide_x * slide_x + slide_y * slide_y)
    x = slide / max(transport, 1e-30)
    inflow = transport / (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))
    upstream_x = state.along[node - 1] if node else 0.0
    upstream_y = state.across[node - 1] if node else 0.0
    keep = 1 / (1 + h * (slide + inflow))
    along = (state.along[node] + h * (slide_x + inflow * upstream_x)) * keep
    across = (state.across[node] + h * (slide_y + inflow * upstream_y)) * keep
    share_x = along + damping * (along - state.along[node])
    share_y = across + damping * (across - state.across[node])
    state.along[node] = flushed(along)
    state.across[node] = flushed(across)
    excess = share_x * share_x + share_y * share_y
    cut = 1 / math.sqrt(excess) if excess > 1 else 1.0
    return share_x * cut, share_y * cut


class Patch(NamedTuple):
    """The resultants of the stress over a contact patch, N."""

    drawbar: float
    side: float
    normal: float
    rim_force: float
    strength: float  # the most shear force that the patch can carry
    lever: float  # of the side force below the axle, m


@subkernel
def sidling(state: ContactState) -> float:
    """Return 1 for a wheel that goes straight sideways, and nearly 0 from 30° off that."""
    return state.drift**16


@subkernel
def _grip(
    soil: SoilValues, wheel: WheelValues, state: ContactState, depth: float
) -> tuple[float, float]:
    """Return the shares of the soil's strength that act along the rim, and along the axle."""
    height = soil.grouser_height
    needed = max(height + soil.grouser_burial * depth, soil.full_grouser * wheel.radius)
    engaged = soil.grouser_cover * height / needed
    full = 1 + soil.grouser_shear * height / wheel.radius
    driving = soil.rim_grip * (full - soil.smooth_loss * (1 - engaged))
    return driving + soil.skid_grip * state.skid * (full - driving), full


@subkernel
def wong_reece(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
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
    last_sin = math.sqrt(1 - last_cos * last_cos)
    last_angle = entry = math.acos(last_cos)
    peak = (0.4 + 0.15 * state.slip) * entry
    front = entry - peak
    rear = peak + soil.exit_ratio * entry * (1 - state.skid) / loosened
    squeeze = firmness / loosened
    modulus = math.exp(soil.log_modulus)
    arc_cohesion = 0.0 if soil.cohesion_arc else soil.cohesion

    # Only the hand-over along the arc is scaled with the patch. That sets the steady state, and
    # leaves a locked wheel the stiffness of K itself, whatever its size.
    h = dt / soil.shear_modulus
    damping = soil.shear_damping / dt
    per_length = entry / soil.patch_length if soil.patch_length else 1 / r
    carry = abs(motion.rim_speed) * soil.shear_modulus * per_length

    # A pair of mirrored nodes shares its pressure, so each power is taken once.
    p0 = p1 = p2 = p3 = 0.0
    lift = compaction = thrust = shear_lift = side = rim_force = strength = lever = 0.0
    for node in range(NODES):
        ahead = node < _HALF
        i = node if ahead else NODES - 1 - node
        angle = entry - _PLACES[i] * front if ahead else peak - (1 - _PLACES[i]) * rear
        sin, cos = _sin_cos(angle)
        if ahead:
            sunk = max(depth - r * (1 - cos), 1e-30) * squeeze
            pressure = modulus * (sunk if soil.n == 1 else math.exp(soil.n * math.log(sunk)))
            p0, p1, p2, p3 = pressure, p0, p1, p2
        else:
            pressure, p0, p1, p2 = p0, p1, p2, p3
        per_span = 1 / (last_angle - angle)
        hub_speed = motion.vx * (1 + soil.rolling_shear * ((last_sin - sin) * per_span - 1))
        hub_speed += state.lead * motion.vz * (cos - last_cos) * per_span
        slide = motion.rim_speed - hub_speed
        share_x, share_y = _mobilise(state, node, slide, -motion.vy, carry * per_span, h, damping)
        last_angle = angle
        last_sin = sin
        last_cos = cos

        area = r * wheel.width * _WEIGHTS[i] * (front if ahead else rear)
        most = area * (arc_cohesion + pressure * soil.tan_friction)
        lift += area * pressure * cos
        compaction += area * pressure * sin
        thrust += most * share_x * cos
        shear_lift += most * share_x * sin
        side += most * share_y
        rim_force += most * share_x
        strength += most
        lever += most * r * cos

    buried = max(depth / r - soil.burial_depth, 0.0)
    compaction += lift * soil.burial_drag * buried
    compaction *= 1 - soil.sidling * sidling(state)
    bond = soil.cohesion * wheel.width * r * soil.cohesion_arc
    limit = soil.cohesion_limit
    bonded = 1 + limit * bond / ((limit * lift + bond) * soil.tan_friction)
    along, across = _grip(soil, wheel, state, depth / loosened)
    along *= bonded
    return Patch(
        along * thrust - state.lead * compaction,
        across * bonded * side,
        lift + along * state.lead * shear_lift,
        along * rim_force,
        along * strength,
        lever / max(strength, 1e-300),
    )


@subkernel
def bekker(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    depth: float,
    firmness: float,
    dt: float,
) -> Patch:
    """Bekker's closed forms over a patch of length √(D z), as Zhang and others (2019) use them."""
    length = math.sqrt(2 * wheel.radius * depth)
    pressure = math.exp(soil.log_modulus + soil.n * math.log(depth * firmness))
    normal = wheel.width * length * pressure * (3 - soil.n) / 3
    strength = wheel.width * length * soil.cohesion + normal * soil.tan_friction
    h = dt / soil.shear_modulus
    damping = soil.shear_damping / dt
    carry = abs(motion.rim_speed) * soil.shear_modulus / length
    thrust = side = last = 0.0
    for node in range(NODES):
        i = node % _HALF
        place = (node // _HALF + _PLACES[i]) / 2
        along, across = _mobilise(
            state,
            node,
            motion.rim_speed - motion.vx,
            -motion.vy,
            carry / (place - last),
            h,
            damping,
        )
        thrust += strength * along * _WEIGHTS[i] / 2
        side += strength * across * _WEIGHTS[i] / 2
        last = place
    compaction = wheel.width * pressure * depth / (soil.n + 1) * (1 + soil.a1 * state.slip)
    return Patch(thrust - state.lead * compaction, side, normal, thrust, strength, wheel.radius)
