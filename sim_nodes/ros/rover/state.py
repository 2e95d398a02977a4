"""The rover's state and description, as its node publishes them."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, Float64MultiArray, Header, MultiArrayDimension, String
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qinverse, qmult, rotate_vector

from sim_nodes.core.jit import Array
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import MAP
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.rover import JOINTS, WHEELS, Rover, sensors
from sim_nodes.rover.links import BASE_LINK, parts
from sim_nodes.rover.models import urdf

_ODOMETRY_VARIANCE = np.diag([1e-4, 1e-4, 1e-6, 1e-6, 1e-6, 1e-4]).ravel()  # of its twist


class RoverState:
    def __init__(self, node: SimNode[Any], rover: Rover) -> None:
        self._node, self._rover = node, rover
        topics = {
            "odom": Odometry,
            "rover/ground_truth": Odometry,
            "rover/payload_mount": Odometry,
            "imu/data": Imu,
            "joint_states": JointState,
            "rover/energy": Float64,
            **{f"rover/{name}": Float64MultiArray for name in ("slip", "sinkage", "load")},
            **{f"rover/wrench/{wheel}": WrenchStamped for wheel in WHEELS},
        }
        latched = {"robot_description": String, "rover/world": String}
        self._out = node.advertise(topics) | node.advertise(latched, qos=LATCHED)
        self._out["robot_description"].publish(String(data=urdf(rover.config.rover)))
        self._out["rover/world"].publish(String(data=rover.config.model_dump_json()))
        self._hinges = [
            (
                JOINTS.index(p.name),
                np.array(p.axis),
                messages.transform(node.stamp(), (p.parent, p.link), p.origin),
            )
            for p in parts(rover.config.rover)[1:]
        ]

    def _heard(self, topic: str) -> bool:
        return bool(self._out[topic].get_subscription_count())

    def _transforms(self, stamp: Any, truth: Array, odometry: tuple[Array, Array]) -> list[Any]:
        """`map` to `odom` takes up the drift, so that the chain ends at the true pose."""
        drift = qmult(truth[3:], qinverse(odometry[1]))
        chain = [
            messages.transform(
                stamp, (MAP, "odom"), truth[:3] - rotate_vector(odometry[0], drift), drift
            ),
            messages.transform(stamp, ("odom", BASE_LINK), *odometry),
        ]
        angles = self._rover.joints.position
        for index, axis, message in self._hinges:
            half = angles[index] / 2
            message.header.stamp = stamp
            messages.set_turn(message.transform.rotation, (math.cos(half), *axis * math.sin(half)))
            chain.append(message)
        return chain

    def publish(self, stamp: Any, with_tf: bool) -> None:
        rover, out = self._rover, self._out
        truth = rover.plant.data.qpos[:7]
        motion = rover.twist
        joints = rover.joints
        x, y, yaw = rover.odometry
        believed = (np.array([x, y, 0.0]), euler2quat(0, 0, yaw))
        vx, vy, wz = rover.plant.rig.odometry_twist
        odometry = messages.odometry(stamp, ("odom", BASE_LINK), *believed, (vx, vy, 0, 0, 0, wz))
        odometry.twist.covariance = _ODOMETRY_VARIANCE
        out["odom"].publish(odometry)
        out["rover/ground_truth"].publish(
            messages.odometry(stamp, (MAP, BASE_LINK), truth[:3], truth[3:], motion)
        )
        values = {name: column.tolist() for name, column in joints._asdict().items()}
        out["joint_states"].publish(JointState(header=Header(stamp=stamp), name=JOINTS, **values))
        if with_tf:
            self._node.broadcast(lambda: self._transforms(stamp, truth, believed))

        wheels = rover.wheels
        for name in ("slip", "sinkage", "load"):
            message = Float64MultiArray(data=getattr(wheels, name).tolist())
            message.layout.dim = [MultiArrayDimension(label=",".join(WHEELS), size=6, stride=6)]
            out[f"rover/{name}"].publish(message)
        out["rover/energy"].publish(Float64(data=rover.energy))
        for wheel, wrench in zip(WHEELS, sensors.wheel_wrenches(rover), strict=True):
            if self._heard(topic := f"rover/wrench/{wheel}"):
                out[topic].publish(
                    messages.wrench(stamp, f"{wheel}_steer_link", wrench[:3], wrench[3:])
                )
        if self._heard("imu/data"):
            imu = Imu(header=Header(stamp=stamp, frame_id=BASE_LINK))
            messages.set_turn(imu.orientation, truth[3:])
            messages.set_xyz(imu.angular_velocity, motion[3:])
            messages.set_xyz(imu.linear_acceleration, sensors.specific_force(rover))
            out["imu/data"].publish(imu)
        if self._heard("rover/payload_mount"):
            out["rover/payload_mount"].publish(
                messages.odometry(stamp, (MAP, "payload_mount"), *sensors.payload_mount(rover))
            )
