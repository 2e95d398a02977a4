"""A report: one page that needs no other file, made from the template in `templates`."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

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
    figure.set_size_inches(_PHONE, 0.8 * height * columns)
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
    )
    path.write_text(page + "\n", encoding="utf-8")
