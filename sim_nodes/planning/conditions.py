"""The power that a rover has and needs at each place and time, and the rules that it must keep.

Time is cut into slots, within which the light stands still. The search and the forecast both go by
the functions here, so a plan is forecast just as it was found.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.records import Pair, Record, Rows
from sim_nodes.planning.sight import Sight, disc_seen

EARTH_NEVER, EARTH_DRIVING, EARTH_ALWAYS = range(3)
ENDLESS = 1e18  # J, in a rover with no battery
_NO_ROWS = np.zeros((0, 1))
_EARLY = 1e-6  # of a slot, by which rounding may put a time before its start


class Rules(Record):
    """Energies are in joules, times in seconds and powers in watts."""

    slot: float
    deadline: float  # of the last stay's end
    survival: float  # for which it must then live
    capacity: float
    floor: float  # the least that it may hold
    awake: Pair  # what all but the motors draw in the sun, and in the dark
    asleep: Pair  # the same while it waits
    earth: int  # when the Earth must be in sight
    skylight: bool
    haven_slots: int  # for how many slots each row of `havens` holds


class Conditions(NamedTuple):
    """Places are indices into a grid."""

    rules: Rows[Rules]  # one row
    sun: Sight
    earth: Sight
    gradients: Array  # of the ground, by place
    normals: Array  # of the panels, in the body's axes
    gains: Array  # their power for each W/m², m²
    heights: Array  # of their tops, as shares of the tallest's
    headings: Array  # at which it may park, as unit vectors
    havens: Array  # the charge needed to reach a safe haven, by time and place; or no rows
    memo: Array = _NO_ROWS  # one more than the best heading's power, by slot and place, or 0


@kernel
def slot_of(conditions: Conditions, time: float) -> int:
    return int(time / conditions.rules[0].slot + _EARLY)


@kernel
def solar_power(
    conditions: Conditions, slot: int, place: int, lit: float, east: float, north: float
) -> float:
    """Return what the panels give to a rover that lies on the ground, with this heading."""
    look = conditions.sun.looks[min(slot, len(conditions.sun.looks) - 1)]
    diffuse = look.diffuse * conditions.rules[0].skylight
    peeks = lit < 1 and disc_seen(conditions.sun, slot, place, 1.0) > lit
    if not (((lit or peeks) and look.direct) or diffuse):
        return 0.0
    gx, gy = conditions.gradients[place, 0], conditions.gradients[place, 1]
    uz = 1 / math.sqrt(1 + gx * gx + gy * gy)
    ux, uy = -gx * uz, -gy * uz
    rise = gx * east + gy * north
    level = 1 / math.sqrt(1 + rise * rise)
    ax, ay, az = east * level, north * level, rise * level
    lx, ly, lz = uy * az - uz * ay, uz * ax - ux * az, ux * ay - uy * ax
    sx, sy, sz = look.direction[0], look.direction[1], look.direction[2]
    ahead, left, up = (
        ax * sx + ay * sy + az * sz,
        lx * sx + ly * sy + lz * sz,
        ux * sx + uy * sy + uz * sz,
    )
    power = 0.0
    for panel in range(len(conditions.gains)):
        nx, ny, nz = (
            conditions.normals[panel, 0],
            conditions.normals[panel, 1],
            conditions.normals[panel, 2],
        )
        own = lit
        if peeks:  # a shadow's edge lies across the panels
            own = 0.0
            for share in (0.125, 0.375, 0.625, 0.875):
                own += disc_seen(conditions.sun, slot, place, share * conditions.heights[panel]) / 4
        beam = own * look.direct * max(nx * ahead + ny * left + nz * up, 0.0)
        power += conditions.gains[panel] * (beam + diffuse * (1 + nx * az + ny * lz + nz * uz) / 2)
    return power


@kernel
def best_heading(conditions: Conditions, slot: int, place: int, lit: float) -> tuple[int, float]:
    """Return which of `headings` gives the most power, and that power."""
    best, most = 0, 0.0
    for index in range(
        len(conditions.headings) if disc_seen(conditions.sun, slot, place, 1.0) else 1
    ):
        east, north = conditions.headings[index, 0], conditions.headings[index, 1]
        power = solar_power(conditions, slot, place, lit, east, north)
        if power > most:
            best, most = index, power
    return best, most


@kernel
def standby_power(conditions: Conditions, lit: float, asleep: bool) -> float:
    powers = conditions.rules[0].asleep if asleep else conditions.rules[0].awake
    return float(powers[1] + lit * (powers[0] - powers[1]))


@kernel
def haven_charge(conditions: Conditions, slot: int, place: int) -> float:
    """Return the charge with which a safe haven is in reach, or 0 if none need be."""
    if not len(conditions.havens):
        return 0.0
    row = min(slot // conditions.rules[0].haven_slots, len(conditions.havens) - 1)
    return float(conditions.havens[row, place])


@kernel
def sees_earth(conditions: Conditions, slot: int, place: int) -> bool:
    return disc_seen(conditions.earth, slot, place) >= 0.5


@kernel
def parked_power(conditions: Conditions, slot: int, place: int, asleep: bool) -> float:
    """Return what the battery gains at the best heading, W."""
    lit = disc_seen(conditions.sun, slot, place)
    solar = 0.0
    if slot < len(conditions.memo):
        if not conditions.memo[slot, place]:
            conditions.memo[slot, place] = 1 + best_heading(conditions, slot, place, lit)[1]
        solar = conditions.memo[slot, place] - 1
    elif len(conditions.gains):
        solar = best_heading(conditions, slot, place, lit)[1]
    return solar - standby_power(conditions, lit, asleep)
