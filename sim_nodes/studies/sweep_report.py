"""A sweep's page: each result against the first key, with a line for each value of the second."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sim_nodes.studies.report import Part, Table, panels, plain

Rows = Sequence[Mapping[str, Any]]


def _plot(
    axis: Any, points: Sequence[tuple[Any, float]], style: str, label: str, dots: bool
) -> None:
    """Draw the mean at each x and, with `dots`, every case faintly."""
    groups: dict[Any, list[float]] = {}
    for x, y in points:
        groups.setdefault(x, []).append(y)
    means = [np.mean(group) for group in groups.values()]
    (line,) = axis.plot(list(groups), means, style, label=label)
    if dots and points:
        axis.plot(*zip(*points, strict=True), ".", color=line.get_color(), alpha=0.25)


def _figure(rows: Rows, results: Sequence[str], across: str, apart: str, style: str) -> Part:
    figure, axes = panels(math.ceil(len(results) / 2), 2, height=2.6)
    numeric = all(type(row[across]) in (int, float) for row in rows)
    for axis, name in zip(axes, results, strict=False):
        for label in dict.fromkeys(row.get(apart) for row in rows):
            points = [
                (row[across] if numeric else plain(row[across]), row[name])
                for row in rows
                if row.get(apart) == label and row.get(name) is not None
            ]
            _plot(
                axis,
                points,
                style,
                textwrap.fill(plain(label), 45, max_lines=3),
                dots=name != "passed",
            )
        axis.set(xlabel=plain(across), ylabel="chance of passing" if name == "passed" else name)
    for axis in axes[len(results) :]:
        axis.remove()
    if apart:
        axes[0].legend(title=plain(apart), fontsize="small")
    return figure


def sweep_report(grid: list[str], random: list[str], rows: Rows, table: Table) -> Iterator[Part]:
    """Yield the page's parts. `grid` and `random` are the keys that were varied."""
    if failed := sum(bool(row["error"]) for row in rows):
        yield f"{failed} of {len(rows)} cases failed. The table gives each one's reason."
    inputs = {"case", "error", *grid, *random}
    results = [key for key in map(str, table[0]) if key not in inputs]
    varied = [key for key in results if len({row.get(key) for row in rows} - {None}) > 1]
    results = varied or results
    results.sort(key=lambda key: key != "passed")
    if results:
        apart = grid[1] if len(grid) > 1 else ""
        yield _figure(rows, results, (grid + random)[0], apart, "o-" if grid else ".")
    yield table
