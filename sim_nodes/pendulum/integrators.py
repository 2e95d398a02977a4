"""The five integrators, all in angles and momenta.

The Hamiltonian is not separable, so the two symplectic ones are implicit. They iterate until
rounding stops the progress, since an early stop would show as a drift in energy.
"""

import math
from typing import Literal, get_args

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.pendulum.equations import Chain, derivative, solve_rates

IntegratorName = Literal["euler", "heun", "rk4", "verlet", "gauss"]
INTEGRATORS: tuple[str, ...] = get_args(IntegratorName)
EULER, HEUN, RK4, VERLET, GAUSS = range(5)
WORK_ROWS = 5
_MAX_ITERATIONS = 100
_CONVERGED = 1e-9
_DIVERGED = 1e9
_GAUSS_OFFSET = math.sqrt(3) / 6


@subkernel
def _stage(chain: Chain, y: Array, slope: Array, h: float, trial: Array, out: Array) -> None:
    for i in range(y.size):
        trial[i] = y[i] + h * slope[i]
    derivative(chain, trial, out)


@subkernel
def _explicit(chain: Chain, y: Array, h: float, method: int, work: Array) -> None:
    k1 = work[0]
    k2 = work[1]
    k3 = work[2]
    k4 = work[3]
    trial = work[4]
    derivative(chain, y, k1)
    if method == HEUN:
        _stage(chain, y, k1, h, trial, k2)
    elif method == RK4:
        _stage(chain, y, k1, h / 2, trial, k2)
        _stage(chain, y, k2, h / 2, trial, k3)
        _stage(chain, y, k3, h, trial, k4)
    for i in range(y.size):
        if method == EULER:
            y[i] += h * k1[i]
        elif method == HEUN:
            y[i] += h / 2 * (k1[i] + k2[i])
        else:
            y[i] += h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])


@subkernel
def _settled(change: float, previous: float) -> bool:
    return change == 0.0 or _CONVERGED > change >= previous


@subkernel
def _implicit_half(chain: Chain, y: Array, first: int, h: float, work: Array) -> bool:
    """Solve x = x0 + h f(y) for x, the half of `y` that starts at index `first`."""
    slope = work[0]
    start = work[1]
    half = range(first, first + y.size // 2)
    for i in half:
        start[i] = y[i]
    previous = math.inf
    for _ in range(_MAX_ITERATIONS):
        derivative(chain, y, slope)
        change = 0.0
        for i in half:
            new = start[i] + h * slope[i]
            change += abs(new - y[i]) / (1 + abs(new))
            y[i] = new
        if _settled(change, previous):
            return True
        previous = change
    return False


@subkernel
def _verlet(chain: Chain, y: Array, h: float, work: Array) -> bool:
    """Störmer-Verlet: half a step of symplectic Euler, then half a step of its adjoint."""
    n = y.size // 2
    slope = work[0]
    kicked = _implicit_half(chain, y, n, h / 2, work)
    for i in range(n):
        y[i] += h / 2 * slope[i]
    drifted = _implicit_half(chain, y, 0, h / 2, work)
    for i in range(n, 2 * n):
        y[i] += h / 2 * slope[i]
    return kicked and drifted


@subkernel
def _gauss(chain: Chain, y: Array, h: float, work: Array) -> bool:
    """Two-stage Gauss-Legendre, of order four."""
    k1 = work[0]
    k2 = work[1]
    y1 = work[2]
    y2 = work[3]
    derivative(chain, y, k1)
    for i in range(y.size):
        k2[i] = k1[i]
        y1[i] = y[i]
        y2[i] = y[i]
    previous = math.inf
    for _ in range(_MAX_ITERATIONS):
        change = 0.0
        for i in range(y.size):
            first = y[i] + h * (k1[i] / 4 + (0.25 - _GAUSS_OFFSET) * k2[i])
            second = y[i] + h * ((0.25 + _GAUSS_OFFSET) * k1[i] + k2[i] / 4)
            change += (abs(first - y1[i]) + abs(second - y2[i])) / (1 + abs(first))
            y1[i] = first
            y2[i] = second
        if _settled(change, previous):
            for i in range(y.size):
                y[i] += h / 2 * (k1[i] + k2[i])
            return True
        previous = change
        derivative(chain, y1, k1)
        derivative(chain, y2, k2)
    return False


@kernel
def integrate(chain: Chain, y: Array, h: float, steps: int, method: int, work: Array) -> int:
    """Advance `y` in place. Return the steps done, which are fewer if it diverged."""
    for step in range(steps):
        sound = True
        if method == GAUSS:
            sound = _gauss(chain, y, h, work)
        elif method == VERLET:
            sound = _verlet(chain, y, h, work)
        else:
            _explicit(chain, y, h, method, work)
        for value in y:
            sound = sound and abs(value) < _DIVERGED
        if not sound:
            return step
    return steps


@kernel
def swing_freely(
    chain: Chain, y: Array, h: float, steps: int, method: int, work: Array, energies: Array
) -> int:
    """Integrate likewise, and widen the least and the greatest of `energies` at every step.

    A step that takes the energy above `energies[2]` counts as diverged.
    """
    n = y.size // 2
    for step in range(steps):
        if not integrate(chain, y, h, 1, method, work):
            return step
        rates = work[0, :n]
        solve_rates(chain, y, rates)
        energy = 0.0
        for i in range(n):
            energy += rates[i] * y[n + i] / 2 - chain.field[1] * chain.moment[i] * chain.trig[1, i]
        if energy > energies[2]:
            return step
        energies[0] = min(energies[0], energy)
        energies[1] = max(energies[1], energy)
    return steps
