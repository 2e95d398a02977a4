"""The haptic scene as RViz shows it, and the handle by which RViz moves the simulated hand."""

from collections.abc import Callable, Sequence

import numpy as np
from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    InteractiveMarkerUpdate,
    Marker,
    MarkerArray,
)
from visualization_msgs.srv import GetInteractiveMarkers

from sim_nodes.core.jit import Array
from sim_nodes.haptics import Octree
from sim_nodes.haptics.geometry.tool import Polyhedra
from sim_nodes.master.exchange import ServoReport
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import AnyNode

FRAME = "haptic_base"
_MOST_CUBES = 6000  # an object; a finer one is drawn from a coarser level of its tree
_COLOURS = ((0.55, 0.62, 0.7), (0.75, 0.5, 0.35), (0.45, 0.7, 0.5), (0.7, 0.6, 0.8))
_TOOL = (1.0, 0.4, 0.1, 0.45)  # see-through, for the contacts inside it
_FORCE = (1.0, 0.9, 0.2)
_CONTACT = (1.0, 0.0, 1.0)
_HAND = (0.3, 0.7, 1.0)
_HALF = 0.5**0.5


def cube_markers(frame: str, solids: Sequence[Octree]) -> list[Marker]:
    """Return the filled leaves, a marker for each size. `id // 32` is the object's index."""
    markers = []
    most = _MOST_CUBES / max(len(solids) / 2, 1)
    for index, solid in enumerate(solids):
        smallest = solid.resolution
        while len((leaves := solid.leaves(0.99 * smallest)).sides) > most:
            smallest *= 2
        for level, side in enumerate(np.unique(leaves.sides)):
            centres = leaves.centres[leaves.sides == side].tolist()
            name = ("octree", 32 * index + level)
            rgb = np.multiply(_COLOURS[index % len(_COLOURS)], 1 - 0.08 * min(level, 4))
            markers.append(
                messages.marker(frame, name, Marker.CUBE_LIST, [0.95 * side] * 3, rgb, centres)
            )
    return markers


def scene_markers(cubes: list[Marker], shifts: Array) -> MarkerArray:
    for marker in cubes:
        if marker.id // 32 < len(shifts):
            messages.set_xyz(marker.pose.position, shifts[marker.id // 32])
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *cubes])


def tool_markers(frame: str, scale: float, tool: Polyhedra, report: ServoReport) -> MarkerArray:
    if tool.radius:
        corners = tool.faces.triangles().reshape(-1, 3)
        body = messages.marker(frame, ("tool", 0), Marker.TRIANGLE_LIST, (1, 1, 1), _TOOL, corners)
    else:
        body = messages.marker(frame, ("tool", 0), Marker.SPHERE, [0.008 * scale] * 3, _TOOL)
    messages.set_xyz(body.pose.position, report.tool)
    messages.set_turn(body.pose.orientation, report.tool_turn)
    points = report.contact_points[: report.contacts]
    contacts = messages.marker(
        frame, ("contacts", 0), Marker.SPHERE_LIST, [0.009 * scale] * 3, _CONTACT, points
    )
    ends = [report.tool, report.tool + 0.02 * scale * report.force]
    arrow = messages.marker(
        frame, ("force", 0), Marker.ARROW, scale * np.array([0.003, 0.007, 0.008]), _FORCE, ends
    )
    hand = messages.marker(frame, ("hand", 0), Marker.SPHERE, [0.005 * scale] * 3, _HAND)
    messages.set_xyz(hand.pose.position, report.position)
    contacts.action = Marker.ADD if len(points) else Marker.DELETE
    arrow.action = Marker.ADD if report.force.any() else Marker.DELETE
    return MarkerArray(markers=[body, contacts, arrow, hand])


def offer_handle(node: AnyNode, move: Callable[[PoseStamped], None]) -> None:
    """Serve one interactive marker, under `haptic/handle`."""
    handle = InteractiveMarker(name="hand", description="hand", scale=0.06)
    handle.header.frame_id = FRAME
    for axis in np.eye(3):
        control = InteractiveMarkerControl(
            name=str(axis), interaction_mode=InteractiveMarkerControl.MOVE_AXIS
        )
        messages.set_turn(control.orientation, (_HALF, *_HALF * axis))
        handle.controls.append(control)

    def on_feedback(feedback: InteractiveMarkerFeedback) -> None:
        if feedback.event_type == InteractiveMarkerFeedback.POSE_UPDATE:
            move(PoseStamped(pose=feedback.pose))
            handle.pose = feedback.pose

    def describe(
        _: GetInteractiveMarkers.Request, response: GetInteractiveMarkers.Response
    ) -> GetInteractiveMarkers.Response:
        response.markers = [handle]
        return response

    node.create_publisher(InteractiveMarkerUpdate, "haptic/handle/update", 100)
    node.listen(InteractiveMarkerFeedback, "haptic/handle/feedback", on_feedback)
    node.create_service(GetInteractiveMarkers, "haptic/handle/get_interactive_markers", describe)
