"""The arrays on which the wheels' contact with the ground works."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.records import Pair, Record, Rows
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues


class Track(Record):
    """The ground that a wheel is on, and how it moves over it."""

    usual_load: float  # its even share of the weight, N
    region: int  # of the soil ahead
    trail: Pair  # where it last looked ahead
    rut: float  # how far earlier wheels have lowered the ground under it, m
    rut_ahead: float
    pressed: float  # how far they have compacted it, m
    pressed_ahead: float
    usual_sinkage: float  # at rest on fresh soil, m; 0 until it has looked at the ground
    marked_depth: float  # how deep it was when it last marked the ground, m
    unslumped: int  # marks since the soil around it last slumped
    bearing: bool  # whether the soil carries any of its load
    sinkage: float  # m
    lifted: float  # how far it is clear of the soil, m
    slip: float
    speed: float  # of its centre, along its heading, m/s
    rising: float  # the same along the ground's normal
    sliding: float  # its speed beyond what its rolling explains, m/s


class WheelSet(NamedTuple):
    tracks: Rows[Track]
    sizes: Rows[WheelValues]
    states: Rows[ContactState]
    soils: Rows[SoilValues]  # under each wheel, and then for each wheel that of each region
    soil_values: Array  # the same memory, as a matrix


def as_matrix(soils: Rows[SoilValues]) -> Array:
    """Return the same memory with a column for each value, so that soils can be blended."""
    return np.asarray(soils).view(float).reshape(len(soils), -1)
