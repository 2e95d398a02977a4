"""The forces on a tool: Coulomb's wedge ahead of it, and Bekker's pressure under it.

A blade of width w, at the rake ρ and the depth d, pushes up a wedge whose base rises at β. With
the friction δ on the blade, the wedge's balance gives the fundamental earthmoving equation
(Reece 1964), in the form of McKyes (1985), with his term for the speed v. The shear S on each of
the wedge's two sides is that of Perumpral and others (1983):

    P D = γ w A + Q + c w d (1 + cot β C) + m w d v² Na + 2 S (sin β + cos β C) + F C
    A = d² (cot ρ + cot β) / 2      C = cot(β + φ)      D = cos(ρ + δ) + sin(ρ + δ) C
    Na = (tan β + C) / (1 + tan β cot ρ)      S = A (c + (1 − sin φ) γ d tan φ / 3)

Here m is the density. Q is the weight of the part of a pile that lies on the wedge, and F the
friction under the rest. The soil fails at the β that makes P least.
"""

import math

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.soil.state import SoilValues

BLADE_FRICTION = 2 / 3  # δ over φ
_TRIALS = 12  # values of β
_FLATTEST = 0.15  # rad of rake


@kernel
def cutting_force(
    soil: SoilValues, width: float, depth: float, rake: float, pile: float, momentum: float
) -> tuple[float, float]:
    """Return the force against a blade's motion, and that downwards, N.

    Args:
        soil: Ahead of the blade.
        width: Across its motion, m.
        depth: Of its edge in the soil, m.
        rake: Between its face and the ground behind, rad.
        pile: The volume of loose soil that it pushes, m³.
        momentum: The soil's density times the blade's speed squared, Pa.
    """
    tan_phi = soil.tan_friction
    phi = math.atan(tan_phi)
    rake = max(rake, _FLATTEST)
    lean = rake + BLADE_FRICTION * phi
    cot_rake = 1 / math.tan(rake)
    steepest = min(max(math.pi - lean - phi, 0.05), math.pi / 2)
    side_stress = soil.cohesion + (1 - math.sin(phi)) * soil.unit_weight * depth * tan_phi / 3
    pile_length = math.sqrt(2 * pile / (width * tan_phi))
    least = math.inf
    for trial in range(_TRIALS):
        beta = steepest * (trial + 0.5) / _TRIALS
        cot_beta = 1 / math.tan(beta)
        cot_sum = 1 / math.tan(beta + phi)
        reach = depth * (cot_rake + cot_beta)
        area = depth * reach / 2
        beyond = max(1 - reach / (pile_length + 1e-12), 0.0) ** 2
        load = soil.unit_weight * (width * area + pile * (1 - beyond + beyond * tan_phi * cot_sum))
        load += soil.cohesion * width * depth * (1 + cot_beta * cot_sum)
        load += momentum * width * depth * (1 / cot_beta + cot_sum) / (1 + cot_rake / cot_beta)
        load += 2 * area * side_stress * (math.sin(beta) + math.cos(beta) * cot_sum)
        support = math.cos(lean) + math.sin(lean) * cot_sum
        least = min(least, load / max(support, 0.02))
    # A pile cannot be pushed with less than its own friction.
    against = max(least * math.sin(lean), soil.unit_weight * pile * tan_phi)
    return against, max(least, 0.0) * math.cos(lean)


@subkernel
def bearing_force(soil: SoilValues, depth: float, area: float, rise: float) -> float:
    """Return the integral of k zⁿ over a flat underside that rises by `rise` from its edge, N."""
    rise = max(rise, 1e-4)
    span = depth ** (soil.n + 1) - max(depth - rise, 0.0) ** (soil.n + 1)
    return area * math.exp(soil.log_modulus) * span / (soil.n + 1) / rise
