"""Measure slip with a stereo camera and OpenCV, as Mars rovers do. Needs opencv-python."""

import cv2
import numpy as np

from sim_nodes.rover import Rover, RoverConfig

CAMERA = {"type": "stereo_camera", "name": "navcam", "baseline": 0.2, "size": [640, 480]}
CAMERA |= {"position": [0.65, 0, 0.9], "rpy_deg": [0, 35, 0], "colour": False}
world = {"site": {"body": "moon"}, "soil": "lunar", "sun": {"elevation_deg": 25}}
world |= {"terrain": {"slope_deg": 14, "rock_density": 0.05}, "rover": {"sensors": [CAMERA]}}
rover = Rover(RoverConfig.parse(world))


def track(start: np.ndarray, end: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Return where corners have gone, or NaN for those that cannot be followed back."""
    there = cv2.calcOpticalFlowPyrLK(start, end, corners, None, maxLevel=5)[0]
    back = cv2.calcOpticalFlowPyrLK(end, start, there, None, maxLevel=5)[0]
    return np.where(np.hypot(*(back - corners).T)[:, None] < 0.3, there, np.nan)


rover.drive(0.1)
rover.advance(20)
seen = rolled = true = 0.0
for _ in range(10):
    (left, right), odometry, pose = rover.sense("navcam"), rover.odometry, rover.pose
    rover.advance(1.5)
    corners = cv2.goodFeaturesToTrack(left.pixels, 400, 0.002, 12)[:, 0]
    disparity = (corners - track(left.pixels, right.pixels, corners))[:, 0]
    later = track(left.pixels, rover.sense("navcam").left.pixels, corners)
    good = (disparity > 5) & np.isfinite(later[:, 0])
    rays = np.column_stack([corners, np.ones(len(corners))]) @ np.linalg.inv(left.matrix).T
    points = rays[good] * (left.matrix[0, 0] * CAMERA["baseline"] / disparity[good, None])
    shift = cv2.solvePnPRansac(points, later[good], left.matrix, None, reprojectionError=1)[2]
    seen += np.linalg.norm(shift)
    rolled += np.hypot(*np.subtract(rover.odometry, odometry)[:2])
    true += np.linalg.norm(np.subtract(rover.pose, pose)[:3])
print(f"slip by the camera {1 - seen / rolled:.3f}, and in truth {1 - true / rolled:.3f}")
