"""KISS-ICP on a bag's point clouds, beside the wheels' odometry. Needs `pip install kiss-icp`.

Usage: python benchmarks/lidar_odometry.py BAG PICTURE
"""

import sys
from pathlib import Path

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP
from matplotlib.figure import Figure
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

config = KISSConfig()
config.data.min_range, config.data.max_range, config.data.deskew = 3.0, 40.0, False
config.mapping.voxel_size = config.data.max_range / 100  # as its own loader sets it
icp, latest, rows, first = KissICP(config), {}, [], None


def matrix(position: object, turn: object) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat([getattr(turn, axis) for axis in "xyzw"]).as_matrix()
    pose[:3, 3] = [getattr(position, axis) for axis in "xyz"]
    return pose


with AnyReader([Path(sys.argv[1])]) as bag:
    wanted = [
        c
        for c in bag.connections
        if c.topic in ("/points", "/odom", "/rover/ground_truth", "/tf_static")
    ]
    for connection, _, data in bag.messages(wanted):
        latest[connection.topic] = message = bag.deserialize(data, connection.msgtype)
        if connection.topic == "/points":
            (fixed,) = (
                t.transform
                for t in latest["/tf_static"].transforms
                if t.child_frame_id == message.header.frame_id
            )
            mount = matrix(fixed.translation, fixed.rotation)
            poses = (latest[topic].pose.pose for topic in ("/rover/ground_truth", "/odom"))
            truth, wheels = (matrix(pose.position, pose.orientation) for pose in poses)
            first = truth @ mount if first is None else first
            icp.register_frame(
                message.data.view("f4").reshape(-1, 4)[:, :3].astype(float), np.zeros(0)
            )
            rows.append(
                [
                    pose[:3, 3]
                    for pose in (truth, first @ icp.last_pose @ np.linalg.inv(mount), wheels)
                ]
            )

tracks = dict(
    zip(("truth", "KISS-ICP", "wheel odometry"), np.transpose(rows, (1, 0, 2)), strict=True)
)
driven = np.append(0, np.linalg.norm(np.diff(tracks["truth"], axis=0), axis=1).cumsum())
figure = Figure(figsize=(9.5, 3.4), layout="constrained")
plan, errors = figure.subplots(1, 2)
for (name, track), style in zip(tracks.items(), ("k", "C0--", "C1"), strict=True):
    plan.plot(*track[:, :2].T, style, label=name)
    if name != "truth":
        error = np.linalg.norm(
            (track - tracks["truth"])[:, : 3 if name == "KISS-ICP" else 2], axis=1
        )
        errors.plot(driven, error, style)
        print(
            f"{name}: ends {error[-1]:.2f} m out, or {error[-1] / driven[-1]:.2%} of "
            f"{driven[-1]:.1f} m"
        )
plan.set(xlabel="east, m", ylabel="north, m", aspect="equal")
errors.set(xlabel="distance driven, m", ylabel="error, m")
plan.legend()
figure.savefig(sys.argv[2], dpi=100)
