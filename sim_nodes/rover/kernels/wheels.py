"""The soil's forces on a rover's wheels, and their rates for the integrator."""

import math

from sim_nodes.contact.state import WheelSet
from sim_nodes.contact.tracks import DEEPER
from sim_nodes.contact.wheel import Placement, meet_soil
from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import add_scaled, quat, rotate, vec
from sim_nodes.rover.kernels.implicit import add_contact_mass
from sim_nodes.rover.kernels.state import (
    DriveState,
    Multibody,
    StepSolver,
    apply_force,
    spin_of,
    velocity_at,
)
from sim_nodes.soil.support import MOST_LAG, SLIP_LENGTH
from sim_nodes.terrain.memory import Ruts
from sim_nodes.terrain.window import Ground

_IMPLICIT = 0.7  # of the shear's rate. Half is the least that is stable


@subkernel
def load_wheel(
    bodies: Multibody,
    solver: StepSolver,
    drive: DriveState,
    ground: Ground,
    ruts: Ruts,
    i: int,
    dt: float,
    tick: float,
) -> bool:
    """Apply the soil's wrench to wheel `i`, for a step `dt`. Return False on unknown ground.

    It is taken where the wheel will be a `tick` before the step's end. That keeps the wheel in
    step with the hole that it digs, and damps the bounce that a long step cannot follow.
    """
    hub = drive.hubs[i]
    wheel = drive.sizes[i]
    state = drive.contact_states[i]
    soil = drive.soils[i]
    chassis = drive.chassis[0]
    centre = vec(bodies.xpos[hub.body])
    axle = rotate(quat(bodies.xquat[hub.body]), vec(hub.axle))
    velocity = velocity_at(bodies, hub.body, centre)
    beyond = max(dt - tick, 0.0)
    at = Placement(add_scaled(centre, velocity, beyond), axle, velocity, spin_of(bodies, hub.body))
    wheels = WheelSet(drive.hubs, drive.sizes, drive.contact_states, drive.soils, drive.soil_values)
    force, torque, _, up, normal, marked = meet_soil(
        wheels, ground, ruts, i, at, chassis.leaves_ruts != 0, dt
    )
    if up[2] == 0:
        return False
    if marked:
        chassis.sweep += DEEPER  # a heap may have come up to meet a link
    stiffness, damping = state.stiffness, state.damping
    if not stiffness and hub.sinkage > 0:  # a user's law need not say
        stiffness = wheel.unloading * (soil.n + 0.5) * normal / hub.sinkage
        damping = MOST_LAG * normal
    apply_force(bodies, hub.body, centre, force, torque)
    if stiffness > 0:
        gripping = state.gripping
        if not gripping:
            patch = wheel.width * math.sqrt(2 * wheel.radius * hub.sinkage)
            strength = normal * soil.tan_friction + patch * soil.cohesion
            gripping = strength * (dt + soil.shear_damping) / soil.shear_length
            gripping += 2 * normal * dt / (SLIP_LENGTH + abs(hub.speed) * dt)
        gripping *= _IMPLICIT
        twisting = dt * gripping * (wheel.width / 4) ** 2
        foot = add_scaled(centre, up, -wheel.radius)
        pressing = dt * (damping + stiffness * (dt + beyond) / 2)
        add_contact_mass(bodies, solver, hub.dof, foot, up, pressing, dt * gripping, twisting)
    return True
