"""One wheel meets the ground: its axes there, and the soil's wrench on it."""

import math
from typing import NamedTuple

from sim_nodes.contact.state import WheelSet
from sim_nodes.contact.tracks import firmness, follow_ground
from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import ZERO, Vec, add_scaled, cross, dot, scale, unit
from sim_nodes.soil.laws import call_law
from sim_nodes.soil.state import Motion, SoilValues
from sim_nodes.terrain.memory import Ruts
from sim_nodes.terrain.window import NO_SOIL, Ground, region_at, smooth_surface

_STILL = 1e-3  # m/s below which slip is reported as zero


class Placement(NamedTuple):
    """Where a wheel is and how it moves, all in the map's axes."""

    centre: Vec
    axle: Vec  # a unit vector, to its left
    velocity: Vec
    spin: Vec


class Reaction(NamedTuple):
    """The soil's wrench about a wheel's centre, in the map's axes."""

    force: Vec
    torque: Vec
    ahead: Vec  # its heading on the ground
    up: Vec  # the ground's normal; zero where the ground is unknown
    normal: float  # the force along that, N
    marked: bool  # whether it has just changed the ground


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
    wheels: WheelSet, ground: Ground, ruts: Ruts, i: int, at: Placement, marking: bool, dt: float
) -> Reaction:
    """Advance the soil under wheel `i` by `dt`. With `marking`, the wheel leaves a rut."""
    track = wheels.tracks[i]
    wheel = wheels.sizes[i]
    state = wheels.states[i]
    centre, axle, velocity, spin = at
    height, up = smooth_surface(ground, centre[0], centre[1])
    if math.isnan(height):
        return Reaction(ZERO, ZERO, ZERO, ZERO, 0.0, False)
    ahead = unit(cross(axle, up))
    left = cross(up, ahead)
    vx = dot(velocity, ahead)
    vy = dot(velocity, left) + dot(spin, ahead) * wheel.radius
    speed = math.sqrt(vx * vx + vy * vy)

    marked = follow_ground(wheels, ground, ruts, i, centre, ahead, up, speed * dt, marking)
    sinkage = wheel.radius * dot(axle, left) - (centre[2] - height) * up[2] - track.rut
    if region_at(ground, centre[0], centre[1]) == NO_SOIL:
        sinkage = 0.0
    rim_speed = dot(spin, axle) * wheel.radius
    twisting = dot(spin, up) - dot(spin, axle) * dot(axle, up)
    motion = Motion(sinkage, vx, vy, dot(velocity, up), rim_speed, twisting, _tan_slope(up))
    soil = call_law(wheels.soils[i], wheel, state, motion, firmness(track), dt)

    climb = soil.normal * (track.rut - track.rut_ahead) / wheel.radius
    force = add_scaled(scale(up, soil.normal), ahead, soil.drawbar - climb * state.lead)
    force = add_scaled(force, left, soil.side - climb * state.drift)
    torque = add_scaled(add_scaled(scale(axle, -soil.torque), ahead, soil.tilt), up, soil.twist)

    driving = abs(rim_speed) > abs(vx) or (rim_speed * vx < 0 and abs(rim_speed) > _STILL)
    faster = math.copysign(max(abs(rim_speed), abs(vx)), rim_speed if driving else vx)
    moving = abs(faster) > _STILL and sinkage > 0
    track.bearing = soil.normal > 0
    track.slip = max((rim_speed - vx) / faster, -1.0) if moving else 0.0
    track.sinkage = max(sinkage - state.deflection, 0.0)
    track.lifted = max(-sinkage, 0.0)
    track.speed = vx
    track.rising = motion.vz
    rolling = abs(rim_speed) if rim_speed * vx > 0 else 0.0
    track.sliding = max(speed - 2 * rolling, 0.0)
    return Reaction(
        within_repose(wheels.soils[i], force, up), torque, ahead, up, soil.normal, marked
    )
