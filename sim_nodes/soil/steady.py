"""Steady state of a wheel on a carriage, from the kernel that the rover steps."""

import math

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.soil.laws import call_law
from sim_nodes.soil.state import ContactState, Motion, SoilValues, Traction, WheelValues

_FOREVER = 1e12  # s: one implicit step this long lands on the steady state
_DEEPEST = 4.0  # wheel radii
_HALVINGS = 14
_SPEED = 0.001  # m/s, at which the soil's inertia is negligible
_SLIPS = (-0.99, -0.4, 0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995)


@subkernel
def _held_at(
    soil: SoilValues, wheel: WheelValues, state: ContactState, trial: Array, sinkage: float
) -> Traction:
    motion = Motion(sinkage, trial[1], trial[2], 0.0, trial[3], 0.0, trial[4])
    state.dig = state.pressed = state.ploughing = state.side_push = state.drift = 0.0
    result = call_law(soil, wheel, state, motion, 1.0, _FOREVER)
    normal, drawbar, side, torque, tilt, twist = result
    if abs(normal + drawbar + side + torque + tilt + twist) < math.inf:  # fastmath drops isfinite
        return result
    return Traction(math.nan, math.nan, math.nan, math.nan, math.nan, math.nan)


@subkernel
def _carrying(soil: SoilValues, wheel: WheelValues, state: ContactState, trial: Array) -> float:
    """Return the sinkage at which the soil carries a trial's load.

    It is infinite if none does, and NaN if the law gives what is not finite.
    """
    load = trial[0]
    low = high = wheel.radius / 4096
    above = below = _held_at(soil, wheel, state, trial, high).normal
    if above >= load:
        low = below = 0.0
    while above < load:
        if high > _DEEPEST * wheel.radius:
            return math.inf
        low = high
        below = above
        high *= 2
        above = _held_at(soil, wheel, state, trial, high).normal
    for _ in range(_HALVINGS):
        if math.isnan(above):
            return math.nan
        middle = (low + high) / 2
        normal = _held_at(soil, wheel, state, trial, middle).normal
        if normal < load:
            low = middle
            below = normal
        else:
            high = middle
            above = normal
    return float(low + (high - low) * (load - below) / (above - below))


@kernel
def settle(
    soil: SoilValues, wheel: WheelValues, state: ContactState, trials: Array, out: Array
) -> bool:
    """Find the sinkage that carries each trial's load.

    Args:
        soil: Its values for this wheel.
        wheel: Its size.
        state: Scratch.
        trials: Rows of (load, vx, vy, rim speed, the slope's tangent), in SI units.
        out: Gets rows of (sinkage, drawbar, side force, torque), NaN where the load sinks away.

    Returns:
        Whether the law was finite throughout.
    """
    for i in range(len(trials)):
        sinkage = _carrying(soil, wheel, state, trials[i])
        if math.isinf(sinkage):
            out[i, :] = math.nan
            continue
        if math.isnan(sinkage):
            return False
        result = _held_at(soil, wheel, state, trials[i], sinkage)
        if math.isnan(result.normal):
            return False
        for column, value in enumerate(
            (sinkage - state.deflection, result.drawbar, result.side, result.torque)
        ):
            out[i, column] = value
    return True


@subkernel
def _pull(
    soil: SoilValues, wheel: WheelValues, state: ContactState, trial: Array, slip: float
) -> float:
    trial[1] = _SPEED * min(1 - slip, 1.0)
    trial[3] = _SPEED * min(1 + slip, 1.0)
    sinkage = _carrying(soil, wheel, state, trial)
    if not sinkage < math.inf:
        return -sinkage
    return _held_at(soil, wheel, state, trial, sinkage).drawbar


@kernel
def least_slip(
    soil: SoilValues, wheel: WheelValues, state: ContactState, trial: Array, pull: float
) -> float:
    """Return the least slip at which a wheel gives a pull, or 1 if none does.

    It is NaN if the law gives what is not finite.

    Args:
        soil: Its values for this wheel.
        wheel: Its size.
        state: Scratch.
        trial: A row as `settle` takes it, whose speeds are overwritten.
        pull: Along the wheel's heading, N.
    """
    low = _SLIPS[0]
    below = _pull(soil, wheel, state, trial, low)
    if below >= pull:
        return low
    for high in _SLIPS[1:]:
        above = _pull(soil, wheel, state, trial, high)
        if math.isnan(above + below):
            return math.nan
        if above >= pull:
            for _ in range(5):
                middle = (low + high) / 2
                found = _pull(soil, wheel, state, trial, middle)
                if found < pull:
                    low = middle
                    below = found
                else:
                    high = middle
                    above = found
            return high - (high - low) * (above - pull) / (above - below)
        low = high
        below = above
    return 1.0
