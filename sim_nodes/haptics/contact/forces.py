"""Chen and Huang's force law on the contacts, for a tool that is led or coupled to a hand.

A contact of depth d pushes with m d'' + b d' + k d. Contacts whose normals agree stand for the
same give of the same surface, so they share that force where a plain sum would multiply it. The
forces f solve S f >= m d'' + b d' + k d, with equality where f > 0, for S[i, j] the positive part
of the cosine between two normals. Contacts at right angles, or opposed, simply add.

All is taken at the end of the tick, so that no material is too stiff for the step.
"""

import math
from typing import NamedTuple

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import (
    ZERO,
    Quat,
    Vec,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    inverse,
    limit,
    norm,
    put,
    quat,
    rotate,
    scale,
    sub,
    turn_between,
    turned,
    vec,
)
from sim_nodes.haptics.contact.lcp import solve_lcp
from sim_nodes.haptics.contact.parts import parts_at
from sim_nodes.haptics.contact.proxy import follow_tool, place_proxy
from sim_nodes.haptics.contact.state import (
    TICK,
    HeldTool,
    PackedScene,
    SceneBody,
    ToolContact,
    Work,
)
from sim_nodes.haptics.geometry.cubes import leaf_at
from sim_nodes.haptics.geometry.material import MaterialValues
from sim_nodes.haptics.geometry.tool import Polyhedra

BAD_POSE = 1
TOO_CROWDED = 2
_SHARING = 0.99  # just under 1, which spreads a flat contact's force evenly over its corners
_STICKING = 1e5  # N s/m: friction below its limit is a damper this stiff
_FRICTION_PASSES = 4


class FreeMotion(NamedTuple):
    """The tool's velocities if nothing touched it, and how much a newton would change them."""

    velocity: Vec
    spin: Vec
    give: float  # m/s per N
    turning_give: float  # rad/s per N m


class Spring(NamedTuple):
    """The virtual coupling between the master and the tool."""

    stiffness: float  # N/m
    damping: float  # N s/m
    mass: float  # of the tool, kg
    lever: float  # m: its square turns the three above into their rotational twins


@subkernel
def _body_motion(body: SceneBody) -> tuple[Vec, float]:
    if body.mass == 0:
        return ZERO, 0.0
    give = 1 / (body.mass / TICK + body.damping + body.stiffness * TICK)
    momentum = add_scaled(
        scale(vec(body.velocity), body.mass / TICK), vec(body.shift), -body.stiffness
    )
    return scale(momentum, give), give


@subkernel
def _keep_touching(world: PackedScene, work: Work) -> None:
    """Carry the proxy's contacts over to the tool, and keep those that it has pressed in."""
    hold = work.hold[0]
    kept = 0
    twist = compose(quat(hold.turn), inverse(quat(hold.proxy_turn)))
    for i in range(hold.contacts):
        contact = work.contacts[i]
        put(contact.arm, rotate(twist, vec(contact.arm)))
        contact.depth = dot(
            sub(vec(contact.point), add(vec(hold.position), vec(contact.arm))), vec(contact.normal)
        )
        if contact.depth > 1e-12:
            body = world.bodies[contact.body]
            under = add_scaled(
                sub(vec(contact.point), vec(body.placed)), vec(contact.normal), -1e-7
            )
            leaf = leaf_at(world.tree.nodes, body.root, body.half, under)[0]
            contact.material = body.first_material + world.tree.nodes[leaf].material
            put(contact.friction, ZERO)
            work.contacts[kept] = contact
            kept += 1
    hold.contacts = kept


@subkernel
def _closing(contact: ToolContact, velocity: Vec, spin: Vec, body_velocity: Vec) -> float:
    moving = sub(add(velocity, cross(spin, vec(contact.arm))), body_velocity)
    return -dot(moving, vec(contact.normal))


@subkernel
def _impedance(material: MaterialValues, depth: float, ahead: float) -> float:
    stiffness = material.stiffness + material.bed_stiffness * (depth > material.bed_depth)
    return float(stiffness * ahead + material.damping + material.mass / TICK)


@subkernel
def _solve_normals(world: PackedScene, work: Work, free: FreeMotion, ahead: float) -> None:
    """Set each contact's force. `ahead` is how long the tool has yet to move in this tick."""
    hold = work.hold[0]
    solver = work.solver
    for i in range(hold.contacts):
        a = work.contacts[i]
        material = world.materials[a.material]
        body = world.bodies[a.body]
        own = _impedance(material, a.depth, TICK)
        body_velocity, body_give = _body_motion(body)
        before = _closing(a, vec(hold.velocity), vec(hold.spin), vec(body.velocity))
        closing = _closing(a, free.velocity, free.spin, body_velocity)
        push = material.stiffness * a.depth - material.mass * before / TICK
        push += material.bed_stiffness * max(a.depth - material.bed_depth, 0.0)
        solver.demand[i] = (push + _impedance(material, a.depth, ahead) * closing) / own
        moment = cross(vec(a.arm), vec(a.normal))
        for j in range(i + 1):
            b = work.contacts[j]
            cosine = dot(vec(a.normal), vec(b.normal))
            one_surface = a.body == b.body or body.mass + world.bodies[b.body].mass == 0
            shared = 1.0 if i == j else _SHARING * max(cosine, 0.0) * one_surface
            entry = shared / math.sqrt(own * _impedance(world.materials[b.material], b.depth, TICK))
            entry += cosine * (free.give + body_give * (a.body == b.body))
            entry += free.turning_give * dot(moment, cross(vec(b.arm), vec(b.normal)))
            solver.matrix[i, j] = solver.matrix[j, i] = entry
    solve_lcp(solver, hold.contacts, 1e-12)
    for i in range(hold.contacts):
        work.contacts[i].force = solver.answer[i]


@subkernel
def _exert(world: PackedScene, hold: HeldTool, contact: ToolContact, force: Vec) -> None:
    put(hold.force, add(vec(hold.force), force))
    put(hold.torque, add(vec(hold.torque), cross(vec(contact.arm), force)))
    body = world.bodies[contact.body]
    put(body.force, sub(vec(body.force), force))


@subkernel
def _rub(world: PackedScene, hold: HeldTool, contact: ToolContact, free: FreeMotion) -> None:
    """Bring one contact's friction closer to stopping its sliding, within Coulomb's limit."""
    most = world.materials[contact.material].friction * contact.force
    if most == 0:
        return
    body = world.bodies[contact.body]
    arm = vec(contact.arm)
    normal = vec(contact.normal)
    body_velocity, body_give = _body_motion(body)
    spin = add_scaled(free.spin, vec(hold.torque), free.turning_give)
    moving = add(add_scaled(free.velocity, vec(hold.force), free.give), cross(spin, arm))
    moving = sub(moving, add_scaled(body_velocity, vec(body.force), body_give))
    sliding = add_scaled(moving, normal, -dot(moving, normal))
    give = free.give + body_give + free.turning_give * dot(arm, arm)
    before = vec(contact.friction)
    friction = limit(scale(sub(scale(before, give), sliding), 1 / (give + 1 / _STICKING)), most)
    put(contact.friction, friction)
    _exert(world, hold, contact, sub(friction, before))


@subkernel
def _press(world: PackedScene, tool: Polyhedra, work: Work, free: FreeMotion, ahead: float) -> None:
    """Find the contacts and their wrench, and leave the velocities that follow."""
    hold = work.hold[0]
    if not hold.placed:
        place_proxy(world, tool, work)
    moved = free.velocity if ahead == 0 else vec(hold.velocity)
    follow_tool(world, tool, work, (norm(moved) + norm(vec(hold.spin)) * tool.radius) * TICK)
    _keep_touching(world, work)
    _solve_normals(world, work, free, ahead)

    put(hold.force, ZERO)
    put(hold.torque, ZERO)
    for body in world.bodies:
        put(body.force, ZERO)
    for contact in work.contacts[: hold.contacts]:
        _exert(world, hold, contact, scale(vec(contact.normal), contact.force))
    for _ in range(_FRICTION_PASSES):
        for contact in work.contacts[: hold.contacts]:
            _rub(world, hold, contact, free)

    put(hold.velocity, add_scaled(free.velocity, vec(hold.force), free.give))
    put(hold.spin, add_scaled(free.spin, vec(hold.torque), free.turning_give))
    for body in world.bodies:
        if body.mass > 0:
            velocity, give = _body_motion(body)
            put(body.velocity, add_scaled(velocity, vec(body.force), give))
            put(body.shift, add_scaled(vec(body.shift), vec(body.velocity), TICK))


@kernel
def lead(row: Array, pose: Array, force: Array, torque: Array) -> int:
    """Take one tick in which the tool goes exactly to `pose`: a position, then a quaternion.

    Leave the wrench in `force` and `torque`, and return any fault.
    """
    world, tool, work = parts_at(row)
    hold = work.hold[0]
    w, x, y, z = quat(pose[3:])
    if not (norm(vec(pose)) < 1e9 and abs(w * w + x * x + y * y + z * z - 1) < 1e-6):
        return BAD_POSE
    if not hold.placed:
        for place, turn in ((hold.position, hold.turn), (hold.proxy, hold.proxy_turn)):
            put(place, vec(pose))
            put(turn, (w, x, y, z))
    velocity = scale(sub(vec(pose), vec(hold.position)), 1 / TICK)
    spin = scale(turn_between(quat(hold.turn), (w, x, y, z)), 1 / TICK)
    put(hold.position, vec(pose))
    put(hold.turn, (w, x, y, z))
    _press(world, tool, work, FreeMotion(velocity, spin, 0.0, 0.0), 0.0)
    put(force, vec(hold.force))
    put(torque, vec(hold.torque))
    return TOO_CROWDED if hold.crowded else 0


@subkernel
def drag(
    world: PackedScene,
    tool: Polyhedra,
    work: Work,
    spring: Spring,
    goal: Vec,
    rate: Vec,
    upright: Quat,
) -> None:
    """Take one tick in which the spring draws the tool to `goal`, which moves at `rate`."""
    hold = work.hold[0]
    inertia = spring.mass / TICK
    give = 1 / (inertia + spring.damping + spring.stiffness * TICK)
    pull = add_scaled(scale(sub(goal, vec(hold.position)), spring.stiffness), rate, spring.damping)
    twist = scale(turn_between(quat(hold.turn), upright), spring.stiffness)
    velocity = scale(add_scaled(pull, vec(hold.velocity), inertia), give)
    spin = scale(add_scaled(twist, vec(hold.spin), inertia), give)
    _press(world, tool, work, FreeMotion(velocity, spin, give, give / spring.lever**2), TICK)
    put(hold.position, add_scaled(vec(hold.position), vec(hold.velocity), TICK))
    put(hold.turn, turned(quat(hold.turn), scale(vec(hold.spin), TICK)))
