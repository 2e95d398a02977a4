"""What can be read from a rover."""

import math
from typing import NamedTuple

import mujoco
import numpy as np
from transforms3d.euler import quat2euler
from transforms3d.quaternions import mat2quat, quat2mat

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.vec import inverse, put, quat, rotate, vec
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.arm import TOOL_LINK
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.data import RoverData
from sim_nodes.rover.kernels.state import NONE
from sim_nodes.terrain.window import surface

_OVERTURNED = math.radians(60)  # between the body's up and the ground's
_GROUNDED = 0.25  # share of the weight on all but the wheels
_SLIDING = 0.05  # m/s


class Pose(NamedTuple):
    """The pose of `base_link` in the map. The angles are about the fixed x, y and z, in that order.

    Attributes:
        x: East, m.
        y: North, m.
        z: Up, m.
        roll: Positive with the left side up, rad.
        pitch: Positive with the nose down, rad.
        yaw: Anticlockwise from east, rad.
    """

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


class Wheels(NamedTuple):
    """Arrays with one value for each of a rover's `wheel_names`.

    Attributes:
        slip: (rω − v) / rω when driving and (rω − v) / v in skid; 0 at rest or off the soil.
        sinkage: Below the ground that the wheel meets, which a rut lowers, m.
        load: The vertical force from soil and rocks, N.
        rate: Positive when it rolls forward, rad/s.
        steer: Anticlockwise, rad.
        torque: Of its motor or brake, positive forward, N m.
    """

    slip: Array
    sinkage: Array
    load: Array
    rate: Array
    steer: Array
    torque: Array


class Joints(NamedTuple):
    """Arrays with one value for each of a rover's `joint_names`, about the joint's own axis.

    Attributes:
        position: rad, or m for a sliding joint.
        velocity: rad/s or m/s.
        effort: Of its motor or brake, N m or N.
    """

    position: Array
    velocity: Array
    effort: Array


class ToolState(NamedTuple):
    """The state of an arm's tool.

    Attributes:
        position: Of its tip in the map, m.
        turn: Its orientation in the map, as a quaternion (w, x, y, z).
        force: Of the ground on it, in the map's axes, N.
        wrench: What the wrist's sensor reads, about the tip and in the tool's axes, N and N m.
        scooped_mass: Of the soil in it, kg.
    """

    position: Array
    turn: Array
    force: Array
    wrench: Array
    scooped_mass: float


class Totals(NamedTuple):
    """Since the start, over every time step."""

    distance: float  # along the base's path, without shaking of under half a wheel radius, m
    slid: float  # the part of it that no wheel rolled, m
    mean_slip: float  # of the wheels while they turned
    max_sinkage: float  # m
    max_tilt: float  # from the vertical, rad
    peak_torque: float  # with which a wheel was driven, N m
    top_speed: float  # of the base along the ground, over about a quarter of a second, m/s
    ahead: float  # along the base's own x, less any way back, m
    commanded: float  # the rim travel that was asked of a driven wheel, on average, m
    rolled: float  # that which its motor gave, in the direction asked, m
    advanced: float  # the same for its hub's travel, m


@kernel
def _gather(qpos: Array, qvel: Array, row: Array) -> None:
    put(
        row,
        (*vec(qpos), *quat(qpos[3:]), *rotate(inverse(quat(qpos[3:])), vec(qvel)), *vec(qvel[3:])),
    )


class RoverReadings:
    """The part of `Rover` that reads its data."""

    config: RoverConfig
    _data: RoverData

    @property
    def mechanism(self) -> Mechanism:
        """What its description was understood to be, with `mass`, `urdf` and `notes`."""
        return self._data.mechanism

    @property
    def joint_names(self) -> tuple[str, ...]:
        """Its moving joints, as its URDF names them: wheels, steering, other motors, the rest."""
        return self.mechanism.joint_names

    @property
    def wheel_names(self) -> tuple[str, ...]:
        """Its wheels by position, such as `front_left`, from front to rear."""
        return self.mechanism.wheel_names

    @property
    def pose(self) -> Pose:
        """The true `Pose` of `base_link` in the map."""
        qpos = self._data.bodies.qpos
        return Pose(*qpos[:3].tolist(), *quat2euler(qpos[3:7]))

    @property
    def placement(self) -> tuple[Array, Array]:
        """The true pose as a position and a quaternion (w, x, y, z)."""
        qpos = self._data.bodies.qpos
        return qpos[:3].copy(), qpos[3:7].copy()

    @property
    def twist(self) -> Array:
        """The true linear and then angular velocity, in the body's axes, m/s and rad/s."""
        return self.motion[0][7:]

    @property
    def motion(self) -> tuple[Array, Array]:
        """`placement` and `twist` in one row, and each wheel's slip, for loops that must
        be quick.
        """
        qpos, qvel = self._data.bodies[:2]
        row = np.empty(13)
        _gather(qpos, qvel, row)
        return row, self._data.drive.hubs["slip"].copy()

    @property
    def odometry(self) -> tuple[float, float, float]:
        """(x, y, yaw) from the encoders, m and rad. It starts true, and drifts with slip."""
        x, y, yaw = self._data.chassis.odometry.tolist()
        return x, y, yaw

    @property
    def odometry_twist(self) -> Array:
        """(vx, vy, wz) from the encoders alone."""
        return self._data.chassis.odometry_twist.copy()

    @property
    def joints(self) -> Joints:
        """The `Joints`' positions, velocities and efforts, in the order of `joint_names`."""
        bodies = self._data.bodies
        dofs = self._data.model.dofs
        return Joints(bodies.qpos[dofs + 1], bodies.qvel[dofs], bodies.qfrc_applied[dofs])

    @property
    def wheels(self) -> Wheels:
        """The `Wheels`' slip, sinkage, load and more, in the order of `wheel_names`."""
        bodies = self._data.bodies
        hubs = self._data.drive.hubs
        angles = bodies.qpos[self._data.drive.servos["dof"][hubs["steer"]] + 1]
        return Wheels(
            slip=hubs["slip"].copy(),
            sinkage=hubs["sinkage"].copy(),
            load=bodies.xfrc_applied[hubs["body"], 2],
            rate=hubs["drive_sense"] * bodies.qvel[hubs["dof"]],
            steer=np.where(hubs["steer"] == NONE, 0.0, hubs["steer_sense"] * angles),
            torque=hubs["drive_sense"] * bodies.qfrc_applied[hubs["dof"]],
        )

    @property
    def energy(self) -> float:
        """Mechanical work that the motors have done, with none recovered, J."""
        return float(self._data.drive.servos["energy"].sum())

    @property
    def tool(self) -> ToolState:
        """Its arm's `ToolState`. The wrist feels what a scoop holds, but not the tool's weight."""
        if not self.mechanism.arm:
            raise RefusedError("this rover has no `arm`")
        bodies = self._data.bodies
        tool = self._data.drive.tool[0]
        pose = self.link_pose(TOOL_LINK)
        force, torque = applied = bodies.xfrc_applied[tool.body].reshape(2, 3).copy()
        mujoco.mju_cross(moment := np.empty(3), bodies.xipos[tool.body] - pose[:3, 3], force)
        torque += moment
        mujoco.mju_mat2Quat(turn := np.empty(4), pose[:3, :3].ravel())
        wrench = (applied @ pose[:3, :3]).ravel()
        return ToolState(
            pose[:3, 3], turn, tool.force.copy(), wrench, float(tool.volume * tool.density)
        )

    @property
    def belly_force(self) -> float:
        """With which soil, rocks and structures press on all but the wheels, N."""
        return float(self._data.chassis.belly_force)

    @property
    def tallest_rock(self) -> float:
        """The height of the tallest rock that it touches, m."""
        return float(self._data.chassis.tallest_rock)

    @property
    def touches_rock(self) -> bool:
        """Whether its arm's tool is on a rock or a structure."""
        collision = self._data.collision
        tool = self._data.drive.tool
        contacts = collision.contacts[
            (collision.contacts["age"] == 0) & (collision.contacts["other"] >= 0)
        ]
        return bool(np.isin(collision.colliders["body"][contacts["collider"]], tool["body"]).any())

    @property
    def twist_scale(self) -> float:
        """The share of the commanded twist that its motors' speeds allow."""
        chassis = self._data.chassis
        return float(chassis.twist_scale) if chassis.following_twist else 1.0

    @property
    def totals(self) -> Totals:
        """Figures since the start: `distance`, `max_sinkage` and `slid` in m, `mean_slip`."""
        chassis = self._data.chassis
        return Totals(
            float(chassis.distance) + math.dist(chassis.waypoint, self._data.bodies.qpos[:3]),
            float(chassis.slid),
            float(chassis.slip_sum / max(chassis.slip_count, 1)),
            float(chassis.deepest_sinkage),
            math.acos(min(max(chassis.least_uprightness, -1), 1)),
            float(self._data.drive.servos["peak"][: len(self.mechanism.groups["wheels"])].max()),
            float(chassis.top_speed),
            float(chassis.ahead),
            float(chassis.commanded),
            float(chassis.rolled),
            float(chassis.advanced),
        )

    @property
    def stalled_joints(self) -> list[str]:
        """The motors that give their whole torque, and yet lag far behind their commands."""
        servos = self._data.drive.servos
        wanted = servos["reference_speed"]
        lagging = self._data.bodies.qvel[servos["dof"]] * np.sign(wanted) < 0.1 * abs(wanted)
        stalled = lagging & (wanted != 0) & (abs(servos["torque"]) >= 0.99 * servos["max_torque"])
        return [joint for joint, it_is in zip(self.mechanism.motors, stalled, strict=True) if it_is]

    @property
    def trouble(self) -> str | None:
        """`overturned`, `on its belly`, `out of power` or `sliding`, or None if it is on its
        wheels as it should be.
        """
        data = self._data
        qpos = self._data.bodies.qpos
        up = np.nan_to_num(surface(data.window.ground, qpos[0], qpos[1])[1])
        body_up = quat2mat(qpos[3:7])[:, 2]
        if body_up @ (up if up[2] > 0.7 else (0, 0, 1)) < math.cos(_OVERTURNED):
            return "overturned"
        weight = self.mechanism.mass * self.config.gravity
        carried = np.delete(data.bodies.xfrc_applied[:, 2], data.drive.hubs["body"]).sum()
        if min(self.belly_force, carried) > _GROUNDED * weight:
            return "on its belly"
        if data.ledger[0].empty:
            return "out of power"
        return "sliding" if data.drive.hubs["sliding"].min() > _SLIDING else None

    @property
    def specific_force(self) -> Array:
        """What an ideal accelerometer at `base_link` reads, m/s²."""
        data = self._data.mj_data
        return (data.qacc[:3] + np.array([0, 0, self.config.gravity])) @ quat2mat(data.qpos[3:7])

    @property
    def hubs(self) -> Array:
        """Each wheel's centre in the map, m."""
        return self._data.bodies.xpos[self._data.drive.hubs["body"]]

    def link_pose(self, link: str) -> Array:
        """Return the 4 × 4 transform from one of its URDF's links to the map."""
        return self._data.kinematics.link_pose(link)

    def wheel_wrench(self, wheel: int) -> Array:
        """Return the ground's force and torque on a wheel, about its hub, in its fork's axes."""
        bodies = self._data.bodies
        row = self._data.drive.hubs[wheel].body
        force, torque = np.split(bodies.xfrc_applied[row], 2)
        torque = torque + np.cross(bodies.xipos[row] - bodies.xpos[row], force)
        fork = self.link_pose(self.mechanism.forks[wheel])[:3, :3]
        return (np.array([force, torque]) @ fork).ravel()

    def wheel_wrenches(self) -> Array:
        """Return a row of `wheel_wrench` for each wheel."""
        return np.array([self.wheel_wrench(wheel) for wheel in range(len(self.wheel_names))])

    def payload_mount(self) -> tuple[Array, Array, Array]:
        """Return the position, quaternion and own-axes twist of the point where a payload hangs."""
        link, arm = self.mechanism.payload_mount
        pose = self.link_pose(link)
        body = self.mechanism.frames[link].body + 1
        point = pose[:3, :3] @ arm + pose[:3, 3]
        data = self._data.mj_data
        spin, velocity = np.split(data.cvel[body], 2)
        velocity = velocity + np.cross(spin, point - data.subtree_com[1])
        return point, mat2quat(pose[:3, :3]), (np.array([velocity, spin]) @ pose[:3, :3]).ravel()
