"""The true contacts of a task, in MuJoCo: a tool on a compliant wrist, solids and loose bodies."""

import math
from typing import Any

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.vec import (
    add,
    add_scaled,
    cross,
    inverse,
    put,
    quat,
    rotate,
    scale,
    sub,
    turn_between,
    vec,
)
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.soil import Soil
from sim_nodes.teleop.poses import efforts_of, pose_of, quaternion, twist_of
from sim_nodes.teleop.slaves.base import Telemetry
from sim_nodes.teleop.tasks.layout import BALL, WRIST_DAMPING, WRIST_STIFFNESS, Layout

_TURN_STIFFNESS = 1.0  # N m/rad, about the tip, as a remote centre of compliance has
_TURN_DAMPING = 0.05  # N m s/rad
_MASS = 0.2  # kg
_INERTIA = 5e-4  # kg m²
_FINGER_MASS = 0.05  # kg
_FINGER_SPEED = 0.05  # m/s
_PAD_FRICTION = 1.0
_UNLOADING = 5000.0  # N/m, of soil that has been pressed
_CONTACT_TIME = 0.003  # s, of MuJoCo's soft contacts
_MOST_OVERLAP = 0.001  # m, at the start
_WILDEST_RATE = 1e3  # m/s or rad/s
_GRIP_TICKS = 10  # between looks at what is held
_TOOL = 1  # MuJoCo's index of that body. Any fingers come next


def _add_convex(spec: mujoco.MjSpec, body: Any, points: Array, **options: object) -> None:
    mesh = spec.add_mesh(name=str(len(spec.meshes)), uservert=points.ravel())
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, **options)


def _build(layout: Layout, real: Array, gravity: float) -> mujoco.MjModel:
    """The tool's weight is taken as compensated. Its body's origin is at its tip."""
    spec = mujoco.MjSpec()
    spec.option.timestep = TICK
    spec.option.gravity = (0, 0, -gravity)
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 100 if layout.gripper else 1  # or a gripped body creeps out
    spec.option.noslip_iterations = 3 if layout.gripper else 0
    spec.option.enableflags |= int(getattr(mujoco.mjtEnableBit, "mjENBL_MULTICCD", 0))
    spec.default.geom.friction = (layout.friction, 0, 0)
    spec.default.geom.solref = (_CONTACT_TIME, 1)
    spec.default.geom.solimp = (0.95, 0.99, 1e-4, 0.5, 2)
    for points in layout.convex_solids:
        _add_convex(spec, spec.worldbody, points @ real[:3, :3].T + real[:3, 3])
    if layout.floor is not None:
        plane = mujoco.mjtGeom.mjGEOM_PLANE
        spec.worldbody.add_geom(type=plane, size=(0, 0, 1), pos=(0, 0, layout.floor))

    def add_weightless(parent: Any, mass: float, inertia: float) -> Any:
        inertial = {"mass": mass, "inertia": [inertia] * 3, "ipos": (0, 0, 0)}
        return parent.add_body(explicitinertial=True, gravcomp=1, **inertial)

    tool = add_weightless(spec.worldbody, _MASS, _INERTIA)
    tool.add_freejoint()
    for points in layout.tool:
        _add_convex(spec, tool, points - layout.tip)
    for side, points in zip((1, -1), layout.fingers, strict=False):
        assert layout.gripper
        finger = add_weightless(tool, _FINGER_MASS, _INERTIA / 50)
        finger.add_joint(
            name=f"finger{side}",
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(0, -side, 0),
            range=(0, layout.gripper.width / 2 - 1e-4),
            damping=layout.gripper.force / _FINGER_SPEED,
            solref_limit=(_CONTACT_TIME, 1),
        )
        _add_convex(spec, finger, points - layout.tip, friction=(_PAD_FRICTION, 0, 0))
    if layout.gripper:
        gear = {"type": mujoco.mjtEq.mjEQ_JOINT, "name1": "finger1", "name2": "finger-1"}
        spec.add_equality(solref=(_CONTACT_TIME, 1), **gear).data[:2] = 0, 1
    for loose in layout.loose:
        body = spec.worldbody.add_body(pos=loose.pose[:3, 3], quat=mat2quat(loose.pose[:3, :3]))
        body.add_freejoint()
        for points in loose.parts:
            _add_convex(spec, body, points, density=loose.density)
    return spec.compile()


class SoilCover:
    """Sand whose surface is at the height `top`. It bears the ball as it would Bekker's plate."""

    def __init__(self, top: float) -> None:
        soil = Soil.parse("dry_sand")
        self._top = top
        self._exponent = soil.n
        self._modulus = soil.modulus(BALL / 2) * math.pi * BALL**2 / 4
        self._deepest = 0.0

    def lift(self, height: float) -> float:
        depth = self._top - height
        self._deepest = max(self._deepest, depth)
        loaded = self._modulus * self._deepest**self._exponent
        return max(float(loaded - _UNLOADING * (self._deepest - depth)), 0.0)


@kernel
def _spring(qpos: Array, qvel: Array, tip: Array, wrist: Array, applied: Array, out: Array) -> None:
    """`wrist` is a position, a quaternion and a twist. `out` gets the wrench on it."""
    orientation = quat(qpos[3:])
    lever = rotate(quat(wrist[3:]), vec(tip))
    spin = vec(wrist[10:])
    stretch = sub(vec(qpos), add(vec(wrist), lever))
    speed = sub(vec(qvel), add(vec(wrist[7:]), cross(spin, lever)))
    force = add_scaled(scale(stretch, WRIST_STIFFNESS), speed, WRIST_DAMPING)
    torque = scale(turn_between(quat(wrist[3:]), orientation), _TURN_STIFFNESS)
    torque = add_scaled(torque, sub(rotate(orientation, vec(qvel[3:])), spin), _TURN_DAMPING)
    put(applied, (*scale(force, -1.0), *scale(rotate(inverse(orientation), torque), -1.0)))
    put(out, (*force, *add(torque, cross(lever, force))))
    put(out[6:], sub(vec(qpos), rotate(orientation, vec(tip))))


class Workcell:
    """The tool hangs from the wrist by a spring and a damper, and yields as contacts make it.

    Args:
        layout: The task's geometry.
        real: Where its solids truly are, 4 × 4.
        gravity: On the loose bodies, m/s².
        cover: Any sand on the solids.

    Attributes:
        tool: Its true pose, in six coordinates.
        height: Of the tool's top above its origin, m.
        held: The index of the loose body that both fingers grip, or −1.
    """

    def __init__(
        self, layout: Layout, real: Array, gravity: float, cover: SoilCover | None = None
    ) -> None:
        self._layout = layout
        self._cover = cover
        self._model = _build(layout, real, gravity)
        self._data = data = mujoco.MjData(self._model)
        self._fingers = len(layout.fingers)
        self._qpos, self._qvel, self._applied = data.qpos, data.qvel, data.qfrc_applied
        self._weights = gravity * self._model.body_mass[_TOOL + 1 + self._fingers :]
        self._out = np.zeros(9)
        self._ticks = 0
        self.height = max(float(points[:, 2].max()) for points in layout.tool)
        self.tool = layout.start.copy()
        self.held = -1
        self._qpos[3:7] = turn = quaternion(self.tool)
        mujoco.mju_rotVecQuat(self._qpos[:3], layout.tip, turn)
        self._qpos[:3] += self.tool[:3]
        self._refuse_overlaps()

    def _refuse_overlaps(self) -> None:
        """Raise InputError if anything starts inside the real solids, or inside another body."""
        data = mujoco.MjData(self._model)
        data.qpos = self._qpos
        mujoco.mj_fwdPosition(self._model, data)
        if data.ncon and (depth := -data.contact.dist.min()) > _MOST_OVERLAP:
            names = ["the solids", *["the tool"] * (1 + self._fingers)]
            names += [f"`{body.name}`" for body in self._layout.loose]
            pair = self._model.geom_bodyid[data.contact.geom[data.contact.dist.argmin()]]
            raise InputError(
                f"task: {names[pair.max()]} starts {1e3 * depth:.2g} mm inside {names[pair.min()]}"
                ": leave room there for `model_error` and `tilt_deg` too"
            )

    @property
    def bodies(self) -> Array:
        """Each loose body's position and quaternion."""
        return self._qpos[7 + self._fingers :].reshape(-1, 7)

    def _find_held(self) -> int:
        pairs = self._model.geom_bodyid[self._data.contact.geom]
        touched = [set(pairs[(pairs == _TOOL + side).any(axis=1)].ravel()) for side in (1, 2)]
        first = _TOOL + 1 + self._fingers
        return max([-1, *(int(body) - first for body in touched[0] & touched[1])])

    def step(self, pose: Array, rates: Array, grip: bool) -> Array:
        """Take one tick. Return the efforts on the wrist, less the weight of what it holds."""
        wrist = np.concatenate([pose[:3], quaternion(pose), twist_of(pose, rates)])
        out = self._out
        _spring(self._qpos, self._qvel, self._layout.tip, wrist, self._applied, out)
        self.tool = pose_of(out[6:], self._qpos[3:7], pose)
        if self._cover:
            self._applied[2] += self._cover.lift(self._qpos[2])
        if gripper := self._layout.gripper:
            self._applied[6:8] = gripper.force if grip else -gripper.force
            if self._ticks % _GRIP_TICKS == 0:
                self.held = self._find_held() if grip else -1
            if self.held >= 0:
                out[2] += self._weights[self.held]
        self._ticks += 1
        mujoco.mj_step(self._model, self._data)
        if not abs(self._qvel).max() < _WILDEST_RATE:
            raise SimulationError(
                "the tool's contacts diverged: do its solids overlap at the start?"
            )
        return efforts_of(pose, out[:6])

    def add_to(self, telemetry: Telemetry) -> Telemetry:
        """Return that with the gripper and the loose bodies."""
        gripper = self._layout.gripper
        opening = float(gripper.width - self._qpos[7:9].sum()) if gripper else 0.0
        return telemetry._replace(bodies=self.bodies, opening=opening, held=self.held)
