"""Steady state of a wheel on a carriage, from the kernel that the rover steps."""

import math

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Rows
from sim_nodes.soil.state import ContactState, Motion, SoilValues, Traction, WheelValues
from sim_nodes.soil.traction import traction

_FOREVER = 1e12  # s: one implicit step this long lands on the steady state
_DEEPEST = 6.0  # wheel radii


@subkernel
def _held_at(
    soil: SoilValues, wheel: WheelValues, state: ContactState, trial: Array, sinkage: float
) -> Traction:
    motion = Motion(sinkage, trial[1], trial[2], 0.0, trial[3], 0.0, trial[4])
    state.dig = state.pressed = 0.0
    return traction(soil, wheel, state, motion, 1.0, _FOREVER)


@kernel
def settle(
    soil: SoilValues, wheel: WheelValues, states: Rows[ContactState], trials: Array, out: Array
) -> None:
    """Find the sinkage that carries each trial's load.

    A row of `trials` is (load, vx, vy, rim speed, the slope's tangent), and one of `out` is
    (sinkage, drawbar, side force, torque), or NaN if the soil cannot carry the load.
    """
    for i in range(len(trials)):
        trial, state = trials[i], states[i]
        low, high = 0.0, _DEEPEST * wheel.radius
        carried = _held_at(soil, wheel, state, trial, high).normal >= trial[0]
        for _ in range(44):
            middle = (low + high) / 2
            if _held_at(soil, wheel, state, trial, middle).normal < trial[0]:
                low = middle
            else:
                high = middle
        result = _held_at(soil, wheel, state, trial, high)
        for column, value in enumerate((high, result.drawbar, result.side, result.torque)):
            out[i, column] = value if carried else math.nan
