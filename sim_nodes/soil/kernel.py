"""Forces between a rigid wheel and soil. docs/soil.md derives them.

Slip ratio is singular at rest, so nothing here divides by a speed. What the steady-state theory
computes from slip is a state, carried along by the wheel's motion. Each state is advanced
implicitly, so that any step is stable and one very long step gives the steady state.

The wheel's axes are x along its heading on the ground, y to the left and z out of the ground.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Record

WONG_REECE, BEKKER = 0, 1

# Gauss-Legendre nodes: one set ahead of the peak pressure, and its mirror image behind.
_HALF = 4
_NODES = (np.polynomial.legendre.leggauss(_HALF)[0] + 1) / 2
_WEIGHTS = np.polynomial.legendre.leggauss(_HALF)[1] / 2

_REVERSAL_LENGTH = 0.008  # m of travel in which the pressure moves to the wheel's other side
_SLIP_LENGTH = 0.01  # m of travel over which slip is averaged
_SETTLING_RADII = 2.0  # wheel radii of travel in which sinkage follows a change of slip
_DEEPEST_DIG = 0.6  # wheel radii
_WALL_FRICTION = 0.5  # of the soil's own, between the wheel's side and the heap against it
_SHEAR_DAMPING = 0.03  # s; acts only while the shear is changing
_NORMAL_DAMPING = 0.02  # s, times the contact's stiffness

EXTENSIONS = (
    "exit_ratio",
    "slip_sinkage",
    "skid_sinkage",
    "side_sinkage",
    "grouser_shear",
    "grouser_dig",
    "bulldozing",
)


class SoilValues(Record):
    """A `Soil`, for one wheel's width and one gravity."""

    n: float
    log_modulus: float  # of kc/b + kphi
    cohesion: float
    tan_friction: float
    shear_modulus: float
    unit_weight: float
    exit_ratio: float
    slip_sinkage: float
    skid_sinkage: float
    side_sinkage: float
    grouser_shear: float
    grouser_dig: float
    bulldozing: float
    a1: float
    v0: float


class WheelValues(Record):
    radius: float
    width: float
    grouser_height: float
    model: int
    most_damping: float  # that an explicit step can bear, N s/m


class ShearState(Record):
    along: Annotated[Array, 2 * _HALF]  # mobilised share of the strength at each node, -1 to 1
    across: Annotated[Array, 2 * _HALF]
    twist: float  # the same for turning about z
    lead: float  # +1 with the pressure ahead of the axle, -1 with it behind
    side: float  # +1 with soil heaped on the left wall, -1 on the right
    slip: float  # driving slip, 0 to 1
    spin: float  # rim travel beyond the hub's, as a share of the faster of the two
    ploughing: float  # 0 for a wheel that rolls, 1 for one dragged through the soil
    loosening: float  # sinkage added by slip, as a share of the static sinkage
    dig: float  # depth of soil that the grousers have carried away, m


class Motion(NamedTuple):
    sinkage: float  # of the rim's lowest point, m
    vx: float  # hub velocity, m/s
    vy: float
    vz: float
    rim_speed: float  # radius times spin, m/s
    yaw_rate: float  # rad/s


class Traction(NamedTuple):
    drawbar: float  # on the hub, N
    side: float
    normal: float
    torque: float  # that resists the spin, N m
    tilt: float  # about x, N m
    twist: float  # about z, N m


@subkernel
def relax(value: float, source: float, rate: float, h: float) -> float:
    """Take an implicit step of x' = source - rate x."""
    return (value + h * source) / (1.0 + h * rate)


@subkernel
def _remember_motion(
    soil: SoilValues, wheel: WheelValues, state: ShearState, m: Motion, dt: float
) -> None:
    hub, rim = math.hypot(m.vx, m.vy), abs(m.rim_speed)
    rolling = min(abs(m.vx), rim) if m.vx * m.rim_speed > 0 else 0.0
    spinning, skidding = rim - rolling, abs(m.vx) - rolling
    travel = max(hub, rim)

    pace = abs(m.vx) + rim
    if wheel.model == BEKKER:
        pace = math.hypot(pace, 2 * soil.v0)
    state.lead = relax(state.lead, m.vx + m.rim_speed, pace, dt / _REVERSAL_LENGTH)
    state.side = relax(state.side, m.vy, hub, dt / _REVERSAL_LENGTH)
    state.slip = relax(state.slip, spinning, travel, dt / _SLIP_LENGTH)
    state.spin = relax(state.spin, travel - hub, travel, dt / _SLIP_LENGTH)
    dragged = math.hypot(skidding, m.vy)
    state.ploughing = relax(state.ploughing, dragged, travel, dt / _SLIP_LENGTH)

    h = dt / (_SETTLING_RADII * wheel.radius)
    pushing = soil.skid_sinkage * skidding**2 + soil.side_sinkage * m.vy**2
    source = soil.slip_sinkage * (travel - hub) + travel * pushing / max(hub * hub, 1e-30)
    state.loosening = relax(state.loosening, source, travel, h)
    carried = soil.grouser_dig * wheel.grouser_height * (travel - hub)
    state.dig = relax(state.dig, carried, hub + carried / (_DEEPEST_DIG * wheel.radius), h)


@subkernel
def _climb_out(soil: SoilValues, wheel: WheelValues, state: ShearState) -> float:
    """Return the slope on which a wheel rises from a hole deeper than its slip now digs."""
    carried = soil.grouser_dig * wheel.grouser_height * state.spin
    kept = carried / max(1 - state.spin + carried / (_DEEPEST_DIG * wheel.radius), 1e-12)
    return float(max(state.dig - kept, 0.0) / (_SETTLING_RADII * wheel.radius))


@subkernel
def _mobilise(
    state: ShearState,
    node: int,
    slide_x: float,
    slide_y: float,
    transport: float,
    h: float,
    dt: float,
) -> tuple[float, float]:
    """Advance one node's shear, and return the share of the soil's strength that acts there.

    Dahl's law m' = (v - |v| m) / K gives Janosi's 1 - exp(-j/K) under one-way sliding. The node
    also takes over its upstream neighbour's state, at a rate fitted to that exponential.
    `h` is dt / K, and `transport` the speed of that hand-over, times K.
    """
    slide = math.sqrt(slide_x * slide_x + slide_y * slide_y)
    x = slide / max(transport, 1e-30)
    inflow = transport / (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))
    up_x, up_y = (state.along[node - 1], state.across[node - 1]) if node else (0.0, 0.0)
    keep = 1 / (1 + h * (slide + inflow))
    along = (state.along[node] + h * (slide_x + inflow * up_x)) * keep
    across = (state.across[node] + h * (slide_y + inflow * up_y)) * keep
    share_x = along + _SHEAR_DAMPING / dt * (along - state.along[node])
    share_y = across + _SHEAR_DAMPING / dt * (across - state.across[node])
    state.along[node], state.across[node] = along, across
    excess = share_x * share_x + share_y * share_y
    cut = 1 / math.sqrt(excess) if excess > 1 else 1.0
    return share_x * cut, share_y * cut


class _Patch(NamedTuple):
    drawbar: float
    side: float
    normal: float
    rim_force: float
    strength: float  # the most shear force that the patch can carry
    lever: float  # of the side force below the axle, m


@subkernel
def _wong_reece(
    soil: SoilValues,
    wheel: WheelValues,
    state: ShearState,
    m: Motion,
    depth: float,
    firmness: float,
    dt: float,
) -> _Patch:
    r = wheel.radius
    entry = math.acos(max(1 - depth / r, 0.0))
    peak = (0.4 + 0.15 * state.slip) * entry
    leaving = soil.exit_ratio * entry * (1 - state.ploughing) / (1 + state.loosening)
    front, rear = entry - peak, peak + leaving
    squeeze = firmness / (1 + state.loosening)
    grip = 1 + soil.grouser_shear * wheel.grouser_height / r
    h = dt / soil.shear_modulus
    carry = abs(m.rim_speed) * soil.shear_modulus / r

    # A pair of mirrored nodes shares its pressure, so each power is taken once.
    p0 = p1 = p2 = p3 = 0.0
    drawbar = side = normal = rim_force = strength = lever = 0.0
    last_angle = entry
    last_sin = math.sin(entry)
    last_cos = math.cos(entry)
    for node in range(2 * _HALF):
        ahead = node < _HALF
        i = node if ahead else 2 * _HALF - 1 - node
        angle = entry - _NODES[i] * front if ahead else peak - (1 - _NODES[i]) * rear
        sin, cos = math.sin(angle), math.cos(angle)
        if ahead:
            sunk = max(depth - r * (1 - cos), 1e-30) * squeeze
            pressure = math.exp(soil.log_modulus + soil.n * math.log(sunk))
            p0, p1, p2, p3 = pressure, p0, p1, p2
        else:
            pressure, p0, p1, p2 = p0, p1, p2, p3
        per_span = 1 / (last_angle - angle)
        hub_along_rim = m.vx * (last_sin - sin) + state.lead * m.vz * (cos - last_cos)
        slide = m.rim_speed - hub_along_rim * per_span
        share_x, share_y = _mobilise(state, node, slide, -m.vy, carry * per_span, h, dt)
        last_angle, last_sin, last_cos = angle, sin, cos

        area = r * wheel.width * _WEIGHTS[i] * (front if ahead else rear)
        most = area * grip * (soil.cohesion + pressure * soil.tan_friction)
        drawbar += most * share_x * cos - area * pressure * state.lead * sin
        normal += area * pressure * cos + most * share_x * state.lead * sin
        side += most * share_y
        rim_force += most * share_x
        strength += most
        lever += most * r * cos
    return _Patch(drawbar, side, normal, rim_force, strength, lever / max(strength, 1e-300))


@subkernel
def _bekker(
    soil: SoilValues,
    wheel: WheelValues,
    state: ShearState,
    m: Motion,
    depth: float,
    firmness: float,
    dt: float,
) -> _Patch:
    length = math.sqrt(2 * wheel.radius * depth)
    pressure = math.exp(soil.log_modulus + soil.n * math.log(depth * firmness))
    normal = wheel.width * length * pressure * (3 - soil.n) / 3
    strength = wheel.width * length * soil.cohesion + normal * soil.tan_friction
    h = dt / soil.shear_modulus
    carry = abs(m.rim_speed) * soil.shear_modulus / length
    thrust = side = last = 0.0
    for node in range(2 * _HALF):
        i = node % _HALF
        place = (node // _HALF + _NODES[i]) / 2
        along, across = _mobilise(
            state, node, m.rim_speed - m.vx, -m.vy, carry / (place - last), h, dt
        )
        thrust += strength * along * _WEIGHTS[i] / 2
        side += strength * across * _WEIGHTS[i] / 2
        last = place
    compaction = wheel.width * pressure * depth / (soil.n + 1) * (1 + soil.a1 * state.slip)
    return _Patch(thrust - state.lead * compaction, side, normal, thrust, strength, wheel.radius)


@subkernel
def _wall_force(soil: SoilValues, radius: float, sinkage: float) -> float:
    """Rankine's passive earth pressure over the buried part of the wheel's side."""
    root = soil.tan_friction + math.sqrt(1 + soil.tan_friction**2)  # tan(45° + φ/2)
    cut = min(sinkage, radius)
    chord = 2 * math.sqrt(cut * (2 * radius - cut))
    weight = soil.unit_weight * root * root * sinkage**2 / 2 * (8 / 15)
    cohesion = 2 * soil.cohesion * root * sinkage * (2 / 3)
    return float(chord * (weight + cohesion))


@subkernel
def _forget_shear(state: ShearState) -> None:
    for node in range(2 * _HALF):
        state.along[node] = state.across[node] = 0.0
    state.twist = state.lead = state.side = 0.0


@kernel
def traction(
    soil: SoilValues, wheel: WheelValues, state: ShearState, m: Motion, firmness: float, dt: float
) -> Traction:
    """Advance a wheel's soil state by `dt` and return the soil's wrench on it.

    `firmness` is 1 on fresh soil, and more where earlier wheels have pressed it.
    """
    if m.sinkage > state.dig:
        _remember_motion(soil, wheel, state, m, dt)
    depth = m.sinkage - state.dig
    if depth < 1e-9:
        _forget_shear(state)
        return Traction(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    if wheel.model == BEKKER:
        patch = _bekker(soil, wheel, state, m, depth, firmness, dt)
    else:
        patch = _wong_reece(soil, wheel, state, m, depth, firmness, dt)

    damping = min(_NORMAL_DAMPING * (soil.n + 0.5) / depth, 4.0, wheel.most_damping / patch.normal)
    normal = max(patch.normal * (1 - damping * m.vz), 0.0)
    climb = patch.normal * _climb_out(soil, wheel, state)
    wall = soil.bulldozing * _wall_force(soil, wheel.radius, m.sinkage)
    side = patch.side - state.side * (wall + climb)
    rubbing = _WALL_FRICTION * soil.tan_friction * abs(state.side) * wall
    rubbing *= patch.rim_force / patch.strength

    arm = wheel.width / 4
    scrub = m.yaw_rate * arm
    renewal = abs(scrub) + abs(m.rim_speed)
    state.twist = relax(state.twist, -scrub, renewal, dt / soil.shear_modulus)
    return Traction(
        drawbar=patch.drawbar + rubbing - state.lead * climb,
        side=side,
        normal=normal,
        torque=(patch.rim_force + rubbing) * wheel.radius,
        tilt=side * patch.lever,
        twist=state.twist * patch.strength * arm,
    )
