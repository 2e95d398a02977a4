"""CSV tables: reading what spreadsheets save, and writing what they can open safely."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError

MAX_TABLE_BYTES = 5_000_000
_UNIT = re.compile(r"([^()\[\]]*?)\s*[(\[]([^()\[\]]*)[)\]]\s*")
_UNITS = {
    **dict.fromkeys(("load", "drawbar", "side_force"), ("N",)),
    **dict.fromkeys(("speed", "rim_speed"), ("m/s",)),
    "sinkage": ("m",),
    "torque": ("N m", "Nm", "N·m"),
    "slip": ("-",),
    **dict.fromkeys(("slip_angle_deg", "slope_deg"), ("deg", "°", "degrees")),
}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.])\d{3}")


def _column(title: str, columns: Collection[str]) -> tuple[str, str]:
    """Return the name of the column under `title`, and the unit in brackets after it."""
    match = _UNIT.fullmatch(title := title.removeprefix("#"))
    name, unit = (canonical(match[1]), match[2].strip()) if match else (canonical(title), "")
    if f"{name}_deg" in columns:
        return f"{name}_deg", unit or "no unit"
    return name, unit


def _check_units(titles: Sequence[str], columns: Collection[str]) -> None:
    for title in titles:
        name, unit = _column(title, columns)
        units = _UNITS.get(name, ()) if name in columns else ()
        if unit and units and unit.lower() not in map(str.lower, units):
            raise InputError(f"column '{title}' must be in {units[0]}, and be titled {name}")


def _is_prose(cells: Sequence[str]) -> bool:
    """Tell whether cells hold neither a number nor the title of a column."""
    return not any(re.fullmatch(r"[-+]?[\d.,]+", c) or canonical(c) in _UNITS for c in cells)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        # A row that starts with #1 or #DIV/0! is no comment, and numpy puts # before a header.
        if any(cells) and not (cells[0].startswith("#") and _is_prose(cells[1:])):
            yield reader.line_num, cells


def _number(cell: str, decimal_comma: bool) -> str:
    if (grouped := _GROUPED.fullmatch(cell)) and (grouped[1] == ",") != decimal_comma:
        raise InputError(f"'{cell}' could be thousands or decimals: use only decimal points")
    return cell.replace(",", ".")


def _parse(text: str, columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    headers = [
        (line, delimiter, names, cells)
        for delimiter in ",;\t|"
        for line, cells in _rows("".join(text.splitlines(keepends=True)[:50]), delimiter)
        if len(set(names := [_column(cell, columns)[0] for cell in cells]) & set(columns)) >= 2
    ]
    if not headers:
        raise InputError(f"no header row with at least two of: {', '.join(columns)}")
    first, delimiter, names, titles = min(headers)
    _check_units(titles, columns)
    if twice := [name for name in columns if names.count(name) > 1]:
        raise InputError(f"column '{twice[0]}' is there twice")
    body = [(line, cells) for line, cells in _rows(text, delimiter) if line > first]
    used = [c for _, cells in body for n, c in zip(names, cells, strict=False) if n in columns]
    decimal_comma = any("," in cell and not _GROUPED.fullmatch(cell) for cell in used)
    table = []
    for line, cells in body:
        if [_column(cell, columns)[0] for cell in cells] == names:
            continue
        try:
            if any(cells[len(names) :]) or any(n in columns for n in names[len(cells) :]):
                raise InputError(f"has {len(cells)} cells, but the header has {len(names)}")
            pairs = zip(names, cells, strict=False)
            table.append(
                (line, {n: _number(c, decimal_comma) for n, c in pairs if n in columns and c})
            )
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    if not table:
        raise InputError("has a header but no rows")
    return table


def read_table(path: Path, columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line number and its filled cells in `columns`; others are ignored."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"a table may have at most {MAX_TABLE_BYTES} bytes")
        return _parse(path.read_text(encoding="utf-8-sig"), columns)
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (OSError, InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write numbers at full precision, and text as text."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)
