"""Commands from ros2_control's topic-based system.

It names every joint of its `<ros2_control>` element, but puts a value in `position`, `velocity` or
`effort` only for those that have that command interface. So an array may be shorter than `name`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism import Mechanism
from sim_nodes.ros.common.stacks import INTERFACES, command_interfaces, declared_interfaces, mimics

if TYPE_CHECKING:
    from sensor_msgs.msg import JointState

_USUAL_STATES = ("position", "velocity")


class ControlLayout:
    """Which values each joint is sent, and which it may send."""

    def __init__(self, mechanism: Mechanism, urdf: str) -> None:
        self._wheels = set(mechanism.groups["wheels"])
        self._interfaces = command_interfaces(mechanism)
        self._mimics = mimics(mechanism)
        states = declared_interfaces(urdf, "state_interface")
        self._reported = {
            kind: [kind in states.get(joint, _USUAL_STATES) for joint in mechanism.joint_names]
            for kind in INTERFACES
        }

    def states(self, joint_state: Mapping[str, object]) -> dict[str, object]:
        """Return a JointState's fields, with NaN where the system would throw at a number."""
        return {**joint_state} | {
            kind: np.where(reported, np.asarray(joint_state[kind]), np.nan)
            for kind, reported in self._reported.items()
        }

    def _having(self, interface: str, names: Sequence[str]) -> list[str]:
        return [name for name in names if interface in self._interfaces.get(name, ())]

    def _values(self, message: "JointState", interface: str) -> dict[str, float]:
        values = getattr(message, interface)
        names = message.name
        if len(values) != len(names):
            names = self._having(interface, names)
        if len(values) not in (0, len(names)):
            raise InputError(
                f"{len(values)} values of {interface} do not fit the {len(names)} joints that take "
                "one: give the rover the URDF that has the <ros2_control> element"
            )
        pairs = zip(names, values, strict=False)
        given = {name: value for name, value in pairs if not math.isnan(value)}
        for follower, (leader, multiplier, offset) in self._mimics.items():
            if leader in given:
                given[follower] = multiplier * given[leader] + offset * (interface == "position")
        return given

    def read(self, message: "JointState") -> dict[str, dict[str, float]]:
        """Return the `positions`, `velocities` and `torques` that a JointState sets. NaN sets none.

        Of several values, a wheel takes its velocity, and any other joint its position. A joint
        that mimics another follows its command.
        """
        positions = self._values(message, "position")
        velocities = {
            name: value
            for name, value in self._values(message, "velocity").items()
            if name in self._wheels or name not in positions
        }
        efforts = self._values(message, "effort")
        by_effort = self._having("effort", message.name) if positions or velocities else efforts
        by_effort = [*by_effort, *(n for n, mimic in self._mimics.items() if mimic[0] in by_effort)]
        return {
            "positions": {n: v for n, v in positions.items() if n not in velocities},
            "velocities": velocities,
            "torques": {
                name: value
                for name, value in efforts.items()
                if name in by_effort and name not in positions and name not in velocities
            },
        }
