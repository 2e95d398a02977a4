"""How well a mean over repeated cases is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy


class Estimate(NamedTuple):
    """A mean, and its 95% confidence interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        mean, low, high = (round(value, 12) + 0.0 for value in self)  # without rounding noise
        return f"{mean:.3g} ({low:.3g}\N{NBSP}to\N{NBSP}{high:.3g})"


def chance(outcomes: Sequence[float]) -> Estimate:
    """Wilson's interval for zeros and ones, which has a width even if all are alike."""
    test = scipy.stats.binomtest(round(sum(outcomes)), len(outcomes))
    return Estimate(test.statistic, *map(float, test.proportion_ci(method="wilson")))


def average(values: Sequence[float]) -> Estimate:
    """Student's interval. One value alone gives none, and its ends are NaN."""
    mean = float(np.mean(values))
    count = len(values)
    half = scipy.stats.t.ppf(0.975, count - 1) * scipy.stats.sem(values) if count > 1 else np.nan
    return Estimate(mean, mean - float(half), mean + float(half))
