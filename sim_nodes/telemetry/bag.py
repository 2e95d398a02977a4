"""A world's topics in a rosbag2 folder, stored as MCAP."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from typing_extensions import Self

from sim_nodes.rover import World
from sim_nodes.rover.stepper import Periodic
from sim_nodes.telemetry.arm import ARM_PERIOD, arm_topics
from sim_nodes.telemetry.cdr import STORE, Topic, full_name
from sim_nodes.telemetry.sensors import sensor_topics
from sim_nodes.telemetry.state import Names, RoverState

_STATE_PERIOD = 0.05  # s
_LEFT_OUT = ("rover/wrench/", "rover/payload_mount")
_NEVER = QosTime(9223372036, 854775807)


def _offered(topic: Topic) -> Qos:
    """All are played back reliably, which suits any subscriber."""
    durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
    delivery = QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, durability
    return Qos(*delivery, _NEVER, _NEVER, QosLiveliness.AUTOMATIC, _NEVER, False)


class Bag:
    """Within its `with` block, `watch` has a world write its state and every sensor's samples.

    Without `at_rest`, nothing is written while the world sleeps.
    """

    def __init__(self, folder: Path, at_rest: bool = True) -> None:
        self._at_rest = at_rest
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Connection] = {}

    def __enter__(self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, topics: Sequence[Topic], clock: Callable[[], float]) -> None:
        for topic in topics:
            name = "/" + topic.name.lstrip("/")
            if name not in self._connections:
                self._connections[name] = self._writer.add_connection(
                    name,
                    full_name(topic.kind),
                    typestore=STORE,
                    offered_qos_profiles=[_offered(topic)],
                )
            self._writer.write(
                self._connections[name], round(clock() * 1e9), topic.serialise(clock())
            )

    def watch(self, world: World, clock: Callable[[], float]) -> None:
        """Begin, with the state as it is. `clock` gives the stamps."""
        streams = [
            (_STATE_PERIOD, [Topic("/clock", "rosgraph_msgs/Clock", lambda t: {"clock": t})])
        ]
        for rover in world.rovers.values():
            state = RoverState(rover, names := Names.of(rover))
            self.write(state.fixed, clock)
            kept = [t for t in state.changing if not any(part in t.name for part in _LEFT_OUT)]
            streams.append((_STATE_PERIOD, kept))
            streams += [(ARM_PERIOD, arm_topics(rover, names))] if rover.mechanism.arm else []
            for sensor in rover.mechanism.sensors.values():
                streams.append((1 / sensor.rate, sensor_topics(rover, names, sensor)))
        for period, topics in streams:
            self.write(topics, clock)
            write = functools.partial(self.write, topics, clock)
            world.stepper.callbacks.append(Periodic(period, write, self._at_rest))
