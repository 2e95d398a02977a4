"""Judges whether a rover did what a step told it to, by how far it got."""

from collections import deque
from typing import NamedTuple

from sim_nodes.rover import Rover
from sim_nodes.rover.control.steps import Creep, Drive, MoveJoints, Park, Step
from sim_nodes.rover.readings import Totals
from sim_nodes.rover.stepper import Periodic

_SAMPLE_PERIOD = 1.0  # s
_LAST_STRETCH = 4.0  # wheel radii of commanded travel at a drive's end, by which it is judged too
_LAST_SECONDS = 5.0  # the least that those take
_LEAST_STRETCH = 0.5  # radii, below which too little was asked to judge by
_LEAST_SECONDS = 2.0
_WEAK = 0.5  # share of the commanded rim travel, below which the motors have stalled
_OVERRUN = 2.0  # and above which they have been overrun
_CREEPING = 0.05  # m/s at the rim, at which a parked rover has not been held
_BRAKING_TIME = 3.0  # s


class _Sample(NamedTuple):
    time: float
    totals: Totals


class ProgressJudge:
    """Follows one rover through its steps. Totals are signed, so shaking adds up to none."""

    def __init__(self, rover: Rover) -> None:
        self._rover = rover
        self._radius = rover.mechanism.wheel.radius
        self._began = self._now()
        self._recent = deque([self._began])
        self.least: float | None = None
        """The least share of its commanded way that a step has made."""
        rover.world.stepper.callbacks.append(Periodic(_SAMPLE_PERIOD, self._sample, at_rest=False))

    def _now(self) -> _Sample:
        return _Sample(self._rover.time, self._rover.totals)

    def _spans(self, since: _Sample, now: _Sample, radii: float, seconds: float) -> bool:
        commanded = now.totals.commanded - since.totals.commanded
        return commanded >= radii * self._radius and now.time - since.time >= seconds

    def _sample(self) -> None:
        """Keep the samples of the last stretch. It may reach back over several short steps."""
        recent = self._recent
        now = self._now()
        if now.totals.commanded > recent[-1].totals.commanded:
            recent.append(now)
        while len(recent) > 1 and self._spans(recent[1], now, _LAST_STRETCH, _LAST_SECONDS):
            recent.popleft()

    def begin(self) -> None:
        self._began = self._now()

    @property
    def speed(self) -> float:
        """The mean speed ahead since the step began, m/s."""
        seconds = self._rover.time - self._began.time
        return (self._rover.totals.ahead - self._began.totals.ahead) / seconds if seconds else 0.0

    def judge(self, step: Step) -> str | None:
        """Return how a step that has just ended failed, or None if it did not."""
        now = self._now()
        began = self._began
        if isinstance(step, Drive):
            failure = self._judge_drive(step, now)
            if step.least_progress and not failure:
                return None  # the last stretch goes on into the next step
        elif isinstance(step, Creep):
            failure = self._judge_creep(step, now)
        elif isinstance(step, Park):
            rim_speed = abs(self._rover.wheels.rate).min() * self._radius
            rolling = now.time - began.time >= _BRAKING_TIME and rim_speed > _CREEPING
            failure = "ran away: its brakes could not hold it" if rolling else None
        elif isinstance(step, MoveJoints) and now.time - began.time >= _LEAST_SECONDS:
            stalled = self._rover.stalled_joints
            failure = f"was stuck: {', '.join(stalled)} stalled" if stalled else None
        else:
            failure = None
        self._recent = deque([now])
        return failure

    def _judge_drive(self, step: Drive, now: _Sample) -> str | None:
        if not self._spans(self._began, now, _LEAST_STRETCH, _LEAST_SECONDS):
            starts = [self._recent[0]]
        else:
            starts = [self._began, max(self._recent[0], self._began)]
        failures = [self._judge_stretch(step, start, now) for start in starts]
        return next(filter(None, failures), None)

    def _judge_stretch(self, step: Drive, start: _Sample, now: _Sample) -> str | None:
        if not self._spans(start, now, _LEAST_STRETCH, _LEAST_SECONDS):
            return None
        commanded = now.totals.commanded - start.totals.commanded
        rolled = now.totals.rolled - start.totals.rolled
        advanced = now.totals.advanced - start.totals.advanced
        self._note(advanced / commanded)
        span = f"from {start.time:g} to {now.time:g} s"
        if not -0.1 < rolled / commanded < _OVERRUN:
            way = "backwards" if rolled < 0 else f"in place of {commanded:.3g} m"
            return (
                f"ran away: its motors could not hold it, and it rolled {abs(rolled):.3g} m {way}"
            )
        if not step.least_progress:
            return None
        made = f"{span} it made {advanced:.2f} of {commanded:.3g} m"
        if rolled < _WEAK * commanded and self._rover.stalled_joints:
            return f"was stuck: its motors stalled, and {made}"
        return f"was stuck: {made}" if advanced < step.least_progress * commanded else None

    def _judge_creep(self, step: Creep, now: _Sample) -> str | None:
        """Braked wheels may slide back, so this goes by the body."""
        if not self._spans(self._began, now, _LEAST_STRETCH, _LEAST_SECONDS):
            return None
        commanded = now.totals.commanded - self._began.totals.commanded
        gained = (now.totals.ahead - self._began.totals.ahead) * (1 if step.cycles > 0 else -1)
        self._note(gained / commanded)
        if step.least_progress and gained < step.least_progress * commanded:
            return f"was stuck: it crept {gained:.2f} m for {commanded:.3g} m of rim travel"
        return None

    def _note(self, share: float) -> None:
        self.least = share if self.least is None else min(self.least, share)
