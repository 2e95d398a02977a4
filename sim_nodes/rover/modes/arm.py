"""Moves of the arm."""

import math
from collections.abc import Iterator, Sequence

from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Reason
from sim_nodes.rover.modes.mode import PERIOD, Mode, braking_after
from sim_nodes.rover.rover import Rover

_THERE = 0.002  # m at which it is done at once
_NEAR_IN_SOIL = 0.03  # m, since a blunt tool that is pressed straight down lifts its rover
_NEAR = 0.02  # m at which it has not failed
_GRACE = 2.0  # s


def reach(
    rover: Rover, position: Sequence[float], rpy: Array, seconds: float, force_limit: float | None
) -> Mode:
    """Take the tool to a point in about `seconds`, turned by `rpy` from level."""

    def progress() -> Iterator[float]:
        turn = qmult(euler2quat(0, 0, rover.pose.yaw), euler2quat(*rpy))
        speed = max(math.dist(rover.tool.position, position) / seconds, 1e-3)
        rover.reach(position, turn, speed, force_limit or math.inf)
        allowed = seconds + _GRACE if force_limit is None else seconds
        for tick in range(round(allowed / PERIOD)):
            if tick * PERIOD >= seconds and math.dist(rover.tool.position, position) < _THERE:
                return
            yield min(tick * PERIOD / seconds, 1.0)
        left = math.dist(rover.tool.position, position)
        pressing = rover.tool.force.any()
        if left > (_NEAR_IN_SOIL if pressing else _NEAR) and not (force_limit and pressing):
            if joint := rover.arm_limit:
                message = (
                    f"the tool stopped {left:.2f} m short, at the limit of the joint `{joint}`"
                )
                raise RefusedError(message, Reason.JOINT_LIMIT)
            raise RefusedError(
                f"the tool stopped {left:.2f} m short, with {math.hypot(*rover.tool.force):.0f} N "
                "on it: the point is out of reach, or the motors or the rover's weight fall short",
                Reason.STUCK,
            )

    return braking_after(rover, progress())
