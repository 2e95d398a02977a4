"""How the servo has fared lately, in words and figures."""

import time
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.master import safety
from sim_nodes.master.process import ServoProcess


def percentiles(histogram: Array, shares: tuple[float, ...]) -> list[int]:
    """Return the bins below which these shares of the counts lie."""
    total = np.cumsum(histogram)
    return [int(np.searchsorted(total, share * total[-1])) for share in shares]


class Health(NamedTuple):
    text: str
    sound: bool  # it gives force
    faulty: bool  # it will give none until somebody acts
    figures: dict[str, float]


class Monitor:
    def __init__(self, servo: ServoProcess) -> None:
        self._servo = servo
        self._then = time.monotonic()
        self._before = servo.report()
        self._lateness = servo.lateness.copy()

    def check(self) -> Health:
        """Return the present state, with rates and lateness since the last call."""
        now = time.monotonic()
        report = self._servo.report()
        lateness = self._servo.lateness.copy()
        elapsed = now - self._then
        median, p99 = percentiles(lateness - self._lateness, (0.5, 0.99))
        figures = {
            "rate_hz": float(report.ticks - self._before.ticks) / elapsed,
            "position_rate_hz": float(report.readings - self._before.readings) / elapsed,
            "latency_ms": 1e3 * float(report.latency),
            "lateness_median_us": median,
            "lateness_p99_us": p99,
            "missed_ticks": report.missed,
            "link_errors": report.link_errors,
            "scenes": report.scenes,
            "servo_pid": self._servo.process.pid,
        }
        self._then = now
        self._before = report
        self._lateness = lateness
        if not report.ticks:
            return Health("starting the servo", False, False, figures)
        if problem := report.problem.decode(errors="replace"):
            return Health(problem, False, True, figures)
        state = report.state
        return Health(
            safety.REASONS[state], state == safety.ACTIVE, state == safety.STOPPED, figures
        )
