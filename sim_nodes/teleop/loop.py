"""The one bilateral loop: a master side, the link, and a slave side.

It has no clock of its own, so a scenario, the servo and the slave node all step it. The two sides
share nothing but the link's copies of their messages.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sim_nodes.core.errors import SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Reason
from sim_nodes.haptics.rendering.coupling import DAMPING_SHARE, STIFFNESS_SHARE
from sim_nodes.master.profile import Ratings
from sim_nodes.teleop.controllers.base import Controller, Movement, Setting
from sim_nodes.teleop.controllers.names import controller_name, find_controller
from sim_nodes.teleop.link import USUAL_SIZE, DelayedLink, LinkConfig
from sim_nodes.teleop.models.octree import Model
from sim_nodes.teleop.poses import LEVER, METRIC, at_most, six
from sim_nodes.teleop.slaves.base import Slave, Telemetry

_TELEMETRY_TICKS = 10
_Result = TypeVar("_Result")


class _Outward(NamedTuple):
    message: object  # the controller's
    rotation: Array | None  # the master's, for a controller of three axes
    grip: bool


class _Back(NamedTuple):
    message: object
    engagement: int  # which one that message belongs to
    telemetry: Telemetry | None


class _Side:
    """Runs one instance of a controller, whose code may be a user's, and do anything."""

    def __init__(self, choice: str | Mapping[str, object], setting: Setting) -> None:
        self._name = controller_name(choice)
        kind, parameters = find_controller(choice)
        self._axes = kind.AXES
        self.setting = setting._replace(parameters=parameters, metric=setting.metric.copy())
        self._controller: Controller = self._guarded(kind, self.setting)

    def _guarded(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        try:
            return call(*arguments)
        except SimulationError:  # of its model
            raise
        except (Exception, SystemExit) as error:
            message = f"the controller '{self._name}' raised {error!r}"
            raise SimulationError(message, Reason.CONTROLLER_ERROR) from error

    def _reset(self, pose: Array, round_trip: float) -> None:
        self.setting = self._controller.setting = self.setting._replace(round_trip=round_trip)
        self._guarded(self._controller.reset, pose[: self._axes].copy())

    def _call(self, side: Callable[..., Any], *given: object) -> tuple[Array, object]:
        def checked() -> tuple[Array, object]:
            efforts, message = side(*given)
            efforts = np.array(efforts, float).ravel()
            if len(efforts) not in (3, 6) or not math.isfinite(efforts.sum()):
                raise ValueError(f"its force is {efforts}")
            return efforts, message

        return self._guarded(checked)

    def _movement(self, pose: Array, rates: Array) -> Movement:
        return Movement(pose[: self._axes].copy(), rates[: self._axes].copy())


class MasterSide(_Side):
    """The operator's end. It knows only its models, and what has arrived.

    Attributes:
        screen: The newest telemetry that has, if any.
        models: Those that its controller has made.
    """

    def __init__(self, choice: str | Mapping[str, object], setting: Setting) -> None:
        self.models: list[Model] = []
        self.screen: Telemetry | None = None
        self.on_telemetry: Callable[[Telemetry], None] = lambda telemetry: None
        self._engagement = 0
        self._inbox: list[object] = []

        def model() -> Model:
            self.models.append(setting.model())
            return self.models[-1]

        super().__init__(choice, setting._replace(model=model))

    def engage(self, pose: Array, round_trip: float) -> None:
        self._engagement += 1
        self._inbox = []
        self._reset(pose, round_trip)

    def receive(self, reports: Sequence[_Back]) -> None:
        for message, engagement, telemetry in reports:
            if message is not None and engagement == self._engagement:
                self._inbox.append(message)
            if telemetry:
                self.screen = telemetry
                self.on_telemetry(telemetry)
                for model in self.models:
                    model.observe(telemetry)

    def tick(self, motion: Movement, grip: bool) -> tuple[Array, _Outward]:
        """Return the efforts on the hand, and what goes to the slave side."""
        inbox, self._inbox = self._inbox, []
        efforts, message = self._call(self._controller.master, self._movement(*motion), inbox)
        return six(efforts), _Outward(
            message, motion.position[3:] if self._axes == 3 else None, grip
        )


class SlaveSide(_Side):
    """The far end.

    Attributes:
        energy: The work that the controller has done on the slave, J.
        heard_at: When a command last arrived, s.
    """

    def __init__(self, choice: str | Mapping[str, object], setting: Setting, slave: Slave) -> None:
        super().__init__(choice, setting)
        self.slave = slave
        self.energy = 0.0
        self.heard_at = -math.inf
        self.progress = 0
        self.judge: Callable[[float], int] = lambda now: 0
        """Is called after every tick, and returns the task's `Progress`."""
        self._engagement = 0
        self._engaged = False
        self._grip = False
        self._rotation = slave.pose[3:].copy()
        self._turning = [gains[3:] for gains in setting.servo_gains()]
        self._ticks = 0

    def engage(self, round_trip: float) -> None:
        self._engagement += 1
        self._engaged = True
        self._rotation = self.slave.pose[3:].copy()
        self._reset(self.slave.pose, round_trip)

    def halt(self) -> None:
        self._engaged = False
        self.heard_at = -math.inf

    def _efforts(self, commands: Sequence[_Outward]) -> tuple[Array, object]:
        slave = self.slave
        inbox = [command.message for command in commands if command.message is not None]
        motion = self._movement(slave.pose, slave.rates)
        sensed = slave.sensed[: self._axes].copy()
        efforts, message = self._call(self._controller.slave, motion, sensed, inbox)
        if len(efforts) == 3:
            if commands and commands[-1].rotation is not None:
                self._rotation = commands[-1].rotation
            stiffness, damping = self._turning
            torque = stiffness * (self._rotation - slave.pose[3:]) - damping * slave.rates[3:]
            efforts = np.concatenate([efforts, torque])
        limit = self.setting.force_limit
        return at_most(efforts, limit, limit * LEVER), message

    def tick(self, now: float, commands: Sequence[_Outward]) -> _Back | None:
        """Step the slave, and return anything that goes back."""
        slave = self.slave
        if commands:
            self.heard_at = now
            self._grip = commands[-1].grip
        efforts, message = self._efforts(commands) if self._engaged else (None, None)
        before = slave.pose.copy()
        slave.step(efforts, self._grip)
        if efforts is not None:
            self.energy += float(efforts @ (slave.pose - before))
        self.progress = int(self.judge(now))
        telemetry = None
        if self._ticks % _TELEMETRY_TICKS == 0:
            telemetry = slave.telemetry()._replace(progress=self.progress)
        self._ticks += 1
        return (
            _Back(message, self._engagement, telemetry)
            if telemetry or message is not None
            else None
        )


class BilateralLoop:
    """Any controller, with any slave.

    Args:
        link: Its delays and its losses.
        controller: A name, or a mapping with the `name` and its parameters.
        slave: The far end.
        model: Makes the model that a controller may ask for.
        master: The device's ratings, at the tool's scale.
        force_limit: The most that the controller may push the slave with, N.
        start: The time from which the link's outages count, s.
    """

    def __init__(
        self,
        link: LinkConfig,
        controller: str | Mapping[str, object],
        slave: Slave,
        model: Callable[[], Model],
        master: Ratings,
        force_limit: float,
        start: float = 0.0,
    ) -> None:
        # The master may be less able to resist turning than the lever supposes.
        turning = min(master.turn_stiffness / (master.stiffness * LEVER**2), 1.0)
        setting = Setting(
            link.round_trip,
            STIFFNESS_SHARE * master.stiffness,
            DAMPING_SHARE * master.damping,
            force_limit,
            model,
            max_force=master.max_force,
            slave_mass=slave.mass,
            slave_stiffness=slave.servo_stiffness,
            metric=METRIC * np.repeat([1.0, turning], 3),
        )
        self.link: DelayedLink[_Outward, _Back] = DelayedLink(link, start)
        self.master = MasterSide(controller, setting)
        self.far = SlaveSide(controller, setting, slave)
        self.engaged = False

    def engage(self, pose: Array) -> None:
        """Start the controller afresh at both ends, with the master at a pose."""
        self.link.outward.clear()
        round_trip = self.link.outward.config.round_trip
        self.master.engage(pose, round_trip)
        self.far.engage(round_trip)
        self.engaged = True

    def halt(self) -> None:
        """Drop the commands in flight, and hold the slave. A real link could not; a stop should."""
        self.link.outward.clear()
        self.far.halt()
        self.engaged = False

    def tick(self, now: float, motion: Movement | None, grip: bool = False) -> Array:
        """Take one millisecond, and return the efforts on the hand.

        Args:
            now: The time, s.
            motion: Of the master, in six coordinates, or None while it is silent.
            grip: Whether the operator closes the gripper.
        """
        link = self.link
        self.master.receive(link.back.receive(now))
        efforts = np.zeros(6)
        if motion and self.engaged:
            efforts, command = self.master.tick(motion, grip)
            link.outward.send(now, command)
        if report := self.far.tick(now, link.outward.receive(now)):
            cloud = report.telemetry.cloud if report.telemetry else None
            link.back.send(now, report, USUAL_SIZE if cloud is None else cloud.nbytes)
        return efforts
