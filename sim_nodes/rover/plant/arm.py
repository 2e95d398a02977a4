"""Leads an arm's tool to a pose, in a straight line, and gives way at a force."""

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.core.vec import (
    add_scaled,
    dot,
    limit,
    norm,
    put,
    quat,
    scale,
    sub,
    turn_between,
    turned,
    unit,
    vec,
)
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.arm import TOOL_LINK, arm_scale, tool_shape
from sim_nodes.rover.physics.motors import BRAKE, VELOCITY, Servo
from sim_nodes.rover.physics.state import Tool
from sim_nodes.rover.plant.kinematics import Kinematics

PERIOD = 0.01  # s
_GAIN = 20.0  # 1/s, on what is left of the way
_TURN_RATE = 0.5  # rad/s
_YIELD_TIME = 0.1  # s in which a force beyond the limit is taken back, against a rock
_LEVER = 0.2  # m of position that a radian of attitude is worth
_DAMPING = 0.01  # of the least squares, near a singular pose
_LEAD = 0.02  # m by which the set point may be ahead of the tool


class Course(Record):
    following: bool
    goal: Triplet
    goal_turn: Quartet
    speed: float
    force_limit: float
    point: Triplet  # the set point, on its way to the goal
    turn: Quartet


def tool_record(mechanism: Mechanism, density: float) -> Rows[Tool]:
    """Return one row if there is an arm, without its stiffness and damping, and else none."""
    rows = Tool.zeros(1 if mechanism.arm else 0)
    if mechanism.arm:
        shape, frame, tool = (
            tool_shape(mechanism.arm, arm_scale(mechanism)),
            mechanism.frames[TOOL_LINK],
            rows[0],
        )
        tool.body, tool.tip = (
            frame.body + 1,
            frame.pose[:3, 3] - mechanism.bodies[frame.body].anchor,
        )
        tool.edge, tool.face = frame.pose[:3, :3] @ shape.edge, frame.pose[:3, :3] @ shape.face
        tool.width, tool.length, tool.area = shape.width, shape.length, shape.area
        tool.lateral = frame.pose[:3, 1]
        tool.height = shape.height
        tool.sharp = mechanism.arm.tool in ("scoop", "blade")
        tool.scoops, tool.density, tool.course[0] = mechanism.arm.tool == "scoop", density, -1.0
    return rows


@kernel
def _lead(row: Rows[Course], tool: Rows[Tool], tip: Array, turn: Array, twist: Array) -> None:
    """Move the set point on, and leave in `twist` the motion that takes the tool after it."""
    course, force = row[0], vec(tool[0].force)
    velocity = limit(scale(sub(vec(course.goal), vec(course.point)), _GAIN), course.speed)
    into = scale(unit(force), -1.0)
    allowed = (course.force_limit - norm(force)) / (tool[0].stiffness * _YIELD_TIME)
    velocity = add_scaled(velocity, into, -max(dot(velocity, into) - max(allowed, -0.2), 0.0))
    ahead = limit(sub(add_scaled(vec(course.point), velocity, PERIOD), vec(tip)), _LEAD)
    put(course.point, add_scaled(vec(tip), ahead, 1.0))
    spin = limit(scale(turn_between(quat(course.turn), quat(course.goal_turn)), _GAIN), _TURN_RATE)
    put(course.turn, turned(quat(course.turn), scale(spin, PERIOD)))
    put(twist, add_scaled(velocity, add_scaled(ahead, velocity, -PERIOD), _GAIN))
    askew = limit(turn_between(quat(turn), quat(course.turn)), _LEAD / _LEVER)
    put(twist[3:], scale(add_scaled(spin, askew, _GAIN), _LEVER))


class ArmControl:
    """Resolved rates, by damped least squares. With fewer than six joints, position comes first."""

    def __init__(
        self, mechanism: Mechanism, kinematics: Kinematics, servos: Rows[Servo], tool: Rows[Tool]
    ) -> None:
        self.course, self._kinematics, self._servos, self._tool = (
            Course.zeros(1),
            kinematics,
            servos,
            tool,
        )
        self._motors = np.array([list(mechanism.motors).index(j) for j in mechanism.groups["arm"]])
        own = servos[self._motors]
        self._dofs, self._speeds, self._ranges = (
            own["dof"],
            own["max_speed"],
            (own["low"], own["high"]),
        )
        self._weights = np.repeat([1.0, 1.0 if len(own) > 5 else 0.05], 3)

    def aim(self, position: Array, turn: Array, speed: float, force_limit: float) -> None:
        course = self.course[0]
        if not course.following:
            pose = self._kinematics.link_pose(TOOL_LINK)
            course.point, course.turn = pose[:3, 3], mat2quat(pose[:3, :3])
        course.following, course.goal, course.goal_turn = True, position, turn
        course.speed, course.force_limit = speed, force_limit

    def release(self) -> None:
        """Brake the joints, if it was leading them."""
        if self.course[0].following:
            self.course["following"], self._servos["mode"][self._motors] = False, BRAKE

    def steer(self) -> None:
        if not self.course[0].following:
            return
        pose, jacobian = self._kinematics.jacobian(TOOL_LINK)
        mujoco.mju_mat2Quat(turn := np.empty(4), pose[:3, :3].ravel())
        _lead(self.course, self._tool, pose[:3, 3].copy(), turn, twist := np.empty(6))
        jacobian = jacobian[:, self._dofs] * (self._weights * np.repeat([1.0, _LEVER], 3))[:, None]
        angles, (low, high) = self._servos["reference"][self._motors], self._ranges
        for _ in range(2):  # the second time without the joints that are at their stops
            square = jacobian.T @ jacobian + _DAMPING**2 * np.eye(len(angles))
            rates = np.linalg.solve(square, jacobian.T @ (twist * self._weights))
            if not (stopped := np.where(rates > 0, high - angles, angles - low) < 1e-3).any():
                break
            jacobian[:, stopped] = 0
        self._servos["target"][self._motors] = rates / max((abs(rates) / self._speeds).max(), 1.0)
        self._servos["mode"][self._motors] = VELOCITY
