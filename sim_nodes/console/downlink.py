"""Holds back what the rover sends, so that the page shows only what would have arrived."""

from collections import deque
from collections.abc import Callable

from nav_msgs.msg import Odometry

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import RosClient

_POSES = ("ground_truth", "joint_states")
_MOST_WAITING = 20_000  # messages


class Downlink:
    """It has the link's return delay, by the rover's clock, and none of its losses."""

    def __init__(self, client: RosClient) -> None:
        self._client = client
        self._now = 0.0
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque(maxlen=_MOST_WAITING)
        self._known: set[str] = set()
        self._clock: object = None

    def follow(self, seen: bool) -> None:
        """Keep the rover's time while there is a page. Its first pose is known at once."""
        node = self._client.node
        if seen and not self._clock:
            self._clock = node.create_subscription(Odometry, "rover/ground_truth", self._on_time, 1)
        elif self._clock and not seen:
            node.destroy_subscription(self._clock)
            self._clock = None
            self.flush()

    @property
    def _delay(self) -> float:
        nodes = [node for node in ("slave", "teleop") if not self._client.is_silent(node)]
        return max((float(self._client.value(n, "back_delay") or 0) for n in nodes), default=0.0)

    def _on_time(self, message: Odometry) -> None:
        before, self._now = self._now, messages.from_stamp(message.header.stamp)
        if self._now < before:
            self.flush()
        arrived = self._now - self._delay
        while self._waiting and self._waiting[0][0] <= arrived:
            self._waiting.popleft()[1]()

    def flush(self) -> None:
        """Show all that waits, as when the run starts afresh."""
        while self._waiting:
            self._waiting.popleft()[1]()
        self._known.clear()

    def carry(self, topic: str, take: Callable[[], None]) -> None:
        """Call `take` once the return delay has passed."""
        first = topic.endswith(_POSES) and topic not in self._known
        self._known.add(topic)
        if first or not (self._clock and (self._waiting or self._delay)):
            take()
        else:
            self._waiting.append((self._now, take))
