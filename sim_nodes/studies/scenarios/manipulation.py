"""`kind: manipulation`: an operator leads an arm on a fixed base, through a delay."""

import math
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TextIO

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import ticks
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.episode import Episode, TickedEpisode
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.teleop.arm.operator import PERIOD, Operator, OperatorView, StrokingOperator
from sim_nodes.teleop.manipulation.scheme import START, Manipulation, ManipulationConfig
from sim_nodes.teleop.workcell.tasks import HOLE_DEPTH, PEG, STROKE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("t", "cursor_x", "cursor_y", "cursor_z", "tool_x", "tool_y", "tool_z"),
    *("felt_force", "tool_force", "master_energy", "slave_energy"),
)
_AIM = 5e-4  # m by which an operator misses what it aims at, on each level axis
_HOME = 0.0015  # m short of the hole's bottom that count as in
_ON_ROCK = 0.003  # m above it that count as on it
_DAMAGE = 2.0  # times `force`
_TOUCHING = 0.5  # N
_ENOUGH = 0.9  # of a stroke, and of it in contact
_ENDINGS = {
    "peg_in_hole": ("The peg went in", "the peg stayed out"),
    "surface_following": ("Followed it", "the tool lost the surface"),
}
_ON_THE_ROCK = ("Set on the rock", "the tool did not reach the rock")


class _Trial(TickedEpisode):
    columns = COLUMNS

    def __init__(
        self,
        scenario: "ManipulationScenario",
        operator: Callable[[OperatorView], Array | None],
        tick_log: TextIO | None,
    ) -> None:
        super().__init__(PERIOD, scenario.time_limit - PERIOD)
        self._scenario = scenario
        self._operator = operator
        self._tick_log = tick_log
        profile = load_profile("simulated")
        self._scheme = scheme = Manipulation(scenario, profile)
        setup = Setup(profile, None, polyhedra([]), scenario.hand, remote=lambda _: scheme)
        self._desk = DirectMaster(setup, Stage(pack_scene([])))
        late = round((scenario.back_delay + scenario.jitter / 2) / PERIOD)
        self._screen: deque[tuple[Array, Array]] = deque(maxlen=late + 1)  # as late as the reports
        self._history = [(0.0, *scheme.tool, 0.0)]  # the time, the tip and its force, each tick
        # On the hand's true motion: the encoders' steps would hide much of a damper's work.
        self._work = 0.0
        self._most_made = 0.0
        if tick_log:
            print(*ticks.COLUMNS, sep=",", file=tick_log)

    @property
    def _felt(self) -> Array:
        return self._desk.servo.force * self._scenario.force_scale

    def step(self) -> bool:
        scheme = self._scheme
        desk = self._desk
        now = self.ticks * PERIOD
        self._screen.append((scheme.tool.copy(), scheme.force))
        ground = self._scenario.task.ground
        aim = self._operator(OperatorView(now, scheme.cursor, self._felt, *self._screen[0], ground))
        if aim is None:
            return False
        desk.master.target[:] = aim - START
        for tick in range(round(PERIOD / TICK)):
            desk.tick(time := now + tick * TICK)
            self._work += TICK * scheme.on_hand.dot(desk.master.velocity)
            self._most_made = max(self._most_made, self._work + scheme.slave_energy)
            self._history.append((time, *scheme.tool.tolist(), math.hypot(*scheme.force)))
            if self._tick_log:
                self._tick_log.write(ticks.tick_row(time, desk.servo))
        return True

    def row(self) -> tuple[float, ...]:
        scheme = self._scheme
        forces = math.hypot(*self._felt), math.hypot(*scheme.force)
        return self.time, *scheme.cursor, *scheme.tool, *forces, self._work, scheme.slave_energy

    def _columns(self) -> tuple[Array, Array, Array]:
        history = np.array(self._history)
        return history[:, 0], history[:, 1:4], history[:, 4]

    def findings(self, finished: bool) -> list[Finding]:
        return self._scenario.judge(*self._columns(), finished)

    def figures(self) -> dict[str, float | None]:
        _, tips, forces = self._columns()
        measure = "contact_share" if self._scenario.task.has_stroke else "depth"
        return {
            "seconds": self.time,
            "peak_force": forces.max(),
            measure: self._scenario.progress(tips, forces)[1][-1],
            "master_energy": self._work,
            "slave_energy": self._scheme.slave_energy,
            "peak_energy_made": self._most_made,
            **self._scheme.link.figures(),
        }


class ManipulationScenario(Scenario, ManipulationConfig):
    """The seed draws the task's errors, the operator and the link. It succeeds if the peg ends
    within 1.5 mm of the bottom, or the ball touches for 90% of its stroke or ends within 3 mm of
    the rock, and it never pressed with twice `force`.
    """

    force: float = number(15.0, 1, 100, "that the operator wants to press with, N")
    hand: Hand = Field(Hand(), description="the operator's")
    seconds: float | None = number(
        None, 1, 3600, "at which the operator gives up, s; else 20 and eight round trips"
    )
    log_every: float = number(PERIOD, PERIOD, 1e6, "between the log's rows, s")
    PASS_FIGURE: ClassVar[str | None] = "success"
    HEADLINES: ClassVar[tuple[str, ...]] = ("success", "seconds", "peak_force", "depth")
    HEADLINES += ("contact_share", "delivered", "mean_delay")

    def _operator(self) -> Operator:
        start = np.add(START, [*np.random.default_rng([self.seed, 6]).normal(0, _AIM, 2), 0])
        if self.task.has_stroke:
            return StrokingOperator(start, self.force, self.round_trip, self.seed, STROKE)
        return Operator(start, self.force, self.round_trip, self.seed)

    @property
    def time_limit(self) -> float:
        return self.seconds or 20 + 8 * self.round_trip

    def build(
        self,
        operator: Callable[[OperatorView], Array | None] | None = None,
        tick_log: TextIO | None = None,
    ) -> Episode:
        """Set up the trial.

        Args:
            operator: Each 10 ms, returns the point that the hand aims at, or None to end.
            tick_log: Gets a CSV row for every tick of the servo.
        """
        return _Trial(self, operator or self._operator(), tick_log)

    def progress(self, tips: Array, forces: Array) -> tuple[Array, Array]:
        """Return, for each of a trial's rows, whether the task was then done, and its measure.

        That is the depth below the solids' top, m, or the share of the stroke made in contact.
        """
        if self.task.has_stroke:
            gained = np.diff(np.maximum.accumulate(tips[:, 0].clip(0, STROKE)), prepend=0.0)
            shares = np.cumsum(gained * (forces > _TOUCHING)) / STROKE
            return shares > _ENOUGH, shares
        pose = self.task.real_pose(self.seed)
        own = (tips - pose[:3, 3]) @ pose[:3, :3]
        depths = -own[:, 2]
        if self.task.has_peg:
            in_hole = abs(own[:, :2]).max(axis=1) < PEG[0] / 2
            return in_hole & (depths > HOLE_DEPTH - _HOME), depths
        over_rock = (abs(own[:, :2] - (STROKE / 2, 0)) < (1.5 * STROKE, STROKE)).all(axis=1)
        return over_rock & (depths > -_ON_ROCK), depths

    def judge(self, times: Array, tips: Array, forces: Array, finished: bool) -> list[Finding]:
        """Return what went wrong, given the tool's true tip and force at every tick."""
        found = []
        if (hard := forces >= (limit := _DAMAGE * self.force)).any():
            first = int(hard.argmax())
            message = f"the tool pressed with {forces.max():.3g} N, and the limit is {limit:g} N"
            found.append(Finding(Reason.TOO_MUCH_FORCE, message, times[first], (*tips[first],)))
        if finished and not self.progress(tips, forces)[0][-1]:
            message = _ENDINGS.get(self.task.name, _ON_THE_ROCK)[1]
            found.append(Finding(Reason.MISSED_GOAL, message, times[-1], (*tips[-1],)))
        return found

    def success(self, result: Result) -> tuple[str, str]:
        heading = _ENDINGS.get(self.task.name, _ON_THE_ROCK)[0]
        return heading, f"It never pressed with {_DAMAGE * self.force:g} N."

    def describe(self) -> str:
        arm = self.arm.urdf.name if self.arm.urdf else "the built-in arm"
        return (
            f"{self.task.name} with {arm}, through {self.delay:g} s of delay, with the controller "
            f"{self.controller}; seed {self.seed}"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        ends = ("cursor", "tool")
        groups = {
            "height, mm": {name: 1e3 * log[f"{name}_z"] for name in ends},
            "along x, mm": {name: 1e3 * log[f"{name}_x"] for name in ends},
            "force, N": {name: log[f"{name}_force"] for name in ("felt", "tool")},
            "work done on, J": {"hand": log["master_energy"], "arm": log["slave_energy"]},
        }
        return [curves(log["t"], groups)]
