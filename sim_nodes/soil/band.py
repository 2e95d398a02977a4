"""The 90% band of a prediction: the law's own error, and that of the soil's values."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.config import bounds
from sim_nodes.core.jit import Array
from sim_nodes.soil.laws import DEFAULT
from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.testbed import Trial, run_trials

Z_90 = 1.645
Z_95 = 1.96
FASTEST = 0.3  # m/s, of the runs that the law was checked against
UNMEASURED = 1.5  # our judgement of how much wider a band is for each effect that no run checks
_LIKE_A_BED = 0.3  # the logarithm of `packing` within which ground is like the laboratories'
_ALIKE = 1.5  # the ratio of radii up to which a fit's narrower band holds
_RIGID = 1e-4  # of its radius: a wheel that flexes less counts as rigid
_SLIPS = (0.2, 0.6)


class Band(NamedTuple):
    """Nine runs in ten lie within this of a prediction.

    Attributes:
        pull: As a share of the load, to either side. It is also the tangent of a slope.
        sinkage: A factor, to either side.
        torque: Likewise. It holds for energy too.
    """

    pull: float
    sinkage: float
    torque: float

    def slopes(self, degrees: float) -> tuple[float, float]:
        """Return the band of the slope that a rover climbs at some slip, in degrees."""
        tangent = math.tan(math.radians(degrees))
        low, high = (math.degrees(math.atan(tangent + way * self.pull)) for way in (-1, 1))
        return max(low, 0.0), high


# From benchmarks/calibrate.py. The first is for laboratories that the constants never saw, and the
# second for a soil whose own values were fitted.
ERRORS = {
    DEFAULT: (Band(0.14, 2.1, 2.1), Band(0.09, 1.8, 1.3)),
    "wong_reece": (Band(0.39, 9.0, 40.3), Band(0.20, 4.9, 2.1)),
    "bekker": (Band(0.37, 14.0, 70.9), Band(0.27, 4.5, 3.1)),
}


def _nudged(soil: Soil, name: str, log: float) -> Soil:
    limits = bounds(Soil.model_fields[name]) or (-np.inf, np.inf)
    return soil.replace(**{name: float(np.clip(getattr(soil, name) * math.exp(log), *limits))})


def _from_values(soil: Soil, wheel: Wheel, load: float, gravity: float, model: str) -> Array:
    """Return the standard errors that a soil's `uncertainty` gives, a factor's as a logarithm."""
    if not soil.uncertainty or not soil.uncertainty.relative:
        return np.zeros(3)
    load = min(max(load, 0.01), 1e5)
    trials = [Trial(load=load, slip=slip) for slip in _SLIPS]

    def outcome(name: str, log: float) -> Array:
        found = run_trials(_nudged(soil, name, log), wheel, trials, gravity=gravity, model=model)
        shares = found.drawbar / load, np.log(found.sinkage), np.log(abs(found.torque) + 1e-30)
        return np.asarray(np.mean(shares, axis=1))

    names = soil.uncertainty.relative
    slopes = np.nan_to_num([(outcome(name, 0.01) - outcome(name, -0.01)) / 0.02 for name in names])
    return np.asarray(np.sqrt(abs(np.diag(slopes.T @ soil.uncertainty.covariance() @ slopes))))


def _measured_for(soil: Soil, wheel: Wheel) -> tuple[str, ...]:
    """Return what a fit has measured on a wheel of about this size."""
    if not soil.uncertainty:
        return ()
    ratio = wheel.radius / (soil.uncertainty.wheel_radius or wheel.radius)
    return soil.uncertainty.measured if 1 / _ALIKE <= ratio <= _ALIKE else ()


def band_of(
    soil: Soil, wheel: Wheel, load: float, gravity: float, model: str, speed: float = 0.0
) -> Band:
    """Return the 90% band of one wheel's results. A law of your own gets the widest of ours.

    Args:
        soil: Under the wheel.
        wheel: Its size.
        load: On it, N.
        gravity: m/s².
        model: The law's name.
        speed: Over the ground, m/s.
    """
    measured = _measured_for(soil, wheel)
    fitted = np.array([name in measured for name in Band._fields])
    unfitted, narrower = ERRORS.get(model) or max(ERRORS.values())
    pull, sinkage, torque = np.where(fitted, narrower, unfitted)
    own = np.array([pull, math.log(sinkage), math.log(torque)])
    flexes = bool(wheel.stiffness and load / wheel.stiffness > _RIGID * wheel.radius)
    refined = soil.has_known_packing and not measured
    firmer = bool(refined and abs(math.log(soil.packing)) > _LIKE_A_BED)
    own *= UNMEASURED ** (flexes + firmer + (speed > 1.1 * FASTEST))
    # What a fit left open is its prior, which the unfitted band holds already.
    values = _from_values(soil, wheel, load, gravity, model) * (fitted if measured else 1)
    pull, *logs = np.hypot(own, Z_90 * values).tolist()
    return Band(pull, *map(math.exp, logs))
