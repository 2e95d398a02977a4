"""A rover's state and description, as its node publishes them."""

import math
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, Float64MultiArray, Header, MultiArrayDimension, String
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qinverse, qmult, rotate_vector

from sim_nodes.core.jit import Array
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import MAP
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.rover import Rover, RoverConfig

_ODOMETRY_VARIANCE = np.diag([1e-4, 1e-4, 1e-6, 1e-6, 1e-6, 1e-4]).ravel()  # of its twist


class Names(NamedTuple):
    """What goes before a rover's topics, and before its frames. Each is empty or ends in `/`."""

    topics: str
    frames: str


def world_message(config: RoverConfig) -> Any:
    return String(data=config.model_dump_json())


class RoverState:
    def __init__(self, node: SimNode[RoverParameters], rover: Rover, names: Names) -> None:
        self._node, self._rover, self._prefix = node, rover, names.frames
        mechanism = rover.mechanism
        topics = {
            "odom": Odometry,
            "rover/ground_truth": Odometry,
            "rover/payload_mount": Odometry,
            "imu/data": Imu,
            "joint_states": JointState,
            "rover/energy": Float64,
            **{f"rover/{name}": Float64MultiArray for name in ("slip", "sinkage", "load")},
            **{f"rover/wrench/{wheel}": WrenchStamped for wheel in rover.wheel_names},
        }
        self._out = node.advertise(topics, names.topics)
        latched = {"rover/world": world_message(rover.config)}
        if node.params.description_topic.lstrip("/") != "robot_description":
            latched["robot_description"] = String(data=mechanism.urdf)
        for topic, message in latched.items():
            node.create_publisher(String, names.topics + topic, LATCHED).publish(message)

        (self._root, root), *links = mechanism.frames.items()
        self._root_on_base = root.pose[:3, 3], mat2quat(root.pose[:3, :3])
        self.fixed_transforms, self._moving = [], []
        for link, frame in links:
            turn = mat2quat(frame.origin[:3, :3])
            message = messages.transform(
                node.stamp(), self._frames(frame.parent, link), frame.origin[:3, 3], turn
            )
            if frame.joint:
                slides = mechanism.bodies[frame.body].slides
                self._moving.append(
                    (rover.joint_names.index(frame.joint), frame, turn, slides, message)
                )
            else:
                self.fixed_transforms.append(message)

    def _frames(self, parent: str, child: str) -> tuple[str, str]:
        return MAP if parent == MAP else self._prefix + parent, self._prefix + child

    def _heard(self, topic: str) -> bool:
        return bool(self._out[topic].get_subscription_count())

    def _transforms(self, stamp: Any, odometry: tuple[Array, Array]) -> list[Any]:
        """`map` to `odom` takes up the drift, so that the chain ends at the true pose."""
        (position, turn), (offset, tilt) = self._rover.placement, self._root_on_base
        drift = qmult(turn, qinverse(odometry[1]))
        root = odometry[0] + rotate_vector(offset, odometry[1]), qmult(odometry[1], tilt)
        chain = [
            messages.transform(
                stamp,
                self._frames(MAP, "odom"),
                position - rotate_vector(odometry[0], drift),
                drift,
            ),
            messages.transform(stamp, self._frames("odom", self._root), *root),
        ]
        angles = self._rover.joints.position
        for index, frame, turn, slides, message in self._moving:
            message.header.stamp, half = stamp, angles[index] / 2
            if slides:
                messages.set_xyz(
                    message.transform.translation,
                    (frame.origin @ [*frame.axis * angles[index], 1])[:3],
                )
            else:
                messages.set_turn(
                    message.transform.rotation,
                    qmult(turn, (math.cos(half), *frame.axis * math.sin(half))),
                )
            chain.append(message)
        return chain if self._node.params.publish_map_tf else chain[1:]

    def _publish_wheels(self, stamp: Any) -> None:
        rover, out = self._rover, self._out
        wheels, names = rover.wheels, rover.wheel_names
        for name in ("slip", "sinkage", "load"):
            message = Float64MultiArray(data=getattr(wheels, name).tolist())
            message.layout.dim = [
                MultiArrayDimension(label=",".join(names), size=len(names), stride=len(names))
            ]
            out[f"rover/{name}"].publish(message)
        topics = [f"rover/wrench/{wheel}" for wheel in names]
        if any(map(self._heard, topics)):
            for topic, fork, wrench in zip(
                topics, rover.mechanism.forks, rover.wheel_wrenches(), strict=True
            ):
                out[topic].publish(
                    messages.wrench(stamp, self._prefix + fork, wrench[:3], wrench[3:])
                )

    def publish(self, stamp: Any) -> None:
        rover, out, base = self._rover, self._out, self._rover.mechanism.base
        truth, motion = rover.placement, rover.twist
        x, y, yaw = rover.odometry
        believed = (np.array([x, y, 0.0]), euler2quat(0, 0, yaw))
        vx, vy, wz = rover.odometry_twist
        odometry = messages.odometry(
            stamp, self._frames("odom", base), *believed, (vx, vy, 0, 0, 0, wz)
        )
        odometry.twist.covariance = _ODOMETRY_VARIANCE
        out["odom"].publish(odometry)
        out["rover/ground_truth"].publish(
            messages.odometry(stamp, self._frames(MAP, base), *truth, motion)
        )
        values = {name: column.tolist() for name, column in rover.joints._asdict().items()}
        out["joint_states"].publish(
            JointState(header=Header(stamp=stamp), name=rover.joint_names, **values)
        )
        if self._node.params.publish_tf:
            self._node.broadcast(lambda: self._transforms(stamp, believed))
        self._publish_wheels(stamp)
        out["rover/energy"].publish(Float64(data=rover.energy))
        if self._heard("imu/data"):
            imu = Imu(header=Header(stamp=stamp, frame_id=self._prefix + base))
            messages.set_turn(imu.orientation, truth[1])
            messages.set_xyz(imu.angular_velocity, motion[3:])
            messages.set_xyz(imu.linear_acceleration, rover.specific_force)
            out["imu/data"].publish(imu)
        if self._heard("rover/payload_mount"):
            frames = self._frames(MAP, "payload_mount")
            out["rover/payload_mount"].publish(
                messages.odometry(stamp, frames, *rover.payload_mount())
            )
