"""A study's tables and page.

A participant's trials are not independent, so every interval is over participants' means.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.tables import write_table
from sim_nodes.studies.reports.page import Folded, Part, Table, write_report
from sim_nodes.studies.reports.plots import panels, plain
from sim_nodes.studies.results import Summary
from sim_nodes.studies.sweeps.intervals import Estimate, average, chance

FILES = ("table.csv", "differences.csv", "workload.csv", "report.html")
_MEASURES = {
    "success": "share that succeeded",
    "seconds": "time, s",
    "peak_force": "peak force, N",
    "force_error": "force error, N",
    "workload": "NASA-TLX",
}
_ALL_PAIRS = 5  # conditions, beyond which each is compared with the first alone
_NONE = (math.nan, math.nan)


def _share(means: Array) -> Estimate:
    """Wilson's interval, in which a participant counts once, and which is rounded outwards."""
    count = len(means)
    fewest, most = (rounded(round(means.sum(), 9)) for rounded in (math.floor, math.ceil))
    ends = [chance([1] * passes + [0] * (count - passes)) for passes in (fewest, most)]
    return Estimate(float(means.mean()), ends[0].low, ends[1].high)


def _mean(values: Array) -> Estimate:
    """Student's interval. Values that are all alike say nothing of their spread."""
    return average(values.tolist()) if np.ptp(values) > 1e-12 else Estimate(values[0], *_NONE)


def _level(measure: str, means: Array) -> Estimate:
    estimate = _share(means) if measure == "success" else _mean(means)
    return estimate._replace(low=max(estimate.low, 0.0))


def _difference(measure: str, first: Array, second: Array) -> Estimate:
    """Of the second less the first, within participants. Shares take Newcombe's interval."""
    if measure != "success":
        return _mean(second - first)
    a, b = _share(first), _share(second)
    below = math.hypot(b.mean - b.low, a.high - a.mean)
    above = math.hypot(b.high - b.mean, a.mean - a.low)
    return Estimate(b.mean - a.mean, b.mean - a.mean - below, b.mean - a.mean + above)


def _cell(estimate: Estimate | None) -> object:
    return estimate.mean if estimate and math.isnan(estimate.high) else estimate


def _table(rows: Sequence[Summary]) -> Table:
    header = list(dict.fromkeys(key for row in rows for key in row))
    return [header, *([row.get(key) for key in header] for row in rows)]


def _means(rows: Sequence[Summary], conditions: Sequence[str]) -> dict[str, Array]:
    """Return each measure that there is, by condition and participant, or NaN."""
    people = list(dict.fromkeys(row["participant"] for row in rows))
    found = {}
    for measure in _MEASURES:
        sums = np.zeros((2, len(conditions), len(people)))
        for row in rows:
            if row.get("repeat", 1) and isinstance(value := row.get(measure), int | float):
                place = conditions.index(str(row["condition"])), people.index(row["participant"])
                sums[:, place[0], place[1]] += value, 1
        if sums[1].any():
            found[measure] = sums[0] / np.where(sums[1], sums[1], np.nan)
    return found


def _summary(means: dict[str, Array], conditions: Sequence[str]) -> Table:
    table: list[list[object]] = [["condition", "participants", *map(_MEASURES.get, means)]]
    for index, name in enumerate(conditions):
        done = {measure: each[index][~np.isnan(each[index])] for measure, each in means.items()}
        if len(done["success"]):
            cells = (_cell(_level(*item)) if len(item[1]) else None for item in done.items())
            table.append([name, len(done["success"]), *cells])
    return table


def _differences(means: dict[str, Array], conditions: Sequence[str]) -> tuple[Table, Table]:
    """Return the paired differences as the page has them, and as the file has."""
    page: list[list[object]] = [["difference", *map(_MEASURES.get, means)]]
    file: list[list[object]] = [
        ["condition", "less", "measure", "participants", "mean", "low", "high"]
    ]
    for a, b in itertools.combinations(range(len(conditions)), 2):
        cells: list[object] = []
        for measure, each in means.items():
            both = ~np.isnan(each[a] + each[b]) & (a == 0 or len(conditions) <= _ALL_PAIRS)
            found = _difference(measure, each[a, both], each[b, both]) if both.any() else None
            cells.append(_cell(found))
            if found:
                values = (None if math.isnan(value) else float(value) for value in found)
                file.append([conditions[b], conditions[a], measure, int(both.sum()), *values])
        if any(cell is not None for cell in cells):
            page.append([f"{conditions[b]} less {conditions[a]}", *cells])
    return page, file


def save_results(
    folder: Path,
    title: str,
    conditions: Sequence[str],
    rows: Sequence[Summary],
    answers: Sequence[Summary] = (),
) -> None:
    """Write the trials, any answers to the questionnaire, and what they show."""
    means = _means([*rows, *answers], conditions)
    trials = _table(rows)
    paired, differences = _differences(means, conditions)
    for name, table in zip(FILES, (trials, differences, _table(answers)), strict=False):
        if len(table) > 1:
            write_table(folder / name, list(map(str, table[0])), table[1:])
    parts: list[Part] = []
    if means:
        figure, axes = panels(1, len(means), height=2.8)
        for axis, (measure, values) in zip(axes, means.items(), strict=True):
            axis.plot([plain(name) for name in conditions], values, "o-", alpha=0.7)
            axis.set(ylabel=_MEASURES[measure])
        parts += [
            "Means over participants, with 95% intervals: Wilson's for the share, and else "
            "Student's. A mean stands alone where one participant, or values that are all alike, "
            "give no spread. A trial that was not done counts with its time limit. Each line below "
            "is one participant.",
            _summary(means, conditions),
            figure,
        ]
    if len(paired) > 1:
        parts += [
            "Differences within the participants who did both conditions, with 95% intervals. "
            "They are not corrected for the number of comparisons.",
            paired,
        ]
    people = len({row["participant"] for row in rows})
    about = f"{len(rows)} trials by {people} participants"
    if rows[0]["master"] == "scripted":
        about += ", who are a model of an operator, and no people"
    write_report(folder / "report.html", title, [*parts, Folded("Every trial", trials)], about)
