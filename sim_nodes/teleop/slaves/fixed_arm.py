"""An arm on a fixed base, which carries a task's tool among its solids."""

import math

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.slaves.base import Slave, Telemetry
from sim_nodes.teleop.slaves.kinematics import ArmKinematics
from sim_nodes.teleop.slaves.workcell import Workcell

_JOINT_TICKS = 4  # between the joints' moves
_LAGGING = (2e-4, 4e-3)  # m and rad by which the joints may trail before they hold the wrist back


class FixedArmSlave(Slave):
    """Its joints are ideal position servos, within their limits and speeds."""

    def __init__(self, arm: ArmKinematics, cell: Workcell, start: Array) -> None:
        super().__init__(start)
        self.joints = arm.names
        self.cell = cell
        self._arm = arm
        self._ticks = 0

    def step(self, efforts: Array | None, grip: bool) -> None:
        self._admit(efforts)
        self._ticks += 1
        if self._ticks % _JOINT_TICKS == 0:
            reached, self.at_limit = self._arm.follow(self.pose, _JOINT_TICKS * TICK)
            for axes, most in zip((slice(3), slice(3, 6)), _LAGGING, strict=True):
                behind = reached[axes] - self.pose[axes]
                if self.at_limit >= 0:
                    self.pose[axes] += behind
                    self.rates[axes] = 0.0
                elif (lag := math.hypot(*behind)) > most:
                    excess = behind * (1 - most / lag)
                    self.pose[axes] += excess
                    self.rates[axes] += excess / (_JOINT_TICKS * TICK)
        self.sensed[:] = self.cell.step(self.pose, self.rates, grip)
        self.tool[:] = self.cell.tool
        self.force[:] = self.sensed[:3]

    def telemetry(self) -> Telemetry:
        telemetry = Telemetry(self.tool, self.force, self._arm.points(), at_limit=self.at_limit)
        return self.cell.add_to(telemetry)
