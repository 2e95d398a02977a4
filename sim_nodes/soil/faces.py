"""The force on a face that pushes soil, be it a wheel's tread or side, a belly or a leg.

It is Rankine's passive earth pressure, p = γ z Kp + 2 c √Kp at the depth z, with
Kp = tan²(45° + φ/2), times the soil's `bulldozing`, which stands for the heap ahead of the face.
"""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.soil.state import SoilValues, WheelValues


@subkernel
def passive_pressure(soil: SoilValues, depth: float) -> float:
    root = soil.tan_friction + math.sqrt(1 + soil.tan_friction**2)
    return soil.bulldozing * root * (soil.unit_weight * depth * root + 2 * soil.cohesion)


@subkernel
def tread_force(soil: SoilValues, wheel: WheelValues, sinkage: float) -> float:
    """Return the pressure's integral over the buried part of the tread, N."""
    return soil.tread_share * wheel.width * sinkage * passive_pressure(soil, sinkage / 2)


@subkernel
def side_force(soil: SoilValues, wheel: WheelValues, sinkage: float) -> float:
    """Return its integral over the buried part of a side, taken as a parabolic segment, N."""
    cut = min(sinkage, wheel.radius)
    chord = 2 * math.sqrt(cut * (2 * wheel.radius - cut))
    return 2 / 3 * chord * sinkage * passive_pressure(soil, 0.4 * sinkage)
