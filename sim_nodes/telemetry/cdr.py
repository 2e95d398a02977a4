"""Standard messages, and their bytes."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from sim_nodes.core.jit import Array

STORE: Any = get_typestore(Stores.ROS2_JAZZY)
MAP = "map"
Numbers = Sequence[float] | Array


class Topic(NamedTuple):
    """`make(stamp)` gives the fields of its message as things are now."""

    name: str
    kind: str  # such as `nav_msgs/Odometry`
    make: Callable[[Any], dict[str, Any]]
    latched: bool = False
    best_effort: bool = False

    def serialise(self, seconds: float) -> memoryview:
        whole, part = divmod(round(seconds * 1e9), 10**9)
        stamp = new("builtin_interfaces/Time", sec=whole, nanosec=part)
        return STORE.serialize_cdr(new(self.kind, **self.make(stamp)), full_name(self.kind))


def full_name(kind: str) -> str:
    return kind if "/msg/" in kind else kind.replace("/", "/msg/")


def _blank(node: int, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return new(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (inner, element), count = detail
    plain = inner == Nodetype.BASE and element[0] != "string"
    return np.zeros(count * (node == Nodetype.ARRAY), element[0]) if plain else []


@cache
def _template(kind: str) -> tuple[Any, dict[str, Any]]:
    fields = STORE.fielddefs[full_name(kind)][1]
    return STORE.types[full_name(kind)], {name: _blank(*field) for name, field in fields}


def new(kind: str, /, **fields: Any) -> Any:
    """Return a message. The fields that are not given are zero or empty."""
    make, blanks = _template(kind)
    return make(**blanks | fields)


def header(stamp: Any, frame: str = "") -> Any:
    return _template("std_msgs/Header")[0](stamp, frame)


def vector(values: Numbers, kind: str = "geometry_msgs/Vector3") -> Any:
    return _template(kind)[0](*values)


def quaternion(wxyz: Numbers) -> Any:
    return _template("geometry_msgs/Quaternion")[0](*wxyz[1:], wxyz[0])


def transform(stamp: Any, frames: tuple[str, str], position: Numbers, turn: Numbers) -> Any:
    moved = _template("geometry_msgs/Transform")[0](vector(position), quaternion(turn))
    return _template("geometry_msgs/TransformStamped")[0](
        header(stamp, frames[0]), frames[1], moved
    )


def odometry(
    stamp: Any,
    frames: tuple[str, str],
    position: Numbers,
    turn: Numbers,
    motion: Numbers,
    variances: tuple[Numbers, Numbers] = ((0.0,) * 6, (0.0,) * 6),
) -> dict[str, Any]:
    """Return an Odometry's fields. `variances` are of the pose and of the twist."""
    place = vector(position, "geometry_msgs/Point")
    pose = new("geometry_msgs/Pose", position=place, orientation=quaternion(turn))
    twist = new("geometry_msgs/Twist", linear=vector(motion[:3]), angular=vector(motion[3:]))
    of_pose, of_twist = (np.diag(each).ravel() for each in variances)
    return {
        "header": header(stamp, frames[0]),
        "child_frame_id": frames[1],
        "pose": new("geometry_msgs/PoseWithCovariance", pose=pose, covariance=of_pose),
        "twist": new("geometry_msgs/TwistWithCovariance", twist=twist, covariance=of_twist),
    }


def wrench(stamp: Any, frame: str, values: Numbers) -> dict[str, Any]:
    """Return a WrenchStamped's fields, for a force and then a torque."""
    both = new("geometry_msgs/Wrench", force=vector(values[:3]), torque=vector(values[3:]))
    return {"header": header(stamp, frame), "wrench": both}
