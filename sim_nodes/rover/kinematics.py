"""Where a rover's links are now. MuJoCo's own arrays tell where they were before the last step."""

import mujoco
import numpy as np

from sim_nodes.core.errors import unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.sensors import FrameMotion


class Kinematics:
    def __init__(self, mechanism: Mechanism, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._mechanism = mechanism
        self._model = model
        self._stepped = data
        self._data: mujoco.MjData | None = None

    def _posed(self) -> mujoco.MjData:
        data = self._data = self._data or mujoco.MjData(self._model)
        data.qpos = self._stepped.qpos
        mujoco.mj_kinematics(self._model, data)
        return data

    def body_poses(self) -> Array:
        """Return each body's 3 × 4 pose in the map, about its anchor."""
        data = self._posed()
        return np.concatenate([data.xmat[1:].reshape(-1, 3, 3), data.xpos[1:, :, None]], axis=2)

    def link_pose(self, link: str) -> Array:
        """Return the 4 × 4 transform from a link to the map."""
        if link not in self._mechanism.frames:
            raise unknown_name("link", link, self._mechanism.frames)
        frame = self._mechanism.frames[link]
        data = self._posed()
        moved = np.eye(4)
        moved[:3, :3] = turn = data.xmat[frame.body + 1].reshape(3, 3)
        moved[:3, 3] = data.xpos[frame.body + 1] - turn @ self._mechanism.bodies[frame.body].anchor
        return moved @ frame.pose

    def motion(self, link: str) -> FrameMotion:
        """Return a link's motion, in its own axes."""
        pose = self.link_pose(link)
        body = self._mechanism.frames[link].body + 1
        model = self._model
        data = self._data
        assert data
        data.qvel = self._stepped.qvel
        data.qacc = self._stepped.qacc
        for stage in (mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_rnePostConstraint):
            stage(model, data)
        place = pose[:3, 3].copy()
        turn = pose[:3, :3].ravel()
        velocity, acceleration = own = np.zeros((2, 6))
        for result, spatial in zip(own, (data.cvel[body], data.cacc[body]), strict=True):
            mujoco.mju_transformSpatial(result, spatial, 0, place, data.subtree_com[1], turn)
        mujoco.mju_cross(convective := np.zeros(3), velocity[:3], velocity[3:])
        return FrameMotion(velocity[3:], velocity[:3], acceleration[3:] + convective)

    @property
    def base(self) -> Array:
        """The position and the quaternion of the base."""
        return self._stepped.qpos[:7]

    def inertias(self, dofs: Array) -> Array:
        """Return what each joint's motor has to turn, with the others held, kg m² or kg."""
        found = np.empty(len(dofs))
        unit = np.zeros(self._model.nv)
        column = np.empty(self._model.nv)
        data = self._posed()
        mujoco.mj_comPos(self._model, data)
        mujoco.mj_makeM(self._model, data)
        for index, dof in enumerate(dofs):
            unit[dof] = 1.0
            mujoco.mj_mulM(self._model, data, column, unit)
            unit[dof] = 0.0
            found[index] = column[dof]
        return found

    def jacobian(self, link: str) -> tuple[Array, Array]:
        """Return a link's pose, and the matrix from the joints' rates to its twist in the map."""
        pose = self.link_pose(link)
        jacobian = np.empty((6, self._model.nv))
        mujoco.mj_comPos(self._model, self._data)
        body = self._mechanism.frames[link].body + 1
        mujoco.mj_jac(self._model, self._data, jacobian[:3], jacobian[3:], pose[:3, 3].copy(), body)
        return pose, jacobian
