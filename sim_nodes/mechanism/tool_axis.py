"""Which way a link of a user's arm points its tool. Every tool's own frame has it along −z."""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from sim_nodes.core.errors import unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.tree import LinkTree

_QUARTER = math.pi / 2
_TURNS = {
    "x": (0, -_QUARTER, 0),
    "y": (_QUARTER, 0, 0),
    "z": (math.pi, 0, 0),
    "-x": (0, _QUARTER, 0),
    "-y": (-_QUARTER, 0, 0),
    "-z": (0, 0, 0),
}
_LEAST_OFFSET = 0.005  # m
_ALONG = 0.5  # the least cosine between an offset and the axis of a joint that rolls the tool


def _checked(axis: str) -> str:
    if (name := axis.strip().lower().removeprefix("+")) not in ("auto", *_TURNS):
        raise unknown_name("axis", axis, ["auto", *_TURNS])
    return name


ToolAxis = Annotated[str, AfterValidator(_checked)]
TOOL_AXIS = "of `link`, along which the tool points: x, y, z, -x, -y, -z, or `auto` from the URDF"


def _outward(tree: LinkTree, link: str) -> Iterator[Array]:
    """Yield vectors that lead out of the arm, in the root's axes, the most telling first."""
    frames = tree.frames()
    joints = [frames[tree.joints[name].child][:3, 3] for name in tree.carriers()[link]]
    here = frames[link][:3, 3]
    yield here - joints[-1]
    beyond = [link]
    for joint in tree.joints.values():
        beyond += [joint.child] if joint.parent in beyond else []
    yield np.mean([frames[name][:3, 3] for name in beyond], axis=0) - here
    for shape in (tree.links[link].collisions or tree.links[link].visuals)[:1]:
        yield frames[link][:3, :3] @ shape.points().mean(axis=0)
    yield from (here - joint for joint in joints[-2::-1])


def find_tool_axis(tree: LinkTree, link: str) -> str:
    """Return the link's axis that leads away from its wrist, or z if the URDF does not show one."""
    if not (carriers := tree.carriers()[link]):
        return "z"
    frames = tree.frames()
    turn = frames[link][:3, :3]
    last = tree.joints[carriers[-1]]
    roll = frames[last.child][:3, :3] @ last.axis
    offsets = [way for way in _outward(tree, link) if np.linalg.norm(way) > _LEAST_OFFSET]
    if not offsets or last.kind == "prismatic":
        return "z"
    along = [way for way in offsets[:2] if abs(way @ roll) > _ALONG * np.linalg.norm(way)]
    own = (roll * (along[0] @ roll) if along else offsets[0]) @ turn
    index = int(abs(own).argmax())
    return "-" * bool(own[index] < 0) + "xyz"[index]


def tool_placement(tree: LinkTree, link: str, axis: str) -> Array:
    """Return the 4 × 4 turn from the link's frame to the tool's."""
    return placement(rpy=_TURNS[find_tool_axis(tree, link) if axis == "auto" else axis])
