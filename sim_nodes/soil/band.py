"""The weakest and the strongest soil that a soil's uncertainty allows."""

import numpy as np

from sim_nodes.core.config import bounds
from sim_nodes.core.jit import Array
from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.testbed import Trial, run_trials

Z_95 = 1.96
_SLIPS = (0.2, 0.6)


def _moved(soil: Soil, logs: Array) -> Soil:
    assert soil.uncertainty
    changes = {}
    for name, log in zip(soil.uncertainty.relative, logs, strict=True):
        limits = bounds(Soil.model_fields[name]) or (-np.inf, np.inf)
        changes[name] = float(np.clip(getattr(soil, name) * np.exp(log), *limits))
    return soil.model_copy(update=changes)


def weak_and_strong(soil: Soil, wheel: Wheel, load: float, gravity: float) -> list[Soil]:
    """Return the soils at the two ends of the 95% interval of a wheel's pull.

    They lie along the direction in which the soil's errors change that pull most. A soil with no
    `uncertainty` gives none.

    Args:
        soil: Any soil.
        wheel: Its size.
        load: On it, N.
        gravity: m/s².
    """
    if not soil.uncertainty or not soil.uncertainty.relative:
        return []
    trials = [Trial(load=max(load, 0.01), slip=slip) for slip in _SLIPS]

    def pull(logs: Array) -> float:
        return float(run_trials(_moved(soil, logs), wheel, trials, gravity=gravity).drawbar.sum())

    covariance = soil.uncertainty.covariance()
    gradient = np.array([pull(step) - pull(-step) for step in 0.01 * np.eye(len(covariance))])
    variance = gradient @ covariance @ gradient
    if not variance > 0:
        return []
    direction = covariance @ gradient / np.sqrt(variance)
    return [_moved(soil, sign * Z_95 * direction) for sign in (-1, 1)]
