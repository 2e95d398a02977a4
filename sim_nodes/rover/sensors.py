"""What instruments on the rover would read, and where its links are."""

import mujoco
import numpy as np
from transforms3d.quaternions import quat2mat

from sim_nodes.core.jit import Array
from sim_nodes.rover.rover import Rover

_BOOM = 0.35  # m from the mast's top, forward, to where a payload hangs


def specific_force(rover: Rover) -> Array:
    """Return what an ideal accelerometer at `base_link` reads, m/s²."""
    data = rover.plant.data
    return (data.qacc[:3] + np.array([0, 0, rover.config.gravity])) @ quat2mat(data.qpos[3:7])


def wheel_wrenches(rover: Rover) -> Array:
    """Return the ground's force and torque on each wheel, about its hub, in its fork's axes."""
    plant = rover.plant
    wheels = plant.tyres["body"]
    forks = plant.data.xmat[plant.model.body_parentid[wheels]].reshape(-1, 3, 3)
    return (plant.data.xfrc_applied[wheels].reshape(-1, 2, 3) @ forks).reshape(-1, 6)


def hubs(rover: Rover) -> Array:
    """Return each wheel's centre in the map, m."""
    return rover.plant.data.xpos[rover.plant.tyres["body"]]


def body_box(rover: Rover) -> tuple[Array, Array]:
    """Return the centre and the quaternion of the body's box."""
    position, turn = np.split(rover.plant.data.qpos[:7], [3])
    return position + rover.config.rover.body_centre * quat2mat(turn)[:, 2], turn


def payload_mount(rover: Rover) -> tuple[Array, Array, Array]:
    """Return the position, quaternion and own-axes twist of a point ahead of the mast's top."""
    model, data = rover.plant.model, rover.plant.data
    mast = model.body("mast_pan_link").id
    velocity = np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, mast, velocity, 1)
    arm = np.array([_BOOM, 0, rover.config.rover.mast_height])
    twist = np.concatenate([velocity[3:] + np.cross(velocity[:3], arm), velocity[:3]])
    return data.xpos[mast] + data.xmat[mast].reshape(3, 3) @ arm, data.xquat[mast].copy(), twist
