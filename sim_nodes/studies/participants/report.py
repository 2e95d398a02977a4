"""A study's table and page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.tables import write_table
from sim_nodes.studies.reports.page import Folded, Part, Table, write_report
from sim_nodes.studies.reports.plots import panels, plain
from sim_nodes.studies.results import Summary
from sim_nodes.studies.sweeps.intervals import Estimate, average

FILES = ("table.csv", "report.html")
_MEASURES = {"success": "share that succeeded", "seconds": "time, s", "peak_force": "peak force, N"}


def _estimate(means: Array, most: float) -> Estimate | float:
    if len(means) == 1:
        return float(means[0])
    mean, low, high = average(means.tolist())
    return Estimate(mean, max(low, 0.0), min(high, most))


def save_results(
    folder: Path, title: str, conditions: Sequence[str], rows: Sequence[Summary]
) -> None:
    """A participant's trials are not independent, so intervals are over participants' means."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    table: Table = [header, *([row.get(key) for key in header] for row in rows)]
    write_table(folder / "table.csv", header, table[1:])
    people = list(dict.fromkeys(row["participant"] for row in rows))
    means = np.full((len(people), len(conditions), len(_MEASURES)), np.nan)
    for person, condition in np.ndindex(means.shape[:2]):
        key = (people[person], conditions[condition])
        own = [r for r in rows if (r["participant"], r["condition"]) == key and r["repeat"]]
        if own:
            values = np.array([[row[name] for name in _MEASURES] for row in own], float)
            means[person, condition] = values.mean(axis=0)
    summary: list[list[object]] = [["condition", "participants", *_MEASURES.values()]]
    for name, block in zip(conditions, means.swapaxes(0, 1), strict=True):
        if len(done := block[~np.isnan(block[:, 0])]):
            estimates = list(map(_estimate, done.T, (1.0, np.inf, np.inf)))
            summary.append([name, len(done), *estimates])
    figure, axes = panels(1, len(_MEASURES), height=2.8)
    for axis, label, values in zip(axes, _MEASURES.values(), means.T, strict=True):
        axis.plot([plain(name) for name in conditions], values, "o-", alpha=0.7)
        axis.set(ylabel=label)
    parts: list[Part] = [
        "Means over participants, with 95% intervals. Each line below is one participant. "
        "A trial that was not done counts with its time limit.",
        summary,
        figure,
        Folded("Every trial", table),
    ]
    about = f"{len(rows)} trials by {len(people)} participants"
    if rows[0]["master"] == "scripted":
        about += ", who are a model of an operator, and no people"
    write_report(folder / "report.html", title, parts, about)
