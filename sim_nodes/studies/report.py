"""Plots, and the one self-contained page that holds them."""

import base64
import html
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.terrain import Terrain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Sequence[Sequence[object]]
"""A header, then rows."""
Part: TypeAlias = "str | Table | Figure"
_MOST_ROWS = 300
_TRACKS = ("#0b57d0", "w", "#0a8", "#d6336c", "#ffd43b")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 980px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; display: block; overflow-x: auto }
th, td { padding: .2em 1.2em .2em 0; text-align: left; border-bottom: 1px solid #ddd }
img { max-width: 100%; margin: .5em 0 }
.note { background: #fff3d6; border-left: 4px solid #e0a020; padding: .5em 1em }
"""


def panels(
    rows: int, columns: int = 1, height: float = 2.3, **options: Any
) -> tuple["Figure", list[Any]]:
    """Return a figure as wide as a page, and its axes in reading order."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.5, height * rows + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def curves(
    x: Array, groups: Mapping[str, Mapping[str, Array]], x_label: str = "time, s"
) -> "Figure":
    """Stack a panel for each group of named curves."""
    figure, axes = panels(len(groups), sharex=True)
    for axis, (label, lines) in zip(axes, groups.items(), strict=True):
        for name, values in lines.items():
            axis.plot(x, values, label=name, linewidth=1.3)
        axis.set_ylabel(label)
        if 1 < len(lines) <= 8:
            axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    axes[-1].set_xlabel(x_label)
    return figure


def track_map(terrain: Terrain, tracks: Mapping[str, Array]) -> "Figure":
    """Draw rows of (x, y) over the shaded ground and its rocks."""
    from matplotlib.collections import PolyCollection

    points = np.vstack(list(tracks.values()))
    centre = (points.max(axis=0) + points.min(axis=0)) / 2
    reach = np.array([1.7, 1]) * (max(np.ptp(points, axis=0) / (1.7, 1)) * 0.55 + 3)
    west, south = centre - reach
    east, north = centre + reach
    x = np.linspace(west, east, 340)
    y = np.linspace(south, north, 200)
    heights = terrain.top(x, y[:, None])
    figure, (axis,) = panels(1, height=4.7)
    frame = {"extent": (west, east, south, north), "origin": "lower"}
    image = axis.imshow(heights, cmap="copper", alpha=0.75, **frame)
    shade = -np.sum(np.gradient(heights, y, x), axis=0)  # lit from the north-east
    shade -= np.nanmean(shade)
    axis.imshow(shade, cmap="gray", alpha=0.35, vmin=-0.3, vmax=0.3, **frame)
    figure.colorbar(image, label="height, m", shrink=0.8)
    if reach[0] < 150:
        rocks = terrain.rock_shapes((west, south, east, north))
        facets = [facet for rock in rocks for facet in rock.triangles[..., :2]]
        axis.add_collection(PolyCollection(facets, color="#3a3532"), autolim=False)
    for (name, track), colour in zip(tracks.items(), itertools.cycle(_TRACKS), strict=False):
        axis.plot(*track.T, color=colour, label=name, marker="o", markevery=[0])
    axis.set(xlabel="east, m", ylabel="north, m")
    axis.grid(False)
    axis.legend(facecolor="#ddd")
    return figure


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.5g}"
    return "" if value is None else html.escape(str(value))


def as_text(rows: Table) -> str:
    """Return a table in aligned columns, for a terminal."""
    cells = [[html.unescape(_cell(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _table(rows: Table) -> str:
    lines = [
        "<tr>" + "".join(f"<{tag}>{_cell(value)}</{tag}>" for value in row) + "</tr>"
        for index, row in enumerate(rows[: _MOST_ROWS + 1])
        for tag in ["td" if index else "th"]
    ]
    more = (
        f"<p>The first {_MOST_ROWS} rows of {len(rows) - 1}.</p>" if len(rows) > len(lines) else ""
    )
    return f"<table>{''.join(lines)}</table>{more}"


def write_report(path: Path, title: str, parts: Iterable[Part]) -> None:
    """Write notes, tables and figures, in order, to a page that needs no other file."""
    body = []
    for part in parts:
        if isinstance(part, str):
            body.append(f'<p class="note">{html.escape(part)}</p>')
        elif isinstance(part, Sequence):
            body.append(_table(part))
        else:
            part.savefig(png := io.BytesIO(), format="png", dpi=110)
            labels = html.escape("; ".join(filter(None, (axis.get_ylabel() for axis in part.axes))))
            data = base64.b64encode(png.getvalue()).decode()
            body.append(f'<img alt="{labels}" src="data:image/png;base64,{data}">')
    name = html.escape(title)
    head = f'<meta charset="utf-8"><title>{name}</title><style>{_STYLE}</style>'
    lines = ["<!doctype html>", f'<html lang="en">{head}', f"<h1>{name}</h1>", *body, "</html>\n"]
    path.write_text("\n".join(lines), encoding="utf-8")
