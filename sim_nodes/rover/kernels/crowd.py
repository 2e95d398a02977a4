"""Finds the rovers that are near enough to touch, and so must take a step together.

Two rovers each have half of the room between them. One that has nearly used up its half is
measured against all the others again.
"""

import math

from sim_nodes.core.convex import Scratch
from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import Vec, norm, sub, vec
from sim_nodes.rover.kernels.collisions import FAR, meet_rover
from sim_nodes.rover.kernels.pacing import sweep_within
from sim_nodes.rover.kernels.state import CHASSIS, Chassis
from sim_nodes.rover.kernels.vehicle import chassis_at, vehicle_at

_NEAR = FAR / 4  # m between the spheres around two rovers


@subkernel
def _place(row: Array) -> Vec:
    """Return where a rover was when its `sweep` was last brought up to date."""
    bodies = vehicle_at(row).bodies
    return vec(bodies.xpos[CHASSIS]) if chassis_at(row).ticks_left else vec(bodies.qpos)


@subkernel
def _between_spheres(row: Array, other: Array) -> float:
    return norm(sub(_place(row), _place(other))) - chassis_at(row).reach - chassis_at(other).reach


@subkernel
def _share_room(first: Chassis, second: Chassis, room: float) -> None:
    first.meet_at = min(first.meet_at, first.sweep + room / 2)
    second.meet_at = min(second.meet_at, second.sweep + room / 2)


@subkernel
def gather_crowd(rows: Array, crowd: Array) -> int:
    """List the rovers that are due to be measured, and all near them. Return how many there are."""
    size = 0
    for i in range(len(rows)):
        chassis = chassis_at(rows[i])
        due = chassis.meet_at <= sweep_within(chassis, 2 * chassis.longest_step)
        chassis.crowded = due and not chassis.ticks_left
        if chassis.crowded:
            crowd[size] = i
            size += 1
    searched = 0
    while searched < size:
        for j in range(len(rows)):
            chassis = chassis_at(rows[j])
            if not chassis.crowded and _between_spheres(rows[crowd[searched]], rows[j]) < _NEAR:
                chassis.crowded = True
                crowd[size] = j
                size += 1
        searched += 1
    return size


@subkernel
def meet_each_other(rows: Array, crowd: Array, scratch: Scratch, dt: float) -> None:
    """Apply the forces within a crowd, and find each one's room among all the rovers."""
    for i in crowd:
        chassis_at(rows[i]).meet_at = math.inf
    for i in crowd:
        a = vehicle_at(rows[i])
        for j in range(len(rows)):
            other = chassis_at(rows[j])
            if j >= i and other.crowded:
                continue
            room = _between_spheres(rows[i], rows[j])
            if room < _NEAR and other.crowded:
                b = vehicle_at(rows[j])
                room = meet_rover(a.bodies, a.collision, b.bodies, b.collision, j, scratch, dt)
            _share_room(a.drive.chassis[0], other, room)
