"""The `rover` node, which holds a world and owns the clock."""

import functools
import math
import time
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import SetBool

from sim_nodes.core.errors import RefusedError, SimulationError
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR
from sim_nodes.ros.common.node import LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.rover.port import RoverPort
from sim_nodes.ros.rover.state import Names, world_message
from sim_nodes.rover import Rover, World
from sim_nodes.rover.commander import advance

_LONGEST_CATCH_UP = 0.5  # real seconds


class RoverNode(SimNode[RoverParameters]):
    def __init__(self) -> None:
        super().__init__("rover", RoverParameters)
        config = self.params.make_world(self._await_description())
        self._world = World(config) if config.rovers else Rover(config).world
        self._epoch = 0.0  # what a reset has taken off the world's time: the clock never goes back
        self._paused, self._fault = False, ""
        self._ticked = time.monotonic()
        self._rated = (self._ticked, 0.0)
        self._released: float | None = None
        self._releasing: set[RoverPort] = set()
        self._controller_lost = False
        self._clock_out = (
            self.create_publisher(Clock, "/clock", 10) if self.params.publish_clock else None
        )

        self._ports = []
        for name, rover in self._world.rovers.items():
            own = f"{name}/" if config.rovers else ""
            self._ports.append(
                RoverPort(self, rover, Names(own, self.params.frame_prefix + own), self._release)
            )
        self._offer_clock("")
        self.offer("rover/reset", self._reset)
        if config.rovers:
            self.create_publisher(String, "rover/world", LATCHED).publish(world_message(config))
            self.offer("rover/stop", self._stop)
            for port in self._ports:
                self._offer_clock(port.names.topics)
                self.offer(
                    f"{port.names.topics}rover/reset", functools.partial(self._reset_one, port)
                )
        self._fix_links(self.params)
        self.every(0.5 / self.params.publish_rate, self._tick)
        self.every(1 / self.params.publish_rate, self._publish)
        self.every(0.5, self._draw)
        self.every(1.0, self._diagnose)
        self.get_logger().info("ready")

    def _await_description(self) -> str | None:
        if not (topic := self.params.description_topic):
            return None
        heard: list[Any] = []
        subscription = self.create_subscription(String, topic, heard.append, LATCHED)
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not heard:
            self.get_logger().info(f"waiting for a URDF on {topic}", throttle_duration_sec=10)
            executor.spin_once(0.1)
        executor.remove_node(self)
        self.destroy_subscription(subscription)
        return str(heard[0].data)

    def _offer_clock(self, prefix: str) -> None:
        self.offer(f"{prefix}rover/step", self._step)
        self.create_service(SetBool, f"{prefix}rover/pause", self._pause)

    def _fix_links(self, params: RoverParameters) -> None:
        fixed = [transform for port in self._ports for transform in port.state.fixed_transforms]
        if fixed and params.publish_tf:
            self.broadcast_static(fixed)

    def reconfigure(self, params: RoverParameters, given: set[str]) -> None:
        if not hasattr(self, "_ports"):  # it is still waiting for its URDF
            return
        if params.lockstep != self.params.lockstep:
            self._released, self._controller_lost = None, False
        if "publish_tf" in given:
            self._fix_links(params)

    def seconds(self) -> float:
        return self._epoch + self._world.time

    def stamp(self) -> Any:
        return messages.to_stamp(self.seconds()) if self.params.publish_clock else super().stamp()

    def _release(self, port: RoverPort, message: Any) -> None:
        """In lock-step, run a period once every rover has had a command stamped with this time."""
        stamped_now = hasattr(message, "header") and message.header.stamp == self.stamp()
        if self.params.lockstep and stamped_now and not self._paused:
            self._releasing.add(port)
            if len(self._releasing) == len(self._ports):
                self._released, self._controller_lost = time.monotonic(), False
                self._advance(self.params.period)
                self._publish()

    def _stop(self) -> None:
        for port in self._ports:
            port.commander.stop()

    def _advance(self, seconds: float) -> None:
        timeout = math.inf if self.params.lockstep else self.params.command_timeout
        try:
            if seconds and not self._fault:
                self._releasing.clear()
                advance(self._world, [port.commander for port in self._ports], seconds, timeout)
        except SimulationError as error:
            self._stop()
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
            self._stop()
            self.get_logger().error("the lock-step controller has gone silent: the brakes are set")

    def _publish(self) -> None:
        for port in [] if self._fault else self._ports:
            port.state.publish(self.stamp())

    def _draw(self) -> None:
        for port in [] if self._fault else self._ports:
            port.markers.draw(self.stamp())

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
        self._stop()
        self._epoch, self._fault = self.seconds(), ""
        self._world.reset()

    def _reset_one(self, port: RoverPort) -> None:
        if self._fault or len(self._ports) == 1:
            self._reset()
        else:
            port.commander.stop()
            port.rover.reset()

    def _diagnose(self) -> None:
        then, before = self._rated
        self._rated = (time.monotonic(), self.seconds())
        speed = (self._rated[1] - before) / (self._rated[0] - then)
        problem = self._fault or "the lock-step controller has gone silent" * self._controller_lost
        usual = "paused" if self._paused else "in lock-step" if self.params.lockstep else "running"
        for port in self._ports:
            rover = port.rover
            level, text = (ERROR, problem) if problem else port.condition()
            values = {"time": rover.time, "energy": rover.energy, "belly_force": rover.belly_force}
            self.diagnose(
                level, text or usual, {"real_time_factor": speed} | values, port.names.topics
            )


def main() -> None:
    run_node(RoverNode)
