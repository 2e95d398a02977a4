"""What every built-in law shares: plastic soil that carries a load, and shear that has memory."""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import (
    NODES,
    ContactState,
    Motion,
    SoilValues,
    Traction,
    WheelValues,
    flushed,
    relax,
)

REVERSAL_LENGTH = 0.008  # m of travel in which a reaction changes sides
SLIP_LENGTH = 0.01  # m of travel over which slip is averaged
NORMAL_LAG = 0.02  # s: a contact's damping over its stiffness
MOST_LAG = 4.0  # s/m: the most damping, over the load


@kernel
def static_sinkage(soil: SoilValues, load: float) -> float:
    """Return Bekker's z = (3 W / (b (3 − n) k √D))^(2 / (2n + 1)) for a rigid wheel at rest, m."""
    return float((load / soil.support) ** (2 / (2 * soil.n + 1)))


@subkernel
def loaded_depth(wheel: WheelValues, state: ContactState, sunk: float) -> float:
    """Return the depth that carries load: a wheel that rises loses it `unloading` times as fast."""
    return min(sunk, state.pressed - wheel.unloading * (state.pressed - sunk))


@subkernel
def press(wheel: WheelValues, state: ContactState, sunk: float, travel: float) -> float:
    """Remember how deep a wheel has pressed, forget it as it travels, and return `loaded_depth`."""
    if state.pressed > sunk:
        patch = math.sqrt(2 * wheel.radius * state.pressed)
        state.pressed = relax(state.pressed, max(sunk, 0.0), 1.0, travel / (patch + 1e-30))
    else:
        state.pressed = sunk
    return loaded_depth(wheel, state, sunk)


@subkernel
def release(state: ContactState) -> Traction:
    """Forget the shear of a wheel that carries nothing."""
    for node in range(NODES):
        state.along[node] = state.across[node] = 0.0
    state.twist = state.lead = state.drift = state.tread_push = state.side_push = 0.0
    state.stiffness = state.damping = state.gripping = 0.0
    return Traction(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@subkernel
def damped(
    soil: SoilValues, wheel: WheelValues, state: ContactState, load: float, depth: float, vz: float
) -> float:
    """Return the normal force, given its static part. Note its rates, for the integrator."""
    stiffness = wheel.unloading * (soil.n + 0.5) * load / depth
    if wheel.stiffness:
        stiffness = 1 / (1 / stiffness + 1 / wheel.stiffness)
    state.stiffness = stiffness
    state.damping = min(NORMAL_LAG * stiffness, MOST_LAG * load, wheel.most_damping)
    return max(load - state.damping * vz, 0.0)


@subkernel
def mobilise(
    state: ContactState,
    node: int,
    slide_x: float,
    slide_y: float,
    inflow: float,
    h: float,
    damping: float,
) -> tuple[float, float]:
    """Advance one node's shear, and return the share of the soil's strength that acts there.

    Dahl's law m′ = (v − |v| m) / K gives Janosi's 1 − exp(−j/K) under one-way sliding. At the rate
    `inflow` / K, the node also takes over the state of the one before it, or of fresh soil.
    `h` is dt / K, and `damping` is in steps.
    """
    slide = math.sqrt(slide_x * slide_x + slide_y * slide_y)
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


@subkernel
def scrub_torque(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    strength: float,
    dt: float,
) -> float:
    """Return the torque against turning about the normal, for a patch of this strength, N m."""
    arm = wheel.width / 4
    scrub = motion.yaw_rate * arm
    renewal = abs(scrub) + abs(motion.rim_speed)
    state.twist = relax(state.twist, -scrub, renewal, dt / soil.shear_length)
    return state.twist * strength * arm
