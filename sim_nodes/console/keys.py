"""What each page's keys and gamepad ask for."""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple

_PATIENCE = 0.5  # s
_MOST_PAGES = 32


class _Report(NamedTuple):
    number: int
    time: float
    shares: list[float]
    locked: bool


class Keys:
    """A page's silence ends its driving. Only its word that all is let go ends a lock."""

    def __init__(self) -> None:
        self._pages: dict[str, _Report] = {}

    def take(self, query: Mapping[str, str]) -> None:
        """Take what a page's script sent. A request that another has overtaken is dropped."""
        try:
            shares = [float(query[key]) for key in ("ahead", "left", "turn")]
            number = int(query["count"])
            page = query["page"]
        except (KeyError, ValueError):
            return
        last = self._pages.get(page)
        if not all(map(math.isfinite, shares)) or (last and number <= last.number):
            return
        locked = bool(last and last.locked and any(shares))
        self._pages.pop(page, None)
        shares = [min(max(share, -1), 1) for share in shares]
        self._pages[page] = _Report(number, time.monotonic(), shares, locked)
        if len(self._pages) > _MOST_PAGES:
            del self._pages[next(iter(self._pages))]

    def lock(self) -> None:
        """What is held now drives again only once it has been let go."""
        for page, report in self._pages.items():
            self._pages[page] = report._replace(locked=any(report.shares))

    def _held(self) -> list[_Report]:
        now = time.monotonic()
        return [r for r in self._pages.values() if any(r.shares) and now - r.time < _PATIENCE]

    @property
    def pressed(self) -> bool:
        return bool(self._held())

    @property
    def shares(self) -> list[float] | None:
        """Of full speed ahead, to the left and in a turn, or None if no page drives."""
        return next((report.shares for report in self._held() if not report.locked), None)
