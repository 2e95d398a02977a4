"""A report: one page that needs no other file, made from the template in `templates`."""

import base64
import io
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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
_PHONE = 3.9  # inches, at which 10-point text is about 12 pixels high on a phone
_MOST_COLUMNS = 4  # of a table that stays one on a phone. A wider one becomes a card for each row
_MOST_ROWS = 300


@dataclass
class Drawing:
    """A figure as data URLs: for a laptop and, if it is wide, for a phone."""

    description: str
    wide: str
    narrow: str


def _cell(value: object, digits: int = 5) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.{digits}g}') + 0.0:.5g}"
    return "" if value is None else str(value)


def as_text(rows: Table) -> str:
    """Return a table in aligned columns, for a terminal."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _data_url(figure: "Figure") -> str:
    """`savefig` would draw it twice, the first time only for its layout."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    png = io.BytesIO()
    FigureCanvasAgg(figure).print_png(png)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _fit_for_phone(axis: "Axes") -> int:
    """Wrap a plot's labels, and move a legend from its side to its top. Return the rows moved."""
    for label, letters in ((axis.title, 36), (axis.xaxis.label, 42), (axis.yaxis.label, 24)):
        label.set_text(textwrap.fill(label.get_text(), letters))
    legend = axis.get_legend()
    if not legend or legend.get_bbox_to_anchor().x0 < axis.bbox.x1 - 1:
        return 0
    names = [text.get_text() for text in legend.get_texts()]
    across = 2 if max(map(len, names), default=0) <= 16 else 1
    title = legend.get_title().get_text()
    axis.legend(
        [handle for handle in legend.legend_handles if handle],
        names,
        title=title or None,
        loc="lower left",
        bbox_to_anchor=(0, 1.12 if axis.get_title() else 1),
        ncols=across,
        frameon=False,
        fontsize="small",
    )
    return math.ceil(len(names) / across) + bool(title)


def _draw(figure: "Figure") -> Drawing:
    """A wide figure is drawn again in one narrow column, for its text to be read on a phone."""
    description = "; ".join(filter(None, (axis.get_ylabel() for axis in figure.axes)))
    wide = _data_url(figure)
    width, height = figure.get_size_inches()
    if width <= _PHONE:
        return Drawing(description, wide, "")
    plots = [axis for axis in figure.axes if axis.get_subplotspec()]
    grid = plots[0].get_gridspec() if plots else None
    columns = grid.ncols if grid else 1
    if columns > 1:
        column = figure.add_gridspec(len(plots))
        for row, axis in enumerate(plots):
            axis.set_subplotspec(column[row])
    legend_rows = sum(_fit_for_phone(axis) for axis in plots)
    shrink = 0.8 if width > 1.5 * _PHONE else 1.0
    figure.set_size_inches(_PHONE, shrink * height * columns + 0.2 * legend_rows)
    figure.set_dpi(130)
    if any(axis.get_aspect() != "auto" for axis in plots):  # a map's layout takes passes to settle
        figure.set_layout_engine("compressed")
        figure.draw_without_rendering()
    return Drawing(description, wide, _data_url(figure))


def write_report(path: Path, title: str, parts: Iterable[Part], inputs: str = "") -> None:
    """Write the parts, in order, to a page. `inputs` says what was run. All text is escaped."""
    import jinja2
    from matplotlib.figure import Figure

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
    )
    templates.filters["cell"] = _cell
    drawn = [_draw(part) if isinstance(part, Figure) else part for part in parts]
    page = templates.get_template("report.html").render(
        title=title,
        inputs=inputs,
        parts=[(type(part).__name__, part) for part in drawn],
        most_rows=_MOST_ROWS,
        most_columns=_MOST_COLUMNS,
    )
    path.write_text(page + "\n", encoding="utf-8")
