"""A manipulation task, run live: what the servo is given, and how it is drawn."""

from functools import partial
from pathlib import Path

import numpy as np
from transforms3d.quaternions import mat2quat, rotate_vector
from visualization_msgs.msg import Marker

from sim_nodes.master.exchange import ServoReport
from sim_nodes.master.profile import Ratings
from sim_nodes.ros.common import messages
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.studies.scenarios.loading import load_manipulation
from sim_nodes.teleop.manipulation.scheme import Manipulation, ManipulationConfig
from sim_nodes.teleop.workcell.tasks import BALL, PEG

_SOLID = (0.55, 0.62, 0.7, 0.5)
_TOOL = (1.0, 0.4, 0.1)
_ARM = (0.92, 0.92, 0.9)
_JOINT = (0.2, 0.2, 0.22)


class LiveTask:
    def __init__(self, file: Path, master: Ratings) -> None:
        scenario = load_manipulation(file)
        own = {name: getattr(scenario, name) for name in ManipulationConfig.model_fields}
        self._config = config = ManipulationConfig.parse(own)
        self.make_remote = partial(Manipulation, config)
        self.make_remote(master)  # so that it is refused here, if at all
        self._solids = []
        for index, (size, pose) in enumerate(config.real_solids()):
            solid = messages.marker(FRAME, ("solids", index), Marker.CUBE, size, _SOLID)
            messages.set_xyz(solid.pose.position, pose[:3, 3])
            messages.set_turn(solid.pose.orientation, mat2quat(pose[:3, :3]))
            self._solids.append(solid)

    def describe(self) -> str:
        config = self._config
        return f"{config.task.name} with {config.controller}, {config.delay:g} s late"

    def markers(self, report: ServoReport) -> list[Marker]:
        """Return the solids, the tool, and the arm as a line through its joints."""
        has_peg = self._config.task.has_peg
        size = PEG if has_peg else (BALL, BALL, BALL)
        kind = Marker.CUBE if has_peg else Marker.SPHERE
        tool = messages.marker(FRAME, ("held", 0), kind, size, _TOOL)
        half = rotate_vector((0, 0, size[2] / 2), report.tool_turn)
        messages.set_xyz(tool.pose.position, report.tool + half)
        messages.set_turn(tool.pose.orientation, report.tool_turn)
        joints = report.arm_points[: report.arm_point_count]
        chain = np.vstack([joints, report.tool + 2 * half])
        return [
            *self._solids,
            tool,
            messages.marker(FRAME, ("arm", 0), Marker.LINE_STRIP, [0.012] * 3, _ARM, chain),
            messages.marker(FRAME, ("arm", 1), Marker.SPHERE_LIST, [0.025] * 3, _JOINT, joints),
        ]
