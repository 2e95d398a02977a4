"""Everything that the rover node publishes about the rover and its ground."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, PointCloud2
from std_msgs.msg import Float64, Float64MultiArray, Header, MultiArrayDimension, String
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qinverse, qmult, rotate_vector
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.jit import Array
from sim_nodes.ros import messages
from sim_nodes.ros.messages import MAP
from sim_nodes.ros.node import LATCHED, SimNode
from sim_nodes.rover import JOINTS, WHEELS, Rover, sensors
from sim_nodes.rover.links import BASE_LINK, parts
from sim_nodes.rover.models import urdf
from sim_nodes.terrain.terrain import around

_GROUND_REACH, _GROUND_CELL, _GROUND_STRIDE = 12.0, 0.4, 4.0  # m
_SAND, _STONE = (0.72, 0.47, 0.3), (0.36, 0.29, 0.25)
_ODOMETRY_VARIANCE = np.diag([1e-4, 1e-4, 1e-6, 1e-6, 1e-6, 1e-4]).ravel()  # of its twist


def _ground_markers(rover: Rover, x: float, y: float) -> Any:
    offsets = np.arange(-_GROUND_REACH, _GROUND_REACH + 1e-6, _GROUND_CELL)
    east, north = np.meshgrid(x + offsets, y + offsets, indexing="ij")
    grid = np.stack([east, north, rover.terrain.height(east, north)], axis=-1)
    a = grid[:-1, :-1]
    b = grid[1:, :-1]
    c = grid[1:, 1:]
    d = grid[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    corners = triangles[np.isfinite(triangles).all(axis=(1, 2))].reshape(-1, 3).tolist()
    markers = [
        Marker(action=Marker.DELETEALL),
        messages.marker(MAP, ("ground", 0), Marker.TRIANGLE_LIST, (1, 1, 1), _SAND, corners),
    ]
    for index, rock in enumerate(rover.terrain.rocks(around(x, y, _GROUND_REACH))):
        markers.append(
            messages.marker(MAP, ("rocks", index), Marker.SPHERE, [2 * rock[3]] * 3, _STONE)
        )
        messages.set_xyz(markers[-1].pose.position, rock[:3])
    return MarkerArray(markers=markers)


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
            "rover/wheel_markers": MarkerArray,
            **{f"rover/{name}": Float64MultiArray for name in ("slip", "sinkage", "load")},
            **{f"rover/wrench/{wheel}": WrenchStamped for wheel in WHEELS},
        }
        latched = {
            "robot_description": String,
            "rover/world": String,
            "rover/terrain": MarkerArray,
            "rover/ruts": PointCloud2,
        }
        self._out = {
            topic: node.create_publisher(kind, topic, 10) for topic, kind in topics.items()
        }
        self._out |= {
            topic: node.create_publisher(kind, topic, LATCHED) for topic, kind in latched.items()
        }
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
        self._ground_at: tuple[int, ...] | None = None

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

    def _wheel_markers(self) -> Any:
        """A bar over each wheel: as tall as its load, and redder the more it slips."""
        rover, bars = self._rover, []
        d, wheels = rover.config.rover, rover.wheels
        for index, (wheel, slip, load) in enumerate(
            zip(WHEELS, wheels.slip, wheels.load, strict=True)
        ):
            heat = min(abs(slip), 1)
            height = 0.01 + d.wheel_radius * max(load, 0) / max(rover.plant.rig.wheel_load, 1)
            rgba = (min(2 * heat, 1), min(2 - 2 * heat, 0.8), 0.25)
            bar = messages.marker(
                f"{wheel}_steer_link", ("load", index), Marker.CUBE, (0.04, 0.04, height), rgba
            )
            outward = d.wheel_width * (0.9 if wheel.endswith("left") else -0.9)
            messages.set_xyz(bar.pose.position, (0, outward, d.wheel_radius + height / 2))
            bars.append(bar)
        return MarkerArray(markers=bars)

    def draw(self, stamp: Any) -> None:
        """Publish what changes slowly."""
        rover, pose = self._rover, self._rover.pose
        if (
            tile := (round(pose.x / _GROUND_STRIDE), round(pose.y / _GROUND_STRIDE))
        ) != self._ground_at:
            self._ground_at = tile
            self._out["rover/terrain"].publish(
                _ground_markers(rover, *np.multiply(tile, _GROUND_STRIDE))
            )
        x, y, depth = rover.ruts(_GROUND_REACH).T
        rows = np.column_stack([x, y, rover.terrain.height(x, y), depth])
        self._out["rover/ruts"].publish(messages.cloud(stamp, MAP, ("x", "y", "z", "depth"), rows))
        self._out["rover/wheel_markers"].publish(self._wheel_markers())
