"""The `slave` node: the far end of the master, and the delay line to it in both directions."""

from sim_nodes.ros.common.node import SimNode, run_node
from sim_nodes.ros.common.parameters import SlaveParameters


class SlaveNode(SimNode[SlaveParameters]):
    def __init__(self) -> None:
        from sim_nodes.ros.slave.arm import ArmSlave
        from sim_nodes.ros.slave.wall import WallSlave

        super().__init__("slave", SlaveParameters)
        self._far_end = ArmSlave(self) if self.params.remote == "arm" else WallSlave(self)

    def reconfigure(self, params: SlaveParameters, given: set[str]) -> None:
        for line in self._far_end.lines:
            line.config = params


def main() -> None:
    run_node(SlaveNode)
