"""The compiled step of a batch of wheels that some other simulator moves."""

from typing import NamedTuple

import numpy as np

from sim_nodes.contact.state import Track, WheelSet
from sim_nodes.contact.wheel import Placement, meet_soil
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Pair, Quartet, Rows, Triplet
from sim_nodes.core.vec import add, compose, cross, inverse, put, quat, rotate, vec
from sim_nodes.core.views import viewer
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.terrain.memory import TILE, Ruts, SoilMemory
from sim_nodes.terrain.window import Ground

DONE, LEFT_WINDOW, NOT_FINITE = range(3)


class Mounted(Track):
    """A wheel on a host's body."""

    centre: Triplet  # in that body's axes, m
    axle: Triplet
    to_level: Quartet  # from the host's axes to ones whose z is against gravity
    window: Pair  # the centre of its ground, in those, m
    place: Pair  # where it is
    load: float  # along the ground's normal, N


class Batch(NamedTuple):
    """`motions` has a row of position, quaternion, velocity and spin for each wheel's body."""

    mounts: Rows[Mounted]
    sizes: Rows[WheelValues]
    states: Rows[ContactState]
    soils: Rows[SoilValues]
    soil_values: Array
    motions: Array
    wrenches: Array
    windows: Array  # a row of addresses of each wheel's `WheelGround`


class WheelGround(NamedTuple):
    ground: Ground
    ruts: Ruts


def _examples() -> tuple[Batch, WheelGround]:
    matrix = np.zeros((1, 1))
    records = Mounted.zeros(1), WheelValues.zeros(1), ContactState.zeros(1), SoilValues.zeros(1)
    indices = matrix.astype(np.int64)
    ruts = SoilMemory().view(0.0, 0.0, indices)
    ground = Ground(0.0, 0.0, matrix, matrix.astype(np.int32))
    return Batch(*records, matrix, matrix, matrix, indices), WheelGround(ground, ruts)


batch_at = viewer(_examples()[0])
_site_at = viewer(_examples()[1])


@subkernel
def _placement(mount: Mounted, motion: Array) -> Placement:
    """Return it in the level axes."""
    level = quat(mount.to_level)
    turn = compose(level, quat(motion[3:]))
    arm = rotate(turn, vec(mount.centre))
    spin = rotate(level, vec(motion[10:]))
    velocity = add(rotate(level, vec(motion[7:])), cross(spin, arm))
    centre = add(rotate(level, vec(motion)), arm)
    return Placement(centre, rotate(turn, vec(mount.axle)), velocity, spin)


@kernel
def step_batch(row: Array, marking: bool, dt: float) -> int:
    """Fill in the wrenches, unless a wheel needs new ground first. Then nothing has changed."""
    batch = batch_at(row)
    outcome = DONE
    for i in range(len(batch.mounts)):
        mount = batch.mounts[i]
        if not abs(batch.motions[i].sum()) < 1e12:
            return NOT_FINITE
        x, y, _ = _placement(mount, batch.motions[i]).centre
        put(mount.place, (x, y))
        if max(abs(x - mount.window[0]), abs(y - mount.window[1])) > TILE:
            outcome = LEFT_WINDOW
    if outcome != DONE:
        return outcome
    wheels = WheelSet(batch.mounts, batch.sizes, batch.states, batch.soils, batch.soil_values)
    for i in range(len(batch.mounts)):
        mount = batch.mounts[i]
        ground, ruts = _site_at(batch.windows[i])
        at = _placement(mount, batch.motions[i])
        reaction = meet_soil(wheels, ground, ruts, i, at, marking, dt)
        if reaction.up[2] == 0:
            mount.slip = mount.sinkage = 0.0
            mount.bearing = False
        mount.load = reaction.normal
        back = inverse(quat(mount.to_level))
        force = rotate(back, reaction.force)
        arm = rotate(quat(batch.motions[i, 3:]), vec(mount.centre))
        put(batch.wrenches[i], (*force, *add(rotate(back, reaction.torque), cross(arm, force))))
    return DONE
