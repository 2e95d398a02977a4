"""The pressure on a face that pushes soil, such as a belly or a leg."""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.soil.state import SoilValues

_HEAP = 2.0  # chosen, for the soil that piles up ahead


@subkernel
def passive_pressure(soil: SoilValues, depth: float) -> float:
    """Return a multiple of Rankine's γ z Kp + 2 c √Kp, with Kp = tan²(45° + φ/2), Pa."""
    root = soil.tan_friction + math.sqrt(1 + soil.tan_friction**2)
    return _HEAP * root * (soil.unit_weight * depth * root + 2 * soil.cohesion)
