"""`SoftSoil`: our soil under the wheels of any simulator, through plain arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sim_nodes.contact.batch import DONE, NOT_FINITE, Batch, Mounted, WheelGround, step_batch
from sim_nodes.contact.explicit import STEPS, soften
from sim_nodes.contact.state import as_matrix
from sim_nodes.contact.surface import SPAN, GroundShape, turned, window_of
from sim_nodes.core.config import Triple
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, specialise
from sim_nodes.core.views import addresses
from sim_nodes.soil import Soil, Wheel
from sim_nodes.soil.band import band_of
from sim_nodes.soil.cautions import band_sentence, cautions
from sim_nodes.soil.laws import checked_model
from sim_nodes.soil.packing import pack_soil, pack_wheel
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.terrain.memory import TILE, SoilMemory
from sim_nodes.terrain.window import Ground

_Tile = tuple[int, int]


class HostWheel(NamedTuple):
    """A wheel on one of the host's bodies.

    Attributes:
        name: For messages.
        size: Its radius, width, grousers and any stiffness.
        share: Of its vehicle's mass that it carries on the level, kg.
        masses: That a force at its foot meets, upwards and along the ground, kg. The wheel's own
            mass, and its inertia over its radius squared, are safe.
        axle: A unit vector in the body's axes, to either side.
        centre: In the body's axes, m.
    """

    name: str
    size: Wheel
    share: float
    masses: tuple[float, float]
    axle: Triple = (0.0, 1.0, 0.0)
    centre: Triple = (0.0, 0.0, 0.0)


class WheelStates(NamedTuple):
    """Arrays with one value for each wheel.

    Attributes:
        slip: (rω − v) / rω when driving and (rω − v) / v in skid; 0 at rest or off the soil.
        sinkage: Below the ground that the wheel meets, which a rut lowers, m.
        load: The soil's force along its normal, N.
        rut: How far earlier wheels had lowered the ground there, m.
    """

    slip: Array
    sinkage: Array
    load: Array
    rut: Array


class SoilSnapshot(NamedTuple):
    """A `SoftSoil`'s whole state. It can be pickled, but is not a format to keep."""

    arrays: tuple[Array, ...]
    memory: SoilMemory


class SoftSoil:
    """Soft soil under a batch of wheels. It keeps their shear, and the ruts that they all leave.

    Args:
        soil: A preset's name, a mapping, a soil file or a `Soil`.
        wheels: Those that it carries.
        step: The host's time step, s.
        gravity: The host's, as a vector, m/s².
        ground: Its shape; else the plane z = 0.
        model: The wheel-soil law; else the soil's usual one.
        ruts: Whether wheels leave them.

    Attributes:
        motions: The last that were given. A host in a hurry may write here, and call `update`.
        notes: What the results rest on, as a report of ours would say.

    Raises:
        InputError: If the step is too long for a wheel. The message names one that will do.
    """

    def __init__(
        self,
        soil: object,
        wheels: Sequence[HostWheel],
        step: float,
        gravity: ArrayLike,
        ground: GroundShape | None = None,
        model: str | None = None,
        ruts: bool = True,
    ) -> None:
        self._soil = soil = Soil.parse(soil, "soil")
        self._model = checked_model(model or soil.usual_model)
        self._wheels = tuple(wheels)
        down = np.asarray(gravity, float)
        if not (wheels and down.shape == (3,) and 0 < np.linalg.norm(down) <= 30):
            raise InputError("soft soil needs a wheel, and gravity as a vector of up to 30 m/s²")
        self._gravity = float(np.linalg.norm(down))
        to_level = Rotation.align_vectors([[0, 0, 1]], [-down])[0]
        self._shape = turned(ground or GroundShape(), to_level.as_matrix())
        self._marking = bool(ruts)

        count = len(wheels)
        mounts = Mounted.zeros(count)
        mounts["to_level"] = np.roll(to_level.as_quat(), 1)
        mounts["window"] = math.inf
        for mount, wheel in zip(mounts, wheels, strict=True):
            mount.usual_load = wheel.share * self._gravity
            mount.centre[:], mount.axle[:] = wheel.centre, wheel.axle
        soils = SoilValues.zeros(count)
        self.motions = np.zeros((count, 13))
        records = mounts, WheelValues.zeros(count), ContactState.zeros(count), soils
        arrays = (
            as_matrix(soils),
            self.motions,
            np.zeros((count, 6)),
            np.zeros((count, 0), np.int64),
        )
        self._batch = Batch(*records, *arrays)
        self._memory = SoilMemory()
        self._grounds: dict[_Tile, Ground] = {}
        self._sites: list[WheelGround] = []
        self.row = np.array(addresses(self._batch))
        self._step_batch = specialise(step_batch, self.row, True, 0.0)
        self.set_step(step)
        self._at_start = self.snapshot()
        found = (
            sentence
            for wheel, load in zip(wheels, mounts["usual_load"], strict=True)
            for given in [(soil, wheel.size, load, self._gravity, self._model)]
            for sentence in (band_sentence(band_of(*given), self._model), *cautions(*given))
        )
        self.notes = list(dict.fromkeys(found))

    def _packed(self, wheel: HostWheel, step: float) -> tuple[SoilValues, WheelValues] | None:
        soil = pack_soil(self._soil, wheel.size, self._gravity, self._model)[0]
        size = pack_wheel(wheel.size, self._model)[0]
        load = wheel.share * self._gravity
        return (soil, size) if soften(soil, size, load, wheel.masses, step) else None

    def set_step(self, step: float) -> None:
        """Follow a change of the host's time step, or refuse it and change nothing.

        Args:
            step: s.
        """
        if not 0 < step < math.inf:
            raise InputError(f"the time step must be above 0, not {step}")
        packed = [self._packed(wheel, step) for wheel in self._wheels]
        if None in packed:
            enough = [s for s in STEPS if all(self._packed(wheel, s) for wheel in self._wheels)]
            raise InputError(
                f"a time step of {step:g} s is too long for the wheel "
                f"'{self._wheels[packed.index(None)].name}' on this soil: "
                + (f"use {enough[0]:g} s or less" if enough else "give it more mass and inertia")
            )
        for i, (soil, size) in enumerate(filter(None, packed)):
            self._batch.soils[i], self._batch.sizes[i] = soil, size
        self.step = step

    def _load_ground(self) -> None:
        """Give each wheel the window of ground that its record names."""
        centres = self._batch.mounts["window"]
        if not np.isfinite(centres).all():
            return
        tiles = [(round(x / TILE), round(y / TILE)) for x, y in centres.tolist()]
        self._grounds = {t: self._grounds.get(t) or window_of(self._shape, t) for t in set(tiles)}
        self._memory.load((tile, SPAN) for tile in tiles)
        slots = [self._memory.slots(tile, SPAN) for tile in tiles]
        self._sites = [
            WheelGround(ground, self._memory.view(*ground[:2], own))
            for ground, own in zip(map(self._grounds.__getitem__, tiles), slots, strict=True)
        ]
        windows = np.array([addresses(site) for site in self._sites])
        self._batch = self._batch._replace(windows=windows)
        self.row[:] = addresses(self._batch)

    def attend(self, outcome: int) -> None:
        """Do what the compiled step could not, so that it may be called again."""
        if outcome == NOT_FINITE:
            raise SimulationError("a wheel's pose or velocity is not finite")
        mounts = self._batch.mounts
        mounts["window"] = np.round(mounts["place"] / TILE) * TILE
        self._load_ground()

    def update(self) -> Array:
        """Advance by one step from `motions`, and return the wrenches, in a reused array."""
        while (outcome := self._step_batch(self.row, self._marking, self.step)) != DONE:
            self.attend(outcome)
        return self._batch.wrenches

    def apply(self, poses: ArrayLike, velocities: ArrayLike) -> Array:
        """Advance the soil by one step. Everything is in the host's world axes.

        Args:
            poses: Of each wheel's body: its origin, m, and its quaternion (w, x, y, z).
            velocities: Of each: that of its origin, m/s, and its angular one, rad/s.

        Returns:
            For each wheel the soil's force, N, and its torque about the body's origin, N m. Beyond
            a height field's edge they are zero.
        """
        count = len(self.motions)
        if (np.shape(poses), np.shape(velocities)) != ((count, 7), (count, 6)):
            raise InputError(f"poses must be {count} × 7, and velocities {count} × 6")
        self.motions[:, :7], self.motions[:, 7:] = poses, velocities
        return self.update().copy()

    @property
    def wheels(self) -> WheelStates:
        """The `WheelStates` after the last step."""
        return WheelStates(*(self._batch.mounts[name].copy() for name in WheelStates._fields))

    def ruts(self) -> Array:
        """Return rows of (x, y, depth) for each changed 0.05 m cell, m. A heap's depth is negative.

        x and y are level: the host's own, where its gravity is along −z.
        """
        return self._memory.changes((0, 0), math.inf)

    @property
    def _state(self) -> tuple[Array, ...]:
        return np.asarray(self._batch.mounts), np.asarray(self._batch.states)

    def snapshot(self) -> SoilSnapshot:
        """Return the shear under each wheel, and the ruts."""
        return SoilSnapshot(
            tuple(array.view(np.uint8).copy() for array in self._state), self._memory.copy()
        )

    def restore(self, snapshot: SoilSnapshot) -> None:
        """Go back to a saved state. Given the same motions, it then repeats bit for bit.

        Args:
            snapshot: Of this soil, or of one made alike.
        """
        if [*map(len, snapshot.arrays)] != [array.nbytes for array in self._state]:
            raise InputError("that is not a snapshot of these wheels")
        for array, saved in zip(self._state, snapshot.arrays, strict=True):
            array.view(np.uint8)[:] = saved
        self._memory = snapshot.memory.copy()
        self._load_ground()

    def reset(self) -> None:
        """Go back to untouched soil."""
        self.restore(self._at_start)
