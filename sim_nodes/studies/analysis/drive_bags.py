"""Read a drive log from a ROS bag: a JointState of the wheels, and a measured pose."""

from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from scipy.spatial.transform import Rotation

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.studies.analysis.drive_logs import DriveLog
from sim_nodes.telemetry.cdr import STORE

_POSES = ("Odometry", "PoseStamped", "PoseWithCovarianceStamped")


def _pose_topic(reader: AnyReader, wanted: str | None) -> str:
    """Wheel odometry knows nothing of slip, so a topic named `odom` is taken only if asked for."""
    topics = sorted({c.topic for c in reader.connections if c.msgtype.split("/")[-1] in _POSES})
    if wanted:
        found = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    else:
        found = [topic for topic in topics if not topic.endswith(("/odom", "/payload_mount"))]
    if len(found) != 1:
        raise InputError(
            "name the topic of the measured pose with --pose-topic. Wheel odometry will not do. "
            f"It has these poses: {', '.join(topics) or 'none'}"
        )
    return found[0]


def _read(reader: AnyReader, topic: str, joints: list[str]) -> tuple[Array, Array]:
    """Return rows of time, position and quaternion (x, y, z, w), and of time and joint speeds."""
    poses = []
    speeds = []
    wanted = [c for c in reader.connections if c.topic == topic or c.msgtype.endswith("JointState")]
    for connection, _, raw in reader.messages(wanted):
        message = vars(reader.deserialize(raw, connection.msgtype))
        time = message["header"].stamp.sec + 1e-9 * message["header"].stamp.nanosec
        if connection.topic == topic:
            pose = getattr(message["pose"], "pose", message["pose"])
            position = [getattr(pose.position, axis) for axis in "xyz"]
            poses.append([time, *position, *(getattr(pose.orientation, axis) for axis in "xyzw")])
        elif set(joints) <= set(
            named := dict(zip(message["name"], message["velocity"], strict=False))
        ):
            speeds.append([time, *(named[joint] for joint in joints)])
    if not speeds:
        raise InputError(f"no JointState has the velocities of {', '.join(joints)}")
    if not poses:
        raise InputError(f"{topic} has no messages")
    return np.unique(poses, axis=0), np.unique(speeds, axis=0)


def read_bag_log(path: Path, mechanism: Mechanism, pose_topic: str | None) -> tuple[DriveLog, str]:
    """Return a bag's log of a rover, and a note on which topic was used.

    Args:
        path: A rosbag2 folder or file, or a ROS 1 bag.
        mechanism: The rover, whose wheel joints a JointState names.
        pose_topic: Of `base_link` in a map whose z is up; else the bag's only one but `odom`.
    """
    joints = [wheel.joint for wheel in mechanism.wheels if wheel.driven]
    try:
        with AnyReader([path], default_typestore=STORE) as reader:
            topic = _pose_topic(reader, pose_topic)
            poses, speeds = _read(reader, topic, joints)
    except (InputError, AnyReaderError, ReaderError, FileNotFoundError) as error:
        raise InputError(f"{path}: {error}") from None
    sound = np.isfinite(poses).all(axis=1) & poses[:, 4:].any(axis=1)
    poses = poses[sound & (speeds[0, 0] <= poses[:, 0]) & (poses[:, 0] <= speeds[-1, 0])]
    if not len(poses):
        raise InputError(f"{path}: {topic} has no pose stamped within the wheels' time")
    roll, _, yaw = Rotation.from_quat(poses[:, 4:]).as_euler("xyz").T
    rates = [
        mechanism.sense(joint) * np.interp(poses[:, 0], speeds[:, 0], speed)
        for joint, speed in zip(joints, speeds.T[1:], strict=True)
    ]
    log = DriveLog(poses[:, 0], poses[:, 1:4], roll, np.unwrap(yaw), np.column_stack(rates))
    return log, f"{path.name}: used {topic}, and the velocities of {', '.join(joints)}"
