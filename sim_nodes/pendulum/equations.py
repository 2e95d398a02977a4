"""Equations of motion of the chain, from its Lagrangian.

Angles are absolute, from the upward vertical towards +x. With `a[i, j]` the lever of link j in the
position of link i's centre of mass (its length if j < i, its `com` if j = i):

    T = 1/2 sum_jk C[j, k] cos(q_j - q_k) w_j w_k,    C = a' diag(mass) a + diag(inertia)
    U = g sum_j b[j] cos(q_j),                        b = a' mass

A state is `y = (q, p)`, with momenta `p = M(q) w`.
"""

import math
from typing import NamedTuple

from sim_nodes.core.cholesky import solve_in_place
from sim_nodes.core.jit import Array, kernel, subkernel


class Chain(NamedTuple):
    coupling: Array  # C, kg m²
    moment: Array  # b, kg m
    damping: Array  # on each joint's relative rate, N m s
    field: Array  # gravity less the pivot's acceleration, (x, z), m/s²
    torque: Array  # outside generalised forces, N m
    factor: Array  # scratch, n x n
    trig: Array  # scratch, 2 x n


@kernel
def solve_rates(chain: Chain, y: Array, rates: Array) -> None:
    """Solve M(q) w = p. Leaves sin q and cos q in `chain.trig`."""
    n = rates.size
    sin = chain.trig[0]
    cos = chain.trig[1]
    for i in range(n):
        sin[i] = math.sin(y[i])
        cos[i] = math.cos(y[i])
        rates[i] = y[n + i]
        for j in range(i + 1):
            chain.factor[i, j] = chain.coupling[i, j] * (cos[i] * cos[j] + sin[i] * sin[j])
    solve_in_place(chain.factor, rates, n)


@subkernel
def derivative(chain: Chain, y: Array, out: Array) -> None:
    """Write Hamilton's equations, with damping and outside torques, into `out`."""
    n = y.size // 2
    rates = out[:n]
    sin = chain.trig[0]
    cos = chain.trig[1]
    solve_rates(chain, y, rates)
    for i in range(n):
        force = chain.torque[i] + chain.moment[i] * (
            chain.field[0] * cos[i] - chain.field[1] * sin[i]
        )
        for j in range(n):
            sine = sin[i] * cos[j] - cos[i] * sin[j]
            force -= chain.coupling[i, j] * sine * rates[i] * rates[j]
        force -= chain.damping[i] * (rates[i] - (rates[i - 1] if i else 0.0))
        if i + 1 < n:
            force += chain.damping[i + 1] * (rates[i + 1] - rates[i])
        out[n + i] = force
