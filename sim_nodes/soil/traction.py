"""The soil's wrench on a rigid wheel: its arc, its faces, and the soil that it throws behind."""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.core.vec import clamp
from sim_nodes.soil.arc import bekker, sidling, wong_reece
from sim_nodes.soil.faces import side_force, tread_force
from sim_nodes.soil.sinking import follow_motion, leave_behind, steady_dig
from sim_nodes.soil.state import (
    NODES,
    ContactState,
    Motion,
    SoilValues,
    Traction,
    WheelValues,
    relax,
)


@subkernel
def _forget_shear(state: ContactState) -> None:
    for node in range(NODES):
        state.along[node] = state.across[node] = 0.0
    state.twist = state.lead = state.drift = state.tread_push = state.side_push = 0.0


@subkernel
def _backfill_gain(
    soil: SoilValues, wheel: WheelValues, dig: float, depth: float, tan_slope: float
) -> float:
    """Return the share by which the soil thrown behind adds to the rim's force.

    On ground near its angle of repose, that soil runs away downhill.
    """
    half = soil.backfill_radii * wheel.radius
    half += soil.backfill_patch * math.sqrt(2 * wheel.radius * depth)
    footing = clamp((1 - tan_slope / soil.tan_repose) / soil.running_off, 0.0, 1.0)
    return footing * soil.backfill * dig / (dig + half)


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

    This is the built-in `SoilLaw`. Yours may call it, and change what it returns.

    Args:
        soil: Its values for this wheel.
        wheel: Its size.
        state: Is changed.
        motion: How the wheel moves, and how deep it is.
        firmness: 1 on fresh soil, and more where earlier wheels have pressed it.
        dt: The time step, s.
    """
    if motion.sinkage > state.dig:
        follow_motion(soil, wheel, state, motion, dt)
    sunk = motion.sinkage - state.dig
    leave_behind(
        soil, wheel, state, sunk, (motion.vx * motion.vx + motion.vy * motion.vy) ** 0.5 * dt
    )
    # Soil is plastic: a wheel that rises loses its load `unloading` times as fast as it gained it.
    depth = state.pressed - wheel.unloading * (state.pressed - sunk)
    if depth < 1e-9:
        _forget_shear(state)
        return Traction(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    loosened = 1 + state.loosening + state.side_loosening
    depth *= loosened / (loosened + state.cut)
    if wheel.closed_form:
        patch = bekker(soil, wheel, state, motion, depth, firmness, dt)
    else:
        patch = wong_reece(soil, wheel, state, motion, depth, firmness, loosened, dt)
    stiffness = wheel.unloading * (soil.n + 0.5) / depth  # over the load
    bearing = max(patch.normal, 1e-30)  # a shallow wheel's skid can outweigh its pressure
    damping = min(soil.normal_damping * stiffness, 4.0, wheel.most_damping / bearing)
    normal = bearing * max(1 - damping * motion.vz, 0.0)

    loaded = depth * (loosened + state.cut) / (loosened * state.pressed)  # under 1 as it rises
    wall = loaded * side_force(soil, wheel, motion.sinkage) * state.side_push
    tread = loaded * tread_force(soil, wheel, motion.sinkage) * state.tread_push
    rubbing = soil.wall_friction * soil.tan_friction * abs(wall) / patch.strength
    # Backfill follows the soil that the rim throws now. Were it to wait for the hole, thrust would
    # lag behind slip, and a rover would surge. It is lost as the hole closes over the wheel.
    digging = steady_dig(soil, wheel, state)
    backfill = _backfill_gain(soil, wheel, digging, depth / loosened, motion.tan_slope)
    backfill *= clamp(2 - state.dig / wheel.radius, 0.0, 1.0) * (1 - soil.missing * sidling(state))
    added = patch.rim_force * (rubbing + backfill)
    climb = patch.normal * max(state.dig - digging, 0.0) / (soil.dig_radii * wheel.radius)
    drawbar = patch.drawbar + added - climb * state.lead - tread
    side = patch.side * (1 - soil.side_loss) - wall - climb * state.drift
    torque = (patch.rim_force + added) * wheel.radius

    arm = wheel.width / 4
    scrub = motion.yaw_rate * arm
    renewal = abs(scrub) + abs(motion.rim_speed)
    state.twist = relax(state.twist, -scrub, renewal, dt / soil.shear_modulus)
    twist = state.twist * patch.strength * arm
    return Traction(drawbar, side, normal, torque, side * patch.lever, twist)
