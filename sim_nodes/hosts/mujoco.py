"""Soft soil in your own MuJoCo loop."""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from sim_nodes.contact.batch import DONE, batch_at, step_batch
from sim_nodes.contact.soft_soil import HostWheel, SoftSoil, SoilSnapshot, WheelStates
from sim_nodes.contact.surface import GroundShape
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array, kernel, specialise
from sim_nodes.core.stages import find_motion
from sim_nodes.core.vec import add, cross, put, quat, sub, vec
from sim_nodes.core.views import addresses, viewer
from sim_nodes.soil import Wheel

_GROUNDS = ("plane", "hfield")
_HEIGHTS_STRIDE = 97  # between those that are watched for a change
_CHECK_EVERY = 250  # steps between looks for a contact that is counted twice


class _Host(NamedTuple):
    model: int  # addresses of mjModel and mjData
    data: int
    bodies: Array  # each wheel's, and the root of its tree
    xpos: Array
    xquat: Array
    xipos: Array
    cvel: Array
    subtree_com: Array
    xfrc_applied: Array


_host_at = viewer(_Host(0, 0, np.zeros((1, 2), np.int64), *[np.zeros((1, 1))] * 6))


@kernel
def _apply(host_row: Array, row: Array, marking: bool, dt: float) -> int:
    """MuJoCo's own poses are those before its last step, so they are found again."""
    host = _host_at(host_row)
    batch = batch_at(row)
    find_motion(host.model, host.data)
    for i in range(len(host.bodies)):
        body, root = host.bodies[i, 0], host.bodies[i, 1]
        origin, spin = vec(host.xpos[body]), vec(host.cvel[body])
        arm = sub(origin, vec(host.subtree_com[root]))
        velocity = add(vec(host.cvel[body, 3:]), cross(spin, arm))
        put(batch.motions[i], (*origin, *quat(host.xquat[body]), *velocity, *spin))
    outcome = step_batch(row, marking, dt)
    for i in range(len(host.bodies) if outcome == DONE else 0):
        body = host.bodies[i, 0]
        force = vec(batch.wrenches[i])
        arm = sub(vec(host.xpos[body]), vec(host.xipos[body]))
        put(host.xfrc_applied[body], (*force, *add(vec(batch.wrenches[i, 3:]), cross(arm, force))))
    return outcome


def _name(model: mujoco.MjModel, geom: int) -> str:
    return model.geom(geom).name or f"number {geom}"


def _find_geom(model: mujoco.MjModel, name: str, role: str) -> int:
    if (geom := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name)) < 0:
        names = [model.geom(each).name for each in range(model.ngeom)]
        raise unknown_name(f"geom for {role}:", name, [*filter(None, names)])
    return int(geom)


def _kind(model: mujoco.MjModel, geom: int) -> str:
    return str(mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower())


def _ground_shape(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> GroundShape:
    name = _name(model, geom)
    if _kind(model, geom) not in _GROUNDS:
        raise InputError(f"the ground '{name}' is a {_kind(model, geom)}: use a plane or a hfield")
    if model.body_weldid[model.geom_bodyid[geom]]:
        raise InputError(f"the ground '{name}' can move, and soil must be fixed to the world")
    shape = GroundShape(data.geom_xpos[geom].copy(), data.geom_xmat[geom].reshape(3, 3).copy())
    if _kind(model, geom) == "plane":
        return shape
    field = model.hfield(model.geom_dataid[geom])
    half_x, half_y, tallest, _ = field.size
    return shape._replace(
        heights=tallest * field.data.T.astype(float), size=(2 * half_x, 2 * half_y)
    )


def _host_wheel(
    model: mujoco.MjModel, data: mujoco.MjData, geom: int, share: float, keys: dict[str, object]
) -> HostWheel:
    name = _name(model, geom)
    body = model.geom_bodyid[geom]
    if _kind(model, geom) != "cylinder":
        raise InputError(f"the wheel '{name}' is a {_kind(model, geom)}, and must be a cylinder")
    if not model.body_weldid[body]:
        raise InputError(f"the wheel '{name}' is fixed to the world")
    radius, half_width, _ = model.geom_size[geom]
    size = Wheel.parse(keys | {"radius": radius, "width": 2 * half_width}, f"the wheel '{name}'")
    up = -model.opt.gravity / max(np.linalg.norm(model.opt.gravity), 1e-12)
    jacobian, response = np.zeros((2, 3, model.nv))
    mujoco.mj_jac(model, data, jacobian, None, data.geom_xpos[geom] - radius * up, body)
    mujoco.mj_solveM(model, data, response, jacobian)
    yielding = jacobian @ response.T
    masses = 1 / max(up @ yielding @ up, 1e-12), 1 / np.linalg.eigvalsh(yielding)[-1]
    mujoco.mju_rotVecQuat(axle := np.empty(3), (0, 0, 1), model.geom_quat[geom])
    hinges = (model.jnt_bodyid == body) & (model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE)
    if hinges.any() and abs(model.jnt_axis[hinges] @ axle).max() < 0.9:
        raise InputError(
            f"the wheel '{name}' is not along its hinge: turn it by `zaxis` or `euler`"
        )
    return HostWheel(
        name, size, share, masses, (axle[0], axle[1], axle[2]), tuple(model.geom_pos[geom])
    )


def _collides(model: mujoco.MjModel, geom: int) -> Array:
    """Tell which geoms MuJoCo's bit masks let one touch."""
    types, affinities = model.geom_contype, model.geom_conaffinity
    return np.asarray((types & affinities[geom]) | (affinities & types[geom]) != 0)


def _refuse_forgotten_wheel(model: mujoco.MjModel, ground: int, wheels: list[int]) -> None:
    """A hinged cylinder like a wheel, on the same vehicle, would roll on rigid ground."""
    bodies = model.geom_bodyid
    alike = (model.geom_size[:, None] == model.geom_size[wheels]).all(axis=2).any(axis=1)
    alike &= model.geom_type == mujoco.mjtGeom.mjGEOM_CYLINDER
    alike &= np.isin(model.body_rootid[bodies], model.body_rootid[bodies[wheels]])
    alike &= (model.body_jntnum[bodies] > 0) & ~np.isin(bodies, bodies[wheels])
    for geom in np.flatnonzero(alike & _collides(model, ground)).tolist():
        raise InputError(
            f"the geom '{_name(model, geom)}' is just like the wheels, but would meet rigid "
            "ground: add it to `wheels`"
        )


def _part_from_wheels(model: mujoco.MjModel, ground: int, wheels: list[int]) -> None:
    """Give the ground a bit of its own, which all that touched it but the wheels have too."""
    touching = _collides(model, ground)
    touching[wheels] = touching[ground] = False
    on_wheel = np.isin(
        model.body_weldid[model.geom_bodyid], model.body_weldid[model.geom_bodyid[wheels]]
    )
    for geom in np.flatnonzero(touching & on_wheel).tolist():
        centres = model.geom_pos[wheels][model.geom_bodyid[wheels] == model.geom_bodyid[geom]]
        reach = np.linalg.norm(model.geom_pos[geom] - centres, axis=1).min(initial=np.inf)
        if reach + model.geom_rbound[geom] > 0.9 * model.geom_size[wheels, 0].min():
            raise InputError(
                f"the geom '{_name(model, geom)}' turns with a wheel and touches the ground, so "
                'that contact would be counted twice: give it contype="0" and conaffinity="0"'
            )
    for pair in zip(model.pair_geom1, model.pair_geom2, strict=True):
        if ground in pair and set(pair) & set(wheels):
            names = " and ".join(f"'{_name(model, geom)}'" for geom in pair)
            raise InputError(f"the <pair> of {names} would count their contact twice: remove it")
    others = np.arange(model.ngeom) != ground
    used = int(np.bitwise_or.reduce(model.geom_contype[others] | model.geom_conaffinity[others]))
    if not _collides(model, ground)[wheels].any():
        return
    if not (free := [1 << bit for bit in range(31) if not used >> bit & 1]):
        raise InputError("every bit of contype and conaffinity is in use: leave one free")
    model.geom_contype[ground], model.geom_conaffinity[ground] = free[0], 0
    model.geom_conaffinity[touching] |= free[0]
    model.body_contype[model.geom_bodyid[ground]] |= free[0]
    model.body_conaffinity[model.geom_bodyid[touching]] |= free[0]


class SoftGround:
    """Soft soil in place of MuJoCo's own contacts between some wheels and the ground.

    It changes the model's contact masks so that these no longer touch. The wheels still meet all
    other geoms through MuJoCo, and other geoms still meet the ground as a rigid one.

    Args:
        model: With its gravity and any height field's data already set.
        soil: A preset's name, a mapping, a soil file or a `Soil`.
        ground: The name of a plane or a height field geom.
        wheels: The names of cylinder geoms, each on a body of its own.
        law: The wheel-soil law, as `model` names it in our files; else the soil's usual one.
        ruts: Whether the wheels leave them.
        wheel: Further keyword arguments, for each `Wheel`: `grouser_height=0.02`, and so on.

    Attributes:
        soil: The `SoftSoil`, with its `ruts` and `notes`.

    Raises:
        InputError: For a wrong name or shape, a contact that MuJoCo would count too, or a time
            step that is too long.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        soil: object,
        ground: str,
        wheels: Sequence[str],
        law: str | None = None,
        ruts: bool = True,
        **wheel: object,
    ) -> None:
        if isinstance(wheels, str) or not wheels:
            raise InputError("wheels: must be a list of geoms' names")
        self._model = model
        self._ground = _find_geom(model, ground, "the ground")
        self._geoms = [_find_geom(model, name, "a wheel") for name in wheels]
        bodies = model.geom_bodyid[self._geoms]
        for name, body in zip(wheels, bodies, strict=True):
            if (bodies == body).sum() > 1:
                raise InputError(
                    f"the wheel '{name}' shares its body with another, or is named twice"
                )
        roots = model.body_rootid[bodies]
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        shape = _ground_shape(model, data, self._ground)
        shares = [model.body_subtreemass[root] / (roots == root).sum() for root in roots]
        own = [
            _host_wheel(model, data, *pair, wheel) for pair in zip(self._geoms, shares, strict=True)
        ]
        self.soil = SoftSoil(soil, own, model.opt.timestep, model.opt.gravity, shape, law, ruts)
        _refuse_forgotten_wheel(model, self._ground, self._geoms)
        _part_from_wheels(model, self._ground, self._geoms)
        self._heights = model.hfield_data[::_HEIGHTS_STRIDE].copy()
        self._bodies = np.column_stack([bodies, roots]).astype(np.int64)
        self._options = model.opt
        self._gravity = model.opt.gravity.copy()
        self._marking = bool(ruts)
        self._data: mujoco.MjData | None = None
        self._host = np.zeros(0, np.int64)
        self._apply = specialise(_apply, self._host, self.soil.row, True, 0.0)
        self._time = 0.0
        self._steps = 0

    def _attach(self, data: mujoco.MjData) -> None:
        if data.xpos.shape != (self._model.nbody, 3):
            raise InputError("that data belongs to another model")
        arrays = (getattr(data, name) for name in _Host._fields[3:])
        host = _Host(self._model._address, data._address, self._bodies, *arrays)
        self._data, self._host = data, np.array(addresses(host))

    def _check_host(self, data: mujoco.MjData) -> None:
        model = self._model
        if (model.opt.gravity != self._gravity).any():
            raise InputError(
                "the model's gravity has changed: make the SoftGround after setting it"
            )
        if (model.hfield_data[::_HEIGHTS_STRIDE] != self._heights).any():
            raise InputError("a height field has changed: make the SoftGround after setting it")
        carried = dict(zip(self._geoms, self.wheels.load > 0, strict=True))
        for first, second in data.contact.geom.tolist():
            if carried.get(second) and _kind(model, first) in _GROUNDS:
                raise InputError(
                    f"the wheel '{_name(model, second)}' is on the soil, and MuJoCo has it on "
                    f"'{_name(model, first)}' too: remove that geom, or lower it below the ruts"
                )

    def apply(self, data: mujoco.MjData) -> None:
        """Set `xfrc_applied` of each wheel's body. Call it once before each `mj_step`.

        Args:
            data: If its time has gone back to zero, as `mj_resetData` does, the soil is reset too.
        """
        if data is not self._data:
            self._attach(data)
        soil, now = self.soil, data.time
        if now == 0 and self._time:
            soil.reset()
        self._time = now
        if self._options.timestep != soil.step:
            soil.set_step(self._options.timestep)
        while outcome := self._apply(self._host, soil.row, self._marking, soil.step):
            soil.attend(outcome)
        self._steps += 1
        if self._steps % _CHECK_EVERY == 0:
            self._check_host(data)

    @property
    def wheels(self) -> WheelStates:
        """Each wheel's `slip`, `sinkage`, `load` and `rut`, in the order of `wheels`."""
        return self.soil.wheels

    def snapshot(self) -> SoilSnapshot:
        """Return the soil's state, to keep beside a copy of the data."""
        return self.soil.snapshot()

    def restore(self, snapshot: SoilSnapshot) -> None:
        """Go back to a saved state.

        Args:
            snapshot: From `snapshot`.
        """
        self.soil.restore(snapshot)
        self._time = 0.0
