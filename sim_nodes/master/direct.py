"""A servo and a simulated master with no wire between them, on the caller's clock."""

from collections.abc import Sequence

from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.device import Device, Reading
from sim_nodes.master.exchange import ServoCommands, Setup, Stage
from sim_nodes.master.safety import RAMP_TIME
from sim_nodes.master.servo import Servo
from sim_nodes.master.simulated import SimulatedMaster


class DirectMaster(Device):
    """It is the servo's device. Move `master.target` and `master.target_turn`, and `tick`."""

    def __init__(self, setup: Setup, stage: Stage, start: Sequence[float] = (0, 0, 0)) -> None:
        super().__init__("", setup.profile)
        self.master = SimulatedMaster(setup.hand, setup.profile.max_force, start)
        self._commands = ServoCommands.zeros(1)[0]
        self._commands.heartbeat = self._commands.outside_until = float("inf")
        self.servo = Servo(setup, stage, self, self._commands)

    def read(self, now: float) -> Reading:
        return Reading(self.master.encoders().tolist(), turn=self.master.turn.tolist())

    def write(self, now: float, force: Sequence[float]) -> None:
        self.master.set_force(force[:3], force[3:] or (0.0, 0.0, 0.0))

    def tick(self, now: float) -> None:
        self.servo.tick(now)
        self.master.tick()

    def ramp_in(self) -> None:
        """Hold still before time zero, so that a remote takes hold at that very tick."""
        tick = -round(RAMP_TIME / TICK) - 1
        while not self.servo.guard.ramped_in:
            self.tick(tick * TICK)
            tick += 1
