"""Point clouds in text, as scanners, CloudCompare and spreadsheets save them."""

import contextlib
import csv
import re
from pathlib import Path

import numpy as np

from sim_nodes.core.columns import read_title
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.tables import decode

SUFFIXES = (".xyz", ".txt", ".csv", ".tsv", ".asc", ".pts", ".xyzn", ".xyzrgb")
_SEPARATORS = (";", "\t", "|", " ", ",")  # a comma comes last, since it may be a decimal one
_MOST_HEADER_LINES = 50
_AXES = ("x", "y", "z")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _layout(lines: list[str]) -> tuple[int, str, list[int], list[float]]:
    """Return the first point's line, the separator, and the columns of x, y and z, with units."""
    for first, line in enumerate(lines[:_MOST_HEADER_LINES]):
        for separator in _SEPARATORS:
            above = (_cells(title.lstrip("/# "), separator) for title in lines[:first][::-1])
            titles = ([read_title(cell, _AXES) for cell in cells] for cells in above)
            header = next((row for row in titles if {c.name for c in row} >= {*_AXES}), [])
            names = [column.name for column in header] or list(_AXES)
            columns = [names.index(axis) for axis in _AXES]
            cells = _cells(line, separator)
            with contextlib.suppress(ValueError, IndexError):
                if not any(cells[i].endswith(",") for i in columns):
                    [_number(cells[i]) for i in columns]
                    break
        else:
            continue
        used = [header[i] for i in columns] if header else []
        return first, separator, columns, [c.in_unit(c.unit).factor for c in used] or [1.0] * 3
    raise InputError("no line has three numbers, for x, y and z")


def read_text_cloud(path: Path) -> Array:
    """Return rows of (x, y, z): the columns of those titles, or else the first three."""
    lines = [line for line in decode(path.read_bytes()).splitlines() if line.strip(" \t;,|")]
    first, separator, columns, factors = _layout(lines)
    if separator == "," and any(re.search(r",0\d+(,|$)", line) for line in lines[first:][:1000]):
        raise InputError("commas separate both its columns and its decimals: use decimal points")
    points = np.loadtxt(
        lines[first:],
        delimiter=None if separator == " " else separator,
        usecols=columns,
        converters=_number,
        quotechar='"',
        ndmin=2,
        encoding=None,
    )
    return np.asarray(points * factors)
