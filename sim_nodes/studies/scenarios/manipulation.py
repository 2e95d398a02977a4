"""`kind: manipulation`: an operator leads an arm through a delay."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TextIO

import numpy as np
from pydantic import Field
from transforms3d.quaternions import qinverse, qmult

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.profile import load_profile
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.studies.scenarios.bilateral import BilateralEpisode
from sim_nodes.teleop.controllers.names import controller_name
from sim_nodes.teleop.judge import DONE_HEADINGS
from sim_nodes.teleop.manipulation import Manipulation, ManipulationConfig
from sim_nodes.teleop.operators.path import PathOperator
from sim_nodes.teleop.operators.person import PERIOD, OperatorView
from sim_nodes.teleop.operators.pressing import PressingOperator, StrokingOperator
from sim_nodes.teleop.poses import quaternion
from sim_nodes.teleop.tasks.layout import STROKE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("t", "cursor_x", "cursor_y", "cursor_z", "tool_x", "tool_y", "tool_z"),
    *("felt_force", "tool_force", "master_energy", "slave_energy"),
    *("cursor_rx", "cursor_ry", "cursor_rz", "tool_rx", "tool_ry", "tool_rz"),
    *("felt_torque", "tool_torque"),
)
_POSE = ("x", "y", "z", "qw", "qx", "qy", "qz")
_AIM = 5e-4  # m by which an operator misses what it aims at, on each level axis

Operator = Callable[[OperatorView], Array | None]


class _Trial(BilateralEpisode):
    def __init__(
        self, scenario: "ManipulationScenario", operator: Operator | None, tick_log: TextIO | None
    ) -> None:
        profile = load_profile("simulated")
        self._trial = trial = Manipulation(scenario, profile)
        super().__init__(trial, profile, scenario.hand, PERIOD, scenario.time_limit, tick_log)
        self._start = trial.cursor.copy()
        poses = (f"{name}/{part}" for name in scenario.task.loose for part in _POSE)
        self.columns = [*COLUMNS, *(["opening"] if scenario.task.gripper else []), *poses]
        self._operator = operator or scenario.make_operator(self._start[:3])

    def step(self) -> bool:
        trial = self._trial
        seen = trial.screen
        shown = trial.shown_tool[:3].copy(), self.felt, seen.tool[:3], seen.force
        aim = self._operator(OperatorView(self.time, *shown, trial.surface_height))
        if aim is None:
            return False
        aim = np.asarray(aim, float)
        master = self.desk.master
        master.target[:] = (aim[:3] - self._start[:3]) / trial.scale
        if len(aim) > 3:
            master.target_turn[:] = qmult(quaternion(aim[:6]), qinverse(quaternion(self._start)))
        trial.grip = bool(aim[6:].any())
        for _ in range(round(PERIOD / TICK)):
            self.run_tick()
        return True

    def row(self) -> tuple[float, ...]:
        trial = self._trial
        slave = self.slave
        forces = math.hypot(*self.felt), math.hypot(*slave.force)
        energies = self.master_energy, trial.loop.far.energy
        felt_torque = math.hypot(*self.desk.master.torque) * trial.force_scale * trial.scale
        turning = *trial.cursor[3:], *slave.tool[3:], felt_torque, math.hypot(*slave.sensed[3:])
        row = self.time, *trial.cursor[:3], *slave.tool[:3], *forces, *energies, *turning
        if len(self.columns) == len(COLUMNS):
            return row
        true = slave.telemetry()
        opening = [true.opening] if trial.layout.gripper else []
        return *row, *opening, *np.ravel(true.bodies if true.bodies is not None else [])

    def findings(self, finished: bool) -> list[Finding]:
        return super().findings(finished) + self._trial.judge.findings(finished)

    def figures(self) -> dict[str, float | None]:
        judge = self._trial.judge
        return {
            "seconds": self.time,
            "peak_force": judge.peak_force,
            "last_force": math.hypot(*self.slave.force),
            **judge.goal.figures,
            **judge.goal.target,
            **super().figures(),
        }


class ManipulationScenario(Scenario, ManipulationConfig):
    """The seed draws the task's errors, the operator and the link. It passes if the task's goal is
    truly met at the end, and it never pressed with `break_force`. Our peg must end within 1.5 mm of
    the bottom, and our ball touch for 90% of its stroke, or end within 3 mm of the rock.
    """

    hand: Hand = Field(Hand(), description="the operator's")
    seconds: float | None = number(
        None, 1, 3600, "at which the operator gives up, s; else 20, eight round trips and any path"
    )
    log_every: float = number(PERIOD, PERIOD, 1e6, "between the log's rows, s")

    PASS_FIGURE: ClassVar[str | None] = "success"
    BAG: ClassVar[str | None] = "always"
    HEADLINES: ClassVar[tuple[str, ...]] = ("seconds", "peak_force", "force_error", "depth")
    HEADLINES += ("contact_share", "goal_error", "goal_error_deg", "delivered", "mean_delay")

    def make_operator(self, start: Array) -> Operator:
        person = self.force, self.round_trip, self.seed
        if self.task.path:
            return PathOperator(self.task.path, *person)
        start = np.add(start, [*np.random.default_rng([self.seed, 6]).normal(0, _AIM, 2), 0])
        if self.task.name == "surface_following":
            return StrokingOperator(start, *person, STROKE)
        return PressingOperator(start, *person)

    @property
    def time_limit(self) -> float:
        path = self.task.path[-1].t if self.task.path else 0.0
        return self.seconds or 20 + 8 * self.round_trip + path

    def build(self, operator: Operator | None = None, tick_log: TextIO | None = None) -> Episode:
        """Set up the trial.

        Args:
            operator: Each 10 ms, returns where the hand aims, or None to end.
            tick_log: Gets a CSV row for every tick of the servo.
        """
        return _Trial(self, operator, tick_log)

    def success(self, result: Result) -> tuple[str, str]:
        return DONE_HEADINGS[self.task.name], f"It never pressed with {self.most_force:g} N."

    def notes(self, result: Result) -> list[str]:
        notes = ["The operator is a model of a person."]
        if not self.probes_soil:
            notes.append("Only the tool and loose bodies collide, and the arm's links do not.")
        if self.rover and not self.probes_soil:
            notes.append("Under the solids and loose bodies, the soil is taken as rigid.")
        return [" ".join(notes)]

    def describe(self) -> str:
        arm = "a rover's arm" if self.rover else self.arm.urdf.name if self.arm.urdf else ""
        task = "Your task" if self.task.name == "own" else self.task.name
        return (
            f"{task} with {arm or 'the built-in arm'}, through {self.delay:g} s of delay, with the "
            f"controller {controller_name(self.controller)}; seed {self.seed}"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        ends = ("cursor", "tool")
        groups = {
            f"{axis}, mm": {name: 1e3 * log[f"{name}_{axis}"] for name in ends}
            for axis in "zxy"
            if axis == "z" or np.ptp(log[f"cursor_{axis}"]) > 0.005
        }
        turns = {n: np.linalg.norm([log[f"{n}_r{axis}"] for axis in "xyz"], axis=0) for n in ends}
        if np.ptp(turns["cursor"]) > 0.05:
            groups["turned by, °"] = {name: np.degrees(turn) for name, turn in turns.items()}
        groups["force, N"] = {name: log[f"{name}_force"] for name in ("felt", "tool")}
        groups["work done on, J"] = {"hand": log["master_energy"], "arm": log["slave_energy"]}
        return [curves(log["t"], groups)]
