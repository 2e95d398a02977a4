"""The fields of ROS messages, as plain data. Each message is built here and nowhere else.

A message is a dict by field name, with a dict for each nested message. Fields that are left out
are zero or empty. `telemetry.cdr` turns that into bytes, and `ros.common.messages` into an rclpy
object. Quaternions are given as (w, x, y, z).
"""

from collections.abc import Sequence

import numpy as np

from sim_nodes.core.jit import Array

MAP = "map"
Fields = dict[str, object]
Numbers = Sequence[float] | Array
_NO_VARIANCE = (0.0,) * 6
_POINT_TYPES = {"<u2": 4, "<f4": 7}  # PointField's UINT16 and FLOAT32


def stamp(seconds: float) -> Fields:
    whole, part = divmod(round(seconds * 1e9), 10**9)
    return {"sec": whole, "nanosec": part}


def header(time: object, frame: str = "") -> Fields:
    return {"stamp": time, "frame_id": frame}


def vector(values: Numbers) -> Fields:
    """Return a Vector3 or a Point. All go through `float`: an int is corrupted on the wire."""
    x, y, z = values
    return {"x": float(x), "y": float(y), "z": float(z)}


def quaternion(values: Numbers) -> Fields:
    return {"w": float(values[0])} | vector(values[1:])


def pose(position: Numbers, orientation: Numbers) -> Fields:
    return {"position": vector(position), "orientation": quaternion(orientation)}


def pose_stamped(time: object, frame: str, position: Numbers, orientation: Numbers) -> Fields:
    return {"header": header(time, frame), "pose": pose(position, orientation)}


def twist(motion: Numbers) -> Fields:
    """Return a Twist of a linear and then an angular velocity."""
    return {"linear": vector(motion[:3]), "angular": vector(motion[3:])}


def wrench_stamped(time: object, frame: str, force: Numbers, torque: Numbers) -> Fields:
    wrench = {"force": vector(force), "torque": vector(torque)}
    return {"header": header(time, frame), "wrench": wrench}


def transform_stamped(
    time: object, frames: tuple[str, str], position: Numbers, orientation: Numbers
) -> Fields:
    """Return the pose of the second frame in the first."""
    transform = {"translation": vector(position), "rotation": quaternion(orientation)}
    return {"header": header(time, frames[0]), "child_frame_id": frames[1], "transform": transform}


def odometry(
    time: object,
    frames: tuple[str, str],
    position: Numbers,
    orientation: Numbers,
    motion: Numbers,
    variances: tuple[Numbers, Numbers] = (_NO_VARIANCE, _NO_VARIANCE),
) -> Fields:
    """Return an Odometry. `variances` are of the pose and of the twist."""
    of_pose, of_twist = (np.diag(each).ravel() for each in variances)
    return {
        "header": header(time, frames[0]),
        "child_frame_id": frames[1],
        "pose": {"pose": pose(position, orientation), "covariance": of_pose},
        "twist": {"twist": twist(motion), "covariance": of_twist},
    }


def point_cloud(points: Array) -> Fields:
    """Return a PointCloud2, without its header, with the named fields of a structured array."""
    columns = [
        {"name": name, "offset": offset, "datatype": _POINT_TYPES[kind.str], "count": 1}
        for name, (kind, offset, *_) in (points.dtype.fields or {}).items()
    ]
    return {
        "height": 1,
        "width": len(points),
        "fields": columns,
        "point_step": points.itemsize,
        "row_step": points.nbytes,
        "data": points.view(np.uint8),
        "is_dense": True,
    }
