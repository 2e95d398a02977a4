"""Finds what went wrong for one rover, from its true state and never from what it believes."""

import math

import numpy as np

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.rover.control.arbiter import Arbiter
from sim_nodes.rover.control.progress import ProgressJudge
from sim_nodes.rover.control.steps import Step

_IN_THE_AIR = 2.0  # wheel radii of a hub above the ground
_MOVING = 0.05  # m/s or rad/s
_INCIDENTS = (Reason.OVERTURNED, Reason.OUT_OF_POWER)  # that also end a step


def when(seconds: float) -> str:
    """Return a time of a run, in the unit that suits it."""
    return f"{seconds:.4g} s" if seconds < 3600 else f"{seconds / 3600:.1f} h"


class RoverJudge:
    """Watches the steps that an arbiter runs, and the incidents that the physics notes.

    Args:
        arbiter: Of the rover.
        who: What messages call the rover.
    """

    def __init__(self, arbiter: Arbiter, who: str) -> None:
        self._rover = arbiter.rover
        self._who = who
        self.progress = ProgressJudge(arbiter.rover)
        self._failed_steps: list[Finding] = []
        self._step: tuple[Step, str] | None = None
        self._judged = 0.0  # the commanded travel when the last step ended, m
        arbiter.watchers.append(self)

    def restart(self) -> None:
        """Begin afresh, as the rover has been reset."""
        self._failed_steps = []
        self._judged = 0.0
        self.progress.restart()

    def step_began(self, step: Step, label: str) -> None:
        self._step = step, label
        self.progress.begin(step)

    def step_ended(self, state: str, error: RefusedError | None) -> None:
        assert self._step
        step, label = self._step
        self._step = None
        self._judged = self._rover.totals.commanded
        if error and error.reason == Reason.STUCK and step.goal:
            self._failed_steps.append(self.progress.stuck(f"{label}: {error}"))
        elif error and error.reason not in _INCIDENTS:
            finding = error.finding(self._rover.time, label)
            self._failed_steps.append(finding._replace(place=self._rover.pose[:2]))
        elif state == "done" and (failure := self.progress.judge(step)):
            message = f"{label}: {self._who} {failure.message}"
            self._failed_steps.append(failure._replace(message=message))

    def _since(self, seconds: float) -> str:
        at_once = seconds <= self._rover.world.step
        return "as it was set down at its start" if at_once else f"after {when(seconds)}"

    def _incidents(self) -> list[Finding]:
        incidents = self._rover.incidents
        totals = self._rover.totals
        sideslip = math.degrees(totals.max_sideslip)
        described = (
            (incidents.overturned, Reason.OVERTURNED, "overturned"),
            (
                incidents.spun_out,
                Reason.LOST_CONTROL,
                f"lost control, with up to {sideslip:.0f}° of sideslip",
            ),
            (incidents.slid, Reason.SLID, f"slid {totals.slid:.3g} m in all, beginning"),
            (incidents.grounded, Reason.STUCK, "ended on its belly, where it came down"),
            (incidents.ran_flat, Reason.OUT_OF_POWER, "ran out of power"),
        )
        return [
            Finding(reason, f"{self._who} {what} {self._since(onset.time)}", *onset)
            for onset, reason, what in described
            if onset
        ]

    def _in_mid_air(self) -> Finding | None:
        rover = self._rover
        hubs = rover.hubs
        heights = hubs[:, 2] - rover.terrain.top(hubs[:, 0], hubs[:, 1])
        up = (rover.wheels.load == 0) & (heights > _IN_THE_AIR * rover.mechanism.wheel.radius)
        if up.mean() < 0.5 or np.linalg.norm(rover.twist) < _MOVING:
            return None
        what = "was falling" if up.all() else "was tipping"
        return Finding(Reason.UNSETTLED, what, rover.time, rover.pose[:2])

    def findings(self) -> list[Finding]:
        """Return all that has gone wrong so far, but for what only follows from an overturn."""
        found = [*self._failed_steps, *self._incidents()]
        commanded = not self._step and self._rover.totals.commanded > self._judged
        if commanded and (failure := self.progress.judge_commands()):
            found.append(failure._replace(message=f"{self._who} {failure.message}"))
        if not found and (doubt := self._in_mid_air() or self.progress.unsettled()):
            return [
                doubt._replace(message=f"at the end, {self._who} {doubt.message}: run for longer")
            ]
        if overturned := self._rover.incidents.overturned:
            return [finding for finding in found if (finding.time or 0.0) <= overturned.time]
        return found
