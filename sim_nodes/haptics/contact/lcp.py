"""Find x >= 0 with A x >= b, and equality wherever x > 0: forces that push and never pull."""

from sim_nodes.core.cholesky import solve_in_place
from sim_nodes.core.jit import subkernel
from sim_nodes.haptics.contact.state import Solver


@subkernel
def _solve_active(solver: Solver, size: int) -> None:
    """Solve the active rows as equalities, into `trial`."""
    rows = solver.active
    for i in range(size):
        solver.trial[i] = solver.demand[rows[i]]
        for j in range(i + 1):
            solver.factor[i, j] = solver.matrix[rows[i], rows[j]]
    solve_in_place(solver.factor, solver.trial, size)


@subkernel
def solve_lcp(solver: Solver, count: int, tolerance: float) -> None:
    """Solve the first `count` rows into `answer`, by Lawson and Hanson's active set."""
    x = solver.answer
    rows = solver.active
    size = 0
    for i in range(count):
        x[i] = 0.0
    for _ in range(3 * count):
        worst = -1
        shortfall = tolerance
        for i in range(count):
            missing = solver.demand[i]
            for k in range(size):
                missing -= solver.matrix[i, rows[k]] * x[rows[k]]
            if x[i] == 0 and missing > shortfall:
                worst = i
                shortfall = missing
        if worst < 0:
            return
        rows[size] = worst
        size = size + 1
        while size:
            _solve_active(solver, size)
            share = 1.0
            blocking = -1
            for k in range(size):
                now = x[rows[k]]
                if solver.trial[k] <= 0 and now <= share * (now - solver.trial[k]):
                    share = now / max(now - solver.trial[k], 1e-300)
                    blocking = k
            for k in range(size):
                x[rows[k]] += share * (solver.trial[k] - x[rows[k]])
            if blocking < 0:
                break
            x[rows[blocking]] = 0.0
            size = size - 1
            rows[blocking] = rows[size]
