"""The `slave` node: the far end of the master, and the delay line to it in both directions."""

from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from sim_nodes.ros.common.node import EVERY_CHANGE, SimNode, run_node
from sim_nodes.ros.common.parameters import SlaveParameters


class SlaveNode(SimNode[SlaveParameters]):
    def __init__(self) -> None:
        from sim_nodes.ros.slave.arm import ArmEnd
        from sim_nodes.ros.slave.wall import WallEnd

        super().__init__("slave", SlaveParameters)
        self._far_end = ArmEnd(self) if self.params.remote == "arm" else WallEnd(self)
        self._latches = {"own": False, "rover": False}
        self.offer("slave/stop", lambda: self._on_own(True))
        self.offer("slave/release", lambda: self._on_own(False))
        self._rover_latch = {
            stopped: self.create_client(Trigger, name)
            for stopped, name in ((True, "rover/emergency_stop"), (False, "rover/release"))
        }
        self.listen(Bool, "rover/stopped", self._on_rover_stopped, EVERY_CHANGE)

    def _on_own(self, stopped: bool) -> None:
        """An arm is moved by the rover's node, so that is where its stop is latched."""
        if self.params.remote == "arm" and (stopped or self._latches["own"]):
            self._rover_latch[stopped].call_async(Trigger.Request())
        self._latch("own", stopped)

    def _on_rover_stopped(self, message: Bool) -> None:
        if message.data != self._latches["rover"]:
            self._latch("rover", message.data)

    def _latch(self, whose: str, stopped: bool) -> None:
        """Drop the commands in flight. A real link could not, but a stop button here should."""
        self._latches[whose] = stopped
        self._far_end.stopped = any(self._latches.values())
        self._far_end.halt()

    def reconfigure(self, params: SlaveParameters, given: set[str]) -> None:
        self._far_end.loop.link.configure(params)
        if not self._far_end.modelled and params.round_trip != self.params.round_trip:
            self._far_end.halt()  # so that the controller starts afresh, with gains to suit


def main() -> None:
    run_node(SlaveNode)
