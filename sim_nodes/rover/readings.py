"""What a rover reports, and how each report is worked out from its data."""

import math
from typing import NamedTuple

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.vec import inverse, put, quat, rotate, vec
from sim_nodes.mechanism.arm import TOOL_LINK
from sim_nodes.rover.data import RoverData
from sim_nodes.rover.kernels.incidents import MOST_SLID, OVERTURNED, SPIN_OUT_TIME
from sim_nodes.rover.kernels.state import NONE
from sim_nodes.terrain.window import surface

_SLIDING = 0.05  # m/s
_STEEPEST = 0.7  # the cosine of a slope beyond which ground counts as a wall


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
    slid: float  # the part of it that it slid and did not roll, apart from skids under braking, m
    mean_slip: float  # of the wheels while they turned
    max_sinkage: float  # m
    max_tilt: float  # from the vertical, rad
    peak_torque: float  # with which a wheel was driven, N m
    top_speed: float  # of the base along the ground, over about a quarter of a second, m/s
    ahead: float  # along the base's own x, less any way back, m
    commanded: float  # the rim travel that was asked of a driven wheel, on average, m
    rolled: float  # that which its motor gave, in the direction asked, m
    advanced: float  # the same for its hub's travel, m
    max_sideslip: float  # from the way that its wheels roll, at over 0.5 m/s, rad
    peak_tool_force: float  # N
    max_tool_depth: float  # of its tip, below the undisturbed ground, m


class Onset(NamedTuple):
    """When and where something began."""

    time: float
    place: tuple[float, ...]  # (x, y)


class Incidents(NamedTuple):
    """Each is None unless it has happened since the start."""

    overturned: Onset | None
    spun_out: Onset | None
    slid: Onset | None  # by over `MOST_SLID` in all
    grounded: Onset | None  # and is still on its belly
    ran_flat: Onset | None


@kernel
def gather_motion(qpos: Array, qvel: Array, row: Array) -> None:
    put(
        row,
        (*vec(qpos), *quat(qpos[3:]), *rotate(inverse(quat(qpos[3:])), vec(qvel)), *vec(qvel[3:])),
    )


def wheels(data: RoverData) -> Wheels:
    bodies = data.bodies
    hubs = data.drive.hubs
    angles = bodies.qpos[data.drive.servos["dof"][hubs["steer"]] + 1]
    return Wheels(
        slip=hubs["slip"].copy(),
        sinkage=hubs["sinkage"].copy(),
        load=bodies.wrenches[hubs["body"], 2],
        rate=hubs["drive_sense"] * bodies.qvel[hubs["dof"]],
        steer=np.where(hubs["steer"] == NONE, 0.0, hubs["steer_sense"] * angles),
        torque=hubs["drive_sense"] * bodies.qfrc_applied[hubs["dof"]],
    )


def tool(data: RoverData) -> ToolState:
    if not data.mechanism.arm:
        raise RefusedError("this rover has no `arm`")
    bodies = data.bodies
    tool = data.drive.tool[0]
    pose = data.kinematics.link_pose(TOOL_LINK)
    force, torque = applied = bodies.wrenches[tool.body].reshape(2, 3).copy()
    mujoco.mju_cross(moment := np.empty(3), bodies.xipos[tool.body] - pose[:3, 3], force)
    torque += moment
    mujoco.mju_mat2Quat(turn := np.empty(4), pose[:3, :3].ravel())
    wrench = (applied @ pose[:3, :3]).ravel()
    return ToolState(
        pose[:3, 3], turn, tool.force.copy(), wrench, float(tool.volume * tool.density)
    )


def touches_rock(data: RoverData) -> bool:
    collision = data.collision
    tool = data.drive.tool
    contacts = collision.contacts[
        (collision.contacts["age"] == 0) & (collision.contacts["other"] >= 0)
    ]
    return bool(np.isin(collision.colliders["body"][contacts["collider"]], tool["body"]).any())


def totals(data: RoverData) -> Totals:
    chassis = data.chassis
    return Totals(
        float(chassis.distance) + math.dist(chassis.waypoint, data.bodies.qpos[:3]),
        float(chassis.slid),
        float(chassis.slip_sum / max(chassis.slip_count, 1e-9)),
        float(chassis.deepest_sinkage),
        math.acos(min(max(chassis.least_uprightness, -1), 1)),
        float(data.drive.servos["peak"][: len(data.mechanism.groups["wheels"])].max()),
        float(chassis.top_speed),
        float(chassis.ahead),
        float(chassis.commanded),
        float(chassis.rolled),
        float(chassis.advanced),
        math.asin(chassis.most_sideslip),
        float(data.drive.tool["peak_force"].sum()),
        float(data.drive.tool["deepest"].sum()),
    )


def stalled_joints(data: RoverData) -> list[str]:
    servos = data.drive.servos
    wanted = servos["reference_speed"]
    lagging = data.bodies.qvel[servos["dof"]] * np.sign(wanted) < 0.1 * abs(wanted)
    stalled = lagging & (wanted != 0) & (abs(servos["torque"]) >= 0.99 * servos["max_torque"])
    return [joint for joint, it_is in zip(data.mechanism.motors, stalled, strict=True) if it_is]


def _is_overturned(data: RoverData) -> bool:
    x, y, _, *turn = data.bodies.qpos[:7].tolist()
    if 1 - 2 * (turn[1] ** 2 + turn[2] ** 2) > math.cos(OVERTURNED - math.acos(_STEEPEST)):
        return False
    up = surface(data.window.ground, x, y)[1]
    body_up = quat2mat(turn)[:, 2]
    return bool(body_up @ (up if up[2] > _STEEPEST else (0, 0, 1)) < math.cos(OVERTURNED))


def trouble(data: RoverData) -> str | None:
    if _is_overturned(data):
        return "overturned"
    if data.chassis.grounded[0]:
        return "on its belly"
    if data.ledger[0].empty:
        return "out of power"
    return "sliding" if min(data.drive.hubs["sliding"].tolist()) > _SLIDING else None


def wheel_wrench(data: RoverData, wheel: int) -> Array:
    bodies = data.bodies
    row = data.drive.hubs[wheel].body
    force, torque = np.split(bodies.wrenches[row], 2)
    torque = torque + np.cross(bodies.xipos[row] - bodies.xpos[row], force)
    fork = data.kinematics.link_pose(data.mechanism.forks[wheel])[:3, :3]
    return (np.array([force, torque]) @ fork).ravel()


def payload_mount(data: RoverData) -> tuple[Array, Array, Array]:
    link, arm = data.mechanism.payload_mount
    pose = data.kinematics.link_pose(link)
    body = data.mechanism.frames[link].body + 1
    point = pose[:3, :3] @ arm + pose[:3, 3]
    mj_data = data.mj_data
    spin, velocity = np.split(mj_data.cvel[body], 2)
    velocity = velocity + np.cross(spin, point - mj_data.subtree_com[1])
    return point, mat2quat(pose[:3, :3]), (np.array([velocity, spin]) @ pose[:3, :3]).ravel()


def incidents(data: RoverData) -> Incidents:
    def onset(row: Array, counts: bool = True) -> Onset | None:
        time, *place = row.tolist()
        return Onset(round(time, 9), tuple(place)) if time and counts else None

    chassis = data.chassis
    ledger = data.ledger[0]
    flat = Onset(float(ledger.flat_at), tuple(ledger.flat_place.tolist()))
    return Incidents(
        onset(chassis.overturned),
        onset(chassis.spun_out, chassis.sideways >= SPIN_OUT_TIME),
        onset(chassis.sliding, chassis.slid > MOST_SLID),
        onset(chassis.grounded),
        flat if ledger.was_flat else None,
    )
