"""What a URDF says of springs, friction and motors, beside its links and joints."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism.urdf.tree import Joint, LinkTree, numbers


class Passive(NamedTuple):
    """τ = −stiffness (θ − rest) − damping θ′ − friction sign θ′. On a slide, read N and m."""

    stiffness: float = 0.0  # N m/rad
    rest: float = 0.0  # rad
    damping: float = 0.0  # N m s/rad
    friction: float = 0.0  # N m


def _extensions(robot: Element, name: str, *tags: str) -> list[float]:
    """Return the numbers under these tags, in the `<gazebo>` elements of a link or a joint."""
    found = []
    for gazebo in robot.findall("gazebo"):
        for element in gazebo.iter() if gazebo.get("reference") == name else ():
            if element.tag in tags and (text := element.get("value") or element.text or "").strip():
                try:
                    found.append(float(text))
                except ValueError:
                    raise InputError(f"'{name}': <{element.tag}> needs a number") from None
    return found


def read_passive(robot: Element, joint: Joint) -> Passive:
    def value(key: str, *tags: str) -> float:
        stated = _extensions(robot, joint.name, *tags)
        return stated[-1] if stated else numbers(joint.element, "dynamics", key, 0)[0]

    passive = Passive(
        value("spring_stiffness", "springStiffness", "spring_stiffness"),
        value("spring_reference", "springReference", "spring_reference"),
        value("damping", "damping"),
        value("friction", "friction"),
    )
    if not all(map(math.isfinite, passive)) or min(passive._replace(rest=0)) < 0:
        raise InputError(f"joint '{joint.name}': its spring, damping or friction is negative")
    return passive


def read_friction(robot: Element, link: str) -> float | None:
    """Return Coulomb's coefficient for a link's surface, if the file gives one."""
    stated = _extensions(robot, link, "mu", "mu1", "mu2")
    return max(*stated, 0.0) if stated else None


def declared_motors(robot: Element, tree: LinkTree) -> set[str]:
    """Return the joints that ros2_control or a transmission drives, and those that mimic them."""
    elements = robot.findall("ros2_control/joint[command_interface]")
    elements += robot.findall("ros2_control/joint/param[@name='mimic']/..")
    elements += robot.findall("transmission/joint")
    named = {element.get("name", "").strip() for element in elements} & set(tree.joints)
    if named:  # a plugin that names a joint may drive it too
        plugins = robot.findall("gazebo/plugin/*")
        named |= {(each.text or "").strip() for each in plugins if each.tag != "joint_name"}
    mimics = {name for name, j in tree.joints.items() if j.mimic and j.mimic[0] in named}
    return (named | mimics) & set(tree.joints)
