"""Leads an arm's tool to a pose, in a straight line, and gives way at a force."""

import math

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.core.vec import (
    Vec,
    add_scaled,
    cross,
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
from sim_nodes.mechanism.resolved_rates import LEVER, resolve
from sim_nodes.rover.kernels.motors import BRAKE, VELOCITY
from sim_nodes.rover.kernels.state import ArmTool, DriveState
from sim_nodes.rover.kinematics import Kinematics

PERIOD = 0.01  # s
_GAIN = 20.0  # 1/s, on what is left of the way, if the servos bear it
_GAIN_MARGIN = 0.25  # of the gain at which a joint's servo would let the arm swing for good
_MOST_TILT = 0.02  # rad by which the tool's force may tip the rover
_ROCKING_TIME = 0.3  # s in which it nears that tilt: slowly, or the rover would rock
_TOUCHING = 1.0  # N
_TURN_RATE = 0.5  # rad/s
_YIELD_TIME = 0.1  # s in which a force beyond the limit is taken back, against a rock
_LEAD = 0.02  # m by which the set point may be ahead of the tool


class ToolTarget(Record):
    """Where the tool is being led."""

    following: bool
    goal: Triplet
    goal_turn: Quartet
    speed: float
    force_limit: float
    point: Triplet  # the set point, on its way to the goal
    turn: Quartet
    stopped_by: int  # 1 more than the index of a joint whose limit stops it, or 0
    stance: Quartet  # the base's orientation when the tool last pressed on nothing


def tool_record(mechanism: Mechanism, density: float) -> Rows[ArmTool]:
    """Return one row if there is an arm, without its damping, and else none."""
    rows = ArmTool.zeros(1 if mechanism.arm else 0)
    if mechanism.arm:
        shape = tool_shape(mechanism.arm, arm_scale(mechanism))
        frame = mechanism.frames[TOOL_LINK]
        tool = rows[0]
        tool.body = frame.body + 1
        tool.tip = frame.pose[:3, 3] - mechanism.bodies[frame.body].anchor
        tool.edge = frame.pose[:3, :3] @ shape.edge
        tool.face = frame.pose[:3, :3] @ shape.face
        tool.width = shape.width
        tool.length = shape.length
        tool.area = shape.area
        tool.lateral = frame.pose[:3, 1]
        tool.height = shape.height
        tool.sharp = mechanism.arm.tool in ("scoop", "blade")
        tool.scoops = mechanism.arm.tool == "scoop"
        tool.density = density
        tool.stiffness = mechanism.arm.stiffness
        tool.course[0] = -1.0
    return rows


@subkernel
def _room_to_press(target: ToolTarget, force: Vec, tip: Vec, base: Array, driving: bool) -> float:
    """Return how much farther the arm may press, up or down, before it tips its rover, m."""
    if driving or norm(force) < _TOUCHING:
        put(target.stance, quat(base[3:]))
        return math.inf
    x, y, _ = turn_between(quat(target.stance), quat(base[3:]))
    lever = sub(tip, vec(base))
    return _MOST_TILT * norm(lever) - cross((x, y, 0.0), lever)[2] * math.copysign(1, force[2])


@kernel
def _lead(
    row: Rows[ToolTarget],
    drive: DriveState,
    base: Array,
    tip: Array,
    turn: Array,
    gain: float,
    twist: Array,
) -> None:
    """Move the set point on, and leave in `twist` the motion that takes the tool after it."""
    target = row[0]
    tool = drive.tool
    force = vec(tool[0].force)
    velocity = limit(scale(sub(vec(target.goal), vec(target.point)), _GAIN), target.speed)
    into = scale(unit(force), -1.0)
    allowed = (target.force_limit - norm(force)) / (tool[0].stiffness * _YIELD_TIME)
    velocity = add_scaled(velocity, into, -max(dot(velocity, into) - max(allowed, -0.2), 0.0))
    driving = drive.chassis[0].following_twist != 0
    pace = max(_room_to_press(target, force, vec(tip), base, driving), 0.0) / _ROCKING_TIME
    down = (0.0, 0.0, -math.copysign(1, force[2]))
    velocity = add_scaled(velocity, down, -max(dot(velocity, down) - pace, 0.0))
    ahead = limit(sub(add_scaled(vec(target.point), velocity, PERIOD), vec(tip)), _LEAD)
    ahead = add_scaled(ahead, down, -max(dot(ahead, down) - pace / gain, 0.0))
    put(target.point, add_scaled(vec(tip), ahead, 1.0))
    spin = limit(scale(turn_between(quat(target.turn), quat(target.goal_turn)), _GAIN), _TURN_RATE)
    put(target.turn, turned(quat(target.turn), scale(spin, PERIOD)))
    put(twist, add_scaled(velocity, add_scaled(ahead, velocity, -PERIOD), gain))
    askew = limit(turn_between(quat(turn), quat(target.turn)), _LEAD / LEVER)
    put(twist[3:], add_scaled(spin, askew, gain))


class ArmControl:
    """Resolved rates, by damped least squares. With fewer than six joints, position comes first."""

    def __init__(
        self,
        mechanism: Mechanism,
        kinematics: Kinematics,
        drive: DriveState,
        target: Rows[ToolTarget],
    ) -> None:
        self._target = target
        self._kinematics = kinematics
        self._servos = servos = drive.servos
        self._drive = drive
        self._motors = np.array([list(mechanism.motors).index(j) for j in mechanism.groups["arm"]])
        own = servos[self._motors]
        self._dofs = own["dof"]
        self._speeds = own["max_speed"]
        self._ranges = (own["low"], own["high"])

    def aim(self, position: Array, turn: Array, speed: float, force_limit: float) -> None:
        target = self._target[0]
        if not target.following:
            pose = self._kinematics.link_pose(TOOL_LINK)
            target.point = pose[:3, 3]
            target.turn = mat2quat(pose[:3, :3])
        target.following = True
        target.goal = position
        target.goal_turn = turn
        target.speed = speed
        target.force_limit = force_limit

    def release(self) -> None:
        """Brake the joints, if it was leading them."""
        if self._target[0].following:
            self._target["following"] = False
            self._servos["mode"][self._motors] = BRAKE

    def update(self) -> None:
        if not self._target[0].following:
            return
        pose, jacobian = self._kinematics.jacobian(TOOL_LINK)
        mujoco.mju_mat2Quat(turn := np.empty(4), pose[:3, :3].ravel())
        # A velocity servo with damping c, on an inertia I, is unstable under a gain above c / I.
        bearable = self._servos["damping"][self._motors] / self._kinematics.inertias(self._dofs)
        gain = min(_GAIN, _GAIN_MARGIN * bearable.min())
        tip = pose[:3, 3].copy()
        twist = np.empty(6)
        _lead(self._target, self._drive, self._kinematics.base, tip, turn, gain, twist)
        angles = self._servos["reference"][self._motors]
        rates, stopped = resolve(jacobian[:, self._dofs], twist, angles, self._ranges, self._speeds)
        self._target[0].stopped_by = stopped + 1
        self._servos["target"][self._motors] = rates
        self._servos["mode"][self._motors] = VELOCITY
