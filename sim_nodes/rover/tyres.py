"""A wheel of the mechanism meets the soil: its frame, its forces, and the rut that it leaves."""

import math

from sim_nodes.core.jit import Record, kernel, subkernel
from sim_nodes.core.vec import Vec, add_scaled, cross, dot, quat, rotate, scale, unit, vec
from sim_nodes.rover.state import WHEEL_COUNT, Bodies, Machine, apply_force, spin_of, velocity_at
from sim_nodes.soil.kernel import Motion, traction
from sim_nodes.terrain.window import RUT_CELL, Ground, press_rut, region_at, rut_at, surface

_FIRMEST = 4.0  # at which a rut stops deepening
_STILL = 1e-3  # m/s below which slip is reported as zero


@kernel
def static_sinkage(soil: Record, wheel: Record, load: float) -> float:
    """Return Bekker's closed form for a rigid wheel at rest, m."""
    support = wheel.width * (3 - soil.n) * math.exp(soil.log_modulus) * math.sqrt(2 * wheel.radius)
    return float((3 * load / support) ** (2 / (2 * soil.n + 1)))


@subkernel
def _leave_rut(machine: Machine, ground: Ground, i: int, hub: Vec, axle: Vec) -> None:
    """Each half cell of travel, press the ground under the wheel and look at the ground ahead.

    Looking ahead is what keeps a wheel from sinking into its own rut for ever.
    """
    tyre, wheel = machine.tyres[i], machine.wheel[0]
    dx, dy = hub[0] - tyre.trail[0], hub[1] - tyre.trail[1]
    moved = math.hypot(dx, dy)
    if moved < RUT_CELL / 2:
        return
    tyre.trail[0], tyre.trail[1] = hub[0], hub[1]
    sideways = abs(dx * axle[0] + dy * axle[1]) / moved
    look = max(wheel.radius, sideways * wheel.width / 2 + 2 * RUT_CELL) / moved
    x, y = hub[0] + look * dx, hub[1] + look * dy
    tyre.region = region_at(ground, x, y)
    tyre.rut_ahead = rut_at(ground, x, y)
    usual = static_sinkage(machine.soils[i], wheel, max(machine.rig[0].wheel_load, 1.0))
    tyre.firmness_ahead = min(1 + tyre.rut_ahead / usual, _FIRMEST)

    pressed = tyre.sinkage - machine.shear[i].dig  # what grousers dig out falls back behind them
    if machine.rig[0].ruts and pressed > 0:
        depth = tyre.rut + pressed * (_FIRMEST - tyre.firmness) / (_FIRMEST - 1)
        marks = int(2 * wheel.width / RUT_CELL) + 1
        for mark in range(marks):
            across = ((mark + 0.5) / marks - 0.5) * wheel.width
            press_rut(ground, hub[0] + across * axle[0], hub[1] + across * axle[1], depth)


@subkernel
def _roll_onto(machine: Machine, i: int, travel: float) -> None:
    """Blend the ground under the wheel into the ground ahead, over a radius of travel."""
    tyre, values = machine.tyres[i], machine.soil_values
    share = min(travel / machine.wheel[0].radius, 1.0)
    tyre.rut += share * (tyre.rut_ahead - tyre.rut)
    tyre.firmness += share * (tyre.firmness_ahead - tyre.firmness)
    if len(values) > WHEEL_COUNT + 1:
        for k in range(values.shape[1]):
            values[i, k] += share * (values[WHEEL_COUNT + tyre.region, k] - values[i, k])


@subkernel
def meet_soil(bodies: Bodies, machine: Machine, ground: Ground, i: int, dt: float) -> bool:
    """Apply the soil's wrench to wheel `i`. Return False if the ground there is unknown."""
    tyre = machine.tyres[i]
    wheel = machine.wheel[0]
    shear = machine.shear[i]
    hub = vec(bodies.xpos[tyre.body])
    height, up = surface(ground, hub[0], hub[1])
    if math.isnan(height):
        return False
    axle = rotate(quat(bodies.xquat[tyre.body]), (0.0, 1.0, 0.0))
    ahead = unit(cross(axle, up))
    left = cross(up, ahead)
    velocity = velocity_at(bodies, tyre.body, hub)
    spin = spin_of(bodies, tyre.body)
    vx = dot(velocity, ahead)
    vy = dot(velocity, left) + dot(spin, ahead) * wheel.radius

    _leave_rut(machine, ground, i, hub, left)
    _roll_onto(machine, i, math.sqrt(vx * vx + vy * vy) * dt)
    sinkage = wheel.radius * dot(axle, left) - (hub[2] - height) * up[2] - tyre.rut
    rim_speed = dot(spin, axle) * wheel.radius
    twisting = dot(spin, up) - dot(spin, axle) * dot(axle, up)
    motion = Motion(sinkage, vx, vy, dot(velocity, up), rim_speed, twisting)
    soil = traction(machine.soils[i], wheel, shear, motion, tyre.firmness, dt)

    climb = soil.normal * max(tyre.rut - tyre.rut_ahead, 0.0) / wheel.radius
    force = add_scaled(scale(up, soil.normal), ahead, soil.drawbar - climb * shear.lead)
    force = add_scaled(force, left, soil.side - climb * shear.side)
    torque = add_scaled(add_scaled(scale(axle, -soil.torque), ahead, soil.tilt), up, soil.twist)
    apply_force(bodies, tyre.body, hub, force, torque)

    driving = abs(rim_speed) > abs(vx) or (rim_speed * vx < 0 and abs(rim_speed) > _STILL)
    faster = math.copysign(max(abs(rim_speed), abs(vx)), rim_speed if driving else vx)
    moving = abs(faster) > _STILL and sinkage > 0
    tyre.slip = max((rim_speed - vx) / faster, -1.0) if moving else 0.0
    tyre.sinkage = max(sinkage, 0.0)
    return True
