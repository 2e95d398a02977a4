"""What the rover's depth camera sees of the ground around its tool."""

import itertools

import numpy as np

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.arm import TOOL_LINK, arm_scale, tool_shape
from sim_nodes.mechanism.urdf.shapes import transformed
from sim_nodes.rover import Rover
from sim_nodes.sensors.cameras import DepthCamera
from sim_nodes.sensors.pinhole import Picture

_AROUND = 0.8  # m from the tip, on the default rover
_ARM_RADIUS = 0.07  # m
_TOOL_MARGIN = 0.005  # m


def depth_camera(rover: Rover) -> DepthCamera | None:
    return next((s for s in rover.mechanism.sensors.values() if isinstance(s, DepthCamera)), None)


def ground_cloud(rover: Rover) -> Array:
    """Return the first depth camera's points near the tool, in the map, without its own body's."""
    mechanism = rover.mechanism
    camera = depth_camera(rover)
    if not (camera and mechanism.arm):
        raise RefusedError("this needs a rover with an `arm` and a `depth_camera`")
    picture = rover.sense(camera.name)
    tool = rover.link_pose(TOOL_LINK)
    scale = arm_scale(mechanism)
    assert isinstance(picture, Picture)
    points = transformed(rover.link_pose(camera.reading_frame), picture.points)
    points = points[np.hypot(*(points - tool[:3, 3]).T[:2]) < _AROUND * scale]

    x, y, _ = transformed(np.linalg.inv(rover.link_pose(mechanism.base)), points).T
    behind, ahead, aside = mechanism.footprint
    points = points[np.max([-behind - x, x - ahead, abs(y) - aside], axis=0) > _ARM_RADIUS * scale]

    shape = tool_shape(mechanism.arm, scale)
    corners = np.vstack([part.points() for part in shape.shapes])
    own = transformed(np.linalg.inv(tool), points)
    kept = (
        (own < corners.min(axis=0) - _TOOL_MARGIN) | (own > corners.max(axis=0) + _TOOL_MARGIN)
    ).any(axis=1)
    links = {frame.joint: link for link, frame in mechanism.frames.items()}
    joints = [rover.link_pose(links[joint])[:3, 3] for joint in mechanism.groups["arm"]]
    for start, end in itertools.pairwise([*joints, transformed(tool, np.array(shape.top))]):
        along = ((points - start) @ (end - start) / (np.square(end - start).sum() + 1e-12)).clip(
            0, 1
        )
        kept &= (
            np.linalg.norm(points - start - np.outer(along, end - start), axis=1)
            > _ARM_RADIUS * scale
        )
    return points[kept]
