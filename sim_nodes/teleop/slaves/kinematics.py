"""An arm's kinematics. Its joints are ideal position servos, within their limits and speeds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from pydantic import Field, model_validator
from transforms3d.quaternions import mat2quat
from typing_extensions import Self

from sim_nodes.core.config import Config, InputFile, Triple, number
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY
from sim_nodes.mechanism.arm import JOINTS, Arm
from sim_nodes.mechanism.resolved_rates import resolve
from sim_nodes.mechanism.tool_axis import TOOL_AXIS, ToolAxis, tool_placement
from sim_nodes.mechanism.urdf.files import PackageFolders, Packages, read_xml
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.tree import read_tree
from sim_nodes.teleop.poses import pose_of, quaternion

MOST_JOINTS = 12
_USUAL_SPEED = 1.0  # rad/s or m/s, where a URDF gives none
_PLACES = ((0.4, 0.0), (0.4, 0.2), (0.3, 0.35), (0.3, 0.5))  # back and up, over its length
_SHOULDER = 0.25  # m of the built-in arm above the work
_TRIES = 40
_REACHED = 1e-5  # m and rad
_ROOM = 0.6  # rad from its limits, beyond which a posture is no better


class FixedArm(Config):
    """The built-in arm of six joints, or a chain of a URDF."""

    urdf: InputFile | None = Field(None, description="a URDF or xacro file; else the built-in arm")
    link: str = Field("", description="its link that holds the tool")
    packages: PackageFolders = Field({}, description="the folder of each ROS package that it names")
    xacro_args: dict[str, str | int | float | bool] = Field(
        {}, description="for its `xacro:arg` tags"
    )
    tool_axis: ToolAxis = Field("auto", description=TOOL_AXIS)
    tool_length: float = number(0.1, 0, 1, "from that link to the tool's tip, m")
    position: Triple | None = Field(
        None,
        description="of its base, from the work, m; else some way along −x, where it reaches",
    )

    @model_validator(mode="after")
    def _names_its_link(self) -> Self:
        if bool(self.urdf) != bool(self.link):
            raise InputError("`urdf` and `link` go together")
        return self


class _Joint(NamedTuple):
    name: str
    origin: Array  # from the joint before it
    axis: Array
    slides: bool
    limits: tuple[float, float]
    speed: float


def _built_in() -> tuple[list[_Joint], Array]:
    """Return the moving joints, and the frame from which the tool hangs, in the last one's."""
    joints = []
    origin = np.eye(4)
    for name, (axis, limits, end, _) in JOINTS.items():
        joints.append(_Joint(name, origin, np.array(axis), False, limits, Arm().speed))
        origin = placement(end)
    return joints, origin


def _from_urdf(arm: FixedArm) -> tuple[list[_Joint], Array]:
    assert arm.urdf
    packages = Packages(arm.urdf, arm.packages)
    try:
        tree = read_tree(read_xml(arm.urdf, packages, arm.xacro_args), packages)
        if arm.link not in tree.links:
            raise unknown_name("link", arm.link, tree.links)
    except InputError as error:
        raise InputError(f"arm: {arm.urdf}: {error}") from None
    frames = tree.frames()
    joints = []
    last = np.eye(4)
    for name in tree.carriers()[arm.link]:
        joint = tree.joints[name]
        if joint.mimic:
            raise InputError(f"arm: the joint '{name}' mimics another: choose a `link` before it")
        limits = joint.limits if joint.kind != "continuous" else None
        origin = np.linalg.inv(last) @ frames[joint.child]
        speed = joint.velocity or _USUAL_SPEED
        slides = joint.kind == "prismatic"
        joints.append(
            _Joint(name, origin, joint.axis, slides, limits or (-math.inf, math.inf), speed)
        )
        last = frames[joint.child]
    if not 3 <= len(joints) <= MOST_JOINTS:
        raise InputError(f"arm: {len(joints)} joints lead to '{arm.link}', not 3 to {MOST_JOINTS}")
    return joints, np.linalg.inv(last) @ frames[arm.link] @ tool_placement(
        tree, arm.link, arm.tool_axis
    )


def _build(
    arm: FixedArm, joints: list[_Joint], flange: Array, drop: float, place: tuple[float, float]
) -> mujoco.MjModel:
    length = sum(math.hypot(*pose[:3, 3]) for pose in (flange, *(j.origin for j in joints)))
    spec = mujoco.MjSpec()
    usual = (-place[0] * length, 0.0, place[1] * length + (0.0 if arm.urdf else _SHOULDER))
    body = spec.worldbody.add_body(pos=arm.position or usual)
    kinds = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
    for joint in joints:
        pose = {"pos": joint.origin[:3, 3], "quat": mat2quat(joint.origin[:3, :3])}
        body = body.add_body(mass=1, inertia=(1, 1, 1), explicitinertial=True, **pose)
        body.add_joint(type=kinds[joint.slides], axis=joint.axis)
    tip = flange @ placement((0, 0, -drop))
    body.add_site(pos=tip[:3, 3], quat=mat2quat(tip[:3, :3]))
    return spec.compile()


class ArmKinematics:
    """Holds the tool first at `start`. Raises InputError if it cannot.

    Args:
        arm: Which one.
        start: The tool's pose, in six coordinates.
        tip: How far the tool's tip is below its origin, m.
    """

    def __init__(self, arm: FixedArm, start: Array, tip: float) -> None:
        joints, flange = _from_urdf(arm) if arm.urdf else _built_in()
        self.names = tuple(joint.name for joint in joints)
        self._low, self._high = np.array([joint.limits for joint in joints]).T
        self._speeds = np.array([joint.speed for joint in joints])
        self._jacobian = np.zeros((6, len(joints)))
        self._error = np.zeros(6)
        self._mount = np.array(IDENTITY)  # the quarter turn with which the tool is fitted
        for place in _PLACES[: 1 if arm.position else None]:
            self._model = _build(arm, joints, flange, arm.tool_length - tip, place)
            self._data = mujoco.MjData(self._model)
            self.angles: Array = self._data.qpos
            if postures := list(self._postures(start)):
                break
        else:
            raise InputError(
                "arm: it cannot hold its tool over the work: set `position`, or `tool_axis`"
            )
        _, self._mount, self.angles[:] = max(postures, key=lambda posture: posture[0])
        mujoco.mj_kinematics(self._model, self._data)

    def _postures(self, start: Array) -> Iterator[tuple[float, Array, Array]]:
        """Yield postures that reach it, each scored by its height and its room to move."""
        random = np.random.default_rng(0)
        unlimited = (np.full(len(self.angles), -np.inf), np.full(len(self.angles), np.inf))
        for attempt in range(_TRIES):
            half = attempt % 4 * math.pi / 4
            self._mount = np.array([math.cos(half), 0, 0, math.sin(half)])
            self.angles[:] = random.uniform(
                self._low.clip(-math.pi), self._high.clip(None, math.pi)
            )
            for _ in range(60):
                mujoco.mj_kinematics(self._model, self._data)
                self._step(start, unlimited, np.full(len(self.angles), 0.3))
            if abs(self._error).max() < _REACHED:
                room = min(
                    np.minimum(self.angles - self._low, self._high - self.angles).min(), _ROOM
                )
                lowest = min(self.points()[1:, 2].min(), 0.0)
                yield room + lowest, self._mount, self.angles.copy()

    def _orientation(self) -> Array:
        mujoco.mju_mat2Quat(own := np.empty(4), self._data.site_xmat[0])
        mujoco.mju_mulQuat(own, own.copy(), self._mount * (1, -1, -1, -1))
        return own

    def _step(self, pose: Array, limits: tuple[Array, Array], most: Array) -> int:
        model = self._model
        data = self._data
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], 0)
        present = self._orientation()
        mujoco.mju_subQuat(turn := np.empty(3), quaternion(pose), present)
        mujoco.mju_rotVecQuat(self._error[3:], turn, present)
        self._error[:3] = pose[:3] - data.site_xpos[0]
        change, stopped = resolve(self._jacobian, self._error, self.angles, limits, most)
        self.angles[:] = (self.angles + change).clip(self._low, self._high)
        return stopped

    def follow(self, pose: Array, seconds: float) -> tuple[Array, int]:
        """Move towards a pose, as far as the joints can in that time.

        Returns:
            The pose that it has reached, and any joint whose limit stops it, or −1.
        """
        stopped = self._step(pose, (self._low, self._high), self._speeds * seconds)
        mujoco.mj_kinematics(self._model, self._data)
        return pose_of(self._data.site_xpos[0], self._orientation(), pose), stopped

    def points(self) -> Array:
        """Return the places of the base and of each joint, m."""
        return np.array(self._data.xpos[1:])
