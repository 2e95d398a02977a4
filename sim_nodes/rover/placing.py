"""Set a rover on the ground."""

import math

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.rover.data import RoverData
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.window import region_at


def _hubs_on_base(rover: RoverData) -> Array:
    mujoco.mj_kinematics(rover.mj_model, rover.mj_data)
    hubs = rover.mj_data.xpos[rover.drive.hubs["body"]] - rover.mj_data.xpos[1]
    return hubs @ rover.mj_data.xmat[1].reshape(3, 3)


def standing_pose(rover: RoverData, terrain: Terrain, x: float, y: float, yaw: float) -> Array:
    """Return the position and quaternion that put it on the plane through its wheels' ground."""
    hubs = _hubs_on_base(rover)
    heading = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    feet = hubs[:, :2] @ heading
    heights = terrain.top(*np.add(feet, (x, y)).T)
    if np.isnan(heights).any():
        raise InputError(f"({x:g}, {y:g}) is off the map, or on a hole in it")
    middle = feet - feet.mean(axis=0)
    east, north = np.linalg.lstsq(middle, heights - heights.mean(), rcond=1e-6)[0]
    up = np.array([-east, -north, 1.0]) / math.hypot(east, north, 1)
    ahead = np.append(heading[0], heading[0] @ (east, north))
    ahead /= np.linalg.norm(ahead)
    turn = np.column_stack([ahead, np.cross(up, ahead), up])
    placed = hubs @ turn.T + (x, y, 0)
    clear = terrain.top(*placed[:, :2].T) + rover.drive.sizes["radius"] / up[2] - placed[:, 2]
    return np.array([x, y, np.nanmax(clear), *mat2quat(turn)])


def put_at(rover: RoverData, pose: Array) -> None:
    """Put it at rest at a position and quaternion, with no memory of the ground that it left."""
    rover.mj_data.qpos[:7] = pose
    rover.restart_path()
    rover.mj_data.qvel[:] = rover.mj_data.qacc_warmstart[:] = 0.0
    hubs = rover.drive.hubs
    soils = rover.drive.soils
    hubs["place"] = _hubs_on_base(rover)[:, :2]
    hubs["trail"] = rover.mj_data.xpos[hubs["body"], :2]
    for name in ("rut", "usual_sinkage", "marked_depth", "bearing", "sinkage", "slip", "rising"):
        hubs[name] = 0.0
    hubs["region"] = [max(region_at(rover.window.ground, x, y), 0) for x, y in hubs["trail"]]
    soils[: len(hubs)] = soils[len(hubs) * (1 + hubs["region"]) + np.arange(len(hubs))]
    rover.drive.contact_states[:] = 0
    rover.collision.colliders["soil_friction"] = 0.0
    rover.clear_contacts()
