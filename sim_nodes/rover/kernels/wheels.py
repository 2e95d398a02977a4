"""A wheel of the mechanism meets the soil: its axes on the ground, and its forces."""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import Vec, add_scaled, cross, dot, quat, rotate, scale, unit, vec
from sim_nodes.rover.kernels.state import DriveState, Multibody, apply_force, spin_of, velocity_at
from sim_nodes.rover.kernels.tracks import firmness, follow_ground
from sim_nodes.soil.laws import call_law
from sim_nodes.soil.state import Motion, SoilValues
from sim_nodes.terrain.memory import Ruts
from sim_nodes.terrain.window import NO_SOIL, Ground, region_at, surface

_STILL = 1e-3  # m/s below which slip is reported as zero


@subkernel
def _tan_slope(up: Vec) -> float:
    return math.sqrt(up[0] * up[0] + up[1] * up[1]) / up[2]


@subkernel
def within_repose(soil: SoilValues, force: Vec, up: Vec) -> Vec:
    """Cut a force's uphill part to what ground near its angle of repose β can give.

    At β and beyond, that is N tan β, which holds nothing on a steeper slope.
    """
    steepness = _tan_slope(up) / soil.tan_repose
    if not soil.giving_way or steepness <= 1 - soil.giving_way:
        return force
    weakness = min((steepness - 1) / soil.giving_way + 1, 1.0)
    uphill = unit(add_scaled((0.0, 0.0, 1.0), up, -up[2]))
    excess = dot(force, uphill) - dot(force, up) * soil.tan_repose / weakness
    return add_scaled(force, uphill, -max(excess, 0.0))


@subkernel
def meet_soil(
    bodies: Multibody, drive: DriveState, ground: Ground, ruts: Ruts, i: int, dt: float
) -> bool:
    """Apply the soil's wrench to wheel `i`. Return False if the ground there is unknown."""
    hub = drive.hubs[i]
    wheel = drive.sizes[i]
    state = drive.contact_states[i]
    centre = vec(bodies.xpos[hub.body])
    height, up = surface(ground, centre[0], centre[1])
    if math.isnan(height):
        return False
    axle = rotate(quat(bodies.xquat[hub.body]), vec(hub.axle))
    ahead = unit(cross(axle, up))
    left = cross(up, ahead)
    velocity = velocity_at(bodies, hub.body, centre)
    spin = spin_of(bodies, hub.body)
    vx = dot(velocity, ahead)
    vy = dot(velocity, left) + dot(spin, ahead) * wheel.radius

    follow_ground(drive, ground, ruts, i, centre, ahead, up, math.sqrt(vx * vx + vy * vy) * dt)
    sinkage = wheel.radius * dot(axle, left) - (centre[2] - height) * up[2] - hub.rut
    if region_at(ground, centre[0], centre[1]) == NO_SOIL:
        sinkage = 0.0
    rim_speed = dot(spin, axle) * wheel.radius
    twisting = dot(spin, up) - dot(spin, axle) * dot(axle, up)
    motion = Motion(sinkage, vx, vy, dot(velocity, up), rim_speed, twisting, _tan_slope(up))
    soil = call_law(drive.soils[i], wheel, state, motion, firmness(drive.soils[i], hub), dt)

    climb = soil.normal * (hub.rut - hub.rut_ahead) / wheel.radius
    force = add_scaled(scale(up, soil.normal), ahead, soil.drawbar - climb * state.lead)
    force = add_scaled(force, left, soil.side - climb * state.drift)
    force = within_repose(drive.soils[i], force, up)
    hub.bearing = soil.normal > 0
    torque = add_scaled(add_scaled(scale(axle, -soil.torque), ahead, soil.tilt), up, soil.twist)
    apply_force(bodies, hub.body, centre, force, torque)

    driving = abs(rim_speed) > abs(vx) or (rim_speed * vx < 0 and abs(rim_speed) > _STILL)
    faster = math.copysign(max(abs(rim_speed), abs(vx)), rim_speed if driving else vx)
    moving = abs(faster) > _STILL and sinkage > 0
    hub.slip = max((rim_speed - vx) / faster, -1.0) if moving else 0.0
    hub.sinkage = max(sinkage, 0.0)
    hub.speed = vx
    rolling = abs(rim_speed) if rim_speed * vx > 0 else 0.0
    hub.sliding = max(math.sqrt(vx * vx + vy * vy) - 2 * rolling, 0.0)
    return True
