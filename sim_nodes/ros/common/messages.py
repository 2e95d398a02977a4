"""Between numbers and messages. All go through `float`: an int is corrupted on the wire."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import (
    Point,
    PoseStamped,
    TransformStamped,
    Twist,
    TwistStamped,
    WrenchStamped,
)
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY, ZERO

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
MAP = "map"
Numbers = Sequence[float] | Array
_FARTHEST = 1e9


def to_stamp(seconds: float) -> Any:
    whole, part = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=part)


def from_stamp(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def set_xyz(field: Any, values: Numbers) -> Any:
    field.x, field.y, field.z = map(float, values)
    return field


def set_turn(field: Any, quaternion: Numbers) -> None:
    field.w, field.x, field.y, field.z = map(float, quaternion)


def xyz(field: Any) -> Array:
    """Read a vector or a point, and refuse one that is not finite."""
    values = (field.x, field.y, field.z)
    if not math.hypot(*values) < _FARTHEST:
        raise InputError(f"{values} is not finite, or is beyond {_FARTHEST:g}")
    return np.array(values)


def turn(field: Any) -> Array:
    return np.array([field.w, field.x, field.y, field.z])


def read_twist(message: Any) -> tuple[float, float, float]:
    twist = getattr(message, "twist", message)
    (vx, vy, _), (_, _, wz) = xyz(twist.linear).tolist(), xyz(twist.angular).tolist()
    return vx, vy, wz


def twist_type(stamped: bool) -> Any:
    return TwistStamped if stamped else Twist


def twist(values: Numbers, stamp: Any = None) -> Any:
    """Return (vx, vy, wz) as a Twist or, given a stamp, as a TwistStamped."""
    message = Twist()
    message.linear.x, message.linear.y, message.angular.z = map(float, values)
    if not stamp:
        return message
    return TwistStamped(header=Header(stamp=stamp, frame_id="base_link"), twist=message)


def pose(stamp: Any, frame: str, position: Numbers, quaternion: Numbers = IDENTITY) -> Any:
    message = PoseStamped(header=Header(stamp=stamp, frame_id=frame))
    set_xyz(message.pose.position, position)
    set_turn(message.pose.orientation, quaternion)
    return message


def odometry(
    stamp: Any, frames: tuple[str, str], position: Numbers, quaternion: Numbers, motion: Numbers
) -> Any:
    message = Odometry(header=Header(stamp=stamp, frame_id=frames[0]), child_frame_id=frames[1])
    set_xyz(message.pose.pose.position, position)
    set_turn(message.pose.pose.orientation, quaternion)
    set_xyz(message.twist.twist.linear, motion[:3])
    set_xyz(message.twist.twist.angular, motion[3:])
    return message


def wrench(stamp: Any, frame: str, force: Numbers, torque: Numbers = ZERO) -> Any:
    message = WrenchStamped(header=Header(stamp=stamp, frame_id=frame))
    set_xyz(message.wrench.force, force)
    set_xyz(message.wrench.torque, torque)
    return message


def transform(
    stamp: Any, frames: tuple[str, str], position: Numbers, quaternion: Numbers = IDENTITY
) -> Any:
    message = TransformStamped(
        header=Header(stamp=stamp, frame_id=frames[0]), child_frame_id=frames[1]
    )
    set_xyz(message.transform.translation, position)
    set_turn(message.transform.rotation, quaternion)
    return message


def status(name: str, level: bytes, text: str, values: Mapping[str, object]) -> Any:
    pairs = [
        KeyValue(key=k, value=f"{v:.6g}" if isinstance(v, float) else str(v))
        for k, v in values.items()
    ]
    return DiagnosticStatus(
        level=level, name=name, message=text, hardware_id="sim_nodes", values=pairs
    )


def read_values(message: Any) -> dict[str, str]:
    return {pair.key: pair.value for pair in message.values}


def colour(rgba: Numbers) -> Any:
    red, green, blue, alpha = map(float, (*rgba, 1.0)[:4])
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def marker(
    frame: str,
    name: tuple[str, int],
    kind: int,
    size: Numbers,
    rgba: Numbers,
    points: Iterable[Numbers] = (),
) -> Any:
    """Return a marker with no stamp, so that RViz places it by the newest transform.

    RViz rebuilds one that is `frame_locked` for each frame that it draws, so none is.
    """
    message = Marker(ns=name[0], id=name[1], type=kind, color=colour(rgba))
    message.header.frame_id = frame
    set_xyz(message.scale, size)
    message.points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in points]
    return message


def cloud(stamp: Any, frame: str, names: Sequence[str], rows: Array) -> Any:
    fields = [
        PointField(name=n, offset=4 * i, datatype=PointField.FLOAT32, count=1)
        for i, n in enumerate(names)
    ]
    step = 4 * len(names)
    message = PointCloud2(header=Header(stamp=stamp, frame_id=frame), fields=fields, is_dense=True)
    message.height = 1
    message.width = len(rows)
    message.point_step = step
    message.row_step = step * len(rows)
    message.data.frombytes(rows.astype("<f4").tobytes())
    return message


def read_cloud(message: Any, names: Sequence[str] = "xyz") -> Array:
    """Return a row for each point of a PointCloud2, with the named fields as columns."""
    formats = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}
    fields = {field.name: field for field in message.fields if field.datatype in formats}
    if not set(names) <= set(fields):
        raise InputError(f"the cloud needs the floating-point fields {', '.join(names)}")
    if not message.height * message.width:
        return np.zeros((0, len(names)))
    shape = (message.height, message.width)
    strides = (message.row_step, message.point_step)
    order = ">" if message.is_bigendian else "<"
    columns: list[Array] = []
    for field in (fields[name] for name in names):
        try:
            kind = order + formats[field.datatype]
            columns.append(np.ndarray(shape, kind, message.data, field.offset, strides).ravel())
        except (TypeError, ValueError):
            raise InputError("the cloud's data are shorter than its sizes say") from None
    return np.column_stack(columns).astype(float)
