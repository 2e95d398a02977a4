"""A rover's state and description, as topics."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qinverse, qmult, rotate_vector

from sim_nodes.core.jit import Array
from sim_nodes.rover import Rover, World
from sim_nodes.telemetry import cdr
from sim_nodes.telemetry.cdr import MAP, Topic
from sim_nodes.telemetry.colours import split_by_colour

Fields = dict[str, Any]
_TWIST_VARIANCE = (1e-4, 1e-4, 1e-6, 1e-6, 1e-6, 1e-4)
_LEAST_VARIANCE = np.array([1e-4, 1e-4, 1e-2, 1e-2, 1e-2, 1e-4])  # of the odometry's pose
_DRIFT = np.array([0.1, 0.1, 0.1, 0, 0, 0.02])  # deviations for each metre driven
_CHARGING, _DISCHARGING, _FULL, _GOOD = 1, 2, 4, 1


class Names(NamedTuple):
    """What goes before a rover's topics, and before its frames. Each is empty or ends in `/`."""

    topics: str
    frames: str

    @classmethod
    def of(cls, rover: Rover, frame_prefix: str = "") -> "Names":
        own = f"{rover.name}/" if rover.world.config.rovers else ""
        return cls(own, frame_prefix + own)


def world_topic(name: str, owner: Rover | World) -> Topic:
    return Topic(name, "std_msgs/String", lambda _: {"data": owner.config.model_dump_json()}, True)


class RoverState:
    """Has the rover's `changing` topics, and the `fixed` ones, which are latched."""

    def __init__(self, rover: Rover, names: Names) -> None:
        self._rover, self._prefix, mechanism = rover, names.frames, rover.mechanism
        self.with_map = True
        """Whether `map` to `odom` is among the transforms."""
        (self._root, root), *links = mechanism.frames.items()
        self._root_on_base = root.pose[:3, 3], mat2quat(root.pose[:3, :3])
        self._links = [(link, frame, mat2quat(frame.origin[:3, :3])) for link, frame in links]
        self._description, self._painted = split_by_colour(mechanism.urdf)

        makers: list[tuple[str, str, Callable[[Any], Fields]]] = [
            ("odom", "nav_msgs/Odometry", self._odometry),
            ("rover/ground_truth", "nav_msgs/Odometry", self._truth),
            ("joint_states", "sensor_msgs/JointState", self._joints),
            ("rover/energy", "std_msgs/Float64", lambda _: {"data": rover.energy}),
            ("rover/payload_mount", "nav_msgs/Odometry", self._payload_mount),
            *(
                (
                    f"rover/{name}",
                    "std_msgs/Float64MultiArray",
                    functools.partial(self._by_wheel, name),
                )
                for name in ("slip", "sinkage", "load")
            ),
            *(
                (
                    f"rover/wrench/{name}",
                    "geometry_msgs/WrenchStamped",
                    functools.partial(self._wrench, i),
                )
                for i, name in enumerate(rover.wheel_names)
            ),
        ]
        if "imu/data" not in mechanism.sensors:
            makers.append(("imu/data", "sensor_msgs/Imu", self._ideal_imu))
        if mechanism.battery:
            makers.append(("battery_state", "sensor_msgs/BatteryState", self._battery))
        self.changing = [
            Topic("/tf", "tf2_msgs/TFMessage", self._transforms),
            *(Topic(names.topics + name, kind, make) for name, kind, make in makers),
        ]
        self.fixed = [
            Topic("/tf_static", "tf2_msgs/TFMessage", self._fixed_transforms, True),
            Topic(f"{names.topics}robot_description", "std_msgs/String", self._urdf, True),
            world_topic(f"{names.topics}rover/world", rover),
        ]

    def _frames(self, parent: str, child: str) -> tuple[str, str]:
        return MAP if parent == MAP else self._prefix + parent, self._prefix + child

    def _urdf(self, _: Any) -> Fields:
        return {"data": self._description}

    def _believed(self) -> tuple[Array, Array]:
        x, y, yaw = self._rover.odometry
        return np.array([x, y, 0.0]), euler2quat(0, 0, yaw)

    def _fixed_transforms(self, stamp: Any) -> Fields:
        chain = [
            cdr.transform(stamp, self._frames(frame.parent, link), frame.origin[:3, 3], turn)
            for link, frame, turn in self._links
            if not frame.joint
        ]
        same = np.zeros(3), np.array([1.0, 0, 0, 0])
        chain += [cdr.transform(stamp, self._frames(*pair), *same) for pair in self._painted]
        return {"transforms": chain}

    def _transforms(self, stamp: Any) -> Fields:
        """`map` to `odom` takes up the drift, so that the chain ends at the true pose."""
        rover, (place, heading) = self._rover, self._believed()
        (position, turn), (offset, tilt) = rover.placement, self._root_on_base
        drift = qmult(turn, qinverse(heading))
        root = place + rotate_vector(offset, heading), qmult(heading, tilt)
        chain = [
            cdr.transform(
                stamp, self._frames(MAP, "odom"), position - rotate_vector(place, drift), drift
            ),
            cdr.transform(stamp, self._frames("odom", self._root), *root),
        ]
        angles = dict(zip(rover.joint_names, rover.joints.position.tolist(), strict=True))
        for link, frame, turn in self._links:
            if frame.joint:
                angle, origin = angles[frame.joint], frame.origin[:3, 3]
                if rover.mechanism.bodies[frame.body].slides:
                    origin = origin + frame.origin[:3, :3] @ frame.axis * angle
                else:
                    turn = qmult(turn, (math.cos(angle / 2), *frame.axis * math.sin(angle / 2)))
                chain.append(cdr.transform(stamp, self._frames(frame.parent, link), origin, turn))
        return {"transforms": chain if self.with_map else chain[1:]}

    def _odometry(self, stamp: Any) -> Fields:
        rover = self._rover
        (vx, vy, wz), frames = rover.odometry_twist, self._frames("odom", rover.mechanism.base)
        variances = _LEAST_VARIANCE + (_DRIFT * rover.totals.distance) ** 2, _TWIST_VARIANCE
        return cdr.odometry(stamp, frames, *self._believed(), (vx, vy, 0, 0, 0, wz), variances)

    def _truth(self, stamp: Any) -> Fields:
        rover = self._rover
        frames = self._frames(MAP, rover.mechanism.base)
        return cdr.odometry(stamp, frames, *rover.placement, rover.twist)

    def _payload_mount(self, stamp: Any) -> Fields:
        return cdr.odometry(stamp, self._frames(MAP, "payload_mount"), *self._rover.payload_mount())

    def _joints(self, stamp: Any) -> Fields:
        names = list(self._rover.joint_names)
        return {"header": cdr.header(stamp), "name": names, **self._rover.joints._asdict()}

    def _by_wheel(self, quantity: str, _: Any) -> Fields:
        names = self._rover.wheel_names
        sizes = {"label": ",".join(names), "size": len(names), "stride": len(names)}
        row = cdr.new("std_msgs/MultiArrayDimension", **sizes)
        layout = cdr.new("std_msgs/MultiArrayLayout", dim=[row])
        return {"layout": layout, "data": getattr(self._rover.wheels, quantity)}

    def _wrench(self, wheel: int, stamp: Any) -> Fields:
        frame = self._prefix + self._rover.mechanism.forks[wheel]
        return cdr.wrench(stamp, frame, self._rover.wheel_wrench(wheel))

    def _ideal_imu(self, stamp: Any) -> Fields:
        rover = self._rover
        return {
            "header": cdr.header(stamp, self._prefix + rover.mechanism.base),
            "orientation": cdr.quaternion(rover.placement[1]),
            "angular_velocity": cdr.vector(rover.twist[3:]),
            "linear_acceleration": cdr.vector(rover.specific_force),
        }

    def _battery(self, stamp: Any) -> Fields:
        battery, power = self._rover.mechanism.battery, self._rover.power
        assert battery and power
        full, net = battery.capacity_wh / battery.voltage, power.solar_power - power.drawn_power
        status = _DISCHARGING if net <= 0 else _CHARGING if power.charge < 1 else _FULL
        return {
            "header": cdr.header(stamp),
            "voltage": battery.voltage,
            "temperature": math.nan,
            "current": net / battery.voltage * (status != _FULL),
            "charge": full * power.charge,
            "capacity": full,
            "design_capacity": full,
            "percentage": power.charge,
            "power_supply_status": status,
            "power_supply_health": _GOOD,
            "present": True,
        }
