"""A built-in rover's URDF. What that format cannot say goes in a `sim_nodes` element."""

import math
from xml.etree.ElementTree import Element, SubElement

from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.layouts.parts import Part, parts
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.writing import add_box_inertial, add_joint, add_shapes, text


def _add_hinge(robot: Element, extras: Element, part: Part) -> None:
    kind = "fixed" if not part.axis else "revolute" if part.limits else "continuous"
    kind = "prismatic" if part.spring else kind
    joint = add_joint(robot, part.name, kind, (part.parent, part.link), placement(part.origin))
    if not part.axis:
        return
    SubElement(joint, "axis", xyz=text(*part.axis))
    torque, speed = part.motor[:2] if part.motor else (0.0, math.tau)
    limit = SubElement(joint, "limit", effort=text(torque), velocity=text(speed))
    if part.limits:
        limit.attrib.update(lower=text(part.limits[0]), upper=text(part.limits[1]))
    if part.spring:
        stiffness, damping = map(text, part.spring)
        SubElement(joint, "dynamics", damping=damping)
        gazebo = SubElement(robot, "gazebo", reference=part.name)
        SubElement(gazebo, "springStiffness").text = stiffness
    if part.follows:
        SubElement(joint, "mimic", joint=part.follows[0], multiplier=text(part.follows[1]))
    if part.motor:
        acceleration, inertia = map(repr, part.motor[2:])
        SubElement(extras, "motor", joint=part.name, acceleration=acceleration, inertia=inertia)


def layout_urdf(rover: Description) -> Element:
    robot = Element("robot", name="rover")
    extras = Element("sim_nodes")
    for part in parts(rover):
        link = SubElement(robot, "link", name=part.link)
        add_box_inertial(link, part.mass, part.centre, part.extent)
        add_shapes(link, "visual", (*part.solids, *part.trim))
        add_shapes(link, "collision", part.solids)
        if part.parent:
            _add_hinge(robot, extras, part)
    SubElement(extras, "grousers", count=str(rover.grousers), height=text(rover.grouser_height))
    if rover.suspension == "active":
        for side in ("left", "right"):
            SubElement(extras, "active_side", adjuster=f"{side}_adjuster", clutch=f"{side}_bogie")
    robot.append(extras)
    return robot
