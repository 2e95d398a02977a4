"""Test your own node against a world that moves only when it has had its say."""

import contextlib
import fcntl
import math
import os
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import IO, TypeVar

import rclpy
from rclpy.executors import (
    SingleThreadedExecutor,
    TimeoutException,
)
from rclpy.node import Node
from rclpy.parameter import Parameter
from typing_extensions import Self

from sim_nodes.core.errors import InputError, LinkError, RefusedError
from sim_nodes.core.outcome import Outcome
from sim_nodes.ros.common.context import keep_to_loopback, ros_running
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.rover.node import RoverNode
from sim_nodes.rover import Rover, RoverConfig, World
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.executor import CommandExecutor

__all__ = ["Simulator", "isolate"]
_Node = TypeVar("_Node")
_DOMAINS = range(101, 19, -1)
_COMMANDS = (commands.Twist, commands.JointCommand, commands.Hold, commands.Mode)
_ASK_AGAIN = 0.5  # real seconds
_SETTLE = 0.5  # real seconds
_claims: list[IO[bytes]] = []  # locked until the process ends


def _is_free(domain: int) -> bool:
    """Take a lock that other test processes honour, and see that no DDS has the domain's ports."""
    with contextlib.ExitStack() as held:
        try:
            lock = held.enter_context(
                Path(tempfile.gettempdir(), f"sim_nodes_domain_{domain}").open("ab")
            )
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for offset in range(10, 20):
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", 7400 + 250 * domain + offset))
        except OSError:
            return False
        held.pop_all()
    _claims.append(lock)
    return True


@cache
def isolate() -> int:
    """Keep this process, and those that it starts from now on, on loopback and in a free domain.

    Returns:
        The domain's id, which is the same on each call.
    """
    domain = next(filter(_is_free, _DOMAINS), None)
    if domain is None:
        raise RefusedError(f"no ROS domain from {min(_DOMAINS)} to {max(_DOMAINS)} is free")
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    keep_to_loopback()
    return domain


class Simulator:
    """The real `rover` node, in this process and on your test's clock. Use it in a `with` block.

    Unless rclpy is running already, it calls `isolate` and starts it.

    Args:
        world: A world file, its keys, or a `RoverConfig`. Else the ground is level and bare.
        period: Simulated seconds between publications of the state and the clock.
        external: Your node is another process, and answers each state with one command. Each
            period then waits for that.
        patience: Real seconds to wait for it.
        parameters: For the `rover` node, such as `stamped_cmd_vel=True`.
    """

    def __init__(
        self,
        world: RoverConfig | Mapping[str, object] | Path | str | None = None,
        period: float = 0.1,
        external: bool = False,
        patience: float = 60.0,
        **parameters: object,
    ) -> None:
        keys = list(RoverParameters.model_fields)
        if stray := set(parameters).intersection(keys[: keys.index("world_text") + 1]):
            raise InputError(f"{min(stray)}: describe that in `world`, as a world file would")
        if not 0.005 <= period <= 60:
            raise InputError(f"period must be from 0.005 to 60, not {period}")
        if isinstance(world, Path | str):
            world = RoverConfig.from_file(world)
        self._config = RoverConfig.parse(world or {"terrain": {"slope_deg": 0}}, "world")
        self._period = period
        self._external = external
        self._patience = patience
        self._parameters = [Parameter(name, value=value) for name, value in parameters.items()]
        self._heard = 0
        self._told = False
        self._answered = False

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            if not rclpy.ok():
                isolate()
                stack.enter_context(ros_running([]))
            self._executor = SingleThreadedExecutor()
            self._node = RoverNode(
                CommandExecutor(self._config), live=False, parameter_overrides=self._parameters
            )
            stack.callback(self._node.destroy_node)
            self._node.control.start_judging()
            self._executor.add_node(self._node)
            self._node.control.listeners.append(self._count)
            stack.callback(self._executor.shutdown)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _count(self, command: commands.Command) -> None:
        self._heard += isinstance(command, _COMMANDS)

    @property
    def world(self) -> World:
        """The ground truth."""
        return self._node.control.world

    @property
    def rover(self) -> Rover:
        """The only rover, or the first."""
        return next(iter(self.world.rovers.values()))

    @property
    def outcome(self) -> Outcome:
        """The `Outcome` so far: whether any rover has overturned, stuck, slid and so on."""
        return Outcome(self._node.control.findings())

    def add(self, node: _Node) -> _Node:
        """Run an rclpy node on simulated time, until the block ends and destroys it.

        Args:
            node: Your controller, which is returned.
        """
        added: Node = node
        added.set_parameters([Parameter("use_sim_time", value=True)])
        self._executor.add_node(added)
        self._stack.callback(added.destroy_node)
        self._wait(lambda: self._linked(added), f"{added.get_name()} to find the rover's topics")
        self._told = False
        return node

    def _linked(self, node: Node) -> bool:
        ours, theirs = (
            ({p.topic_name: p for p in each.publishers}, {s.topic_name for s in each.subscriptions})
            for each in (self._node, node)
        )
        return all(
            publishers[topic].get_subscription_count()
            for publishers, heard in ((ours[0], theirs[1]), (theirs[0], ours[1]))
            for topic in heard.intersection(publishers) - {"/parameter_events"}
        )

    def place(self, x: float, y: float, yaw: float = 0.0, rover: str = "") -> None:
        """Stand a rover somewhere, at rest.

        Args:
            x: East, m.
            y: North, m.
            yaw: Anticlockwise from east, rad.
            rover: Its name, if there are several.
        """
        self._node.obey(commands.PlaceRover(x=x, y=y, yaw=yaw, rover=rover))
        self._told = False

    def _drain(self) -> None:
        """Run callbacks until none is ready.

        Within one process, a message arrives as it is sent.
        """
        busy = True
        while busy:
            busy = False
            with contextlib.suppress(TimeoutException):  # which ends each round
                while True:
                    (handler := self._executor.wait_for_ready_callbacks(timeout_sec=0)[0])()
                    busy = busy or handler.done()  # a coroutine that waits is offered each round
                    if error := handler.exception():
                        raise error

    def _wait(
        self, done: Callable[[], object], what: str, nudge: Callable[[], None] | None = None
    ) -> None:
        began = nudged = time.monotonic()
        while not done():
            if (now := time.monotonic()) > began + self._patience:
                raise LinkError(
                    f"gave up waiting for {what} after {self._patience:g} s: are the "
                    f"topics' names, "
                    "types and QoS right?"
                )
            if nudge and now > nudged + _ASK_AGAIN:
                nudged = now
                nudge()
            self._executor.spin_once(0.01)

    def _repeat(self) -> None:
        self._node.step(0)
        self._node.publish_sensors()

    def _step(self, seconds: float) -> None:
        """Until an outside node has answered once, it may not have found us, and is asked again."""
        before = self._heard
        rates = (s.rate for r in self.world.rovers.values() for s in r.mechanism.sensors.values())
        slices = max(math.ceil(seconds * min(max(rates, default=0), 1 / self.world.step)), 1)
        for _ in range(slices - 1):  # so that no sample overflows a short queue
            self._node.advance(seconds / slices)
            self._drain()
        self._node.step(seconds / slices)
        self._drain()
        if self._external:
            again = None if self._answered else self._repeat
            self._wait(lambda: self._heard > before, "a command", again)
            if not self._answered:
                end = time.monotonic() + _SETTLE
                self._answered = True
                self._wait(lambda: time.monotonic() > end, "late answers")

    def run(self, seconds: float, until: Callable[[], object] | None = None) -> bool:
        """Simulate, and return whether `until` came true.

        Args:
            seconds: The longest simulated time.
            until: Is called after each period, and ends the run once it is true.
        """
        if not self._told:
            self._step(0)
            self._told = True
        for done in range(math.ceil(seconds / self._period - 1e-9)):
            if until and until():
                break
            self._step(min(self._period, seconds - done * self._period))
        return bool(until and until())
