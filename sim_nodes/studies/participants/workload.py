"""NASA-TLX (Hart and Staveland, 1988), scored without weights, as "raw TLX" (Hart, 2006)."""

from collections.abc import Callable
from statistics import fmean

Ask = Callable[[str], int]
"""Puts a question, and returns a whole number from 0 to 100."""
_SCALES = {
    "mental_demand": "Mental demand of the last block of trials (0 very low, 100 very high)",
    "physical_demand": "Physical demand (0 very low, 100 very high)",
    "temporal_demand": "Temporal demand, or time pressure (0 very low, 100 very high)",
    "performance": "Your own performance (0 perfect, 100 failure)",
    "effort": "Effort (0 very low, 100 very high)",
    "frustration": "Frustration (0 very low, 100 very high)",
}


def ask_workload(ask: Ask) -> dict[str, float]:
    """Return the six ratings, and their mean as `workload`."""
    ratings = {name: ask(question) for name, question in _SCALES.items()}
    return {**ratings, "workload": fmean(ratings.values())}
