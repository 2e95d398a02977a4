"""The `rover` node, which holds a world and owns the clock."""

import functools
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from sim_nodes.core.errors import RefusedError
from sim_nodes.ros.common.messages import ERROR
from sim_nodes.ros.common.node import LATCHED, run_node
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.rover.host import WorldHost
from sim_nodes.ros.rover.outlet import Outlet
from sim_nodes.ros.rover.port import RoverPort
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.control.history import History
from sim_nodes.rover.control.recording import Recorder
from sim_nodes.telemetry.cdr import Topic
from sim_nodes.telemetry.state import world_topic

_LONGEST_CATCH_UP = 0.5  # real seconds
_CLOCK = Topic("/clock", "rosgraph_msgs/Clock", lambda stamp: {"clock": stamp})


class RoverNode(WorldHost):
    """Given a `control` and not `live`, it has no timers, and runs only when `step` is called."""

    def __init__(
        self, control: CommandExecutor | None = None, live: bool = True, **options: object
    ) -> None:
        super().__init__("rover", RoverParameters, **options)
        self.paused = not live
        self._controller_lost = False
        self._heard_urdf = None if control else self._await_description()
        self.control = control or CommandExecutor(self.params.make_world(self._heard_urdf))
        self.control.on_mode = lambda rover, status: self._ports[rover].publish_mode(status)
        record = self.params.record
        world = self.control.world
        self._recorder = Recorder(self.control, Path(record).expanduser()) if record else None
        self._ticked = time.monotonic()
        self._ticks = 0
        self._rated = (self._ticked, self.seconds())
        self._work = {name: rover.energy for name, rover in world.rovers.items()}
        self._released: float | None = None
        self._releasing: set[RoverPort] = set()
        self._clock_out = Outlet(self, [_CLOCK] if self.params.publish_clock else [])
        self._ports = {
            name: RoverPort(self, rover, self._release) for name, rover in world.rovers.items()
        }
        self._next: Callable[[], RoverNode] | None = None  # what makes the node of a new world
        self._stopped_out: list[Publisher] = []
        self._offer_world("")
        self.offer("rover/scenario", History(self.control).scenario)
        if world.config.rovers:
            Outlet(self, [world_topic("rover/world", world)]).publish()
            self.offer("rover/stop", lambda: self.obey(commands.Stop()))
            for name in self._ports:
                self._offer_world(name)
        self._tell_stopped()
        if find_spec("simulation_interfaces"):
            from sim_nodes.ros.rover.standard import StandardServices

            StandardServices(self)
        self.reconfigure(self.params, {"publish_tf", "lockstep"})
        if live:
            self.every(0.5 / self.params.publish_rate, self._tick)
            self.every(0.5, self._draw)
            self.every(1.0, self._diagnose)
            self.get_logger().info("ready")

    def destroy_node(self) -> None:
        if self._recorder:
            self._recorder.close()
        super().destroy_node()

    def _await_description(self) -> str | None:
        if not (topic := self.params.description_topic):
            return None
        heard: list[String] = []
        subscription = self.create_subscription(String, topic, heard.append, LATCHED)
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not heard:
            self.get_logger().info(f"waiting for a URDF on {topic}", throttle_duration_sec=10)
            executor.spin_once(0.1)
        executor.remove_node(self)
        self.destroy_subscription(subscription)
        return str(heard[0].data)

    def _offer_world(self, rover: str) -> None:
        """Offer what goes for the whole world, in its own namespace or in a rover's."""
        prefix = f"{rover}/" if rover else ""
        self.offer(f"{prefix}rover/step", lambda: self.step(self.params.period))
        self.offer(
            f"{prefix}rover/reset", functools.partial(self.obey, commands.Reset(rover=rover))
        )
        self.create_service(SetBool, f"{prefix}rover/pause", self._pause)
        self.offer(f"{prefix}rover/emergency_stop", lambda: self._latch(commands.EmergencyStop()))
        self.offer(f"{prefix}rover/release", lambda: self._latch(commands.Release()))
        self._stopped_out.append(self.create_publisher(Bool, f"{prefix}rover/stopped", LATCHED))

    def _latch(self, command: commands.EmergencyStop | commands.Release) -> None:
        if self.control.stopped != isinstance(command, commands.EmergencyStop):
            self.obey(command)
            self._tell_stopped()

    def _tell_stopped(self) -> None:
        for publisher in self._stopped_out:
            publisher.publish(Bool(data=self.control.stopped))

    def reconfigure(self, params: RoverParameters, given: set[str]) -> None:
        if not hasattr(self, "_ports"):  # it is still waiting for its URDF
            return
        if params.world_text != self.params.world_text:
            self._replace_world(params)
        if params.lockstep != self.params.lockstep:
            self._released = None
            self._controller_lost = False
        if given & {"lockstep", "command_timeout"}:
            self.obey(commands.Timeout(seconds=None if params.lockstep else params.command_timeout))
        for port in self._ports.values() if "publish_tf" in given else ():
            port.describe(params.publish_tf)

    def _replace_world(self, params: RoverParameters) -> None:
        """Another rover has other topics, so a new node takes over, on the same clock."""
        if self._recorder:
            raise RefusedError("the world cannot change while it is being recorded")
        control = CommandExecutor(params.make_world(self._heard_urdf), self.seconds())
        values = params.model_dump(mode="json", exclude_none=True)
        overrides = [Parameter(name, value=value) for name, value in values.items()]

        def take_over() -> RoverNode:
            if self.control.stopped:
                control.apply(commands.EmergencyStop())
            node = RoverNode(control, parameter_overrides=overrides)
            node.paused = self.paused
            node._heard_urdf = self._heard_urdf
            return node

        if not self._next:  # the old one stays for a moment, or its answer would be lost
            self.every(0.2, lambda: setattr(self, "successor", self._next))
        self._next = take_over

    @property
    def _fault(self) -> str:
        fault = self.control.fault
        return f"{fault}. It has stopped; `rover/reset` starts it again" if fault else ""

    def _release(self, port: RoverPort, message: object) -> None:
        """In lock-step, run a period once every rover has had a command stamped with this time."""
        stamped_now = hasattr(message, "header") and message.header.stamp == self.stamp()
        if self.params.lockstep and stamped_now and not self.paused:
            self._releasing.add(port)
            if len(self._releasing) == len(self._ports):
                self._released = time.monotonic()
                self._controller_lost = False
                self.advance(self.params.period)
                self.publish()

    def advance(self, seconds: float) -> None:
        """Run on, and publish the clock."""
        if seconds and not self._fault:
            self._releasing.clear()
            self.control.advance(seconds)
            if self._fault:
                self.get_logger().error(self._fault)
        self._clock_out.publish()

    def _tick(self) -> None:
        now = time.monotonic()
        elapsed = min(now - self._ticked, _LONGEST_CATCH_UP)
        self._ticked = now
        running = not (self.paused or self.params.lockstep or self._next)
        self.advance(elapsed * self.params.real_time_factor * running)
        self._ticks += 1
        if self._ticks % 2:
            self.publish()
        if self._released and now - self._released > self.params.lockstep_timeout:
            self._released = None
            self._controller_lost = True
            self.obey(commands.Stop())
            self.get_logger().error("the lock-step controller has gone silent: the brakes are set")

    def publish(self) -> None:
        for port in () if self._fault else self._ports.values():
            port.publish()

    def publish_sensors(self) -> None:
        """Send what they read now, beside their own times."""
        for port in () if self._fault else self._ports.values():
            for outlet in port.sensors:
                outlet.publish()

    def _draw(self) -> None:
        for port in () if self._fault else self._ports.values():
            port.markers.draw(self.stamp())

    def _pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.paused = request.data
        response.success = True
        self._diagnose()
        return response

    def step(self, seconds: float) -> None:
        """Run on while paused, and publish the state."""
        if not (self.paused or self.params.lockstep):
            raise RefusedError("pause the rover first")
        self.advance(seconds)
        if self._fault:
            raise RefusedError(self._fault)
        self.publish()

    def _diagnose(self) -> None:
        then, before = self._rated
        self._rated = (time.monotonic(), self.seconds())
        speed = (self._rated[1] - before) / (self._rated[0] - then)
        problem = self._fault
        if self._controller_lost and not problem:
            problem = "the lock-step controller has gone silent"
        if self._recorder:
            self._recorder.check()
            problem = problem or self._recorder.failure
        usual = "paused" if self.paused else "in lock-step" if self.params.lockstep else "running"
        for port in self._ports.values():
            rover = port.rover
            level, text = (ERROR, problem) if problem else port.condition()
            values = {"time": rover.time, "energy": rover.energy, "belly_force": rover.belly_force}
            work = max(rover.energy - self._work[rover.name], 0)
            self._work[rover.name] = rover.energy
            values |= {"power": work / (self._rated[1] - before or 1.0), "paused": self.paused}
            self.diagnose(
                level, text or usual, {"real_time_factor": speed} | values, port.names.topics
            )


def main() -> None:
    run_node(RoverNode)
