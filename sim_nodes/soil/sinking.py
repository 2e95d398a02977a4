"""How a wheel's motion sinks it: by loosening soil, by cutting it away, and by digging.

Slip ratio is singular at rest, so nothing here divides by a speed. What the steady-state theory
computes from slip is a state, carried along by the wheel's travel. Each state is advanced
implicitly, so that any step is stable and one very long step gives the steady state.
"""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import ContactState, Motion, SoilValues, WheelValues, relax


@subkernel
def _carried_layer(soil: SoilValues, wheel: WheelValues) -> float:
    """Return the thickness of soil that the rim takes with it as it slips, m."""
    swept = soil.grouser_cover * soil.grouser_height
    return soil.grouser_dig * swept + soil.rim_dig * wheel.radius


@subkernel
def _dig_after(
    soil: SoilValues, wheel: WheelValues, dig: float, carried: float, left: float
) -> float:
    """Solve d − `dig` = `carried` / (1 + d / d0) − `left` d, where d0 is the depth of half loss."""
    half = soil.half_dig * wheel.radius
    a = (1 + left) / half
    b = 1 + left - dig / half
    c = dig + carried
    return min(2 * c / (b + math.sqrt(b * b + 4 * a * c)), soil.deepest_dig * wheel.radius)


@subkernel
def follow_motion(
    soil: SoilValues, wheel: WheelValues, state: ContactState, motion: Motion, dt: float
) -> None:
    """Advance all but the shear. In steady state, with hub speed v and rim speed u ≥ v:

    loosening = `slip_sinkage` (u − v) / u, and d (1 + d / d0) = layer (u − v) / v.
    """
    ahead = abs(motion.vx)
    hub = math.sqrt(motion.vx * motion.vx + motion.vy * motion.vy)
    rim = abs(motion.rim_speed)
    helping = rim if motion.vx * motion.rim_speed >= 0 else 0.0
    rolling = min(ahead, helping)
    travel = max(hub, rim)
    quick = dt / soil.slip_length
    slow = dt / (soil.settling_radii * wheel.radius)
    reversing = dt / soil.reversal_length

    # Compaction resistance is a reaction: it follows the hub, and the rim only settles a tie.
    urge = motion.rim_speed if wheel.closed_form else 1e-6 * motion.rim_speed
    pace = ahead + abs(urge)
    if wheel.closed_form:
        pace = math.sqrt(pace * pace + 4 * soil.v0 * soil.v0)
    state.lead = relax(state.lead, motion.vx + urge, pace, reversing)
    state.slip = relax(state.slip, rim - rolling, travel, quick)
    state.drift = relax(state.drift, motion.vy, hub, reversing)
    spinning = max(rim - (hub if helping else abs(motion.vy)), 0.0)
    state.spin = relax(state.spin, math.copysign(spinning, motion.rim_speed), travel, quick)
    dragged = math.sqrt((ahead - rolling) ** 2 + motion.vy * motion.vy)
    state.skid = relax(state.skid, dragged, travel, quick)

    ploughing = max(hub - helping, 0.0)
    facing = motion.vx / math.sqrt(motion.vx * motion.vx + (soil.glancing * motion.vy) ** 2 + 1e-60)
    state.tread_push = relax(state.tread_push, ploughing * facing, travel, reversing)
    swept = math.sqrt(hub * hub + (soil.sweeping * ahead + soil.spin_sweeping * hub) * rim)
    state.side_push = relax(state.side_push, motion.vy, swept, reversing)

    sideways = abs(motion.vy) / (abs(motion.vy) + soil.shedding * ahead + 1e-30)
    cutting = soil.skid_sinkage * (1 - sideways) * (ploughing / (travel + 1e-30)) ** 2
    state.cut = relax(state.cut, cutting * hub, hub, slow)
    state.side_loosening = relax(
        state.side_loosening, soil.side_sinkage * sideways * hub, hub, slow
    )
    state.loosening = relax(state.loosening, soil.slip_sinkage * (travel - hub), travel, slow)
    h = dt / (soil.dig_radii * wheel.radius)
    carried = h * _carried_layer(soil, wheel) * (travel - hub)
    state.dig = _dig_after(soil, wheel, state.dig, carried, h * hub)


@subkernel
def leave_behind(
    soil: SoilValues, wheel: WheelValues, state: ContactState, depth: float, travel: float
) -> None:
    """Forget, by a hub's travel, how deep it pressed and, if it is off the soil, what it dug."""
    if state.pressed > depth:
        patch = math.sqrt(2 * wheel.radius * state.pressed)
        state.pressed = relax(state.pressed, max(depth, 0.0), 1.0, travel / (patch + 1e-30))
    else:
        state.pressed = depth
    if depth <= 0:
        state.dig = relax(state.dig, 0.0, 1.0, travel / (soil.dig_radii * wheel.radius))


@subkernel
def steady_dig(soil: SoilValues, wheel: WheelValues, state: ContactState) -> float:
    """Return the depth to which a wheel would dig if it kept its present slip, m."""
    spin = abs(state.spin)
    carried = 1e12 * _carried_layer(soil, wheel) * spin
    return _dig_after(soil, wheel, 0.0, carried, 1e12 * max(1 - spin, 0.0))


@kernel
def static_sinkage(soil: SoilValues, wheel: WheelValues, load: float) -> float:
    """Return Bekker's z = (3 W / (b (3 − n) k √D))^(2 / (2n + 1)) for a rigid wheel at rest, m."""
    support = wheel.width * (3 - soil.n) * math.exp(soil.log_modulus) * math.sqrt(2 * wheel.radius)
    return float((3 * load / support) ** (2 / (2 * soil.n + 1)))
