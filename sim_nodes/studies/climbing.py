"""Series of ever harder drives, and the limits that they show."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.planning.ability import MAX_SLIP
from sim_nodes.rover.trials import Run, in_parallel

STALL = 0.95  # slip
SLOPES = np.arange(0, 45.1, 1.5)  # degrees
Series = dict[str, Array]
"""`x`, and a column for each field of `Run`."""


def runs_until_failure(trial: partial[Run], cases: Array) -> Iterator[Run]:
    """Run cases in order, a few at a time, up to the first in which the rover stalls or slides."""
    for batch in np.array_split(cases, len(cases) // 2):
        for run in in_parallel(trial, batch.tolist()):
            yield run
            if not (abs(run.slip) < 0.99 and abs(run.drift) < 1):
                return


def series_of(cases: Array, runs: Sequence[Run]) -> Series:
    return {"x": cases[: len(runs)]} | dict(zip(Run._fields, np.array(runs).T, strict=True))


def until_failure(trial: partial[Run], cases: Array) -> Series:
    return series_of(cases, [*runs_until_failure(trial, cases)])


def limit_of(x: Array, values: Array, most: float) -> float:
    """Return the x at which values first pass `most`, or the last one if they never do."""
    rising = np.maximum.accumulate(np.nan_to_num(values, nan=2.0)) + 1e-9 * x
    return float(np.interp(most, rising, x))


def finite_figures(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: float(value) if math.isfinite(value) else None for name, value in figures.items()}


def climbing_figures(up: Series) -> dict[str, float | None]:
    """Return what drives straight up ever steeper slopes show."""
    return finite_figures(
        {
            "steepest_slope_deg": limit_of(up["x"], up["slip"], MAX_SLIP),
            "stall_slope_deg": limit_of(up["x"], up["slip"], STALL),
            "level_slip": up["slip"][0],
            "level_sinkage": up["sinkage"][0],
            "level_energy_per_metre": up["energy"][0],
        }
    )
