"""The description as a URDF, for ROS, and as a MuJoCo model."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sim_nodes.mechanism.description import JOINT_GROUPS, MOTORS, SIDES, Description
from sim_nodes.rover.links import Part, parts
from sim_nodes.rover.motors import Rating

_RIGID = {"solimp": "0.999 0.9999 0.001"}


def _text(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)


def ratings(d: Description) -> dict[str, Rating]:
    """Return each motor's limits. Its gear's inertia at the joint grows with its torque."""
    groups = {
        "wheels": Rating(d.wheel_torque, d.wheel_speed, d.mass * d.wheel_radius**2 / 5),
        "steering": Rating(d.steer_torque, d.steer_speed, d.steer_torque / 60),
        "adjusters": Rating(d.adjuster_torque, d.adjuster_speed, d.adjuster_torque / 6),
        "mast": Rating(20.0, 0.5, 0.5),
    }
    return {joint: groups[group] for group, joints in JOINT_GROUPS.items() for joint in joints}


def _urdf_link(robot: Element, part: Part) -> None:
    link = SubElement(robot, "link", name=part.link)
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=_text(part.centre))
    SubElement(inertial, "mass", value=_text([part.mass]))
    xx, yy, zz = _text(part.inertia).split()
    SubElement(inertial, "inertia", ixx=xx, iyy=yy, izz=zz, ixy="0", ixz="0", iyz="0")
    for shape in part.shapes:
        visual = SubElement(link, "visual")
        SubElement(visual, "origin", xyz=_text(shape.position), rpy=_text(shape.rpy))
        geometry = SubElement(visual, "geometry")
        if shape.kind == "box":
            SubElement(geometry, "box", size=_text(shape.size))
        else:
            radius, length = _text([shape.size[0] / 2, shape.size[2]]).split()
            SubElement(geometry, "cylinder", radius=radius, length=length)
        name = "rgb_" + "".join(f"{round(255 * c):02x}" for c in shape.colour)
        material = SubElement(visual, "material", name=name)
        SubElement(material, "color", rgba=_text([*shape.colour, 1]))


def urdf(d: Description) -> str:
    """Return the URDF. Geared joints are plain ones here, and `joint_states` carries them all."""
    robot = Element("robot", name="rover")
    motors = ratings(d)
    for part in parts(d):
        _urdf_link(robot, part)
        if not part.parent:
            continue
        kind = "revolute" if part.limits else "continuous"
        joint = SubElement(robot, "joint", name=part.name, type=kind)
        SubElement(joint, "parent", link=part.parent)
        SubElement(joint, "child", link=part.link)
        SubElement(joint, "origin", xyz=_text(part.origin))
        SubElement(joint, "axis", xyz=_text(part.axis))
        torque, speed, _ = motors.get(part.name, Rating(0.0, math.tau, 0.0))
        limit = SubElement(joint, "limit", effort=_text([torque]), velocity=_text([speed]))
        if part.limits:
            limit.attrib.update(zip(("lower", "upper"), _text(part.limits).split(), strict=True))
    indent(robot)
    return tostring(robot, encoding="unicode")


def mjcf(d: Description, gravity: float, step: float) -> str:
    """Return the mechanism alone. Soil, rocks and motors act on it as applied forces."""
    root, motors = Element("mujoco"), ratings(d)
    SubElement(root, "compiler", angle="radian")
    option = SubElement(root, "option", timestep=str(step), gravity=f"0 0 {-gravity}")
    option.attrib.update(solver="PGS", jacobian="dense", iterations="20")
    unused = "contact autoreset island sensor actuation spring damper frictionloss eulerdamp"
    SubElement(option, "flag", dict.fromkeys(unused.split(), "disable"))
    bodies = {"": SubElement(root, "worldbody")}
    for part in parts(d):
        body = SubElement(bodies[part.parent], "body", name=part.link, pos=_text(part.origin))
        bodies[part.link] = body
        inertia = _text(part.inertia)
        SubElement(
            body, "inertial", pos=_text(part.centre), mass=str(part.mass), diaginertia=inertia
        )
        if not part.parent:
            SubElement(body, "freejoint")
            continue
        joint = SubElement(body, "joint", name=part.name, axis=_text(part.axis))
        if part.name in MOTORS:
            joint.set("armature", str(motors[part.name].inertia))
        elif part.limits and not part.name.endswith("rear_arm"):
            joint.set("range", _text(part.limits))

    equality = SubElement(root, "equality")
    rigid = _RIGID | {"solref": "0.01 1"}
    for side in SIDES:  # the clutches come first, so that a side's index is its constraint's
        SubElement(equality, "joint", rigid, joint1=f"{side}_bogie", active="false")
    for side in SIDES:
        arms = {"joint1": f"{side}_rear_arm", "joint2": f"{side}_adjuster"}
        SubElement(equality, "joint", rigid | arms, polycoef=f"0 {-d.arm_ratio} 0 0 0")
    differential = {"joint1": "left_rocker", "joint2": "right_rocker", "polycoef": "0 -1 0 0 0"}
    SubElement(equality, "joint", rigid | differential)
    return tostring(root, encoding="unicode")
