"""Hard contacts: wheels and body against rocks, and the body against the ground."""

import math

from sim_nodes.core.jit import Record, subkernel
from sim_nodes.core.vec import (
    ZERO,
    Vec,
    add,
    add_scaled,
    clamp,
    dot,
    inverse,
    limit,
    norm,
    put,
    quat,
    rotate,
    scale,
    sub,
    unit,
    vec,
)
from sim_nodes.rover.state import CHASSIS, WHEEL_COUNT, Bodies, Machine, apply_force, velocity_at
from sim_nodes.terrain.window import Ground, surface

_FRICTION = 0.8
_STIFFNESS = 500.0  # N/m for each kg of rover: about a millimetre of give on Mars
_DAMPING = 2.5  # N s/m for each kg
_SEARCH_STRIDE = 0.25  # m of travel between searches for near rocks


@subkernel
def _list_near_rocks(bodies: Bodies, machine: Machine) -> None:
    rig = machine.rig[0]
    x = bodies.qpos[0]
    y = bodies.qpos[1]
    if math.hypot(x - rig.searched_at[0], y - rig.searched_at[1]) < _SEARCH_STRIDE:
        return
    rig.searched_at[0] = x
    rig.searched_at[1] = y
    rig.near_count = 0
    for index in range(rig.rock_count):
        rock = machine.rocks[index]
        gap = math.hypot(rock.centre[0] - x, rock.centre[1] - y) - rock.radius
        if gap < rig.reach + 2 * _SEARCH_STRIDE:
            machine.near[rig.near_count] = index
            rig.near_count += 1


@subkernel
def _nearest_on_wheel(bodies: Bodies, body: int, wheel: Record, point: Vec) -> Vec:
    hub = vec(bodies.xpos[body])
    axle = rotate(quat(bodies.xquat[body]), (0.0, 1.0, 0.0))
    offset = sub(point, hub)
    along = dot(offset, axle)
    radial = limit(add_scaled(offset, axle, -along), wheel.radius)
    return add_scaled(add(hub, radial), axle, clamp(along, -wheel.width / 2, wheel.width / 2))


@subkernel
def _nearest_on_body(bodies: Bodies, rig: Record, point: Vec) -> Vec:
    origin = vec(bodies.xpos[CHASSIS])
    turn = quat(bodies.xquat[CHASSIS])
    half = rig.half_body
    x, y, z = rotate(inverse(turn), sub(point, origin))
    z = clamp(z, rig.body_centre - half[2], rig.body_centre + half[2])
    return add(origin, rotate(turn, (clamp(x, -half[0], half[0]), clamp(y, -half[1], half[1]), z)))


@subkernel
def _press(
    bodies: Bodies, rig: Record, body: int, point: Vec, normal: Vec, depth: float, grip: Vec
) -> tuple[float, Vec]:
    """Apply a spring and damper, and a spring in series with a Coulomb slider.

    Return the normal force and the slider's new force.
    """
    velocity = velocity_at(bodies, body, point)
    rising = dot(velocity, normal)
    sliding = add_scaled(velocity, normal, -rising)
    stiffness = _STIFFNESS * rig.mass
    damping = _DAMPING * rig.mass
    pressure = max(stiffness * depth - damping * rising, 0.0)
    held = add_scaled(add_scaled(grip, normal, -dot(grip, normal)), sliding, -stiffness * rig.step)
    held = limit(held, _FRICTION * pressure)
    friction = limit(add_scaled(held, sliding, -damping), _FRICTION * pressure)
    apply_force(bodies, body, point, add_scaled(friction, normal, pressure), ZERO)
    return pressure, held


@subkernel
def meet_rocks(bodies: Bodies, machine: Machine) -> None:
    rig = machine.rig[0]
    _list_near_rocks(bodies, machine)
    for slot in range(rig.near_count):
        rock = machine.rocks[machine.near[slot]]
        centre = vec(rock.centre)
        for part in range(WHEEL_COUNT + 1):
            if part < WHEEL_COUNT:
                body = machine.tyres[part].body
                point = _nearest_on_wheel(bodies, body, machine.wheel[0], centre)
            else:
                body = CHASSIS
                point = _nearest_on_body(bodies, rig, centre)
            outward = sub(point, centre)
            depth, held = rock.radius - norm(outward), ZERO
            if depth > 0:
                grip = vec(rock.grip[part])
                pressure, held = _press(bodies, rig, body, point, unit(outward), depth, grip)
                rig.tallest_rock = max(rig.tallest_rock, rock.height)
                rig.belly_force += pressure if part == WHEEL_COUNT else 0.0
            put(rock.grip[part], held)


@subkernel
def rest_body(bodies: Bodies, rig: Record, ground: Ground) -> None:
    """Hold the body's corners out of the ground, for a rover that has bellied or tipped."""
    origin = vec(bodies.xpos[CHASSIS])
    turn = quat(bodies.xquat[CHASSIS])
    along = rotate(turn, (rig.half_body[0], 0.0, 0.0))
    across = rotate(turn, (0.0, rig.half_body[1], 0.0))
    mast = rotate(turn, (0.0, 0.0, 1.0))
    height = rig.body_centre - math.copysign(rig.half_body[2], mast[2])
    for corner in range(8 if mast[2] < 0.7 else 4):
        level = height if corner < 4 else 2 * rig.body_centre - height
        point = add_scaled(add(origin, scale(mast, level)), along, 1.0 - 2 * (corner & 1))
        point = add_scaled(point, across, 1.0 - (corner & 2))
        floor, up = surface(ground, point[0], point[1])
        if floor > point[2]:
            depth = (floor - point[2]) * up[2]
            rig.belly_force += _press(bodies, rig, CHASSIS, point, up, depth, ZERO)[0]
