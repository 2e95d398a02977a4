"""Scores a trial from its tick log, which holds the far end's true state."""

from pathlib import Path

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Outcome, Reason
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.safety import ACTIVE, WAITING
from sim_nodes.studies.results import Summary
from sim_nodes.studies.scenarios.bilateral import force_error
from sim_nodes.studies.scenarios.manipulation import ManipulationScenario
from sim_nodes.teleop.remote import BEGUN
from sim_nodes.teleop.slaves.base import Progress


def read_ticks(log: Path) -> Array:
    return np.genfromtxt(log, delimiter=",", names=True)


def _vectors(ticks: Array, prefix: str) -> Array:
    return np.column_stack([ticks[prefix + axis] for axis in "xyz"])


def trial_clock(ticks: Array) -> Array:
    """Return each tick's time from the master's first move, or zeros if it has not moved."""
    cursor = _vectors(ticks, "cursor_")
    moved = np.linalg.norm(cursor - cursor[0], axis=1) > BEGUN
    return np.asarray((ticks["t"] - ticks["t"][moved.argmax()]) * moved.any())


def _forces(scenario: ManipulationScenario, ticks: Array, done: bool, seconds: float) -> Summary:
    """Return the verdict and the figures of force. The press that follows the goal counts too."""
    times = trial_clock(ticks)
    met = _vectors(ticks, "tool_f")
    sizes = np.linalg.norm(met, axis=1)
    findings = []

    def find(reason: Reason, message: str, row: int) -> None:
        place = tuple(_vectors(ticks, "tool_")[row].tolist())
        findings.append(Finding(reason, message, float(times[row]), place))

    if (broken := sizes >= scenario.most_force).any():
        message = (
            f"the tool pressed with {sizes.max():.3g} N, and the limit is {scenario.most_force:g} N"
        )
        find(Reason.TOO_MUCH_FORCE, message, int(broken.argmax()))
    if not done:
        find(Reason.MISSED_GOAL, f"it was not at its goal within {seconds:g} s, to stay there", -1)
    rows = np.searchsorted(
        times, np.arange(0, times[-1], TICK) - TICK / 2
    )  # a live servo may miss a tick
    felt = scenario.force_scale * _vectors(ticks, "f")
    return {
        **Outcome(findings).fields(),
        "success": int(not findings),
        "peak_force": float(sizes.max()),
        "force_error": force_error(felt[rows], met[rows], scenario.mean_delay),
    }


def score(scenario: ManipulationScenario, ticks: Array) -> Summary:
    """Score a trial. Its time is from the master's first move until it is at its goal to stay."""
    times = trial_clock(ticks)
    away = np.flatnonzero(np.append(True, ticks["progress"] == Progress.WORKING))
    reached = int(away[-1])  # the tick from which it has stayed at its goal
    done = reached < len(ticks) and ticks["progress"][reached] == Progress.DONE
    done = bool(done and times[reached] <= scenario.time_limit)
    seconds = float(times[reached]) if done else scenario.time_limit
    counted = (times >= 0) & (times <= seconds)
    return {
        **_forces(scenario, ticks, done, seconds),
        "done": int(done),
        "seconds": seconds,
        "cut_share": float(np.mean(~np.isin(ticks["state"][counted], (ACTIVE, WAITING)))),
    }


def score_forces_again(scenario: ManipulationScenario, row: Summary, log: Path) -> None:
    """Migrate a row of 0.3, which has no `force_error`, and whose peak ended at the goal."""
    if "force_error" not in row and log.exists():
        row |= _forces(scenario, read_ticks(log), bool(row["done"]), scenario.time_limit)
