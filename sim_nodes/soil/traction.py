"""The soil's wrench on a rigid wheel: its arc, its faces, and the soil that it throws behind."""

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.core.vec import clamp
from sim_nodes.soil.arc import bekker, wong_reece
from sim_nodes.soil.faces import side_force, tread_force
from sim_nodes.soil.sinking import exit_slope, follow_motion, leave_behind
from sim_nodes.soil.state import (
    BEKKER,
    NODES,
    ContactState,
    Motion,
    SoilValues,
    Traction,
    WheelValues,
    relax,
)

_NORMAL_DAMPING = 0.02  # s, times the contact's stiffness
_WALL_FRICTION = 0.6  # of the soil's own, between the wheel's side and the heap against it
_HALF_BACKFILL = 0.5  # radii dug, at which backfill gives half its thrust
_RUNNING_OFF = 0.3  # share of the steepest slope, below it, over which backfill is lost
_LEAST_SLIP = 0.02  # over which a wheel's pull sets in


@subkernel
def _forget_shear(state: ContactState) -> None:
    for node in range(NODES):
        state.along[node] = state.across[node] = 0.0
    state.twist = state.lead = state.drift = state.tread_push = state.side_push = 0.0


@subkernel
def _backfill_gain(soil: SoilValues, wheel: WheelValues, dig: float, tan_slope: float) -> float:
    """Return the share by which the soil thrown behind adds to the rim's force.

    It grows with the depth dug, and is lost again as the hole closes over the wheel. On ground
    near its angle of repose, that soil runs away downhill.
    """
    radii = dig / wheel.radius
    footing = clamp((1 - tan_slope / soil.tan_repose) / _RUNNING_OFF, 0.0, 1.0)
    return footing * soil.backfill * radii / (radii + _HALF_BACKFILL) * clamp(2 - radii, 0.0, 1.0)


@kernel
def traction(
    soil: SoilValues, wheel: WheelValues, state: ContactState, m: Motion, firmness: float, dt: float
) -> Traction:
    """Advance a wheel's soil state by `dt`, and return the soil's wrench on it.

    Args:
        soil: Its values for this wheel.
        wheel: Its size.
        state: Is changed.
        m: How the wheel moves, and how deep it is.
        firmness: 1 on fresh soil, and more where earlier wheels have pressed it.
        dt: The time step, s.
    """
    if m.sinkage > state.dig:
        follow_motion(soil, wheel, state, m, dt)
    sunk = m.sinkage - state.dig
    leave_behind(wheel, state, sunk, (m.vx * m.vx + m.vy * m.vy) ** 0.5 * dt)
    # Soil is plastic: a wheel that rises loses its load `unloading` times as fast as it gained it.
    depth = state.pressed - wheel.unloading * (state.pressed - sunk)
    if depth < 1e-9:
        _forget_shear(state)
        return Traction(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    loosened = 1 + state.loosening + state.side_loosening
    depth *= loosened / (loosened + state.cut)
    if wheel.model == BEKKER:
        patch = bekker(soil, wheel, state, m, depth, firmness, dt)
    else:
        patch = wong_reece(soil, wheel, state, m, depth, firmness, loosened, dt)
    stiffness = wheel.unloading * (soil.n + 0.5) / depth  # over the load
    damping = min(_NORMAL_DAMPING * stiffness, 4.0, wheel.most_damping / patch.normal)
    normal = max(patch.normal * (1 - damping * m.vz), 0.0)

    drawbar, side, rim_force = patch.drawbar, patch.side * (1 - soil.side_loss), patch.rim_force
    if soil.extended:
        loaded = depth * (loosened + state.cut) / (loosened * state.pressed)  # under 1 as it rises
        wall = loaded * side_force(soil, wheel, m.sinkage) * state.side_push
        rubbing = _WALL_FRICTION * soil.tan_friction * abs(wall) / patch.strength
        added = patch.rim_force * (rubbing + _backfill_gain(soil, wheel, state.dig, m.tan_slope))
        climb = patch.normal * exit_slope(soil, wheel, state)
        drawbar += (
            added
            - climb * state.lead
            - loaded * tread_force(soil, wheel, m.sinkage) * state.tread_push
        )
        side -= wall + climb * state.drift
        rim_force += added
        # The arc's theory lets a rim pull with no slip, and so outrun itself. Real ones cannot.
        if drawbar * state.lead > 0:
            slip = state.slip_sign if drawbar > 0 else -state.slip_sign
            drawbar *= 1 - abs(state.lead) * clamp(1 - slip / _LEAST_SLIP, 0.0, 1.0)

    arm = wheel.width / 4
    scrub = m.yaw_rate * arm
    renewal = abs(scrub) + abs(m.rim_speed)
    state.twist = relax(state.twist, -scrub, renewal, dt / soil.shear_modulus)
    twist = state.twist * patch.strength * arm
    return Traction(drawbar, side, normal, rim_force * wheel.radius, side * patch.lever, twist)
