"""The data of a rover and of its world: all that changes, and so all that a snapshot holds."""

import copy
from typing import NamedTuple

import mujoco
import numpy as np

from sim_nodes.contact.state import as_matrix
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.records import Rows
from sim_nodes.core.views import addresses, arrays_in
from sim_nodes.rover.arm_control import ArmControl, ToolTarget
from sim_nodes.rover.kernels.state import CollisionState, DriveState, Multibody, StepSolver
from sim_nodes.rover.kernels.vehicle import Vehicle
from sim_nodes.rover.kinematics import Kinematics
from sim_nodes.rover.model import RoverModel
from sim_nodes.rover.multibody import dof_of
from sim_nodes.sensors.power import Ledger
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.memory import TILE, SoilMemory
from sim_nodes.terrain.window import Window


class RoverSnapshot(NamedTuple):
    arrays: tuple[Array, ...]  # as bytes
    window: Window


class Snapshot(NamedTuple):
    """A world's whole state. It can be pickled, but it is not a format to keep between releases."""

    steps: int
    step: float
    until: float
    terrain: Terrain
    memory: SoilMemory
    slots: dict[int, Array]
    rovers: dict[str, RoverSnapshot]


def _own_drive(start: DriveState) -> DriveState:
    soils = start.soils.copy()
    return start._replace(
        chassis=start.chassis.copy(),
        servos=start.servos.copy(),
        hubs=start.hubs.copy(),
        contact_states=start.contact_states.copy(),
        soils=soils,
        soil_values=as_matrix(soils),
        tool=start.tool.copy(),
    )


def _own_collision(start: CollisionState) -> CollisionState:
    return start._replace(
        colliders=start.colliders.copy(),
        face_states=start.face_states.copy(),
        contacts=start.contacts.copy(),
    )


class RoverData:
    """One rover's state.

    A snapshot holds every writable array among its attributes, however deep in their tuples. So a
    new field or array is saved without being listed anywhere.
    """

    window: Window
    """The terrain around it."""

    def __init__(self, model: RoverModel) -> None:
        mechanism = model.mechanism
        self.model = model
        self.mechanism = mechanism
        # MuJoCo keeps gravity and a closed clutch's angle in its model, so we need a copy.
        self.mj_model = copy.copy(model.multibody)
        self.mj_model.opt.gravity[2] = -model.gravity
        self.mj_data = mj_data = mujoco.MjData(self.mj_model)
        views = {name: getattr(mj_data, name) for name in Multibody._fields[:-1]}
        self.bodies = Multibody(**views, wrenches=np.zeros((self.mj_model.nbody, 6)))
        rows = self.mj_model.M_rowadr, self.mj_model.M_rownnz, self.mj_model.M_colind
        solved = mj_data.cdof, mj_data.qfrc_bias, mj_data.qacc, mj_data.qacc_warmstart
        self._solver = StepSolver(mj_data.M, *rows, *solved, np.zeros((self.mj_model.nv, 5)))
        self._clutches = mj_data.eq_active, self.mj_model.eq_data
        self.kinematics = Kinematics(mechanism, self.mj_model, mj_data)

        self.drive = _own_drive(model.drive)
        self.chassis = self.drive.chassis[0]
        self.collision = _own_collision(model.collision)
        self.clutched_at = np.full(len(mechanism.clutches), np.nan)
        """The adjuster's angle when each clutch was closed, or NaN while it is open."""
        self.ledger = Ledger.zeros(1)
        if battery := mechanism.battery:
            self.ledger["stored"] = self.ledger["least_stored"] = (
                3600 * battery.capacity_wh * battery.charge
            )
        self.motor_power = float(self.drive.servos["max_torque"] @ self.drive.servos["max_speed"])
        """That its motors would give at full torque and full speed, W."""
        self.arm_target: Rows[ToolTarget] = ToolTarget.zeros(1)
        self.arm: ArmControl | None = None
        if mechanism.arm:
            self.arm = ArmControl(mechanism, self.kinematics, self.drive, self.arm_target)

        qpos = self.bodies.qpos
        qpos[self.drive.servos["dof"] + 1] = self.drive.servos["reference"]
        for leader, follower, ratio, offset in mechanism.gears:
            angle = ratio * qpos[dof_of(mechanism, leader) + 1] + offset
            qpos[dof_of(mechanism, follower) + 1] = angle

        changing = [each for each in arrays_in((*vars(self).values(),)) if each.flags.writeable]
        self._state = [array.reshape(-1).view(np.uint8) for array in changing]
        self._initial_state = [array.copy() for array in self._state]
        # Views for loops that must be quick, since finding a field by its name is not.
        self.twist = self.chassis.twist
        self.following_twist = self.drive.chassis["following_twist"]
        self.belly_force = self.drive.chassis["belly_force"]
        self.slips = self.drive.hubs["slip"]

    def motor_totals(self) -> tuple[float, float]:
        """Return the motors' work, and the `windings` of a `Ledger`, J."""
        servos = self.drive.servos
        windings = servos["heating"] @ (servos["max_speed"] / servos["max_torque"])
        return float(servos["energy"].sum()), float(windings)

    def restart_path(self) -> None:
        """Measure its distance on from where it is now, since it did not drive there."""
        self.chassis.waypoint = self.bodies.qpos[:3]
        self.chassis.moved = self.chassis.moved_sliding = 0.0

    def set_window(self, window: Window) -> None:
        """Take a new window of terrain. Its solids have new indices, so contacts start afresh."""
        self.window = window
        self.chassis.centre = np.array(window.tile) * TILE
        self.clear_contacts()

    def clear_contacts(self) -> None:
        """Clear the cached contacts and broad-phase distances."""
        self.collision.contacts["age"] = 2
        self.collision.colliders["solids_at"] = 0.0
        self.collision.colliders["soil_at"] = self.collision.colliders["clear_at"] = 0.0
        self.collision.face_states["soil_at"] = 0.0
        self.chassis.look_at = 0.0
        self.chassis.meet_at = 0.0
        self.chassis.rested = 0.0

    def addresses(self, slots: Array, memory: SoilMemory, drive: DriveState) -> list[int]:
        """Return its row for the stepping loop, which is good while all these arrays live."""
        ground = self.window.ground
        vehicle = Vehicle(
            self.mj_model._address,
            self.mj_data._address,
            self.bodies,
            self._solver,
            drive,
            self.collision,
            self.window.solids,
            ground,
            memory.view(*ground[:2], slots),
        )
        return addresses(vehicle)

    def snapshot(self) -> RoverSnapshot:
        return RoverSnapshot(tuple(array.copy() for array in self._state), self.window)

    def fits(self, snapshot: RoverSnapshot) -> bool:
        return [*map(len, snapshot.arrays)] == [*map(len, self._state)]

    def restore(self, snapshot: RoverSnapshot) -> None:
        for array, saved in zip(self._state, snapshot.arrays, strict=True):
            array[:] = saved
        self.window = snapshot.window

    def reset(self) -> None:
        """Go back to the initial state: joints at zero, brakes on, and no faults."""
        for array, initial in zip(self._state, self._initial_state, strict=True):
            array[:] = initial


class WorldData:
    """The clock, the ground with its ruts, and each rover's data."""

    def __init__(self, terrain: Terrain) -> None:
        self.steps = 0
        self.step = 0.005  # s
        self.until = 0.0
        """The time that was last asked for. It keeps the remainders that are less than a step."""
        self.terrain = terrain
        self.memory = SoilMemory()
        self.slots: dict[int, Array] = {}
        """By rover's index, where `memory` holds the tiles around it. Snapshots share this."""
        self.rovers: dict[str, RoverData] = {}

    @property
    def time(self) -> float:
        return round(self.steps * self.step * 1e9) / 1e9

    def snapshot(self) -> Snapshot:
        rovers = {name: rover.snapshot() for name, rover in self.rovers.items()}
        return Snapshot(
            self.steps, self.step, self.until, self.terrain, self.memory.copy(), self.slots, rovers
        )

    def restore(self, snapshot: Snapshot) -> None:
        rovers = self.rovers
        same = isinstance(snapshot, Snapshot) and list(snapshot.rovers) == list(rovers)
        if not (same and all(rovers[name].fits(saved) for name, saved in snapshot.rovers.items())):
            raise InputError("that is not a snapshot of a world with these rovers")
        for name, saved in snapshot.rovers.items():
            rovers[name].restore(saved)
        self.step = snapshot.step
        self.steps = snapshot.steps
        self.until = snapshot.until
        self.terrain = snapshot.terrain
        self.memory = snapshot.memory.copy()
        self.slots = snapshot.slots
