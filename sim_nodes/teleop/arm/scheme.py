"""The scheme in which a master leads the rover's arm. The slave node and the study both step it."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY
from sim_nodes.rover.readings import Pose
from sim_nodes.teleop.arm.station import ArmLink, ArmStation, ArmTarget
from sim_nodes.teleop.link import USUAL_SIZE, DelayedLink, LinkConfig

SILENCE = 0.5  # s after which the master counts as gone
_MOVED = 0.1  # m or rad by which the rover moves before the master's centre is placed anew
_STILL = 0.005  # m/s
# Of the master: how near the arm it takes hold, m, and how fast it can be trusted to move, m/s.
_NEAR = 0.02
_HAND_SPEED = 0.5


class ArmScheme:
    """The link, the operator's model, and the rules by which the master takes hold of the arm.

    The master's centre is where the tool was when the rover came to rest.

    Attributes:
        tip: Of the arm's tool, as last reported, in the map. `orientation` and `force` go with it.
        cursor: Where the master's tool last was, and `cursor_at` is when.
        engaged: Whether the arm is being sent after it.
    """

    def __init__(self, link: LinkConfig, settings: ArmLink, now: float = 0.0) -> None:
        self.link: DelayedLink[ArmTarget, Callable[[], None]] = DelayedLink(link, now)
        self.station: ArmStation | None = None
        self.tip: Array | None = None
        self.orientation = np.array(IDENTITY)
        self.force = np.zeros(3)
        self.cursor = np.zeros(3)
        self.cursor_at = -math.inf
        self.engaged = False
        self.stopped = False
        self._settings = settings
        self._base: Pose | None = None  # when the station was made
        self._arrivals = (-math.inf, -math.inf)  # of the master's last two poses, by its own clock
        self._must_rest = False  # before it takes hold again

    def report_tool(self, now: float, tip: Array, orientation: Array, force: Array) -> None:
        """Send the tool's pose and force, in the map, to the operator."""
        self.link.back.send(now, partial(self.take_tool, tip, orientation, force))

    def report_cloud(self, now: float, points: Array) -> None:
        self.link.back.send(now, partial(self.take_cloud, points), max(points.nbytes, USUAL_SIZE))

    def report_base(self, now: float, pose: Pose, speed: float) -> None:
        self.link.back.send(now, partial(self.take_base, pose, speed))

    def deliver_reports(self, now: float) -> bool:
        """Take those that have arrived, and return whether there were any."""
        reports = self.link.back.receive(now)
        for take in reports:
            take()
        return bool(reports)

    def take_tool(self, tip: Array, orientation: Array, force: Array) -> None:
        self.tip = tip
        self.orientation = orientation
        self.force = force
        if self.station:
            self.station.feel(tip, force)

    def take_cloud(self, points: Array) -> None:
        if self.station:
            self.station.see(points[np.isfinite(points).all(axis=1)])

    def take_base(self, pose: Pose, speed: float) -> None:
        if base := self._base:
            turned = abs(math.remainder(pose.yaw - base.yaw, math.tau))
            if max(math.dist(pose[:2], base[:2]), turned) > _MOVED:
                self.station = self._base = None
        if not self.station and self.tip is not None and speed < _STILL:
            self.station = ArmStation(self._settings, self.tip, pose.yaw)
            self._base = pose
            self.engaged = False

    def direct_force(self) -> Array | None:
        """Return the arm's force for the hand, in the master's axes, if it is to feel that."""
        if self._settings.feedback != "direct" or not (self.engaged and self._base):
            return None
        turned = complex(*self.force[:2]) * np.exp(-1j * self._base.yaw)
        return np.array([turned.real, turned.imag, self.force[2]]) / self._settings.force_scale

    def halt(self) -> None:
        """Drop the orders in flight. The master must come to rest before it takes hold again."""
        self.link.outward.clear()
        self.engaged = False
        self._must_rest = True

    def lead(
        self, now: float, real_time: float, pose: tuple[Array, Array], speed: float, felt: Array
    ) -> None:
        """Take the pose and speed of the master's tool, in the map, and the force on the hand.

        Orders begin when it is near the arm's tool, and end if it jumps. `real_time` is the hand's
        clock, which runs on when the simulation does not.
        """
        position, orientation = pose
        if not self.station or self.tip is None:
            self.engaged = False
            return
        if self._has_jumped(real_time, position):
            self.engaged = False
        scale = self._settings.scale
        near = math.dist(position, self.tip) < _NEAR * scale
        if near and not self.stopped and (speed < _STILL * scale or not self._must_rest):
            self.engaged = True
            self._must_rest = False
        if self.engaged and now > self.cursor_at:
            self.link.outward.send(now, self.station.order(position, orientation, felt))
        self.cursor = position.copy()
        self.cursor_at = now

    def _has_jumped(self, real_time: float, position: Array) -> bool:
        """The last pose may have come late, so the gap counts from the one before it."""
        gap = real_time - self._arrivals[0]
        self._arrivals = (self._arrivals[1], real_time)
        stride = _NEAR + (_HAND_SPEED * gap if gap < SILENCE else 0)
        return math.dist(position, self.cursor) > stride * self._settings.scale
