"""How a wheel's motion sinks it: by ploughing, and by digging.

Slip ratio is singular at rest, so nothing here divides by a speed. What the steady-state theory
computes from slip is a state, carried along by the wheel's travel. Each state is advanced
implicitly, so that any step is stable and one very long step gives the steady state.
"""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.soil.state import ContactState, Motion, SoilValues, WheelValues, relax
from sim_nodes.soil.support import REVERSAL_LENGTH, SLIP_LENGTH

DIG_RADII = 1.5  # of travel in which digging follows slip
_PLOUGH_RADII = 2.0  # the same for ploughing
_DEEPEST = 3.0  # radii
_GLANCING = 0.1  # rad from straight sideways, within which the tread stops pushing


@subkernel
def _dig_after(
    soil: SoilValues, wheel: WheelValues, dig: float, carried: float, left: float
) -> float:
    """Solve d − `dig` = `carried` / (1 + d / d0) − `left` d, where d0 is `backfill_depth`."""
    a = (1 + left) / soil.backfill_depth
    b = 1 + left - dig / soil.backfill_depth
    c = dig + carried
    return min(2 * c / (b + math.sqrt(b * b + 4 * a * c)), _DEEPEST * wheel.radius)


@subkernel
def follow_motion(
    soil: SoilValues, wheel: WheelValues, state: ContactState, motion: Motion, rim: float, dt: float
) -> None:
    """Advance all but the shear. `rim` is the speed at the rolling radius.

    Going straight and steadily at v, with the rim at u ≥ v, d (1 + d / d0) = layer (u − v) / v.
    """
    ahead = abs(motion.vx)
    aside = abs(motion.vy)
    hub = math.sqrt(ahead * ahead + aside * aside)
    turning = abs(rim)
    helping = turning if motion.vx * rim >= 0 else 0.0
    rolled = min(ahead, helping)
    dragged = math.sqrt((ahead - rolled) ** 2 + aside * aside)
    travel = max(hub, turning)
    quick = dt / SLIP_LENGTH
    reversing = dt / REVERSAL_LENGTH

    # Resistance is a reaction: it follows the hub, and the rim only settles a tie.
    urge = 1e-6 * rim
    state.lead = relax(state.lead, motion.vx + urge, hub + abs(urge), reversing)
    state.drift = relax(state.drift, motion.vy, hub, reversing)
    state.rolling = relax(state.rolling, rim, travel, reversing)
    spinning = max(turning - (hub if helping else aside), 0.0)
    state.spin = relax(state.spin, math.copysign(spinning, rim), travel, quick)
    state.skid = relax(state.skid, dragged, travel, quick)
    slide = abs(rim - motion.vx)
    state.rubbing = relax(state.rubbing, slide, slide + hub, quick)

    skidding = max(hub - helping, 0.0)
    facing = motion.vx / math.sqrt(ahead * ahead + (_GLANCING * aside) ** 2 + 1e-60)
    state.tread_push = relax(state.tread_push, (skidding + dragged) * facing, travel, reversing)
    swept = (soil.side_sweeping * ahead + soil.spin_sweeping * hub) * turning
    state.side_push = relax(state.side_push, motion.vy, math.sqrt(hub * hub + swept), reversing)

    sideways = aside / (aside + soil.shedding * ahead + 1e-30)
    heap = soil.ploughing_sinkage * (1 - sideways) * (skidding / (travel + 1e-30)) ** 2
    heap += soil.sideways_sinkage * sideways
    state.ploughing = relax(state.ploughing, heap * hub, hub, dt / (_PLOUGH_RADII * wheel.radius))
    h = dt / (DIG_RADII * wheel.radius)
    carried = h * soil.dug_depth * max(turning - ahead, 0.0)
    state.dig = _dig_after(soil, wheel, state.dig, carried, h * hub)


@subkernel
def steady_dig(soil: SoilValues, wheel: WheelValues, state: ContactState) -> float:
    """Return the depth to which a wheel would dig if it kept its present slip, m."""
    spin = abs(state.spin)
    return _dig_after(soil, wheel, 0.0, 1e12 * soil.dug_depth * spin, 1e12 * max(1 - spin, 0.0))
