"""One direction of a slow link."""

import heapq
from typing import Generic, TypeVar

import numpy as np

from sim_nodes.core.config import Config, number

_Item = TypeVar("_Item")


class DelayConfig(Config):
    """The same in both directions."""

    delay: float = number(0.0, 0, 60, "one way, s")
    jitter: float = number(0.0, 0, 10, "most extra delay, drawn evenly for each message, s")
    loss: float = number(0.0, 0, 1, "share of messages lost")
    seed: int = number(0, 0, 2**31 - 1, "of jitter and loss")


class DelayLine(Generic[_Item]):
    """Messages come out in the order sent: one that another has overtaken is dropped."""

    def __init__(self, config: DelayConfig, stream: int) -> None:
        self.config = config
        self._random = np.random.default_rng([config.seed, stream])
        self._flying: list[tuple[float, int, _Item]] = []
        self._sent = self._delivered = 0

    @property
    def busy(self) -> bool:
        return bool(self._flying)

    def clear(self) -> None:
        self._flying.clear()

    def send(self, now: float, item: _Item) -> None:
        config = self.config
        self._sent += 1
        if not (config.loss and self._random.random() < config.loss):
            extra = self._random.uniform(0, config.jitter) if config.jitter else 0.0
            heapq.heappush(self._flying, (now + config.delay + extra, self._sent, item))

    def receive(self, now: float) -> list[_Item]:
        items = []
        while self._flying and self._flying[0][0] <= now + 1e-9:
            _, order, item = heapq.heappop(self._flying)
            if order > self._delivered:
                self._delivered = order
                items.append(item)
        return items
