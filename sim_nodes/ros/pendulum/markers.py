"""The pendulum as RViz shows it."""

from collections.abc import Collection, Sequence

from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.core.jit import Array
from sim_nodes.ros.common.messages import marker
from sim_nodes.teleop import payload

FRAME = "pendulum_base"
_COLOURS = ((0.2, 0.6, 1.0), (1.0, 0.75, 0.2), (1.0, 0.3, 0.35))
_ROD = (0.9, 0.9, 0.92)
_JOINT = (0.15, 0.15, 0.2)
_TOOL = (1.0, 0.4, 0.1)


def pendulum_markers(
    joints: Array, traces: Sequence[Collection[Point]], tool: Array | None
) -> MarkerArray:
    """Draw rows of (x, y, z), up to three traces of Points, and a tool at (x, z)."""
    markers = [
        marker(FRAME, ("rods", 0), Marker.LINE_STRIP, (0.025, 0, 0), _ROD, joints),
        marker(FRAME, ("joints", 0), Marker.SPHERE_LIST, (0.06,) * 3, _JOINT, joints),
    ]
    for index, rgb in enumerate(_COLOURS):
        line = marker(FRAME, ("traces", index), Marker.LINE_STRIP, (0.008, 0, 0), rgb)
        line.points = list(traces[index]) if index < len(traces) else []
        line.action = Marker.ADD if len(line.points) > 1 else Marker.DELETE
        markers.append(line)
    places = [] if tool is None else [(tool[0], 0, tool[1])]
    size = (1.4 * payload.RADIUS,) * 3
    ball = marker(FRAME, ("tool", 0), Marker.SPHERE_LIST, size, _TOOL, places)
    ball.action = Marker.ADD if places else Marker.DELETE
    return MarkerArray(markers=[*markers, ball])
