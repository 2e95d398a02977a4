"""A manipulation task, run live: what the servo is given, and what the operator is told."""

import math
import time
from functools import partial
from pathlib import Path

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.master.exchange import ServoReport
from sim_nodes.master.profile import Ratings
from sim_nodes.ros.haptic_bridge.task_markers import TaskMarkers
from sim_nodes.studies.scenarios.loading import load_manipulation
from sim_nodes.teleop.controllers.names import controller_name
from sim_nodes.teleop.judge import DONE_HEADINGS
from sim_nodes.teleop.manipulation import Manipulation, ManipulationConfig
from sim_nodes.teleop.remote import BEGUN
from sim_nodes.teleop.slaves.base import Progress

_GET_READY = 3.0  # s for which a simulated hand is left alone before a study's trial


class LiveTask:
    """With `blind`, it is a study's trial: it has a start and an end, and hides its condition."""

    def __init__(self, file: Path, master: Ratings, blind: bool) -> None:
        scenario = load_manipulation(file)
        if scenario.probes_soil:
            raise InputError(f"{file}: to probe a rover's soil by hand, use `remote:=arm`")
        own = {name: getattr(scenario, name) for name in ManipulationConfig.model_fields}
        self.config = config = ManipulationConfig.parse(own)
        self.make_remote = partial(Manipulation, config)
        trial = self.make_remote(master)  # so that it is refused here, if at all
        self.markers = TaskMarkers(trial.layout)
        self._to_do = trial.judge.goal.TO_DO
        self._joints = trial.loop.far.slave.joints
        self._time_limit = scenario.time_limit if blind else math.inf
        self._blind = blind
        self._ready = not blind
        self._hand_left_at = math.inf
        self._ending = ""

    def admits(self, hand: Array) -> bool:
        """Tell whether the simulated hand may go there. One left down must not do the trial."""
        if not self._ready and math.hypot(*hand) > BEGUN:
            self._hand_left_at = time.monotonic()
        return self._ready

    def _stage(self, report: ServoReport) -> tuple[str, str]:
        far = report.far
        if not self._ready:
            now = time.monotonic()
            self._hand_left_at = min(self._hand_left_at, now) if far.engaged else math.inf
            self._ready = now - self._hand_left_at > _GET_READY
            return "ready", f"Get ready, with the hand at its centre. {self._to_do}."
        if far.progress == Progress.BROKEN:
            self._ending = f"Failed: it pressed with {self.config.most_force:g} N or more."
        elif not (self._blind and self._ending):
            self._ending = "Time is up." if far.seconds > self._time_limit else ""
            if far.progress == Progress.DONE:
                self._ending = (
                    f"Done. {DONE_HEADINGS[self.config.task.name]}." + " Hold still." * self._blind
                )
        if self._ending:
            return "ended", self._ending
        if far.at_limit >= 0:
            return (
                "running",
                f"The arm is at the limit of its joint `{self._joints[far.at_limit]}`.",
            )
        if not far.engaged:
            return "idle", f"The master does not have hold of the arm. {self._to_do}."
        if not far.seconds:
            return "waiting", f"Start when you like: time runs from your first move. {self._to_do}."
        return "running", f"{self._to_do}."

    def status(self, report: ServoReport) -> dict[str, object]:
        """Return values for /diagnostics, from what has arrived."""
        stage, text = self._stage(report)
        values: dict[str, object] = {"task_stage": stage, "task_text": text}
        values["task_seconds"] = float(report.far.seconds)
        values["task_force"] = math.hypot(*report.contact_force)
        if not self._blind:
            controller = controller_name(self.config.controller)
            values["task"] = (
                f"{self.config.task.name} with {controller}, {report.far.delay:g} s late"
            )
        return values
