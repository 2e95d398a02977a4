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
from sim_nodes.mechanism.arm import JOINTS, Arm
from sim_nodes.mechanism.urdf.files import PackageFolders, Packages, read_xml
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.tree import read_tree

MOST_JOINTS = 12
_USUAL_SPEED = 1.0  # rad/s or m/s, where a URDF gives none
_DISTANCE = 0.4  # of the arm's length, from its base to the work
_SHOULDER = 0.25  # m of the built-in arm above the work
_DAMPING = 1e-5  # of the least squares, near a singularity
_TRIES = 40
_REACHED = 1e-5  # m and rad


class FixedArm(Config):
    """The built-in arm of six joints, or a chain of a URDF. The tool points along `link`'s z."""

    urdf: InputFile | None = Field(None, description="a URDF or xacro file; else the built-in arm")
    link: str = Field("", description="its link that holds the tool")
    packages: PackageFolders = Field({}, description="the folder of each ROS package that it names")
    xacro_args: dict[str, str | float | bool] = Field({}, description="for its `xacro:arg` tags")
    tool_length: float = number(0.1, 0, 1, "from that link to the tool's tip, m")
    position: Triple | None = Field(
        None, description="of its base, from the work, m; else 0.4 of its length along −x"
    )

    @model_validator(mode="after")
    def _names_its_link(self) -> Self:
        if bool(self.urdf) != bool(self.link):
            raise InputError("`urdf` and `link` go together")
        return self


class _Joint(NamedTuple):
    origin: Array  # from the joint before it
    axis: Array
    slides: bool
    limits: tuple[float, float]
    speed: float


def _built_in() -> tuple[list[_Joint], Array]:
    """Return the moving joints, and the pose of the link that holds the tool in the last one's."""
    joints = []
    origin = np.eye(4)
    for axis, limits, end, _ in JOINTS.values():
        joints.append(_Joint(origin, np.array(axis), False, limits, Arm().speed))
        origin = placement(end)
    return joints, origin @ placement(rpy=(math.pi, 0, 0))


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
        joints.append(_Joint(origin, joint.axis, slides, limits or (-math.inf, math.inf), speed))
        last = frames[joint.child]
    if not 3 <= len(joints) <= MOST_JOINTS:
        raise InputError(f"arm: {len(joints)} joints lead to '{arm.link}', not 3 to {MOST_JOINTS}")
    return joints, np.linalg.inv(last) @ frames[arm.link]


def _build(arm: FixedArm, joints: list[_Joint], flange: Array) -> mujoco.MjModel:
    length = sum(math.hypot(*pose[:3, 3]) for pose in (flange, *(j.origin for j in joints)))
    spec = mujoco.MjSpec()
    usual = (-_DISTANCE * length, 0.0, 0.0 if arm.urdf else _SHOULDER)
    body = spec.worldbody.add_body(pos=arm.position or usual)
    kinds = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
    for joint in joints:
        pose = {"pos": joint.origin[:3, 3], "quat": mat2quat(joint.origin[:3, :3])}
        body = body.add_body(mass=1, inertia=(1, 1, 1), explicitinertial=True, **pose)
        body.add_joint(type=kinds[joint.slides], axis=joint.axis)
    tip = flange @ placement((0, 0, arm.tool_length), (math.pi, 0, 0))
    body.add_site(pos=tip[:3, 3], quat=mat2quat(tip[:3, :3]))
    return spec.compile()


class ArmKinematics:
    """Holds the tool upright, with its tip first at `start`. Raises InputError if it cannot."""

    def __init__(self, arm: FixedArm, start: Array) -> None:
        joints, flange = _from_urdf(arm) if arm.urdf else _built_in()
        self._model = _build(arm, joints, flange)
        self._data = mujoco.MjData(self._model)
        self._low, self._high = np.array([joint.limits for joint in joints]).T
        self._speeds = np.array([joint.speed for joint in joints])
        self._jacobian = np.zeros((6, len(joints)))
        self._error = np.zeros(6)
        self._orientation = np.array([1.0, 0, 0, 0])
        self.angles: Array = self._data.qpos
        self.tip: Array = self._data.site_xpos[0]
        postures = list(self._postures(start))
        if not postures:
            raise InputError("arm: it cannot hold its tool upright over the work: set `position`")
        _, self._orientation, self.angles[:] = max(postures, key=lambda posture: posture[0])
        mujoco.mj_kinematics(self._model, self._data)

    def _postures(self, start: Array) -> Iterator[tuple[float, Array, Array]]:
        """Yield postures that reach it, each scored by its height and its room to move."""
        random = np.random.default_rng(0)
        for attempt in range(_TRIES):
            half = attempt % 4 * math.pi / 4  # a square peg fits at each quarter turn
            self._orientation = np.array([math.cos(half), 0, 0, math.sin(half)])
            self.angles[:] = random.uniform(
                self._low.clip(-math.pi), self._high.clip(None, math.pi)
            )
            for _ in range(60):
                self._step(start, np.full(len(self.angles), 0.3))
            if abs(self._error).max() < _REACHED:
                room = min(np.minimum(self.angles - self._low, self._high - self.angles).min(), 0.3)
                lowest = min(self.points()[1:, 2].min(), 0.0)
                yield room + lowest, self._orientation, self.angles.copy()

    def _step(self, position: Array, most: Array) -> None:
        model = self._model
        data = self._data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        jacobian = self._jacobian
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], 0)
        present = np.empty(4)
        mujoco.mju_mat2Quat(present, data.site_xmat[0])
        mujoco.mju_subQuat(self._error[3:], self._orientation, present)
        self._error[3:] = data.site_xmat[0].reshape(3, 3) @ self._error[3:]
        self._error[:3] = position - self.tip
        normal = jacobian @ jacobian.T + _DAMPING * np.eye(6)
        change = jacobian.T @ np.linalg.solve(normal, self._error)
        change /= max((abs(change) / most).max(), 1.0)
        self.angles[:] = (self.angles + change).clip(self._low, self._high)

    def follow(self, position: Array, seconds: float) -> None:
        """Move the tip towards a position, as far as the joints can in that time."""
        self._step(position, self._speeds * seconds)
        mujoco.mj_kinematics(self._model, self._data)

    def points(self) -> Array:
        """Return the places of the base and of each joint, m."""
        return np.array(self._data.xpos[1:])
