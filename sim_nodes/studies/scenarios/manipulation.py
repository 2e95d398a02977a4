"""`kind: manipulation`: an operator leads an arm on a fixed base, through a delay."""

import math
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TextIO

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import ticks
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.reports.page import Verdict
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario, Summary
from sim_nodes.teleop.arm.operator import PERIOD, Operator, OperatorView, StrokingOperator
from sim_nodes.teleop.manipulation.scheme import START, Manipulation, ManipulationConfig
from sim_nodes.teleop.workcell.tasks import HOLE_DEPTH, STROKE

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
    "peg_in_hole": ("The peg went in", "The peg stayed out"),
    "surface_following": ("Followed it", "Lost the surface"),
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

    def run(
        self,
        operator: Callable[[OperatorView], Array | None] | None = None,
        tick_log: TextIO | None = None,
    ) -> Result:
        """Run the trial.

        Args:
            operator: Each 10 ms, returns the point that the hand aims at, or None to end.
            tick_log: Gets a CSV row for every tick of the servo.
        """
        profile = load_profile("simulated")
        scheme = Manipulation(self, profile)
        setup = Setup(profile, None, polyhedra([]), self.hand, remote=lambda _: scheme)
        desk = DirectMaster(setup, Stage(pack_scene([])))
        operator = operator or self._operator()
        late = round((self.back_delay + self.jitter / 2) / PERIOD)
        screen: deque[tuple[Array, Array]] = deque(maxlen=late + 1)  # as late as the reports
        log = Log(COLUMNS)
        peak = 0.0
        # On the hand's true motion: the encoders' steps would hide much of a damper's work.
        work = 0.0
        if tick_log:
            print(*ticks.COLUMNS, sep=",", file=tick_log)
        with log.until_stopped():
            for count in range(round(self.time_limit / PERIOD)):
                now = count * PERIOD
                felt = desk.servo.force * self.force_scale
                forces = math.hypot(*felt), math.hypot(*scheme.force)
                energies = work, scheme.slave_energy
                log.add((now, *scheme.cursor, *scheme.tool, *forces, *energies))
                screen.append((scheme.tool.copy(), scheme.force))
                aim = operator(OperatorView(now, scheme.cursor, felt, *screen[0], self.task.ground))
                if aim is None:
                    break
                desk.master.target[:] = aim - START
                for tick in range(round(PERIOD / TICK)):
                    desk.tick(now + tick * TICK)
                    work += TICK * scheme.on_hand.dot(desk.master.velocity)
                    peak = max(peak, math.hypot(*scheme.force))
                    if tick_log:
                        tick_log.write(ticks.tick_row(now + tick * TICK, desk.servo))
        result = Result(log.close(), {})
        done, figures = self._achieved(result.log)
        made = result.log["master_energy"] + result.log["slave_energy"]
        summary: Summary = {
            "success": int(done and self.is_gentle(peak) and not log.error),
            "seconds": log.time,
            "peak_force": peak,
            **figures,
            "master_energy": work,
            "slave_energy": scheme.slave_energy,
            "peak_energy_made": made.max(),
        }
        return result.ending(summary | scheme.link.figures(), log.error)

    def is_gentle(self, peak_force: float) -> bool:
        return peak_force < _DAMAGE * self.force

    def progress(self, tips: Array, forces: Array) -> tuple[Array, Array]:
        """Return, for each of a trial's rows, whether the task was then done, and its measure.

        That is the depth below the solids' top, m, or the share of the stroke made in contact.
        """
        if self.task.has_stroke:
            gained = np.diff(np.maximum.accumulate(tips[:, 0].clip(0, STROKE)), prepend=0.0)
            shares = np.cumsum(gained * (forces > _TOUCHING)) / STROKE
            return shares > _ENOUGH, shares
        pose = self.task.real_pose(self.seed)
        depths = (pose[:3, 3] - tips) @ pose[:3, 2]
        return depths > (HOLE_DEPTH - _HOME if self.task.has_peg else -_ON_ROCK), depths

    def _achieved(self, log: dict[str, Array]) -> tuple[bool, dict[str, float]]:
        tips = np.column_stack([log[f"tool_{axis}"] for axis in "xyz"])
        done, measure = self.progress(tips, log["tool_force"])
        return done[-1], {"contact_share" if self.task.has_stroke else "depth": measure[-1]}

    def verdict(self, result: Result) -> Verdict:
        if result.error:
            return super().verdict(result)
        done, missed = _ENDINGS.get(self.task.name, ("Set on the rock", "Did not reach the rock"))
        if result.summary["success"]:
            return Verdict(done, "", True)
        if self._achieved(result.log)[0]:
            return Verdict("Pressed too hard", f"over {_DAMAGE * self.force:g} N", False)
        return Verdict(missed, "", False)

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
