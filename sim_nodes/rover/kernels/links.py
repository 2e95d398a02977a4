"""The belly, the legs, and a wheel on its side, in the soil.

Each face of a collider bears Bekker's pressure k zⁿ at its own depth z, and one that pushes
meets a passive pressure. That and friction are reactions, which act at
the centre of the bearing pressure. A collider is no stiffer and no more damped than the time step
bears: it stores at most K D² / 2, where D⁶ is the mean of z⁶ over its outline. With so high a
power, a narrow ridge meets much of the stiffness that flat ground does. Soil is plastic, so it
throws nothing: a face that is carried into a heap, or has one put under it, rises only slowly.
"""

import math

from sim_nodes.contact.wheel import within_repose
from sim_nodes.core.convex import support
from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import (
    ZERO,
    add_scaled,
    clamp,
    dot,
    put,
    quat,
    rotate,
    scale,
    unit,
    vec,
)
from sim_nodes.rover.kernels.collisions import FAR, as_convex, slide
from sim_nodes.rover.kernels.state import (
    ColliderState,
    CollisionState,
    DriveState,
    Multibody,
    apply_force,
    point_of,
    spin_of,
    velocity_at,
)
from sim_nodes.soil.faces import passive_pressure
from sim_nodes.terrain.memory import Ruts, mark_at, tallest_heap
from sim_nodes.terrain.window import NO_SOIL, Ground, highest_along, region_at, surface

_DAMPING = 0.1  # s, times a face's stiffness
_REBOUND = 0.05  # m/s of rising, from which soil pushes less, and from twice that not at all
_SOON = 0.05  # m of sweep, within which a face is looked at along with the others
_SURVEYED = 0.3  # m around a collider, in which the highest ground is found
_CAMBER = (0.5, 0.7)  # sines of a wheel's lean, between which its faces take over from its arc


@subkernel
def _headroom(
    bodies: Multibody,
    collision: CollisionState,
    collider: ColliderState,
    ground: Ground,
    ruts: Ruts,
) -> float:
    """Return how far a collider may surely move: its height over a plane that clears the ground."""
    x, y, _ = point_of(bodies, collider.body, vec(collider.centre))
    up = surface(ground, x, y)[1]
    reach = collider.bound + _SURVEYED
    plane = highest_along(ground, up, x, y, reach) + up[2] * tallest_heap(ruts, x, y, reach)
    height = dot(support(as_convex(bodies, collision, collider), scale(up, -1.0)), up) - plane
    return min(height, _SURVEYED) if height > 0 else 0.0


@subkernel
def _sink_faces(
    bodies: Multibody,
    collision: CollisionState,
    collider: ColliderState,
    ground: Ground,
    ruts: Ruts,
    sweep: float,
) -> tuple[float, float, float]:
    """Find each face's depth. Return the collider's clearance, D, and the area that bears."""
    turn = quat(bodies.xquat[collider.body])
    origin = vec(bodies.xpos[collider.body])
    clearance = FAR
    mean = 0.0
    bearing = 0.0
    for k in range(collider.first_face, collider.end_face):
        face, state = collision.faces[k], collision.face_states[k]
        if state.soil_at > sweep + _SOON:
            clearance = min(clearance, state.soil_at - sweep)
            continue
        point = add_scaled(origin, rotate(turn, vec(face.point)), 1.0)
        height, up = surface(ground, point[0], point[1])
        state.depth = depth = (height - mark_at(ruts, point[0], point[1])[0] - point[2]) * up[2]
        if depth <= 0:
            clearance = min(clearance, -depth / 2)
            state.soil_at = sweep - depth / 2
        elif depth > 0:  # and not NaN, as it is off the map
            put(state.up, up)
            area = max(-face.area * dot(rotate(turn, vec(face.normal)), up), 0.0)
            clearance = 0.0
            mean = mean + area / collider.outline * depth**6
            bearing += area
    return clearance, mean ** (1 / 6), bearing


@subkernel
def _press_faces(
    bodies: Multibody,
    drive: DriveState,
    collision: CollisionState,
    collider: ColliderState,
    ground: Ground,
    ruts: Ruts,
    weight: float,
    dt: float,
) -> tuple[float, float]:
    """Apply the soil's wrench to a collider. Return its clearance, and the normal force."""
    clearance, overall, footprint = _sink_faces(
        bodies, collision, collider, ground, ruts, drive.chassis[0].sweep
    )
    if not footprint:
        put(collider.soil_friction, ZERO)
        return clearance, 0.0
    turn = quat(bodies.xquat[collider.body])
    force = ZERO
    moment = ZERO
    total = 0.0
    square = 0.0
    strength = 0.0
    origin = vec(bodies.xpos[collider.body])
    passive = 0.0
    course = unit(scale(vec(collider.soil_friction), -1.0))  # the way that it pushes
    for k in range(collider.first_face, collider.end_face):
        face, state = collision.faces[k], collision.face_states[k]
        if not state.depth > 0:
            continue
        arm = rotate(turn, vec(face.point))
        depth = state.depth
        up = vec(state.up)
        point = add_scaled(origin, arm, 1.0)
        region = region_at(ground, point[0], point[1])
        if region == NO_SOIL:
            continue
        soil = drive.soils[len(drive.hubs) * (1 + region)]
        normal = rotate(turn, vec(face.normal))
        pushing = weight * face.area * max(dot(normal, course), 0.0)
        passive += pushing * passive_pressure(soil, depth) * min(depth / math.sqrt(face.area), 1.0)
        area = -weight * face.area * dot(normal, up)
        if area <= 0:
            continue
        share = area / collider.outline * (depth / overall) ** 4
        pressed = min(
            area * math.exp(soil.log_modulus + soil.n * math.log(depth)),
            share * collider.stiffness * depth,
        )
        sinking = -dot(velocity_at(bodies, collider.body, point), up)
        damping = min(_DAMPING * pressed / depth, area / footprint * collider.damping)
        bearing = max(pressed + damping * sinking, 0.0) * clamp(2 + sinking / _REBOUND, 0.0, 1.0)
        collider.depth = max(collider.depth, depth)
        force = add_scaled(force, up, bearing)
        moment = add_scaled(moment, arm, bearing)
        total = total + bearing
        square = square + bearing * dot(arm, arm)
        strength += bearing * min(soil.tan_friction, collider.friction)
    if total <= 0:
        put(collider.soil_friction, ZERO)
        return clearance, 0.0

    arm = scale(moment, 1 / total)
    up = unit(force)
    point = add_scaled(origin, arm, 1.0)
    velocity = velocity_at(bodies, collider.body, point)
    rising = dot(velocity, up)
    sliding = add_scaled(velocity, up, -rising)
    drag = slide(
        collider.soil_friction,
        sliding,
        up,
        strength + passive,
        collider.stiffness,
        collider.damping,
        dt,
    )
    spread = math.sqrt(max(square / total - dot(arm, arm), 0.0))
    scrub = collider.damping * spread * dot(spin_of(bodies, collider.body), up)
    twist = scale(up, -spread * clamp(scrub, -strength, strength))
    soil = drive.soils[len(drive.hubs) * (1 + max(region_at(ground, point[0], point[1]), 0))]
    apply_force(
        bodies, collider.body, point, within_repose(soil, add_scaled(drag, up, total), up), twist
    )
    return clearance, total


@subkernel
def meet_ground(
    bodies: Multibody,
    drive: DriveState,
    collision: CollisionState,
    ground: Ground,
    ruts: Ruts,
    dt: float,
) -> None:
    """Apply the soil's forces to every collider that may be in it."""
    chassis = drive.chassis[0]
    for index in range(len(collision.colliders)):
        collider = collision.colliders[index]
        if collider.soil_at <= chassis.horizon:
            weight = 1.0
            clearance = collider.depth = 0.0
            if index < len(drive.hubs):
                centre = point_of(bodies, collider.body, ZERO)
                axle = rotate(quat(bodies.xquat[collider.body]), vec(drive.hubs[index].axle))
                lean = abs(dot(axle, surface(ground, centre[0], centre[1])[1]))
                weight = min((lean - _CAMBER[0]) / (_CAMBER[1] - _CAMBER[0]), 1.0)
                clearance = (_CAMBER[0] - lean) * collider.radius
            else:
                clearance = _headroom(bodies, collision, collider, ground, ruts)
            if clearance > _SOON:
                put(collider.soil_friction, ZERO)
            elif weight > 0:
                room, normal = _press_faces(
                    bodies, drive, collision, collider, ground, ruts, weight, dt
                )
                clearance = max(clearance, room)
                if index >= len(drive.hubs) and not collider.glides:
                    chassis.belly_force += normal
            collider.soil_at = chassis.sweep + (clearance if clearance > 0 else 0.0)
        chassis.look_at = min(chassis.look_at, collider.soil_at)
