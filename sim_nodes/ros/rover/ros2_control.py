"""Commands from ros2_control's topic-based system.

It names every joint of its `<ros2_control>` element, but puts a value in `position`, `velocity` or
`effort` only for those that have that command interface. So an array may be shorter than `name`.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import fromstring

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism import Mechanism

if TYPE_CHECKING:
    from sensor_msgs.msg import JointState


class ControlLayout:
    """Each joint's command interfaces, from the URDF's `<ros2_control>` element.

    Without that, a wheel's is velocity, and any other motor's is position.
    """

    def __init__(self, mechanism: Mechanism) -> None:
        self._wheels = set(mechanism.groups["wheels"])
        self._interfaces: dict[str | None, set[str | None]] = {
            joint: {"velocity" if joint in self._wheels else "position"}
            for joint in mechanism.motors
        }
        for joint in fromstring(mechanism.urdf).findall("ros2_control/joint"):
            stated = {each.get("name") for each in joint.findall("command_interface")}
            self._interfaces[joint.get("name")] = stated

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
        return {name: value for name, value in pairs if not math.isnan(value)}

    def read(self, message: "JointState") -> dict[str, dict[str, float]]:
        """Return the `positions`, `velocities` and `torques` that a JointState sets. NaN sets none.

        Of several values, a wheel takes its velocity, and any other joint its position.
        """
        positions = self._values(message, "position")
        velocities = {
            name: value
            for name, value in self._values(message, "velocity").items()
            if name in self._wheels or name not in positions
        }
        efforts = self._values(message, "effort")
        by_effort = self._having("effort", message.name) if positions or velocities else efforts
        return {
            "positions": {n: v for n, v in positions.items() if n not in velocities},
            "velocities": velocities,
            "torques": {
                name: value
                for name, value in efforts.items()
                if name in by_effort and name not in positions and name not in velocities
            },
        }
