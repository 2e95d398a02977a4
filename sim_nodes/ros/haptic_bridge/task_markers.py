"""Draws a task as the operator knows it: the model's solids, and what has arrived of the rest."""

from collections.abc import Sequence

import numpy as np
import trimesh
from transforms3d.quaternions import rotate_vector
from visualization_msgs.msg import Marker

from sim_nodes.core.jit import Array
from sim_nodes.master.exchange import ServoReport
from sim_nodes.ros.common import messages
from sim_nodes.ros.haptic_bridge.markers import FRAME, cube_markers
from sim_nodes.teleop.tasks.layout import Layout

_SOLID = (0.55, 0.62, 0.7, 0.6)
_GROUND = (0.6, 0.42, 0.3)
_TOOL = (1.0, 0.4, 0.1)
_LED = (0.3, 0.7, 1.0, 0.35)
_LOOSE = (0.45, 0.8, 0.5)
_ARM = (0.92, 0.92, 0.9)
_JOINT = (0.2, 0.2, 0.22)


def _mesh(name: tuple[str, int], parts: Sequence[Array], rgba: Sequence[float]) -> Marker:
    corners = np.vstack([trimesh.convex.convex_hull(p).triangles.reshape(-1, 3) for p in parts])
    return messages.marker(FRAME, name, Marker.TRIANGLE_LIST, (1, 1, 1), rgba, corners)


def _placed(marker: Marker, position: Array, turn: Array) -> Marker:
    messages.set_xyz(marker.pose.position, position)
    messages.set_turn(marker.pose.orientation, turn)
    return marker


class TaskMarkers:
    """`solids` are where they were believed to be, and move as the model is corrected."""

    def __init__(self, layout: Layout) -> None:
        self.solids = (
            cube_markers(FRAME, layout.octrees[: len(layout.task.model)])
            if layout.task.model
            else [_mesh(("solids", 0), layout.convex_solids, _SOLID)]
        )
        if layout.floor is not None:
            ground = messages.marker(
                FRAME,
                ("ground", 0),
                Marker.CUBE_LIST,
                (0.5, 0.5, 0.002),
                _GROUND,
                [(0, 0, layout.floor - 0.001)],
            )
            self.solids.append(ground)
        self._width = layout.gripper.width if layout.gripper else 0.0
        self._top = np.array([0.0, 0.0, max(part[:, 2].max() for part in layout.tool)])
        self._tool = _mesh(("held", 0), layout.tool, _TOOL)
        self._led = _mesh(("led", 0), layout.tool + layout.fingers, _LED)
        self._fingers = [_mesh(("finger", i), [f], _TOOL) for i, f in enumerate(layout.fingers)]
        self._loose = [_mesh(("loose", i), b.parts, _LOOSE) for i, b in enumerate(layout.loose)]

    def moving(self, report: ServoReport) -> list[Marker]:
        """Return the tool that is led, and the far tool, arm and loose bodies as last seen."""
        far = report.far
        tool, turn = report.tool, report.tool_turn
        closing = rotate_vector((0, (self._width - far.opening) / 2, 0), turn)
        joints = far.arm[: far.arm_count]
        chain = np.vstack([joints, tool + rotate_vector(self._top, turn)])
        return [
            _placed(self._tool, tool, turn),
            _placed(self._led, far.led_tool[:3], far.led_tool[3:]),
            *(
                _placed(f, tool + side * closing, turn)
                for f, side in zip(self._fingers, (-1, 1), strict=False)
            ),
            *(
                _placed(m, pose[:3], pose[3:])
                for m, pose in zip(self._loose, far.bodies, strict=False)
            ),
            messages.marker(FRAME, ("arm", 0), Marker.LINE_STRIP, [0.012] * 3, _ARM, chain),
            messages.marker(FRAME, ("arm", 1), Marker.SPHERE_LIST, [0.025] * 3, _JOINT, joints),
        ]
