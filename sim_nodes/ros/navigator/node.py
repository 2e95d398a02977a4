"""The `navigator` node. It learns the ground from `rover/world`, and pilots each rover in it."""

from std_msgs.msg import String

from sim_nodes.ros.common.node import LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import NavigatorParameters
from sim_nodes.ros.common.rover_messages import read_world
from sim_nodes.ros.navigator.pilot import Pilot


class NavigatorNode(SimNode[NavigatorParameters]):
    def __init__(self) -> None:
        super().__init__("navigator", NavigatorParameters)
        self._pilots = {"": Pilot(self, "")}
        self.listen(String, "rover/world", self._on_world, LATCHED)

    def reconfigure(self, params: NavigatorParameters, given: set[str]) -> None:
        for pilot in self._pilots.values():
            pilot.reconfigure(params)

    def _on_world(self, message: String) -> None:
        names = list(read_world(message).rovers)
        if self.get_namespace().rpartition("/")[2] not in names:  # else it is that rover's own
            for name in set(names) - set(self._pilots):
                self._pilots[name] = Pilot(self, f"{name}/")


def main() -> None:
    run_node(NavigatorNode)
