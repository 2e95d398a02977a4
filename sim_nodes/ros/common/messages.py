"""Reading rclpy messages, and making them from the fields that `core.fields` builds."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import (
    Point,
    PoseStamped,
    Quaternion,
    TransformStamped,
    Twist,
    TwistStamped,
    Vector3,
    WrenchStamped,
)
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sim_nodes.core import fields
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import Numbers
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY, ZERO

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
_Message = TypeVar("_Message")
_FARTHEST = 1e9


def fill(message: _Message, values: Mapping[str, object]) -> _Message:
    """Set a message's fields from plain data, and return it."""
    for name, value in values.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


def to_stamp(seconds: float) -> Time:
    return fill(Time(), fields.stamp(seconds))


def from_stamp(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def set_xyz(field: _Message, values: Numbers) -> _Message:
    return fill(field, fields.vector(values))


def set_turn(field: Quaternion, quaternion: Numbers) -> None:
    fill(field, fields.quaternion(quaternion))


def xyz(field: Vector3 | Point) -> Array:
    """Read a vector or a point, and refuse one that is not finite."""
    values = (field.x, field.y, field.z)
    if not math.hypot(*values) < _FARTHEST:
        raise InputError(f"{values} is not finite, or is beyond {_FARTHEST:g}")
    return np.array(values)


def turn(field: Quaternion) -> Array:
    """Read a quaternion as (w, x, y, z)."""
    return np.array([field.w, field.x, field.y, field.z])


def read_twist(message: Twist | TwistStamped) -> tuple[float, float, float]:
    twist = message.twist if isinstance(message, TwistStamped) else message
    vx, vy, _ = xyz(twist.linear).tolist()
    return vx, vy, float(xyz(twist.angular)[2])


def twist_type(stamped: bool) -> type[Twist | TwistStamped]:
    return TwistStamped if stamped else Twist


def twist(values: Numbers, stamp: Time | None = None) -> Twist | TwistStamped:
    """Return (vx, vy, wz) as a Twist or, given a stamp, as a TwistStamped."""
    vx, vy, wz = values
    message = fill(Twist(), fields.twist((vx, vy, 0, 0, 0, wz)))
    if not stamp:
        return message
    return TwistStamped(header=Header(stamp=stamp, frame_id="base_link"), twist=message)


def pose(stamp: Time, frame: str, position: Numbers, quaternion: Numbers = IDENTITY) -> PoseStamped:
    return fill(PoseStamped(), fields.pose_stamped(stamp, frame, position, quaternion))


def odometry(
    stamp: Time, frames: tuple[str, str], position: Numbers, quaternion: Numbers, motion: Numbers
) -> Odometry:
    return fill(Odometry(), fields.odometry(stamp, frames, position, quaternion, motion))


def wrench(stamp: Time, frame: str, force: Numbers, torque: Numbers = ZERO) -> WrenchStamped:
    return fill(WrenchStamped(), fields.wrench_stamped(stamp, frame, force, torque))


def transform(
    stamp: Time, frames: tuple[str, str], position: Numbers, quaternion: Numbers = IDENTITY
) -> TransformStamped:
    return fill(TransformStamped(), fields.transform_stamped(stamp, frames, position, quaternion))


def status(name: str, level: bytes, text: str, values: Mapping[str, object]) -> DiagnosticStatus:
    pairs = [
        KeyValue(key=k, value=f"{v:.6g}" if isinstance(v, float) else str(v))
        for k, v in values.items()
    ]
    return DiagnosticStatus(
        level=level, name=name, message=text, hardware_id="sim_nodes", values=pairs
    )


def read_values(message: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in message.values}


def colour(rgba: Numbers) -> ColorRGBA:
    red, green, blue, alpha = map(float, (*rgba, 1.0)[:4])
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def marker(
    frame: str,
    name: tuple[str, int],
    kind: int,
    size: Numbers,
    rgba: Numbers,
    points: Iterable[Numbers] = (),
) -> Marker:
    """Return a marker with no stamp, so that RViz places it by the newest transform.

    RViz rebuilds one that is `frame_locked` for each frame that it draws, so none is.
    """
    message = Marker(ns=name[0], id=name[1], type=kind, color=colour(rgba))
    message.header.frame_id = frame
    set_xyz(message.scale, size)
    message.points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in points]
    return message


def cloud(stamp: Time, frame: str, names: Sequence[str], rows: Array) -> PointCloud2:
    points = np.ascontiguousarray(rows, "<f4").reshape(-1).view([(name, "<f4") for name in names])
    values = fields.point_cloud(points)
    del values["data"]  # rclpy would check it byte by byte
    columns = cast(list[fields.Fields], values.pop("fields"))
    message = PointCloud2(
        header=Header(stamp=stamp, frame_id=frame),
        fields=[fill(PointField(), column) for column in columns],
    )
    message.data.frombytes(points.tobytes())
    return fill(message, values)


def read_cloud(message: PointCloud2, names: Sequence[str] = "xyz") -> Array:
    """Return a row for each point of a PointCloud2, with the named fields as columns."""
    formats = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}
    found = {field.name: field for field in message.fields if field.datatype in formats}
    if not set(names) <= set(found):
        raise InputError(f"the cloud needs the floating-point fields {', '.join(names)}")
    if not message.height * message.width:
        return np.zeros((0, len(names)))
    shape = (message.height, message.width)
    strides = (message.row_step, message.point_step)
    order = ">" if message.is_bigendian else "<"
    columns: list[Array] = []
    for field in (found[name] for name in names):
        try:
            kind = order + formats[field.datatype]
            columns.append(np.ndarray(shape, kind, message.data, field.offset, strides).ravel())
        except (TypeError, ValueError):
            raise InputError("the cloud's data are shorter than its sizes say") from None
    return np.column_stack(columns).astype(float)
