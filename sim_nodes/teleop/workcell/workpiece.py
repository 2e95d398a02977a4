"""A tool on a compliant wrist, and the solids that it meets, in MuJoCo."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.soil import Soil
from sim_nodes.teleop.workcell.tasks import BALL, PEG, Cuboid, Task

WRIST_STIFFNESS = 10_000.0  # N/m
WRIST_DAMPING = 40.0  # N s/m
_TURN_STIFFNESS = 1.0  # N m/rad, about the tip, as a remote centre of compliance has
_TURN_DAMPING = 0.05  # N m s/rad
_MASS = 0.2  # kg
_INERTIA = 5e-4  # kg m²
_UNLOADING = 5000.0  # N/m, of soil that has been pressed
_CONTACT_TIME = 0.003  # s, of MuJoCo's soft contacts


def _build(task: Task, solids: Sequence[Cuboid]) -> mujoco.MjModel:
    """The tool's weight is taken as compensated."""
    spec = mujoco.MjSpec()
    spec.option.timestep = TICK
    spec.option.gravity = (0, 0, 0)
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.default.geom.friction = (task.friction, 0, 0)
    spec.default.geom.solref = (_CONTACT_TIME, 1)
    spec.default.geom.solimp = (0.95, 0.99, 1e-4, 0.5, 2)
    box = mujoco.mjtGeom.mjGEOM_BOX
    for size, pose in solids:
        half = np.divide(size, 2)
        spec.worldbody.add_geom(type=box, size=half, pos=pose[:3, 3], quat=mat2quat(pose[:3, :3]))
    tool = spec.worldbody.add_body(
        mass=_MASS, inertia=[_INERTIA] * 3, ipos=(0, 0, 0), explicitinertial=True
    )
    for axis in np.eye(3):
        tool.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
    tool.add_joint(
        type=mujoco.mjtJoint.mjJNT_BALL, stiffness=_TURN_STIFFNESS, damping=_TURN_DAMPING
    )
    if task.has_peg:
        tool.add_geom(type=box, size=np.divide(PEG, 2), pos=(0, 0, PEG[2] / 2))
    else:
        tool.add_geom(size=(BALL / 2, 0, 0), pos=(0, 0, BALL / 2))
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


class Workpiece:
    """The tool hangs from its holder by a spring and a damper, and leans only as contacts make it.

    Attributes:
        position: Of the tool's tip, m. These three arrays are changed in place.
        velocity: The same in m/s.
        orientation: Of the tool, as a quaternion (w, x, y, z).
    """

    def __init__(
        self,
        task: Task,
        solids: Sequence[Cuboid],
        stiffness: float,
        damping: float,
        cover: SoilCover | None = None,
    ) -> None:
        self._cover = cover
        self._model = _build(task, solids)
        self._data = mujoco.MjData(self._model)
        self._stiffness = stiffness
        self._damping = damping
        self._applied = self._data.qfrc_applied[:3]
        self.position: Array = self._data.qpos[:3]
        self.velocity: Array = self._data.qvel[:3]
        self.orientation: Array = self._data.qpos[3:]

    def put(self, position: Array) -> None:
        """Put the tool down, upright and at rest.

        Args:
            position: Of its tip, m.
        """
        mujoco.mj_resetData(self._model, self._data)
        self.position[:] = position

    def step(self, position: Array, velocity: Array) -> Array:
        """Advance a millisecond, and return the tool's force on its holder, N.

        Args:
            position: Where the holder would have the tip, m.
            velocity: Of the holder, m/s.
        """
        force = self._stiffness * (self.position - position)
        force += self._damping * (self.velocity - velocity)
        self._applied[:] = -force
        if self._cover:
            self._applied[2] += self._cover.lift(self.position[2])
        mujoco.mj_step(self._model, self._data)
        return force
