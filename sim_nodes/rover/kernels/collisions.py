"""Hard contacts: a rover's colliders against rocks, structures and other rovers.

A contact is a spring and a damper along its normal, and across it a spring in series with a
Coulomb slider, so that a parked rover does not creep. A collider is not looked at again until
the rover has moved as far as it was clear.
"""

import math

from sim_nodes.core.convex import Convex, Scratch, centre_of_pressure, overlap
from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.records import Rows
from sim_nodes.core.vec import (
    IDENTITY,
    ZERO,
    Vec,
    add,
    add_scaled,
    clamp,
    dot,
    limit,
    norm,
    put,
    quat,
    scale,
    sub,
    unit,
    vec,
)
from sim_nodes.rover.kernels.implicit import add_contact_mass, last_dof
from sim_nodes.rover.kernels.state import (
    NONE,
    BodyContact,
    Chassis,
    ColliderState,
    CollisionState,
    Multibody,
    StepSolver,
    apply_force,
    point_of,
    velocity_at,
)
from sim_nodes.terrain.solids import BLOCK, Solids

FAR = 1.0  # m: clearance is not measured beyond this
_NEAR = 0.03  # m between bounding shapes, within which the true ones are measured
_ALIKE = 0.3  # 1 - cosine of the angle between normals, beyond which contacts are separate
_REBOUND = 1.0  # m/s of parting, at which a contact no longer pushes
_SKIDDING = 0.01  # m/s
_STEEP = 0.55  # the cosine of a face's slope
_HOP = 0.1  # s for which a wheel that scrapes up such a face may leave it
_BETWEEN_ROVERS = 0.6  # friction


@subkernel
def slide(
    spring: Array,
    sliding: Vec,
    normal: Vec,
    most: float,
    stiffness: float,
    damping: float,
    dt: float,
) -> Vec:
    """Advance a spring in series with a slider that gives at `most`, and return the friction."""
    held = add_scaled(vec(spring), normal, -dot(vec(spring), normal))
    held = limit(add_scaled(held, sliding, -stiffness * dt), most)
    put(spring, held)
    return limit(add_scaled(held, sliding, -damping), most)


@subkernel
def _contact_force(
    contact: BodyContact,
    depth: float,
    velocity: Vec,
    stiffness: float,
    damping: float,
    friction: float,
    dt: float,
) -> Vec:
    normal = vec(contact.normal)
    rising = dot(velocity, normal)
    elastic = stiffness * depth
    resistance = max(damping, elastic / _REBOUND) if rising > 0 else damping
    pressure = max(elastic - resistance * rising, 0.0)
    sliding = add_scaled(velocity, normal, -rising)
    drag = slide(contact.friction, sliding, normal, friction * pressure, stiffness, damping, dt)
    return add_scaled(drag, normal, pressure)


@subkernel
def as_convex(bodies: Multibody, collision: CollisionState, collider: ColliderState) -> Convex:
    return Convex(
        collision.points[collider.first_point : collider.end_point],
        collision.planes[collider.first_plane : collider.end_plane],
        collider.radius,
        vec(bodies.xpos[collider.body]),
        quat(bodies.xquat[collider.body]),
    )


@subkernel
def _friction_beside(contacts: Rows[BodyContact], collider: int, normal: Vec) -> Vec:
    """Return the friction that a new contact takes over, as a wheel rolls from face to face."""
    for k in range(len(contacts)):
        old = contacts[k]
        if old.age <= 1 and old.collider == collider and dot(vec(old.normal), normal) > 0.95:
            return vec(old.friction)
    return ZERO


@subkernel
def _touch(
    contacts: Rows[BodyContact],
    pair: tuple[int, int],
    a: Convex,
    b: Convex,
    guess: Vec,
    scratch: Scratch,
) -> tuple[float, int]:
    """Measure a pair. Return its clearance, and the row of its contact or NONE.

    If the table is full, the shallowest contact makes way for a deeper one.
    """
    row = NONE
    known = False
    least = math.inf
    for k in range(len(contacts)):
        old = contacts[k]
        if old.age <= 1 and (old.collider, old.other) == pair:
            row = k
            known = True
            guess = vec(old.normal)
            break
        worth = old.depth if old.age <= 1 else 0.0
        if worth < least:
            row = k
            least = worth
    depth, normal, witness = overlap(a, b, guess, known, scratch)
    if depth <= (0.0 if known else least):
        return max(-depth, 0.0), NONE
    contact = contacts[row]
    if not known:
        put(contact.friction, _friction_beside(contacts, pair[0], normal))
    contact.age = 0
    contact.depth = depth
    contact.collider, contact.other = pair
    put(contact.normal, normal)
    put(contact.point, centre_of_pressure(a, b, normal, depth, witness))
    return 0.0, row


@subkernel
def _to_box(point: Vec, low: Array, high: Array) -> float:
    nearest = (
        clamp(point[0], low[0], high[0]),
        clamp(point[1], low[1], high[1]),
        clamp(point[2], low[2], high[2]),
    )
    return norm(sub(point, nearest))


@subkernel
def _find_solids(
    bodies: Multibody, collision: CollisionState, index: int, solids: Solids, scratch: Scratch
) -> tuple[float, bool]:
    """Enter a collider's contacts. Return how clear it is of other solids, and if it has any."""
    collider = collision.colliders[index]
    clearance = FAR
    centre = point_of(bodies, collider.body, vec(collider.centre))
    own = as_convex(bodies, collision, collider)
    touching = False
    for block in range(len(solids.blocks)):
        gap = _to_box(centre, solids.blocks[block, 0], solids.blocks[block, 1]) - collider.bound
        if gap > _NEAR:
            clearance = min(clearance, gap)
            continue
        for other in range(block * BLOCK, min((block + 1) * BLOCK, len(solids.table))):
            solid = solids.table[other]
            gap = _to_box(centre, solid.low, solid.high) - collider.bound
            if gap <= _NEAR:
                points = solids.points[solid.first_point : solid.end_point]
                planes = solids.planes[solid.first_plane : solid.end_plane]
                theirs = Convex(points, planes, 0.0, ZERO, IDENTITY)
                middle = scale(add(vec(solid.low), vec(solid.high)), 0.5)
                guess = unit(add_scaled(sub(centre, middle), (0.0, 0.0, 1.0), 1e-9))
                gap, row = _touch(collision.contacts, (index, other), own, theirs, guess, scratch)
                if row != NONE:
                    touching = True
                    continue
            clearance = min(clearance, gap)
    return clearance, touching


@subkernel
def _share(contacts: Rows[BodyContact], contact: BodyContact) -> tuple[float, float]:
    """Return a contact's part of the force, and the depth that the force is for.

    One collider's contacts with like normals share one force, so that a surface is no stiffer
    for being cut into many triangles.
    """
    alike = deepest = 0.0
    for k in range(len(contacts)):
        other = contacts[k]
        if other.age == 0 and other.collider == contact.collider and other.other >= 0:
            cosine = dot(vec(other.normal), vec(contact.normal))
            depth = other.depth * max(1 - (1 - cosine) / _ALIKE, 0.0)
            alike = alike + depth
            deepest = max(deepest, depth)
    return contact.depth / alike, deepest


@subkernel
def age_contacts(contacts: Rows[BodyContact]) -> None:
    for k in range(len(contacts)):
        contacts[k].age = min(contacts[k].age + 1, 2)


@subkernel
def meet_solids(
    bodies: Multibody,
    solver: StepSolver,
    chassis: Chassis,
    collision: CollisionState,
    wheels: int,
    solids: Solids,
    scratch: Scratch,
    dt: float,
    tick: float,
) -> None:
    """Apply the forces of rocks and structures. The first `wheels` colliders are wheels.

    Over the part of a step beyond one `tick`, they are taken implicitly.
    """
    beyond = max(dt - tick, 0.0)
    for index in range(len(collision.colliders)):
        collider = collision.colliders[index]
        if collider.solids_at <= chassis.horizon:
            clearance, touching = _find_solids(bodies, collision, index, solids, scratch)
            collider.clear_at = chassis.sweep + clearance
            collider.solids_at = chassis.sweep if touching else collider.clear_at
        chassis.look_at = min(chassis.look_at, collider.solids_at)
    for k in range(len(collision.contacts)):
        contact = collision.contacts[k]
        if contact.age or contact.other < 0:
            continue
        collider = collision.colliders[contact.collider]
        solid = solids.table[contact.other]
        point = vec(contact.point)
        share, depth = _share(collision.contacts, contact)
        velocity = velocity_at(bodies, collider.body, point)
        stiffness = collider.stiffness
        damping = collider.damping
        friction = min(solid.friction, collider.friction)
        normal = vec(contact.normal)
        depth -= beyond * dot(velocity, normal)
        force = _contact_force(contact, depth, velocity, stiffness, damping, friction, dt)
        slipping = norm(add_scaled(velocity, normal, -dot(velocity, normal)))
        if slipping > _SKIDDING:
            chassis.slides_on_solid = True
            if normal[2] < _STEEP:
                chassis.scraping = _HOP
        centre = point_of(bodies, collider.body, vec(collider.centre))
        passing = max(norm(velocity_at(bodies, collider.body, centre)), slipping)
        chassis.speed_on_solid = max(chassis.speed_on_solid, passing)
        chassis.striking = max(chassis.striking, stiffness * abs(dot(velocity, normal)))
        if beyond:
            rate = damping + stiffness * dt
            gripping = min(rate, friction * dot(force, normal) / (slipping + 1e-12))
            pressing, sliding = share * beyond * rate, share * beyond * gripping
            add_contact_mass(
                bodies, solver, last_dof(collider.body), point, normal, pressing, sliding, 0.0
            )
        force = scale(force, share)
        apply_force(bodies, collider.body, point, force, ZERO)
        chassis.tallest_rock = max(chassis.tallest_rock, solid.rock_height)
        is_tool = collider.end_face == collider.first_face
        if contact.collider >= wheels and not (is_tool or collider.glides):
            chassis.belly_force += dot(force, vec(contact.normal))


@subkernel
def meet_rover(
    bodies: Multibody,
    collision: CollisionState,
    their_bodies: Multibody,
    theirs: CollisionState,
    number: int,
    scratch: Scratch,
    dt: float,
) -> float:
    """Apply the forces between a rover and the one of this `number`. Return their clearance."""
    clearance = FAR
    for j in range(len(theirs.colliders)):
        other = theirs.colliders[j]
        their_centre = point_of(their_bodies, other.body, vec(other.centre))
        for i in range(len(collision.colliders)):
            own = collision.colliders[i]
            offset = sub(point_of(bodies, own.body, vec(own.centre)), their_centre)
            gap = norm(offset) - own.bound - other.bound
            row = NONE
            if gap <= _NEAR:
                a = as_convex(bodies, collision, own)
                b = as_convex(their_bodies, theirs, other)
                pair = (i, -1 - (number << 20) - j)  # apart from the solids' indices
                guess = unit(add_scaled(offset, (0.0, 0.0, 1.0), 1e-9))
                gap, row = _touch(collision.contacts, pair, a, b, guess, scratch)
            clearance = min(clearance, gap)
            if row != NONE:
                contact = collision.contacts[row]
                point = vec(contact.point)
                velocity = sub(
                    velocity_at(bodies, own.body, point),
                    velocity_at(their_bodies, other.body, point),
                )
                stiffness = min(own.stiffness, other.stiffness) / 2
                damping = min(own.damping, other.damping) / 2
                force = _contact_force(
                    contact, contact.depth, velocity, stiffness, damping, _BETWEEN_ROVERS, dt
                )
                apply_force(bodies, own.body, point, force, ZERO)
                apply_force(their_bodies, other.body, point, scale(force, -1.0), ZERO)
    return clearance
