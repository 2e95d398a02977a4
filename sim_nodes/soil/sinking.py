"""How a wheel's motion sinks it: by loosening soil, by cutting it away, and by digging.

Slip ratio is singular at rest, so nothing here divides by a speed. What the steady-state theory
computes from slip is a state, carried along by the wheel's travel. Each state is advanced
implicitly, so that any step is stable and one very long step gives the steady state.
"""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.arc import grouser_share
from sim_nodes.soil.state import BEKKER, ContactState, Motion, SoilValues, WheelValues, relax

DEEPEST_DIG = 3.0  # wheel radii
_REVERSAL_LENGTH = 0.008  # m of travel in which a reaction changes sides
_SLIP_LENGTH = 0.01  # m of travel over which slip is averaged
_SETTLING_RADII = 2.0  # wheel radii of travel in which loosening follows a change of slip
_DIG_RADII = 1.5  # the same for digging
# These shape the laws, and were chosen against Carnegie Mellon's runs.
_HALF_DIG = 0.25  # radii of depth at which half of what is dug falls back
_SHEDDING = 6.0  # how much faster a heap is left behind by rolling on than it is built sideways
_SWEEPING = 3.0  # how well a turning rim sweeps a heap from its side
_GLANCING = 0.1  # slip angle from 90°, rad, within which the tread stops pushing


@subkernel
def _carried_layer(soil: SoilValues, wheel: WheelValues) -> float:
    """Return the thickness of soil that the rim takes with it as it slips, m."""
    return (soil.grouser_dig * grouser_share(wheel) + soil.rim_dig) * wheel.radius


@subkernel
def _dig_after(wheel: WheelValues, dig: float, carried: float, left: float) -> float:
    """Solve d − `dig` = `carried` / (1 + d / d0) − `left` d, where d0 is the depth of half loss."""
    half = _HALF_DIG * wheel.radius
    a, b, c = (1 + left) / half, 1 + left - dig / half, dig + carried
    return min(2 * c / (b + math.sqrt(b * b + 4 * a * c)), DEEPEST_DIG * wheel.radius)


@subkernel
def follow_motion(
    soil: SoilValues, wheel: WheelValues, state: ContactState, m: Motion, dt: float
) -> None:
    """Advance all but the shear. In steady state, with hub speed v and rim speed u ≥ v:

    loosening = `slip_sinkage` (u − v) / u, and d (1 + d / d0) = layer (u − v) / v.
    """
    ahead, hub, rim = abs(m.vx), math.sqrt(m.vx * m.vx + m.vy * m.vy), abs(m.rim_speed)
    helping = rim if m.vx * m.rim_speed >= 0 else 0.0
    rolling, travel = min(ahead, helping), max(hub, rim)
    quick, slow = dt / _SLIP_LENGTH, dt / (_SETTLING_RADII * wheel.radius)

    # Compaction resistance is a reaction: it follows the hub, and the rim only settles a tie.
    urge = m.rim_speed if wheel.model == BEKKER else 1e-6 * m.rim_speed
    pace = ahead + abs(urge)
    if wheel.model == BEKKER:
        pace = math.sqrt(pace * pace + 4 * soil.v0 * soil.v0)
    state.lead = relax(state.lead, m.vx + urge, pace, dt / _REVERSAL_LENGTH)
    state.slip = relax(state.slip, rim - rolling, travel, quick)
    if not soil.extended:
        return
    state.drift = relax(state.drift, m.vy, hub, dt / _REVERSAL_LENGTH)
    state.slip_sign = relax(state.slip_sign, m.rim_speed - m.vx, travel, quick)
    state.spin = relax(state.spin, math.copysign(travel - hub, m.rim_speed), travel, quick)
    dragged = math.sqrt((ahead - rolling) ** 2 + m.vy * m.vy)
    state.skid = relax(state.skid, dragged, travel, quick)

    ploughing = max(hub - helping, 0.0)
    facing = m.vx / math.sqrt(m.vx * m.vx + (_GLANCING * m.vy) ** 2 + 1e-60)
    state.tread_push = relax(state.tread_push, ploughing * facing, travel, dt / _REVERSAL_LENGTH)
    swept = math.sqrt(hub * hub + _SWEEPING * ahead * rim)
    state.side_push = relax(state.side_push, m.vy, swept, dt / _REVERSAL_LENGTH)

    sideways = abs(m.vy) / (abs(m.vy) + _SHEDDING * ahead + 1e-30)
    cutting = soil.skid_sinkage * (1 - sideways) * (ploughing / (travel + 1e-30)) ** 2
    state.cut = relax(state.cut, cutting * hub, hub, slow)
    state.side_loosening = relax(
        state.side_loosening, soil.side_sinkage * sideways * hub, hub, slow
    )
    state.loosening = relax(state.loosening, soil.slip_sinkage * (travel - hub), travel, slow)
    h = dt / (_DIG_RADII * wheel.radius)
    state.dig = _dig_after(
        wheel, state.dig, h * _carried_layer(soil, wheel) * (travel - hub), h * hub
    )


@subkernel
def leave_behind(wheel: WheelValues, state: ContactState, depth: float, travel: float) -> None:
    """Forget, by a hub's travel, how deep it pressed and, if it is off the soil, what it dug."""
    if state.pressed > depth:
        patch = math.sqrt(2 * wheel.radius * state.pressed)
        state.pressed = relax(state.pressed, max(depth, 0.0), 1.0, travel / (patch + 1e-30))
    else:
        state.pressed = depth
    if depth <= 0:
        state.dig = relax(state.dig, 0.0, 1.0, travel / (_DIG_RADII * wheel.radius))


@subkernel
def exit_slope(soil: SoilValues, wheel: WheelValues, state: ContactState) -> float:
    """Return the slope on which a wheel rises from a hole deeper than its slip now digs."""
    spin = abs(state.spin)
    kept = _dig_after(
        wheel, 0.0, 1e12 * _carried_layer(soil, wheel) * spin, 1e12 * max(1 - spin, 0.0)
    )
    return max(state.dig - kept, 0.0) / (_DIG_RADII * wheel.radius)


@kernel
def static_sinkage(soil: SoilValues, wheel: WheelValues, load: float) -> float:
    """Return Bekker's z = (3 W / (b (3 − n) k √D))^(2 / (2n + 1)) for a rigid wheel at rest, m."""
    support = wheel.width * (3 - soil.n) * math.exp(soil.log_modulus) * math.sqrt(2 * wheel.radius)
    return float((3 * load / support) ** (2 / (2 * soil.n + 1)))
