"""URDF elements, for the built-in layouts and for what is added to a user's file."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

from transforms3d.euler import mat2euler

from sim_nodes.core.jit import Array
from sim_nodes.core.vec import Vec
from sim_nodes.mechanism.urdf.shapes import Shape

COLOUR_PREFIX = "rgb_"


def text(*values: float) -> str:
    return " ".join(f"{value + 0.0:.9g}" for value in values)


def _add_origin(parent: Element, pose: Array) -> None:
    SubElement(parent, "origin", xyz=text(*pose[:3, 3]), rpy=text(*mat2euler(pose[:3, :3])))


def add_shapes(link: Element, tag: str, shapes: Iterable[Shape]) -> None:
    """Add a `visual` or a `collision` for each shape."""
    for shape in shapes:
        element = SubElement(link, tag)
        _add_origin(element, shape.pose)
        radius = text(shape.size[0] / 2)
        attributes = {
            "box": {"size": text(*shape.size)},
            "cylinder": {"radius": radius, "length": text(shape.size[2])},
            "sphere": {"radius": radius},
            "mesh": {"filename": f"file://{shape.file}", "scale": text(*shape.size)},
        }
        SubElement(SubElement(element, "geometry"), shape.kind, attributes[shape.kind])
        if shape.colour and tag == "visual":
            name = COLOUR_PREFIX + "".join(f"{round(255 * share):02x}" for share in shape.colour)
            SubElement(
                SubElement(element, "material", name=name), "color", rgba=text(*shape.colour, 1)
            )


def add_box_inertial(link: Element, mass: float, centre: Vec, extent: Vec) -> None:
    """Give a link the inertia of a solid box."""
    x, y, z = (side**2 * mass / 12 for side in extent)
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=text(*centre))
    SubElement(inertial, "mass", value=text(mass))
    moments = {"ixx": y + z, "iyy": x + z, "izz": x + y, "ixy": 0, "ixz": 0, "iyz": 0}
    SubElement(inertial, "inertia", {key: text(value) for key, value in moments.items()})


def add_joint(robot: Element, name: str, kind: str, links: tuple[str, str], pose: Array) -> Element:
    """Join a parent link to a child."""
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=links[0])
    SubElement(joint, "child", link=links[1])
    _add_origin(joint, pose)
    return joint
