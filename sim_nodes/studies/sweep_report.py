"""A sweep's page: what passed, the failures, and each result against the first key."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sim_nodes.studies.report import Folded, Heading, Part, Table, Verdict, panels, plain
from sim_nodes.studies.units import label

Rows = Sequence[Mapping[str, Any]]
OUTCOMES = ("failed", "diverged", "invalid", "passed")


def _plot(
    axis: Any, points: Sequence[tuple[Any, float]], style: str, name: str, dots: bool
) -> None:
    """Draw the mean at each x and, with `dots`, every case faintly."""
    groups: dict[Any, list[float]] = {}
    for x, y in points:
        groups.setdefault(x, []).append(y)
    means = [np.mean(group) for group in groups.values()]
    (line,) = axis.plot(list(groups), means, style, label=name)
    if dots and points:
        axis.plot(*zip(*points, strict=True), ".", color=line.get_color(), alpha=0.25)


def _figure(rows: Rows, result: str, across: str, apart: str, style: str) -> Part:
    figure, (axis,) = panels(1, height=2.3, width=4.7)
    numeric = all(type(row[across]) in (int, float) for row in rows)
    for value in dict.fromkeys(row.get(apart) for row in rows):
        points = [
            (row[across] if numeric else plain(row[across]), row[result])
            for row in rows
            if row.get(apart) == value and row.get(result) is not None
        ]
        _plot(axis, points, style, textwrap.fill(plain(value), 45, max_lines=3), result != "passed")
    axis.set(xlabel=plain(across), ylabel=textwrap.fill(label(result.removeprefix("result_")), 28))
    if apart:
        axis.legend(title=plain(apart), fontsize="x-small", title_fontsize="x-small")
    return figure


def _verdict(rows: Rows, passes: Mapping[str, tuple[float, float]]) -> Verdict:
    counts = Counter(row["outcome"] for row in rows)
    ranges = "".join(
        f", and {key} is from {low:g} to {high:g}" for key, (low, high) in passes.items()
    )
    detail = f"A case passes if it ends without a mishap, and reaches any goal{ranges}."
    if apart := [f"{counts[name]} {name}" for name in ("invalid", "diverged") if counts[name]]:
        detail += f" Not counted either way: {' and '.join(apart)}."
    ran = counts["passed"] + counts["failed"]
    return Verdict(f"{counts['passed']} of {ran} passed", detail, counts["passed"] == len(rows))


def sweep_report(
    grid: list[str],
    random: list[str],
    passes: Mapping[str, tuple[float, float]],
    rows: Rows,
    table: Table,
) -> Iterator[Part]:
    """Yield the page's parts. `grid` and `random` are the keys that were varied."""
    yield _verdict(rows, passes)
    for outcome in OUTCOMES[:-1]:
        keys = [
            "case",
            *grid,
            *random,
            *([*passes, "arrived", "success"] * (outcome == "failed")),
            "error",
        ]
        if own := [row for row in rows if row["outcome"] == outcome]:
            keys = [
                key for key in dict.fromkeys(keys) if any(row.get(key) is not None for row in own)
            ]
            yield Heading(f"{outcome.capitalize()}: {len(own)}")
            yield [keys, *([row.get(key) for key in keys] for row in own)]
    ran = [row for row in rows if row["outcome"] in ("passed", "failed")]
    inputs = {"case", "error", "outcome", *grid, *random}
    results = [key for key in map(str, table[0]) if key not in inputs and ran]
    varied = [key for key in results if len({row.get(key) for row in ran} - {None}) > 1]
    yield Heading("Results")
    for result in sorted(varied or results, key=lambda key: key != "passed"):
        apart = grid[1] if len(grid) > 1 else ""
        yield _figure(ran, result, (grid + random)[0], apart, "o-" if grid else ".")
    yield Folded("Every case", table)
