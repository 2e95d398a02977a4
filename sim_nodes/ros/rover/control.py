"""Commands from ros2_control's topic-based system.

It names every joint of its `<ros2_control>` element, but puts a value in `position` or `velocity`
only for those that have that command interface. So the arrays may be shorter than the names.
"""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import fromstring

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism import Mechanism


class ControlLayout:
    """Knows each joint's interfaces from the URDF. Without that, a wheel's is velocity, and any
    other motor's is position.
    """

    def __init__(self, mechanism: Mechanism) -> None:
        self._wheels, self._motors = set(mechanism.groups["wheels"]), set(mechanism.motors)
        self._stated = {
            joint.get("name"): {each.get("name") for each in joint.findall("command_interface")}
            for joint in fromstring(mechanism.urdf).findall("ros2_control/joint")
        }

    def _takers(self, names: Sequence[str], interface: str, count: int) -> list[str]:
        def takes(name: str) -> bool:
            usual = "velocity" if name in self._wheels else "position" * (name in self._motors)
            return interface in self._stated.get(name, {usual})

        takers = [name for name in names if takes(name)]
        if count not in (0, len(takers), len(names)):
            raise InputError(
                f"{count} values of {interface} do not fit the {len(takers)} joints that take one: "
                "give the rover the URDF that has the <ros2_control> element"
            )
        return list(names) if count == len(names) else takers

    def read(self, message: Any) -> dict[str, dict[str, float]]:
        """Return the `positions` and the `velocities` that a JointState sets. NaN sets none."""
        if len(message.effort) and not (len(message.position) or len(message.velocity)):
            raise InputError("the motors take a position or a velocity, and no effort")
        positions, velocities = (
            {
                name: value
                for name, value in zip(
                    self._takers(message.name, kind, len(values)), values, strict=False
                )
                if not math.isnan(value)
            }
            for kind, values in (("position", message.position), ("velocity", message.velocity))
        )
        spun = {
            name: v
            for name, v in velocities.items()
            if name in self._wheels or name not in positions
        }
        return {
            "positions": {n: p for n, p in positions.items() if n not in spun},
            "velocities": spun,
        }
