"""What the teleoperated kinds share: a simulated master on the loop, and what the hand felt."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

import numpy as np

from sim_nodes.core import fields
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import ticks
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import Profile
from sim_nodes.master.safety import ACTIVE, REASONS, WAITING
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.episode import TickedEpisode
from sim_nodes.teleop.poses import quaternion, wrench_of
from sim_nodes.teleop.remote import LoopRemote

if TYPE_CHECKING:
    from sim_nodes.telemetry.bag import Bag

_FRAME = "task"
_BAG_TICKS = 10


def force_error(felt: Array, met: Array, delay: float) -> float | None:
    """Return the RMS difference between the force felt and the force that the same motion then met.

    Args:
        felt: A row of (x, y, z) for each tick, at the tool's scale, N.
        met: The same, on the far tool.
        delay: The mean time that a command takes to arrive, s.
    """
    later = met[round(delay / TICK) :]
    gaps = later - felt[: len(later)]
    return float(np.sqrt(np.square(gaps).sum(axis=1).mean())) if len(gaps) else None


class BilateralEpisode(TickedEpisode):
    """The same servo and safety layer as a live run has, with a simulated hand on the master.

    Args:
        remote: The loop.
        profile: Of the master.
        hand: The operator's.
        period: Between the operator's decisions, s.
        seconds: At which it ends.
        tick_log: Gets a CSV row for every tick of the servo.

    Attributes:
        master_energy: The work that the device has done on the hand, at the tool's scale, J. It is
            on the hand's true motion, since the encoders' steps would hide much of a damper's work.
    """

    def __init__(
        self,
        remote: LoopRemote,
        profile: Profile,
        hand: Hand,
        period: float,
        seconds: float,
        tick_log: TextIO | None = None,
    ) -> None:
        super().__init__(period, seconds)
        self.remote = remote
        self.slave = remote.loop.far.slave
        setup = Setup(profile, None, polyhedra([]), hand, remote=lambda _: remote)
        self.desk = DirectMaster(setup, Stage(pack_scene([])))
        self.desk.ramp_in()
        self.master_energy = self._most_made = 0.0
        self._forces = np.zeros((round((seconds + period) / TICK) + 1, 2, 3))  # felt, and met
        self._count = 0
        self._cuts: list[Finding] = []
        self._write_bag: Callable[[], None] = lambda: None
        self._tick_log = tick_log
        if tick_log:
            print(*ticks.COLUMNS, sep=",", file=tick_log)

    @property
    def felt(self) -> Array:
        """The force on the hand, at the tool's scale, N."""
        return self.desk.master.force * self.remote.force_scale

    @property
    def forces(self) -> Array:
        """Those felt and those met, by tick and axis."""
        return self._forces[: self._count].swapaxes(0, 1)

    def run_tick(self) -> None:
        desk = self.desk
        master = desk.master
        remote = self.remote
        now = self._count / round(1 / TICK)
        desk.tick(now)
        power = master.force @ master.velocity + master.torque @ master.spin
        self.master_energy += power * TICK * remote.force_scale * remote.scale
        self._most_made = max(self._most_made, self.master_energy + remote.loop.far.energy)
        self._forces[self._count] = self.felt, self.slave.force
        if (state := desk.servo.guard.state) not in (ACTIVE, WAITING) and not self._cuts:
            message = f"the safety layer cut the force at {now:g} s ({REASONS[state]})"
            self._cuts.append(Finding(Reason.FORCE_CUT, message, now, (*remote.cursor[:3],)))
        if self._tick_log:
            self._tick_log.write(ticks.tick_row(now, desk.servo))
        if self._count % _BAG_TICKS == 0:
            self._write_bag()
        self._count += 1

    def figures(self) -> dict[str, float | None]:
        link = self.remote.loop.link
        felt, met = self.forces
        return {
            "force_error": force_error(felt, met, link.outward.config.mean_delay),
            "master_energy": self.master_energy,
            "slave_energy": self.remote.loop.far.energy,
            "peak_energy_made": self._most_made,
            **link.figures(),
        }

    def findings(self, finished: bool) -> list[Finding]:
        return [*self._cuts]

    def record(self, bag: "Bag") -> None:
        """Both ends, and what the screen shows, on one clock and at the tool's scale."""
        from sim_nodes.telemetry.cdr import Topic

        remote = self.remote
        slave = self.slave

        def pose(name: str, read: Callable[[], Array]) -> Topic:
            def make(stamp: fields.Fields) -> fields.Fields:
                return fields.pose_stamped(stamp, _FRAME, read()[:3], quaternion(read()))

            return Topic(name, "geometry_msgs/PoseStamped", make)

        def wrench(name: str, read: Callable[[], Array]) -> Topic:
            def make(stamp: fields.Fields) -> fields.Fields:
                return fields.wrench_stamped(stamp, _FRAME, read()[:3], read()[3:])

            return Topic(name, "geometry_msgs/WrenchStamped", make)

        def on_hand() -> Array:
            return np.append(self.felt, self.desk.master.torque * remote.force_scale * remote.scale)

        topics = [
            pose("master/pose", lambda: remote.cursor),
            wrench("master/force", on_hand),
            pose("master/screen", lambda: remote.screen.tool),
            pose("slave/pose", lambda: slave.tool),
            wrench("slave/force", lambda: wrench_of(slave.pose, slave.sensed)),
        ]
        self._write_bag = lambda: bag.write(topics, lambda: self._count * TICK)
