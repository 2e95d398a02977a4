"""Judges a task at every tick, on the far end's true poses and force."""

import math
from abc import ABC, abstractmethod

import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.core.vec import compose, inverse, quat
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.rover import Rover
from sim_nodes.teleop.poses import quaternion
from sim_nodes.teleop.slaves.base import Progress, Slave
from sim_nodes.teleop.slaves.workcell import Workcell
from sim_nodes.teleop.tasks.layout import HOLE_DEPTH, PEG, STROKE, Layout

DONE_HEADINGS = {
    "peg_in_hole": "The peg went in",
    "surface_following": "Followed it",
    "probing": "Set on the rock",
    "probing_buried": "Set on the rock",
    "own": "Reached its goal",
}
_HOME = 0.0015  # m short of the hole's bottom that count as in
_ON_ROCK = 0.003  # m above it that count as on it
_TOUCHING = 0.5  # N
_ENOUGH = 0.9  # of a stroke, and of it in contact


class TaskGoal(ABC):
    """`TO_DO` tells a person what to do, and `missed` says how it failed."""

    TO_DO: str

    def __init__(self) -> None:
        self.figures: dict[str, float] = {}
        self.target: dict[str, float] = {}
        """Where it truly is, as figures."""

    @abstractmethod
    def is_met(self, slave: Slave) -> bool:
        """Take one tick's state, and bring `figures` up to date."""

    @abstractmethod
    def missed(self) -> str: ...


class _OnSolids(TaskGoal):
    def __init__(self, layout: Layout, real: Array) -> None:
        super().__init__()
        top = real @ placement((0, 0, layout.surface_height))
        self._origin = top[:3, 3]
        self._axes = top[:3, :3]

    def _tip(self, slave: Slave) -> list[float]:
        """Return it in the real solids' frame, whose origin is on their top."""
        tip: list[float] = ((slave.tool[:3] - self._origin) @ self._axes).tolist()
        return tip


class _PegIsHome(_OnSolids):
    TO_DO = "Lower the peg to the bottom of its hole"

    def is_met(self, slave: Slave) -> bool:
        x, y, z = self._tip(slave)
        self.figures["depth"] = -z
        return max(abs(x), abs(y)) < PEG[0] / 2 and -z > HOLE_DEPTH - _HOME

    def missed(self) -> str:
        return "the peg stayed out"


class _TipIsOnRock(_OnSolids):
    TO_DO = "Lower the probe until it rests on the rock"

    def is_met(self, slave: Slave) -> bool:
        x, y, z = self._tip(slave)
        self.figures["depth"] = -z
        met = abs(x - STROKE / 2) < 1.5 * STROKE and abs(y) < STROKE and abs(z) < _ON_ROCK
        self.figures["on_rock"] = int(met)
        return met

    def missed(self) -> str:
        return "the probe did not settle on the rock"


class RoverTipIsOnRock(TaskGoal):
    """The same for a rover's own probe, whose rock has no flat top."""

    TO_DO = _TipIsOnRock.TO_DO
    missed = _TipIsOnRock.missed

    def __init__(self, rover: Rover) -> None:
        super().__init__()
        self._rover = rover
        self._touched_at: Array | None = None

    def is_met(self, slave: Slave) -> bool:
        if slave.force.any() and self._rover.touches_rock:
            self._touched_at = slave.tool[:3].copy()
        near = (
            self._touched_at is not None and math.dist(slave.tool[:3], self._touched_at) < _ON_ROCK
        )
        self.figures["on_rock"] = int(near)
        return near


class _StrokeIsMade(TaskGoal):
    TO_DO = "Draw the ball 60 mm ahead, pressing it on the surface"

    def __init__(self) -> None:
        super().__init__()
        self.figures["contact_share"] = 0.0
        self._farthest = 0.0

    def is_met(self, slave: Slave) -> bool:
        gained = max(min(slave.tool[0], STROKE) - self._farthest, 0.0)
        self._farthest += gained
        self.figures["contact_share"] += gained * (math.hypot(*slave.force) > _TOUCHING) / STROKE
        return self.figures["contact_share"] > _ENOUGH

    def missed(self) -> str:
        return f"the tool made only {self.figures['contact_share']:.0%} of its stroke in contact"


@kernel
def _angle(goal: Array, present: Array, symmetry: int) -> float:
    """Return the least turn from one quaternion to another, or to its like about z, rad."""
    w, _, _, z = compose(inverse(quat(goal)), quat(present))
    spin = 0.0
    if symmetry:
        period = math.tau / symmetry
        spin = (2 * math.atan2(z, w) + period / 2) % period - period / 2
    return 2 * math.acos(min(math.hypot(w, z) * math.cos(spin / 2), 1.0))


class _PoseIsReached(TaskGoal):
    def __init__(self, layout: Layout, real: Array, cell: Workcell) -> None:
        super().__init__()
        assert layout.task.goal
        self._goal = goal = layout.task.goal
        self._cell = cell
        self._body = list(layout.task.loose).index(goal.body) if goal.body else None
        self._what = f"the {goal.body or 'tool'}"
        self.TO_DO = f"Bring {self._what} to its goal" + ", and let go" * bool(goal.body)
        pose = real @ placement(goal.position, np.radians(goal.rpy_deg))
        self._position = pose[:3, 3].tolist()
        self._orientation = mat2quat(pose[:3, :3])
        self.target = dict(zip(("goal_x", "goal_y", "goal_z"), self._position, strict=True))

    def is_met(self, slave: Slave) -> bool:
        goal = self._goal
        if self._body is None:
            position, orientation = slave.tool[:3], quaternion(slave.tool)
        else:
            position, orientation = (
                self._cell.bodies[self._body, :3],
                self._cell.bodies[self._body, 3:],
            )
        apart = self.figures["goal_error"] = math.dist(position.tolist(), self._position)
        askew = math.degrees(_angle(self._orientation, orientation, goal.symmetry))
        self.figures["goal_error_deg"] = askew
        return apart <= goal.tolerance and askew <= goal.tolerance_deg and not self._is_held

    @property
    def _is_held(self) -> bool:
        return self._cell.held == self._body

    def missed(self) -> str:
        apart, askew = self.figures.values()
        held = ", and still in the gripper" * self._is_held
        return f"{self._what} ended {1e3 * apart:.3g} mm and {askew:.2g}° from its goal{held}"


def goal_of(layout: Layout, real: Array, cell: Workcell) -> TaskGoal:
    if layout.task.name == "own":
        return _PoseIsReached(layout, real, cell)
    if layout.task.name == "surface_following":
        return _StrokeIsMade()
    return (_PegIsHome if layout.task.name == "peg_in_hole" else _TipIsOnRock)(layout, real)


class TaskJudge:
    """A task is done if its goal is met at the end, and it never pressed with `break_force`, N."""

    def __init__(self, goal: TaskGoal, slave: Slave, break_force: float) -> None:
        self.goal = goal
        self.peak_force = 0.0
        self.progress = Progress.WORKING
        self.limit: Finding | None = None
        """The first time that a joint's limit stopped the arm."""
        self._slave = slave
        self._break_force = break_force
        self._broken: tuple[float, tuple[float, ...]] | None = None
        self._met = goal.is_met(slave)
        if self._met:
            raise InputError("task.goal: is met at the start, so a run could show nothing")
        self._now = 0.0

    def observe(self, now: float) -> Progress:
        slave = self._slave
        self._now = now
        force = math.hypot(*slave.force)
        self.peak_force = max(self.peak_force, force)
        if force >= self._break_force and not self._broken:
            self._broken = now, self._place
        if slave.at_limit >= 0 and not self.limit:
            message = f"the arm stopped at the limit of its joint `{slave.joints[slave.at_limit]}`"
            self.limit = Finding(Reason.JOINT_LIMIT, message, now, self._place)
        self._met = self.goal.is_met(slave)
        self.progress = Progress.BROKEN if self._broken else Progress(self._met)
        return self.progress

    @property
    def _place(self) -> tuple[float, ...]:
        return tuple(self._slave.tool[:3].tolist())

    def findings(self, finished: bool) -> list[Finding]:
        found = []
        if self._broken:
            message = (
                f"the tool pressed with {self.peak_force:.3g} N, and the limit is "
                f"{self._break_force:g} N"
            )
            found.append(Finding(Reason.TOO_MUCH_FORCE, message, *self._broken))
        if finished and not self._met:
            found += [self.limit] if self.limit else []
            found.append(Finding(Reason.MISSED_GOAL, self.goal.missed(), self._now, self._place))
        return found
