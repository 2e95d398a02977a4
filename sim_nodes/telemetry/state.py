"""A rover's state and description, as topics."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qinverse, qmult, rotate_vector

from sim_nodes.core import fields
from sim_nodes.core.fields import MAP, Fields
from sim_nodes.core.jit import Array
from sim_nodes.rover import Rover, World
from sim_nodes.sensors.imu import Inertial, imu_fields
from sim_nodes.telemetry.cdr import Topic
from sim_nodes.telemetry.colours import split_by_colour

_LEVEL = "base_stabilized"  # the base without its roll and pitch
_TWIST_VARIANCE = (1e-4, 1e-4, 1e-6, 1e-6, 1e-6, 1e-4)
_LEAST_VARIANCE = np.array([1e-4, 1e-4, 1e-2, 1e-2, 1e-2, 1e-4])  # of the odometry's pose
_DRIFT = np.array([0.1, 0.1, 0.1, 0, 0, 0.02])  # deviations for each metre driven
_CHARGING = 1
_DISCHARGING = 2
_FULL = 4
_GOOD = 1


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
        self._rover = rover
        self._prefix = names.frames
        mechanism = rover.mechanism
        self.with_map = True
        """Whether `map` to `odom` is among the transforms."""
        (self._root, root), *links = mechanism.frames.items()
        self._root_on_base = root.pose[:3, 3], mat2quat(root.pose[:3, :3])
        self._links = [(link, frame, mat2quat(frame.origin[:3, :3])) for link, frame in links]
        self.description, self._painted = split_by_colour(mechanism.urdf)

        makers: list[tuple[str, str, Callable[[Fields], Fields]]] = [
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

    def _urdf(self, _: Fields) -> Fields:
        return {"data": self.description}

    def _believed(self) -> tuple[Array, Array]:
        x, y, yaw = self._rover.odometry
        return np.array([x, y, 0.0]), euler2quat(0, 0, yaw)

    def _fixed_transforms(self, stamp: Fields) -> Fields:
        chain = [
            fields.transform_stamped(
                stamp, self._frames(frame.parent, link), frame.origin[:3, 3], turn
            )
            for link, frame, turn in self._links
            if not frame.joint
        ]
        same = np.zeros(3), np.array([1.0, 0, 0, 0])
        chain += [
            fields.transform_stamped(stamp, self._frames(*pair), *same) for pair in self._painted
        ]
        return {"transforms": chain}

    def _transforms(self, stamp: Fields) -> Fields:
        """`map` to `odom` takes up the drift, so that the chain ends at the true pose."""
        rover = self._rover
        place, heading = self._believed()
        position, turn = rover.placement
        offset, tilt = self._root_on_base
        drift = qmult(turn, qinverse(heading))
        root = place + rotate_vector(offset, heading), qmult(heading, tilt)
        chain = [
            fields.transform_stamped(
                stamp, self._frames(MAP, "odom"), position - rotate_vector(place, drift), drift
            ),
            fields.transform_stamped(stamp, self._frames("odom", self._root), *root),
        ]
        if _LEVEL not in rover.mechanism.frames:
            levelling = qmult(qinverse(turn), euler2quat(0, 0, rover.pose.yaw))
            frames = self._frames(rover.mechanism.base, _LEVEL)
            chain.append(fields.transform_stamped(stamp, frames, (0, 0, 0), levelling))
        angles = dict(zip(rover.joint_names, rover.joints.position.tolist(), strict=True))
        for link, frame, turn in self._links:
            if frame.joint:
                angle = angles[frame.joint]
                origin = frame.origin[:3, 3]
                if rover.mechanism.bodies[frame.body].slides:
                    origin = origin + frame.origin[:3, :3] @ frame.axis * angle
                else:
                    turn = qmult(turn, (math.cos(angle / 2), *frame.axis * math.sin(angle / 2)))
                chain.append(
                    fields.transform_stamped(stamp, self._frames(frame.parent, link), origin, turn)
                )
        return {"transforms": chain if self.with_map else chain[1:]}

    def _odometry(self, stamp: Fields) -> Fields:
        rover = self._rover
        vx, vy, wz = rover.odometry_twist
        frames = self._frames("odom", rover.mechanism.base)
        variances = _LEAST_VARIANCE + (_DRIFT * rover.totals.distance) ** 2, _TWIST_VARIANCE
        return fields.odometry(stamp, frames, *self._believed(), (vx, vy, 0, 0, 0, wz), variances)

    def _truth(self, stamp: Fields) -> Fields:
        rover = self._rover
        frames = self._frames(MAP, rover.mechanism.base)
        return fields.odometry(stamp, frames, *rover.placement, rover.twist)

    def _payload_mount(self, stamp: Fields) -> Fields:
        return fields.odometry(
            stamp, self._frames(MAP, "payload_mount"), *self._rover.payload_mount()
        )

    def _joints(self, stamp: Fields) -> Fields:
        names = list(self._rover.joint_names)
        return {"header": fields.header(stamp), "name": names, **self._rover.joints._asdict()}

    def _by_wheel(self, quantity: str, _: Fields) -> Fields:
        names = self._rover.wheel_names
        sizes = {"label": ",".join(names), "size": len(names), "stride": len(names)}
        return {"layout": {"dim": [sizes]}, "data": getattr(self._rover.wheels, quantity)}

    def _wrench(self, wheel: int, stamp: Fields) -> Fields:
        frame = self._prefix + self._rover.mechanism.forks[wheel]
        force, torque = self._rover.wheel_wrench(wheel).reshape(2, 3)
        return fields.wrench_stamped(stamp, frame, force, torque)

    def _ideal_imu(self, stamp: Fields) -> Fields:
        rover = self._rover
        reading = Inertial(rover.time, rover.twist[3:], rover.specific_force, rover.placement[1])
        header = fields.header(stamp, self._prefix + rover.mechanism.base)
        return {"header": header} | imu_fields(reading)

    def _battery(self, stamp: Fields) -> Fields:
        battery = self._rover.mechanism.battery
        power = self._rover.power
        assert battery and power
        full = battery.capacity_wh / battery.voltage
        net = power.solar_power - power.drawn_power
        status = _DISCHARGING if net <= 0 else _CHARGING if power.charge < 1 else _FULL
        return {
            "header": fields.header(stamp),
            "voltage": battery.voltage,
            "temperature": math.nan,
            "current": 0.0 if status == _FULL else net / battery.voltage,
            "charge": full * power.charge,
            "capacity": full,
            "design_capacity": full,
            "percentage": power.charge,
            "power_supply_status": status,
            "power_supply_health": _GOOD,
            "present": True,
        }
