"""Plots, and the one self-contained page that holds them."""

import base64
import html
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.terrain import Terrain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Sequence[Sequence[object]]
"""A header, then rows."""


@dataclass
class Heading:
    text: str


@dataclass
class Verdict:
    word: str
    detail: str
    good: bool


@dataclass
class Figures:
    """The few that matter, by label."""

    values: Mapping[str, object]


@dataclass
class Folded:
    """A table or a file's text, which opens on a click."""

    title: str
    content: Table | str


Part: TypeAlias = "str | Table | Figure | Heading | Verdict | Figures | Folded"
_PHONE = 5.2  # inches
_MOST_ROWS = 300
_TRACKS = ("#0b57d0", "w", "#0a8", "#d6336c", "#ffd43b")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 980px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; display: block; overflow-x: auto }
th, td { padding: .2em 1.2em .2em 0; text-align: left; border-bottom: 1px solid #ddd }
h1 { font-size: 1.5em; margin-bottom: .2em; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.4em 0 0 }
img { max-width: 100%; margin: .5em 0 }
pre { background: #f4f4f4; padding: 1em; overflow-x: auto }
summary { cursor: pointer; margin: .6em 0 }
.inputs { color: #555; margin-top: 0 }
.verdict { background: #fde4e1; border-left: 4px solid #c92a2a; padding: .6em 1em }
.verdict.good { background: #e3f6e5; border-color: #2b8a3e }
.verdict b { display: block; font-size: 1.25em }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(10.5em, 1fr)); gap: .6em 1em }
dt { color: #555; font-size: .85em }
dd { margin: 0; font-size: 1.3em }
.note { background: #fff3d6; border-left: 4px solid #e0a020; padding: .5em 1em }
"""


def panels(
    rows: int, columns: int = 1, height: float = 2.3, width: float = 9.5, **options: Any
) -> tuple["Figure", list[Any]]:
    """Return a figure, as wide as a page unless told, and its axes in reading order."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height * rows + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.tick_params(labelbottom=True)  # a shared axis may be screens away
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
            axis.plot(x, np.round(values, 12), label=name, linewidth=1.3)  # without rounding noise
        axis.set_ylabel(label)
        if 1 < len(lines) <= 8:
            axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    axes[-1].set_xlabel(x_label)
    return figure


def track_map(
    terrain: Terrain, tracks: Mapping[str, Array], goals: Sequence[tuple[float, float]] = ()
) -> "Figure":
    """Draw rows of (x, y) over the shaded ground and its rocks, with any goals."""
    from matplotlib.collections import PolyCollection

    points = np.vstack([*tracks.values(), *goals])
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
    if goals:
        axis.plot(*np.transpose(goals), "*", color="#2fbf4f", mec="k", markersize=15, label="goal")
    axis.set(xlabel="east, m", ylabel="north, m")
    axis.grid(False)
    axis.legend(facecolor="#ddd")
    return figure


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.5g}"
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


def _picture(figure: "Figure") -> str:
    """A wide figure is drawn again in one narrow column, for its text to be read on a phone."""

    def address(dpi: int) -> str:
        figure.savefig(png := io.BytesIO(), format="png", dpi=dpi)
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"

    labels = html.escape("; ".join(filter(None, (axis.get_ylabel() for axis in figure.axes))))
    wide, narrow, (width, height) = address(100), "", figure.get_size_inches()
    if width > _PHONE:
        plots: list[Any] = [axis for axis in figure.axes if axis.get_subplotspec()]
        columns = plots[0].get_gridspec().ncols if plots else 1
        if columns > 1:
            column = figure.add_gridspec(len(plots))
            for row, axis in enumerate(plots):
                axis.set_subplotspec(column[row])
        figure.set_size_inches(_PHONE, 0.8 * height * columns)
        narrow = f'<source media="(max-width: 600px)" srcset="{address(100)}">'
    return f'<picture>{narrow}<img alt="{labels}" src="{wide}"></picture>'


def _element(part: Part) -> str:
    match part:
        case str():
            return f'<p class="note">{html.escape(part)}</p>'
        case Heading():
            return f"<h2>{html.escape(part.text)}</h2>"
        case Verdict():
            word, detail = html.escape(part.word), html.escape(part.detail)
            return f'<p class="verdict{" good" * part.good}"><b>{word}</b>{detail}</p>'
        case Figures():
            rounded = {
                k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in part.values.items()
            }
            cells = (
                f"<div><dt>{html.escape(k)}</dt><dd>{_cell(v)}</dd></div>"
                for k, v in rounded.items()
                if v is not None
            )
            return f"<dl>{''.join(cells)}</dl>"
        case Folded():
            inner = (
                f"<pre>{html.escape(part.content)}</pre>"
                if isinstance(part.content, str)
                else _table(part.content)
            )
            return f"<details><summary>{html.escape(part.title)}</summary>{inner}</details>"
        case Sequence():
            return _table(part)
    return _picture(part)


def write_report(path: Path, title: str, parts: Iterable[Part], inputs: str = "") -> None:
    """Write the parts, in order, to a page that needs no other file. `inputs` says what was run."""
    name = html.escape(title)
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{name}</title><style>{_STYLE}</style>"
    opening = f'<h1>{name}</h1><p class="inputs">{html.escape(inputs)}</p>'
    lines = [
        "<!doctype html>",
        f'<html lang="en">{head}',
        opening,
        *map(_element, parts),
        "</html>\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
