"""An arm's tool, as topics."""

from typing import Any

from sim_nodes.mechanism.arm import TOOL_LINK
from sim_nodes.rover import Rover
from sim_nodes.telemetry import cdr
from sim_nodes.telemetry.cdr import MAP, Topic
from sim_nodes.telemetry.state import Fields, Names

ARM_PERIOD = 0.02  # s


def arm_topics(rover: Rover, names: Names) -> list[Topic]:
    def pose(stamp: Any) -> Fields:
        tool = rover.tool
        place = cdr.vector(tool.position, "geometry_msgs/Point")
        both = cdr.new("geometry_msgs/Pose", position=place, orientation=cdr.quaternion(tool.turn))
        return {"header": cdr.header(stamp, MAP), "pose": both}

    def wrench(stamp: Any) -> Fields:
        return cdr.wrench(stamp, names.frames + TOOL_LINK, rover.tool.wrench)

    return [
        Topic(f"{names.topics}arm/wrench", "geometry_msgs/WrenchStamped", wrench),
        Topic(f"{names.topics}arm/pose", "geometry_msgs/PoseStamped", pose),
        Topic(
            f"{names.topics}arm/scooped_mass",
            "std_msgs/Float64",
            lambda _: {"data": rover.tool.scooped_mass},
        ),
    ]
