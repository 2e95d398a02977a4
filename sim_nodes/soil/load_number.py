"""The default wheel-soil law. It treats the patch as a whole, and docs/soil.md has its equations.

Its fitted constants are in `constants.py`. Those here were chosen.
"""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.core.vec import clamp
from sim_nodes.soil.sinking import DIG_RADII, follow_motion, steady_dig
from sim_nodes.soil.state import ContactState, Motion, SoilValues, Traction, WheelValues, relax
from sim_nodes.soil.support import (
    REVERSAL_LENGTH,
    damped,
    loaded_depth,
    mobilise,
    press,
    release,
    scrub_torque,
)

_SINKING = 0.05  # resistance over load, for each radius that a wheel would sink at rest
_BURIAL = 0.4  # the same for the square of what that is beyond `_BURIED`
_BURIED = 0.3  # radii
MOST_OVERLOAD = 5.0  # times the critical load number, in any run on the ground
_OVERLOADED = 0.002  # resistance for each multiple beyond: the most that parabolic flights allow
_DEEPEST_WALL = 2.0  # times `trench_depth`, beyond which a trench gives no more thrust
_RUNNING_OFF = 0.3  # share of the repose slope over which the trench's wall runs downhill
_STIRRED = 0.05  # radii of soil that any rolling wheel disturbs. Flexing by much less gains little
_HALVINGS = 24


@subkernel
def _load(soil: SoilValues, depth: float, deflection: float, firmness: float) -> float:
    """Return the load at rest. A compliant rim and the soil are springs in series."""
    pressure = depth * firmness
    if soil.n != 1:
        pressure = math.exp(soil.n * math.log(pressure))
    return soil.support * pressure * math.sqrt(depth + deflection)


@subkernel
def _deflection(
    soil: SoilValues, wheel: WheelValues, state: ContactState, overlap: float, firmness: float
) -> float:
    """Return the part of its overlap with the ground that a compliant wheel takes up, m."""
    low, high = 0.0, max(overlap, 0.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        depth = loaded_depth(wheel, state, overlap - middle) / (1 + state.ploughing)
        if depth > 0 and _load(soil, depth, middle, firmness) > wheel.stiffness * middle:
            low = middle
        else:
            high = middle
    return low


@subkernel
def _trench_thrust(
    soil: SoilValues, wheel: WheelValues, state: ContactState, digging: float, tan_slope: float
) -> float:
    """Return the thrust over load that a rim gains against the wall of its own trench.

    Like any earth pressure, it starts as the square of the wall's height. It follows the depth
    that the present slip would dig: were it to wait for the hole, thrust would lag behind slip,
    and a rover would surge. It is lost as the hole closes over the wheel.
    """
    wall = min(digging / soil.trench_depth, _DEEPEST_WALL) ** 2
    footing = clamp((1 - tan_slope / soil.tan_repose) / _RUNNING_OFF, 0.0, 1.0)
    open_ = clamp(2 - state.dig / wheel.radius, 0.0, 1.0)
    return soil.trench_thrust * wall / (1 + wall) * footing * open_


@subkernel
def _inertia(
    soil: SoilValues, wheel: WheelValues, motion: Motion, depth: float, radius: float
) -> tuple[float, float]:
    """Return the drag and the lift of soil that is thrown aside, N.

    It is the pressure ρ v² of Agarwal and others (2021), for the speed v along the rim's normal,
    summed over the arc. That equals 16/27 of the arc, three quarters of the way to its entry.
    """
    entry = min(math.sqrt(2 * depth / radius), 1.25)
    sin = 0.75 * entry
    cos = math.sqrt(1 - sin * sin)
    approach = max(abs(motion.vx) * sin - motion.vz * cos, 0.0)
    force = 16 / 27 * soil.density * wheel.width * radius * entry * approach * approach
    way = motion.vx / math.sqrt(motion.vx * motion.vx + motion.vz * motion.vz + 1e-30)
    return force * sin * way, force * cos


@kernel
def traction(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    firmness: float,
    dt: float,
) -> Traction:
    """Advance a wheel's soil state by `dt`, and return the soil's wrench on it.

    This is the `load_number` law. Yours may call it, and change what it returns.

    Args:
        soil: Its values for this wheel.
        wheel: Its size.
        state: Is changed.
        motion: How the wheel moves, and how deep it is.
        firmness: 1 on fresh soil, and more where earlier wheels have pressed it.
        dt: The time step, s.
    """
    r = wheel.radius
    rim = motion.rim_speed * soil.rolling_radius / r
    hub = math.sqrt(motion.vx * motion.vx + motion.vy * motion.vy)
    if motion.sinkage > state.dig:
        follow_motion(soil, wheel, state, motion, rim, dt)
    else:
        state.dig = relax(state.dig, 0.0, 1.0, hub * dt / (DIG_RADII * r))
    overlap = motion.sinkage - state.dig
    if wheel.stiffness:
        state.deflection = _deflection(soil, wheel, state, overlap, firmness)
    depth = press(wheel, state, overlap - state.deflection, hub * dt)
    if depth < 1e-9:
        return release(state)
    resting = depth / (1 + state.ploughing)
    load = _load(soil, resting, state.deflection, firmness)
    flattening = 1 + state.deflection / (resting + _STIRRED * r)  # its patch's radius, over its own
    drag, lift = _inertia(soil, wheel, motion, resting, r * flattening)
    normal = damped(soil, wheel, state, load, depth, motion.vz) + lift

    # No rim grips better than the soil under it holds together.
    strength = soil.tan_friction + soil.bond / load
    held = 1 / math.sqrt(math.sqrt(1 + (soil.grip / strength) ** 4))
    friction = soil.grip * held
    friction += (max(soil.tan_friction, friction) - friction) * state.skid
    digging = steady_dig(soil, wheel, state)
    trench = held * _trench_thrust(soil, wheel, state, digging, motion.tan_slope)
    h = dt / soil.shear_length
    slide = rim - motion.vx
    sliding = math.sqrt(slide * slide + motion.vy * motion.vy)
    renewal = math.sqrt(sliding * sliding + (soil.slip_scale * rim) ** 2)
    along, across = mobilise(
        state, 0, slide, -motion.vy, renewal - sliding, h, soil.shear_damping / dt
    )
    thrust = load * (friction + trench) * along

    level_load = load * math.sqrt(1 + motion.tan_slope * motion.tan_slope)
    overload = level_load / (soil.critical_load * flattening)
    loss = soil.overload_loss * overload**4 / (1 + overload**4)
    # Like resistance, the loss is a reaction: it never pushes a wheel that goes backward.
    way = math.copysign(1.0, along)
    lost = loss * load * (friction + trench / 2) * along * max(way * state.rolling, 0.0)
    lost *= min(1 + way * state.lead, 1.0)
    radii = resting / (r * flattening)
    burial = _SINKING * radii + _BURIAL * max(radii - _BURIED, 0.0) ** 2
    burial += _OVERLOADED * max(overload - MOST_OVERLOAD, 0.0)
    # Compaction goes as the root of sinkage over radius, which a rut or a flat patch lessens.
    eased = math.sqrt(flattening) * (firmness ** (1 / 3) if firmness != 1 else 1.0)
    rolling = load * (soil.rolling_resistance / eased + burial)
    climb = load * max(state.dig - digging, 0.0) / (DIG_RADII * r)

    # A buried face that pushes soil meets the mean pressure that would carry the wheel at rest.
    # A wheel that goes sideways meets the wall of its own hole too.
    sunk = overlap - state.deflection
    pressure = load / (wheel.width * math.sqrt(2 * r * (resting + state.deflection)))
    on_tread = soil.tread_pressure * pressure * wheel.width * sunk
    sunk += state.dig * state.drift * state.drift
    cut = min(sunk, r)
    on_side = pressure * 4 / 3 * math.sqrt(cut * (2 * r - cut)) * sunk
    tread, wall = on_tread * state.tread_push, on_side * state.side_push
    rubbing = soil.wall_friction * soil.tan_friction * abs(wall) * along * state.rubbing

    # How steeply all that rises with the sliding speed, over this step.
    state.gripping = (
        load * (friction + trench) * (dt + soil.shear_damping) / (soil.shear_length + dt * renewal)
    )
    reactions = load * (0.5 + 4 * trench) + 2 * on_tread + on_side
    state.gripping += reactions * dt / (REVERSAL_LENGTH + dt * max(hub, abs(rim)))

    flexing = 3 / 8 * wheel.hysteresis * load * math.sqrt(2 * r * state.deflection)
    side = load * friction * across - wall - climb * state.drift
    return Traction(
        thrust + rubbing - lost - (rolling + climb) * state.lead - tread - drag,
        side,
        normal,
        (thrust + rubbing) * soil.rolling_radius + flexing * state.rolling,
        side * r,
        scrub_torque(soil, wheel, state, motion, load * friction, dt),
    )
