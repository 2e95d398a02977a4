"""The forces on a tool: Coulomb's wedge ahead of it, and Bekker's pressure under it.

A blade of width w, at the rake ρ and the depth d, pushes up a wedge whose base rises at β. With
the friction δ on the blade, the wedge's balance gives the fundamental earthmoving equation
(Reece 1964), in the form of McKyes (1985), with his term for the speed v:

    P = w (γ d² (cot ρ + cot β) / 2 + c d (1 + cot β cot(β + φ)) + m d v² Na) / D
    D = cos(ρ + δ) + sin(ρ + δ) cot(β + φ)
    Na = (tan β + cot(β + φ)) / (1 + tan β cot ρ)

where m is the density. The soil fails at the β that makes P least.
"""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import SoilValues

BLADE_FRICTION = 2 / 3  # δ over φ
_TRIALS = 12  # values of β
_FLATTEST = 0.15  # rad of rake


@kernel
def cutting_stress(
    soil: SoilValues, depth: float, rake: float, speed: float, density: float
) -> tuple[float, float]:
    """Return the force against a blade's motion, and that downwards, for each metre of width."""
    phi, rake = math.atan(soil.tan_friction), max(rake, _FLATTEST)
    lean, least = rake + BLADE_FRICTION * phi, math.inf
    cot_rake, steepest = 1 / math.tan(rake), min(max(math.pi - lean - phi, 0.05), math.pi / 2)
    for trial in range(_TRIALS):
        beta = steepest * (trial + 0.5) / _TRIALS
        cot_beta, cot_sum = 1 / math.tan(beta), 1 / math.tan(beta + phi)
        load = soil.unit_weight * depth * (cot_rake + cot_beta) / 2
        load += soil.cohesion * (1 + cot_beta * cot_sum)
        load += density * speed**2 * (1 / cot_beta + cot_sum) / (1 + cot_rake / cot_beta)
        support = math.cos(lean) + math.sin(lean) * cot_sum
        least = min(least, depth * load / max(support, 0.02))
    return least * math.sin(lean), least * math.cos(lean)


@subkernel
def bearing_force(soil: SoilValues, depth: float, area: float, rise: float) -> float:
    """Return the integral of k zⁿ over a flat underside that rises by `rise` from its
    lowest edge.
    """
    rise = max(rise, 1e-4)
    span = depth ** (soil.n + 1) - max(depth - rise, 0.0) ** (soil.n + 1)
    return area * math.exp(soil.log_modulus) * span / (soil.n + 1) / rise
