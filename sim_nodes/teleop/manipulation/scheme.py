"""The controller, the link, the arm and its task, as one object that a servo steps.

A study and a live run differ only in the servo's device and clock.
"""

import math
from collections.abc import Callable
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.errors import SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Reason
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.rendering.coupling import DAMPING_SHARE, STIFFNESS_SHARE
from sim_nodes.master.exchange import Remote
from sim_nodes.master.profile import Ratings
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.teleop.controllers.base import SLAVE_MASS, Movement, Setting
from sim_nodes.teleop.controllers.names import ControllerName, find_controller
from sim_nodes.teleop.link import DelayedLink, LinkConfig
from sim_nodes.teleop.manipulation.arm import ArmKinematics, FixedArm
from sim_nodes.teleop.workcell.tasks import Cuboid, Task
from sim_nodes.teleop.workcell.workpiece import (
    WRIST_DAMPING,
    WRIST_STIFFNESS,
    SoilCover,
    Workpiece,
)

START = (0.0, 0.0, 0.01)  # of the tool's tip, when the master is at its centre
BEGUN = 0.002  # m by which the master has moved when a trial begins
_JOINT_TICKS = 4  # between the joints' moves
_LAGGING = 2e-4  # m by which the joints may trail before they hold the wrist back
_Result = TypeVar("_Result")


def _at_most(force: Array, limit: float) -> Array:
    return force * min(limit / (math.hypot(*force) + 1e-12), 1.0)


class ManipulationConfig(LinkConfig):
    """The tool follows the master one to one, and is held upright."""

    arm: FixedArm = Field(FixedArm(), description="on a fixed base")
    task: Task = Field(Task(), description="the tool, the solids, and how wrong their model is")
    controller: ControllerName = Field(
        "model_mediated",
        description="or `none`, `direct`, `wave`, `passivity`, or `package.module:Class`",
    )
    force_scale: float = number(7.5, 1, 100, "newtons on the tool for each on the hand")
    force_limit: float = number(40.0, 1, 200, "the most that any controller pushes the arm with, N")
    outages_from: Literal["start", "first_move"] = Field(
        "start", description="from when they count; in a study, from the master's first move"
    )

    def real_solids(self) -> list[Cuboid]:
        return self.task.solids(self.task.real_pose(self.seed))


class Manipulation(Remote):
    """The arm is under admittance control: its wrist moves as a mass would under the forces."""

    def __init__(self, config: ManipulationConfig, master: Ratings) -> None:
        self._config = config
        task = config.task
        stiffness = min(STIFFNESS_SHARE * master.stiffness * config.force_scale, WRIST_STIFFNESS)
        damping = min(DAMPING_SHARE * master.damping * config.force_scale, WRIST_DAMPING)

        def model() -> Workpiece:
            return Workpiece(task, task.solids(placement((0, 0, task.ground))), stiffness, damping)

        setting = Setting(config.round_trip, stiffness, damping, config.force_limit, model)
        self._controller = self._guarded(find_controller(config.controller), setting)
        self._wrist = np.array(START)
        self._velocity = np.zeros(3)
        self._arm = ArmKinematics(config.arm, self._wrist)
        depth = task.cover(config.seed)
        cover = SoilCover(task.real_pose(config.seed)[2, 3] + depth) if depth else None
        self._work = Workpiece(task, config.real_solids(), WRIST_STIFFNESS, WRIST_DAMPING, cover)
        self._work.put(self._wrist)
        self._offset = self._wrist.copy()  # from the master's position to the tool's
        self._most_on_hand = master.max_force * config.force_scale
        self._ticks = 0
        self._led = False
        self.on_hand = np.zeros(3)
        """The controller's force, as far as the master has that much, at the tool's scale."""
        self.link: DelayedLink[object, object] = DelayedLink(
            config, 0.0 if config.outages_from == "start" else math.inf
        )
        self.tool = self._work.position
        self.orientation = self._work.orientation
        self.force = np.zeros(3)
        self.cursor = self._wrist.copy()
        """Where the master is, in the task's frame."""
        self.master_energy = 0.0
        """The work that the controller has done on the hand, at the tool's scale, J."""
        self.slave_energy = 0.0
        """And on the arm."""

    def _guarded(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        try:
            return call(*arguments)
        except (Exception, SystemExit) as error:  # a user's class may raise anything
            name = self._config.controller
            raise SimulationError(
                f"the controller '{name}' raised {error!r}", Reason.CONTROLLER_ERROR
            ) from error

    def _side(
        self, call: Callable[..., tuple[Array, object]], *given: object
    ) -> tuple[Array, object]:
        def checked() -> tuple[Array, object]:
            force, message = call(*given)
            force = np.array(force, float).reshape(3)
            if not math.isfinite(math.hypot(*force)):
                raise ValueError(f"its force is {force}")
            return force, message

        return self._guarded(checked)

    def points(self) -> Array:
        return self._arm.points()

    def tick(self, position: Array, velocity: Array, led: bool) -> Array:
        now = self._ticks * TICK
        self._ticks += 1
        if not led:
            self._led = False
            self.on_hand = np.zeros(3)
            self._velocity[:] = 0.0
            self.force = self._work.step(self._wrist, self._velocity)
            return np.zeros(3)
        if not self._led:
            self._take_hold(position)
        link = self.link
        cursor = position + self._offset
        self.master_energy += self.on_hand @ (cursor - self.cursor)
        self.cursor = cursor
        if link.outward.start == math.inf and math.dist(cursor, START) > BEGUN:
            link.outward.start = link.back.start = now
        master = Movement(cursor.copy(), velocity.copy())
        wanted, order = self._side(self._controller.master, master, link.back.receive(now))
        self.on_hand = _at_most(wanted, self._most_on_hand)
        if order is not None:
            link.outward.send(now, order)
        slave = Movement(self._wrist.copy(), self._velocity.copy())
        orders = link.outward.receive(now)
        pull, report = self._side(self._controller.slave, slave, self.force.copy(), orders)
        if report is not None:
            link.back.send(now, report)
        self._move_arm(_at_most(pull, self._config.force_limit))
        return self.on_hand / self._config.force_scale

    def _take_hold(self, position: Array) -> None:
        """Wherever the master is now stands for where the arm is, so that nothing jumps."""
        self._led = True
        self.link.clear()
        self._offset = self._wrist - position
        self.cursor = self._wrist.copy()
        self.on_hand = np.zeros(3)
        self._guarded(self._controller.reset, self._wrist.copy())

    def _move_arm(self, pull: Array) -> None:
        self._velocity += (pull + self.force) * (TICK / SLAVE_MASS)
        stride = self._velocity * TICK
        self._wrist += stride
        self.slave_energy += float(pull @ stride)
        if self._ticks % _JOINT_TICKS == 0:
            self._arm.follow(self._wrist, _JOINT_TICKS * TICK)
            behind = self._arm.tip - self._wrist
            if math.hypot(*behind) > _LAGGING:
                self._wrist += behind
                self._velocity += behind / (_JOINT_TICKS * TICK)
        self.force = self._work.step(self._wrist, self._velocity)
