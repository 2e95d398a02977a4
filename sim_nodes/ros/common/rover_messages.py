"""Between the rover's own types and messages."""

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Float64MultiArray, String
from transforms3d.euler import euler2quat, quat2euler

from sim_nodes.core.config import parse_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.ros.common.messages import pose, turn, xyz
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.readings import Pose


def read_pose(message: PoseMessage) -> Pose:
    return Pose(*xyz(message.position).tolist(), *quat2euler(turn(message.orientation)))


def map_pose(stamp: Time, where: Pose) -> PoseStamped:
    return pose(stamp, MAP, where[:3], euler2quat(*where[3:]))


def read_world(message: String) -> RoverConfig:
    return RoverConfig.parse(parse_yaml(message.data, "world"), "world")


def read_wheels(message: Float64MultiArray) -> Array:
    if len(message.data) < 2 or not np.isfinite(message.data).all():
        raise InputError("needs a finite value for each wheel")
    return np.array(message.data)
