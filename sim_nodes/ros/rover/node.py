"""The `rover` node, which owns the clock."""

import functools
import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from sim_nodes.core.errors import RefusedError, SimulationError
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.rover.markers import RoverMarkers
from sim_nodes.ros.rover.state import RoverState
from sim_nodes.rover import Rover
from sim_nodes.rover.commander import GROUPS, Commander

_LONGEST_CATCH_UP = 0.5  # real seconds


class RoverNode(SimNode[RoverParameters]):
    def __init__(self) -> None:
        super().__init__("rover", RoverParameters)
        self._rover = Rover(self.params.make_world())
        self._epoch = 0.0  # what a reset has taken off the rover's time: the clock never goes back
        self._state = RoverState(self, self._rover)
        markers = RoverMarkers(self, self._rover)
        self._commander = Commander(self._rover, self._tell_mode)
        self._clock_out = (
            self.create_publisher(Clock, "/clock", 10) if self.params.publish_clock else None
        )
        self._mode_out = self.create_publisher(DiagnosticStatus, "rover/mode/status", LATCHED)
        self._paused, self._fault = False, ""
        self._ticked = time.monotonic()
        self._rated = (self._ticked, 0.0)
        self._released: float | None = None
        self._controller_lost = False

        self.listen(messages.twist_type(self.params.stamped_cmd_vel), "cmd_vel", self._on_twist)
        for group in GROUPS:
            self.listen(JointState, f"rover/cmd/{group}", functools.partial(self._on_joints, group))
        self.listen(String, "rover/mode/command", lambda m: self._commander.start_mode(m.data))
        self.offer("rover/stop", self._commander.stop)
        self.offer("rover/step", self._step)
        self.offer("rover/reset", self._reset)
        self.create_service(SetBool, "rover/pause", self._pause)
        self.every(0.5 / self.params.publish_rate, self._tick)
        self.every(1 / self.params.publish_rate, self._publish)
        self.every(0.5, lambda: markers.draw(self.stamp()))
        self.every(1.0, self._diagnose)
        self._tell_mode("", "idle", "idle", 0.0)
        self.get_logger().info("ready")

    def reconfigure(self, params: RoverParameters, given: set[str]) -> None:
        if params.lockstep != self.params.lockstep:
            self._released, self._controller_lost = None, False

    def seconds(self) -> float:
        return self._epoch + self._rover.time

    def stamp(self) -> Any:
        return messages.to_stamp(self.seconds()) if self.params.publish_clock else super().stamp()

    def _tell_mode(self, name: str, state: str, text: str, progress: float) -> None:
        level = {"refused": ERROR, "failed": ERROR, "cancelled": WARN}.get(state, OK)
        self._mode_out.publish(
            messages.status(name, level, text, {"state": state, "progress": progress})
        )

    def _on_twist(self, message: Any) -> None:
        self._commander.twist(*messages.read_twist(message))
        self._release(message)

    def _on_joints(self, group: str, message: Any) -> None:
        self._commander.joints(group, message)
        self._release(message)

    def _release(self, message: Any) -> None:
        stamped_now = hasattr(message, "header") and message.header.stamp == self.stamp()
        if self.params.lockstep and stamped_now and not self._paused:
            self._released = time.monotonic()
            self._controller_lost = False
            self._advance(self.params.period)
            self._publish()

    def _advance(self, seconds: float) -> None:
        timeout = math.inf if self.params.lockstep else self.params.command_timeout
        try:
            if not self._fault:
                self._commander.advance(seconds, timeout)
        except SimulationError as error:
            self._commander.stop()
            self._fault = f"{error}. It has stopped; `rover/reset` starts it again"
            self.get_logger().error(self._fault)
        if self._clock_out:
            self._clock_out.publish(Clock(clock=self.stamp()))

    def _tick(self) -> None:
        now = time.monotonic()
        elapsed = min(now - self._ticked, _LONGEST_CATCH_UP)
        self._ticked = now
        running = not (self._paused or self.params.lockstep)
        self._advance(elapsed * self.params.real_time_factor * running)
        if self._released and now - self._released > self.params.lockstep_timeout:
            self._released, self._controller_lost = None, True
            self._commander.stop()
            self.get_logger().error("the lock-step controller has gone silent: the brakes are set")

    def _publish(self) -> None:
        if not self._fault:
            self._state.publish(self.stamp(), self.params.publish_tf)

    def _pause(self, request: Any, response: Any) -> Any:
        self._paused, response.success = request.data, True
        return response

    def _step(self) -> None:
        if not (self._paused or self.params.lockstep):
            raise RefusedError("pause the rover first")
        self._advance(self.params.period)
        if self._fault:
            raise RefusedError(self._fault)

    def _reset(self) -> None:
        self._commander.stop()
        self._epoch, self._fault = self.seconds(), ""
        self._rover.reset()

    def _diagnose(self) -> None:
        then, before = self._rated
        self._rated = (time.monotonic(), self.seconds())
        values = {
            "real_time_factor": (self._rated[1] - before) / (self._rated[0] - then),
            "time": self._rover.time,
            "energy": self._rover.energy,
            "belly_force": float(self._rover.plant.rig.belly_force),
        }
        problem = self._fault or (
            "the lock-step controller has gone silent" if self._controller_lost else ""
        )
        usual = "paused" if self._paused else "in lock-step" if self.params.lockstep else "running"
        self.diagnose(ERROR if problem else OK, problem or usual, values)


def main() -> None:
    run_node(RoverNode)
