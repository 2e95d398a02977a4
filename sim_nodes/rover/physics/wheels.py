"""A wheel of the mechanism meets the soil: its frame, its forces, and the rut that it leaves."""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.core.vec import Vec, add_scaled, cross, dot, quat, rotate, scale, unit, vec
from sim_nodes.rover.physics.state import Drive, Multibody, apply_force, spin_of, velocity_at
from sim_nodes.soil.kernel import Motion, SoilValues, WheelValues, traction
from sim_nodes.terrain.memory import RUT_CELL, Ruts, press_rut, rut_at
from sim_nodes.terrain.window import NO_SOIL, Ground, region_at, surface

_FIRMEST = 4.0  # at which a rut stops deepening
_STILL = 1e-3  # m/s below which slip is reported as zero


@kernel
def static_sinkage(soil: SoilValues, wheel: WheelValues, load: float) -> float:
    """Return Bekker's z = (3 W / (b (3 − n) k √D))^(2 / (2n + 1)) for a rigid wheel at rest, m."""
    support = wheel.width * (3 - soil.n) * math.exp(soil.log_modulus) * math.sqrt(2 * wheel.radius)
    return float((3 * load / support) ** (2 / (2 * soil.n + 1)))


@subkernel
def _leave_rut(drive: Drive, ground: Ground, ruts: Ruts, i: int, centre: Vec, axle: Vec) -> None:
    """Each half cell of travel, press the ground under the wheel and look at the ground ahead.

    Looking ahead is what keeps a wheel from sinking into its own rut for ever.
    """
    hub, wheel = drive.hubs[i], drive.sizes[i]
    dx, dy = centre[0] - hub.trail[0], centre[1] - hub.trail[1]
    moved = math.hypot(dx, dy)
    if moved < RUT_CELL / 2:
        return
    hub.trail[0], hub.trail[1] = centre[0], centre[1]
    sideways = abs(dx * axle[0] + dy * axle[1]) / moved
    look = max(wheel.radius, sideways * wheel.width / 2 + 2 * RUT_CELL) / moved
    x, y = centre[0] + look * dx, centre[1] + look * dy
    hub.region = max(region_at(ground, x, y), 0)
    hub.rut_ahead = rut_at(ruts, x, y)
    usual = static_sinkage(drive.soils[i], wheel, max(drive.chassis[0].wheel_load, 1.0))
    hub.firmness_ahead = min(1 + hub.rut_ahead / usual, _FIRMEST)

    pressed = hub.sinkage - drive.shear[i].dig  # what grousers dig out falls back behind them
    if drive.chassis[0].leaves_ruts and pressed > 0:
        depth = hub.rut + pressed * (_FIRMEST - hub.firmness) / (_FIRMEST - 1)
        marks = int(2 * wheel.width / RUT_CELL) + 1
        for mark in range(marks):
            across = ((mark + 0.5) / marks - 0.5) * wheel.width
            press_rut(ruts, centre[0] + across * axle[0], centre[1] + across * axle[1], depth)


@subkernel
def _roll_onto(drive: Drive, i: int, travel: float) -> None:
    """Blend the ground under the wheel into the ground ahead, over a radius of travel."""
    hub, count, soils = drive.hubs[i], len(drive.hubs), drive.soil_values
    share = min(travel / drive.sizes[i].radius, 1.0)
    hub.rut += share * (hub.rut_ahead - hub.rut)
    hub.firmness += share * (hub.firmness_ahead - hub.firmness)
    if len(soils) > 2 * count:
        for k in range(soils.shape[1]):
            soils[i, k] += share * (soils[count * (1 + hub.region) + i, k] - soils[i, k])


@subkernel
def meet_soil(
    bodies: Multibody, drive: Drive, ground: Ground, ruts: Ruts, i: int, dt: float
) -> bool:
    """Apply the soil's wrench to wheel `i`. Return False if the ground there is unknown."""
    hub, wheel, shear = drive.hubs[i], drive.sizes[i], drive.shear[i]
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

    _leave_rut(drive, ground, ruts, i, centre, left)
    _roll_onto(drive, i, math.sqrt(vx * vx + vy * vy) * dt)
    sinkage = wheel.radius * dot(axle, left) - (centre[2] - height) * up[2] - hub.rut
    if region_at(ground, centre[0], centre[1]) == NO_SOIL:
        sinkage = 0.0
    rim_speed = dot(spin, axle) * wheel.radius
    twisting = dot(spin, up) - dot(spin, axle) * dot(axle, up)
    motion = Motion(sinkage, vx, vy, dot(velocity, up), rim_speed, twisting)
    soil = traction(drive.soils[i], wheel, shear, motion, hub.firmness, dt)

    climb = soil.normal * max(hub.rut - hub.rut_ahead, 0.0) / wheel.radius
    force = add_scaled(scale(up, soil.normal), ahead, soil.drawbar - climb * shear.lead)
    force = add_scaled(force, left, soil.side - climb * shear.side)
    torque = add_scaled(add_scaled(scale(axle, -soil.torque), ahead, soil.tilt), up, soil.twist)
    apply_force(bodies, hub.body, centre, force, torque)

    driving = abs(rim_speed) > abs(vx) or (rim_speed * vx < 0 and abs(rim_speed) > _STILL)
    faster = math.copysign(max(abs(rim_speed), abs(vx)), rim_speed if driving else vx)
    moving = abs(faster) > _STILL and sinkage > 0
    hub.slip = max((rim_speed - vx) / faster, -1.0) if moving else 0.0
    hub.sinkage = max(sinkage, 0.0)
    rolling = abs(rim_speed) if rim_speed * vx > 0 else 0.0
    hub.sliding = max(math.sqrt(vx * vx + vy * vy) - 2 * rolling, 0.0)
    return True
