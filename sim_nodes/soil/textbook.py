"""The textbook laws for a rigid wheel: Wong and Reece's, and Bekker's."""

import math

import numpy as np

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import (
    NODES,
    ContactState,
    Motion,
    SoilValues,
    Traction,
    WheelValues,
    relax,
)
from sim_nodes.soil.support import (
    REVERSAL_LENGTH,
    SLIP_LENGTH,
    damped,
    mobilise,
    press,
    release,
    scrub_torque,
)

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
def _inflow(slide_x: float, slide_y: float, transport: float) -> float:
    """Return the hand-over between nodes that makes their steady shear Janosi's exponential."""
    x = math.sqrt(slide_x * slide_x + slide_y * slide_y) / max(transport, 1e-30)
    return transport / (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))


@subkernel
def _follow_motion(
    wheel: WheelValues, state: ContactState, motion: Motion, urge: float, floor: float, dt: float
) -> float:
    """Advance the direction of travel and the slip, and return the depth that carries the load.

    Compaction resistance is a reaction. It follows the hub's speed plus `urge`, and fades below
    the speed `floor`.
    """
    ahead = abs(motion.vx)
    hub = math.sqrt(ahead * ahead + motion.vy * motion.vy)
    rim = abs(motion.rim_speed)
    rolled = min(ahead, rim) if motion.vx * motion.rim_speed >= 0 else 0.0
    pace = math.sqrt((ahead + abs(urge)) ** 2 + floor * floor)
    state.lead = relax(state.lead, motion.vx + urge, pace, dt / REVERSAL_LENGTH)
    state.drift = relax(state.drift, motion.vy, hub, dt / REVERSAL_LENGTH)
    state.slip = relax(state.slip, rim - rolled, max(hub, rim), dt / SLIP_LENGTH)
    return press(wheel, state, motion.sinkage, hub * dt)


@kernel
def wong_reece(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    firmness: float,
    dt: float,
) -> Traction:
    """Integrate σ = k (r (cos θ − cos θ1))ⁿ and τ = (c + σ tan φ) m over the arc.

    σ peaks at θm = (0.4 + 0.15 s) θ1, and is its stretched mirror image behind. This is Wong and
    Reece (1967). Past the axle, the arc stays a quarter turn and the pressure goes on growing.
    """
    depth = _follow_motion(wheel, state, motion, 1e-6 * motion.rim_speed, 0.0, dt)
    if depth < 1e-9:
        return release(state)
    r = wheel.radius
    last_cos = max(1 - depth / r, 0.0)
    last_sin = math.sqrt(1 - last_cos * last_cos)
    last_angle = entry = math.acos(last_cos)
    peak = (0.4 + 0.15 * state.slip) * entry
    front = entry - peak
    modulus = math.exp(soil.log_modulus)
    h = dt / soil.shear_length
    damping = soil.shear_damping / dt
    carry = abs(motion.rim_speed) * soil.shear_modulus / r

    # A pair of mirrored nodes shares its pressure, so each power is taken once.
    p0 = p1 = p2 = p3 = 0.0
    lift = compaction = thrust = shear_lift = side = rim_force = strength = lever = 0.0
    for node in range(NODES):
        ahead = node < _HALF
        i = node if ahead else NODES - 1 - node
        angle = entry - _PLACES[i] * front if ahead else _PLACES[i] * peak
        sin, cos = _sin_cos(angle)
        if ahead:
            sunk = max(depth - r * (1 - cos), 1e-30) * firmness
            pressure = modulus * (sunk if soil.n == 1 else math.exp(soil.n * math.log(sunk)))
            p0, p1, p2, p3 = pressure, p0, p1, p2
        else:
            pressure, p0, p1, p2 = p0, p1, p2, p3
        per_span = 1 / (last_angle - angle)
        hub_speed = motion.vx * (last_sin - sin) + state.lead * motion.vz * (cos - last_cos)
        slide = motion.rim_speed - hub_speed * per_span
        inflow = _inflow(slide, motion.vy, carry * per_span)
        share_x, share_y = mobilise(state, node, slide, -motion.vy, inflow, h, damping)
        last_angle = angle
        last_sin = sin
        last_cos = cos

        area = r * wheel.width * _WEIGHTS[i] * (front if ahead else peak)
        most = area * (soil.cohesion + pressure * soil.tan_friction)
        lift += area * pressure * cos
        compaction += area * pressure * sin
        thrust += most * share_x * cos
        shear_lift += most * share_x * sin
        side += most * share_y
        rim_force += most * share_x
        strength += most
        lever += most * r * cos

    load = max(lift + state.lead * shear_lift, 1e-30)  # a skid can outweigh a shallow pressure
    return Traction(
        thrust - state.lead * compaction,
        side,
        damped(soil, wheel, state, load, depth, motion.vz),
        rim_force * r,
        side * lever / max(strength, 1e-300),
        scrub_torque(soil, wheel, state, motion, strength, dt),
    )


@kernel
def bekker(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    firmness: float,
    dt: float,
) -> Traction:
    """Bekker's closed forms over a patch of length √(D z), as Zhang and others (2019) use them."""
    depth = _follow_motion(wheel, state, motion, motion.rim_speed, 2 * soil.v0, dt)
    if depth < 1e-9:
        return release(state)
    length = math.sqrt(2 * wheel.radius * depth)
    pressure = math.exp(soil.log_modulus + soil.n * math.log(depth * firmness))
    load = wheel.width * length * pressure * (3 - soil.n) / 3
    strength = wheel.width * length * soil.cohesion + load * soil.tan_friction
    h = dt / soil.shear_length
    damping = soil.shear_damping / dt
    carry = abs(motion.rim_speed) * soil.shear_modulus / length
    slide = motion.rim_speed - motion.vx
    thrust = side = last = 0.0
    for node in range(NODES):
        i = node % _HALF
        place = (node // _HALF + _PLACES[i]) / 2
        inflow = _inflow(slide, motion.vy, carry / (place - last))
        along, across = mobilise(state, node, slide, -motion.vy, inflow, h, damping)
        thrust += strength * along * _WEIGHTS[i] / 2
        side += strength * across * _WEIGHTS[i] / 2
        last = place
    compaction = wheel.width * pressure * depth / (soil.n + 1) * (1 + soil.a1 * state.slip)
    return Traction(
        thrust - state.lead * compaction,
        side,
        damped(soil, wheel, state, load, depth, motion.vz),
        thrust * wheel.radius,
        side * wheel.radius,
        scrub_torque(soil, wheel, state, motion, strength, dt),
    )
