"""Stand-ins for the shapes that a file lacks, and the URDF that viewers are given."""

from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.vec import ZERO
from sim_nodes.mechanism.masses import box_sides
from sim_nodes.mechanism.mechanism import Body
from sim_nodes.mechanism.urdf.shapes import GREY, Shape, box, tube
from sim_nodes.mechanism.urdf.tree import LinkTree
from sim_nodes.mechanism.urdf.writing import add_joint, add_shapes

_TYRE = (0.3, 0.3, 0.32)


def inertia_box(chassis: Body, hubs: Array) -> Shape:
    """Return a box of the chassis's inertia, within the wheels' span and above their hubs."""
    span = np.ptp(hubs, axis=0).max()
    x, y, z = box_sides(chassis.mass, chassis.inertia).clip(span / 10, span)
    cx, cy, cz = chassis.centre
    return box((x, y, z), (cx, cy, max(cz, hubs[:, 2].mean() + z / 2)), GREY)


def _rods(tree: LinkTree, link: str, gauge: float) -> list[Shape]:
    """Return a rod from a link's origin to each of its children's."""
    ends = [joint.origin[:3, 3] for joint in tree.joints.values() if joint.parent == link]
    return [tube(ZERO, end, gauge, GREY) for end in ends if end.any()]


def replace_absent_collisions(tree: LinkTree, gauge: float) -> None:
    """Let a limb whose collision mesh is absent collide as it looks, or else as rods."""
    for name, chain in tree.carriers().items():
        link = tree.links[name]
        if link.absent["collision"] and not link.collisions:
            link.collisions = link.visuals or (_rods(tree, name, gauge) if chain else [])


def add_stand_ins(
    tree: LinkTree,
    frames: dict[str, Array],
    tyres: dict[str, Shape],
    hull: Sequence[Shape],
    gauge: float,
) -> None:
    """Give something to draw to each link whose meshes are absent.

    Args:
        tree: Its links gain visuals.
        frames: Each link's transform to the base frame.
        tyres: The cylinder of each wheel's link, in that frame.
        hull: The chassis's colliders, in that frame.
        gauge: The diameter of the rods that stand for other links, m.
    """
    carriers = tree.carriers()
    chassis = [link for link in tree.links.values() if not carriers[link.name]]
    heaviest = max(chassis, key=lambda link: link.mass)
    undrawn = not any(link.visuals for link in tree.links.values())
    for link in tree.links.values():
        if link.visuals or not (link.absent["visual"] or undrawn):
            continue
        to_link = np.linalg.inv(frames[link.name])
        if link.name in tyres:
            link.visuals = [replace(tyres[link.name], colour=_TYRE).moved(to_link)]
        elif link.collisions or link is heaviest:
            own = link.collisions or [shape.moved(to_link) for shape in hull]
            link.visuals = [replace(shape, colour=GREY) for shape in own]
        else:
            link.visuals = _rods(tree, link.name, gauge)


def mended_urdf(robot: Element, tree: LinkTree, new_root: tuple[str, Array] | None) -> str:
    """Return the URDF with the tree's joints and shapes, and a full path for each mesh.

    Args:
        robot: The file's own element, which is changed.
        tree: What was made of it.
        new_root: A link to put above the root, and the root's transform to it.
    """
    for link in tree.links.values():
        for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
            for element in link.element.findall(tag):
                link.element.remove(element)
            add_shapes(link.element, tag, shapes)
    for joint in tree.joints.values():
        joint.element.set("type", joint.kind)
    if new_root:
        name, pose = new_root
        SubElement(robot, "link", name=name)
        add_joint(robot, f"{name}_joint", "fixed", (name, tree.root), pose)
    indent(robot)
    return tostring(robot, encoding="unicode")
