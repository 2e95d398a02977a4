"""The part of the `rover` node that its topics and services work on: a world, and its clock."""

from builtin_interfaces.msg import Time

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.rover.control.commands import Command
from sim_nodes.rover.control.executor import CommandExecutor


class WorldHost(SimNode[RoverParameters]):
    control: CommandExecutor
    paused: bool

    def obey(self, command: Command) -> None:
        self.control.apply(command)

    def seconds(self) -> float:
        return self.control.time

    def stamp(self) -> Time:
        return messages.to_stamp(self.seconds()) if self.params.publish_clock else super().stamp()

    def step(self, seconds: float) -> None:
        """Simulate for a while although paused, and publish the state."""
        raise NotImplementedError
