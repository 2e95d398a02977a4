"""The arrays that the rover's kernels work on."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import Vec, add, cross, sub, vec

WHEEL_COUNT = 6
"""Motor i drives wheel i, and motor WHEEL_COUNT + i steers it."""
CHASSIS = 1  # MuJoCo's index of the body

TYRE = np.dtype(
    [
        ("body", "i8"),
        ("region", "i8"),  # of the soil ahead
        ("place", "f8", (2,)),  # of the hub in the chassis, m
        ("trail", "f8", (2,)),  # where it last pressed a rut
        ("rut", "f8"),  # how far earlier wheels have lowered the ground under it, m
        ("rut_ahead", "f8"),
        ("firmness", "f8"),
        ("firmness_ahead", "f8"),
        ("sinkage", "f8"),
        ("slip", "f8"),
    ]
)
ROCK = np.dtype(
    [
        ("centre", "f8", (3,)),
        ("radius", "f8"),
        ("height", "f8"),
        ("grip", "f8", (WHEEL_COUNT + 1, 3)),  # friction on each wheel and on the body, N
    ]
)
RIG = np.dtype(
    [(name, "i8") for name in ("steps", "twist_active", "ruts", "rock_count", "near_count")]
    + [
        ("step", "f8"),
        ("mass", "f8"),
        ("wheel_load", "f8"),  # a sixth of the weight, N
        ("half_body", "f8", (3,)),
        ("body_centre", "f8"),
        ("reach", "f8"),
        ("twist", "f8", (3,)),  # commanded vx, vy, wz
        ("odometry", "f8", (3,)),  # x, y, yaw
        ("odometry_twist", "f8", (3,)),
        ("searched_at", "f8", (2,)),  # where the near rocks were last listed
        ("belly_force", "f8"),
        ("tallest_rock", "f8"),  # among those touched in the last step, m
    ]
)


class Bodies(NamedTuple):
    """Views of MuJoCo's own arrays, under its names."""

    model: int  # addresses of mjModel and mjData
    data: int
    qpos: Array
    qvel: Array
    qfrc_applied: Array
    xfrc_applied: Array
    xpos: Array
    xquat: Array
    xipos: Array
    cvel: Array
    subtree_com: Array


class Machine(NamedTuple):
    rig: Array  # one RIG
    motors: Array  # MOTOR
    tyres: Array  # TYRE
    wheel: Array  # one WHEEL
    shear: Array  # SHEAR, for each wheel
    soils: Array  # SOIL under each wheel, then that of each region
    soil_values: Array  # the same memory, as a matrix of floats
    rocks: Array  # ROCK, in the window
    near: Array  # indices of the rocks within reach


@subkernel
def spin_of(bodies: Bodies, body: int) -> Vec:
    return vec(bodies.cvel[body])


@subkernel
def velocity_at(bodies: Bodies, body: int, point: Vec) -> Vec:
    """Return the velocity of a body's material point, all in the world's axes."""
    arm = sub(point, vec(bodies.subtree_com[CHASSIS]))
    return add(vec(bodies.cvel[body, 3:]), cross(spin_of(bodies, body), arm))


@subkernel
def apply_force(bodies: Bodies, body: int, point: Vec, force: Vec, torque: Vec) -> None:
    moment = add(torque, cross(sub(point, vec(bodies.xipos[body])), force))
    for axis in range(3):
        bodies.xfrc_applied[body, axis] += force[axis]
        bodies.xfrc_applied[body, 3 + axis] += moment[axis]
