"""An arm's tool, as topics."""

from sim_nodes.core import fields
from sim_nodes.core.fields import MAP, Fields
from sim_nodes.mechanism.arm import TOOL_LINK
from sim_nodes.rover import Rover
from sim_nodes.telemetry.cdr import Topic
from sim_nodes.telemetry.state import Names

ARM_PERIOD = 0.02  # s


def arm_topics(rover: Rover, names: Names) -> list[Topic]:
    def pose(stamp: Fields) -> Fields:
        tool = rover.tool
        return fields.pose_stamped(stamp, MAP, tool.position, tool.turn)

    def wrench(stamp: Fields) -> Fields:
        force, torque = rover.tool.wrench.reshape(2, 3)
        return fields.wrench_stamped(stamp, names.frames + TOOL_LINK, force, torque)

    def scooped_mass(_: Fields) -> Fields:
        return {"data": rover.tool.scooped_mass}

    return [
        Topic(f"{names.topics}arm/wrench", "geometry_msgs/WrenchStamped", wrench),
        Topic(f"{names.topics}arm/pose", "geometry_msgs/PoseStamped", pose),
        Topic(f"{names.topics}arm/scooped_mass", "std_msgs/Float64", scooped_mass),
    ]
