"""A URDF's links and joints, as they are written."""

import math
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.meshes import is_readable
from sim_nodes.core.vec import Vec
from sim_nodes.mechanism.urdf.files import Packages
from sim_nodes.mechanism.urdf.shapes import Shape, placement

MAX_LINKS = 1000
_BOUNDLESS = 1e6  # from which a limit in a file stands for none
_KINDS = ("fixed", "revolute", "continuous", "prismatic")


@dataclass(eq=False)
class UrdfLink:
    name: str
    element: Element
    mass: float
    centre: Array  # of mass
    inertia: Array  # about it, in the link's axes
    visuals: list[Shape]
    collisions: list[Shape]
    absent: dict[str, list[str]]  # meshes not found or read, under `visual` or `collision`


@dataclass(eq=False)
class Joint:
    name: str
    element: Element
    kind: str
    parent: str
    child: str
    origin: Array
    axis: Array
    limits: tuple[float, float] | None
    effort: float  # 0 if the file gives none
    velocity: float
    mimic: tuple[str, float, float] | None  # joint, multiplier, offset


@dataclass
class LinkTree:
    """Both tables list a parent before its children, and siblings in the file's order."""

    root: str
    links: dict[str, UrdfLink] = field(default_factory=dict)
    joints: dict[str, Joint] = field(default_factory=dict)
    floating: list[str] = field(default_factory=list)  # joints that were so, and are now fixed

    def frames(self) -> dict[str, Array]:
        """Return each link's transform to the root, with every joint at zero."""
        frames = {self.root: np.eye(4)}
        for joint in self.joints.values():
            frames[joint.child] = frames[joint.parent] @ joint.origin
        return frames

    def carriers(self) -> dict[str, tuple[str, ...]]:
        """Return the moving joints between the root and each link, the nearest to it last."""
        chains: dict[str, tuple[str, ...]] = {self.root: ()}
        for joint in self.joints.values():
            chains[joint.child] = chains[joint.parent] + (
                () if joint.kind == "fixed" else (joint.name,)
            )
        return chains


def numbers(parent: Element, path: str, key: str, *usual: float) -> list[float]:
    """Read as many numbers as there are `usual` ones, which stand in if the attribute is absent."""
    element = parent.find(path)
    text = "" if element is None else element.get(key, "")
    try:
        values = [float(word) for word in text.replace("\N{MINUS SIGN}", "-").split()] or [*usual]
    except ValueError:
        values = []
    if len(values) != len(usual) or not all(
        abs(value) < math.inf or (key != "xyz" and value == value) for value in values
    ):
        if not text.split():
            raise InputError(f"<{path}> needs `{key}`")
        hint = ", with decimal points and spaces between" if "," in text else ""
        hint = ": name the file .xacro to have it expanded" if "$" in text else hint
        raise InputError(f'<{path} {key}="{text:.60}"> needs {len(usual)} finite number(s){hint}')
    return values


def _origin(parent: Element) -> Array:
    xyz, rpy = (np.array(numbers(parent, "origin", key, 0, 0, 0)) for key in ("xyz", "rpy"))
    if not np.isfinite(rpy).all():
        raise InputError("<origin rpy> must be finite")
    return placement(xyz, rpy)


def _colour(material: Element | None) -> Vec | None:
    if material is None or material.find("color") is None:
        return None
    red, green, blue, _ = numbers(material, "color", "rgba", 0.7, 0.7, 0.7, 1)
    return red, green, blue


def _shape(element: Element, packages: Packages, palette: dict[str, Vec | None]) -> Shape | str:
    """Return a visual's or a collision's shape, or the address of its mesh if that is absent."""
    material = element.find("material")
    colour = _colour(material) or (
        None if material is None else palette.get(material.get("name", ""))
    )
    geometry = element.find("geometry/*")
    pose = _origin(element)
    if geometry is None:
        return "an empty <geometry>"
    path = f"geometry/{geometry.tag}"
    if geometry.tag == "mesh":
        x, y, z = numbers(element, path, "scale", 1, 1, 1)
        file = packages.locate(address := geometry.get("filename", ""))
        readable = file and is_readable(file)
        return Shape("mesh", (x, y, z), pose, colour, file) if readable else address
    if geometry.tag == "box":
        x, y, z = numbers(element, path, "size", math.nan, math.nan, math.nan)
        return Shape("box", (x, y, z), pose, colour)
    if geometry.tag not in ("sphere", "cylinder", "capsule"):
        return f"a <{geometry.tag}>"
    across = 2 * numbers(element, path, "radius", math.nan)[0]
    if geometry.tag == "sphere":
        return Shape("sphere", (across, across, across), pose, colour)
    length = numbers(element, path, "length", math.nan)[0]
    return Shape("cylinder", (across, across, length), pose, colour)


def _link(element: Element, packages: Packages, palette: dict[str, Vec | None]) -> UrdfLink:
    inertial = next(iter(element.findall("inertial")), Element("inertial"))
    mass = numbers(inertial, "mass", "value", 0)[0]
    origin = _origin(inertial)
    if not 0 <= mass < math.inf:
        raise InputError(f"its mass is {mass:g} kg")
    keys = [["i" + "".join(sorted(row + column)) for column in "xyz"] for row in "xyz"]
    inertia = np.array([[numbers(inertial, "inertia", key, 0)[0] for key in row] for row in keys])
    found = {
        tag: [_shape(item, packages, palette) for item in element.findall(tag)]
        for tag in ("visual", "collision")
    }
    visuals, collisions = (
        [s for s in shapes if isinstance(s, Shape) and all(s.size)] for shapes in found.values()
    )
    if not all(np.isfinite(shape.size).all() for shape in (*visuals, *collisions)):
        raise InputError("a shape's size is not finite")
    absent = {tag: [s for s in shapes if isinstance(s, str)] for tag, shapes in found.items()}
    inertia = origin[:3, :3] @ np.nan_to_num(inertia, posinf=0, neginf=0) @ origin[:3, :3].T
    name = element.attrib["name"]
    return UrdfLink(name, element, mass, origin[:3, 3], inertia, visuals, collisions, absent)


def _joint(element: Element) -> Joint:
    ends = [element.find(end) for end in ("parent", "child")]
    parent, child = ("" if end is None else end.get("link", "").strip() for end in ends)
    kind = element.get("type", "").strip().lower()
    axis = np.array(numbers(element, "axis", "xyz", 1, 0, 0))
    low, high, effort, velocity = (
        numbers(element, "limit", key, 0)[0] for key in ("lower", "upper", "effort", "velocity")
    )
    mimic = None
    if (leader := element.find("mimic")) is not None:
        factor = numbers(element, "mimic", "multiplier", 1)
        offset = numbers(element, "mimic", "offset", 0)
        mimic = (leader.get("joint", ""), factor[0], offset[0])
    if not axis.any() and kind != "fixed":
        raise InputError("its <axis> is zero")
    bounded = kind != "continuous" and low < high and min(-low, high) < _BOUNDLESS
    return Joint(
        name=element.attrib["name"],
        element=element,
        kind=kind,
        parent=parent,
        child=child,
        origin=_origin(element),
        axis=axis / (np.linalg.norm(axis) or 1.0),
        limits=(max(low, -_BOUNDLESS), min(high, _BOUNDLESS)) if bounded else None,
        effort=effort if 0 < effort < 1e3 * _BOUNDLESS else 0.0,
        velocity=max(velocity, 0.0),
        mimic=mimic,
    )


def _read_all(robot: Element, packages: Packages) -> tuple[dict[str, UrdfLink], dict[str, Joint]]:
    links: dict[str, UrdfLink] = {}
    joints: dict[str, Joint] = {}
    palette = {m.get("name", ""): _colour(m) for m in robot.findall(".//material[color]")}
    if len(robot.findall("link")) > MAX_LINKS:
        raise InputError(f"a URDF may have at most {MAX_LINKS} links")
    for element in (*robot.findall("link"), *robot.findall("joint")):
        name = element.get("name", "")
        try:
            if not name or name in (links if element.tag == "link" else joints):
                raise InputError("each needs a name of its own")
            if element.tag == "link":
                links[name] = _link(element, packages, palette)
            else:
                joints[name] = _joint(element)
        except InputError as error:
            raise InputError(f"{element.tag} '{name}': {error}") from None
    return links, joints


def read_tree(robot: Element, packages: Packages) -> LinkTree:
    """Read a `robot` element, and take out of it any link that stands for the ground."""
    links, joints = _read_all(robot, packages)
    parents: dict[str, str] = {}
    for joint in joints.values():
        if missing := [end for end in (joint.parent, joint.child) if end not in links]:
            raise InputError(f"joint '{joint.name}': there is no link '{missing[0]}'")
        if parents.setdefault(joint.child, joint.name) != joint.name:
            raise InputError(
                f"link '{joint.child}' has two parents, which closes a loop: remove the joint "
                f"'{joint.name}', and tie the joints that it joined under `couplings`"
            )
    roots = [name for name in links if name not in parents]
    if len(roots) != 1:
        found = (
            f"the links {', '.join(roots[:5])} have no parent" if roots else "it has no root link"
        )
        raise InputError(f"{found}: a URDF is one tree of links")
    below = [joint for joint in joints.values() if joint.parent == roots[0]]
    root = links[roots[0]]
    empty = not (root.mass or root.visuals or root.collisions)
    free = empty and all(joint.kind in ("floating", "planar") for joint in below)
    if (free or root.name in ("world", "map", "odom")) and len(below) == 1:
        robot.remove(links.pop(roots[0]).element)
        robot.remove(joints.pop(below[0].name).element)
        roots = [below[0].child]

    tree = LinkTree(roots[0])
    waiting = [roots[0]]
    while waiting:
        link = waiting.pop()
        tree.links[link] = links[link]
        if link != tree.root:
            tree.joints[parents[link]] = joints[parents[link]]
        waiting += reversed([joint.child for joint in joints.values() if joint.parent == link])
    if looped := [name for name in links if name not in tree.links]:
        raise InputError(f"link '{looped[0]}' is in a loop of joints, apart from the rest")
    for joint in tree.joints.values():
        if joint.kind == "floating":
            joint.kind = "fixed"
            tree.floating.append(joint.name)
        if joint.kind not in _KINDS:
            raise InputError(
                f"joint '{joint.name}': its type is '{joint.kind}'; valid: {', '.join(_KINDS)}"
            )
    return tree
