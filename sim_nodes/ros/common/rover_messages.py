"""Between the rover's own types and messages."""

from typing import Any

import numpy as np
from transforms3d.euler import euler2quat, quat2euler

from sim_nodes.core.config import parse_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.ros.common.messages import MAP, pose, turn, xyz
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.readings import Pose


def read_pose(message: Any) -> Pose:
    return Pose(*xyz(message.position).tolist(), *quat2euler(turn(message.orientation)))


def map_pose(stamp: Any, where: Pose) -> Any:
    return pose(stamp, MAP, where[:3], euler2quat(*where[3:]))


def read_world(message: Any) -> RoverConfig:
    return RoverConfig.parse(parse_yaml(message.data, "world"), "world")


def read_wheels(message: Any) -> Array:
    if len(message.data) < 2 or not np.isfinite(message.data).all():
        raise InputError("needs a finite value for each wheel")
    return np.array(message.data)
