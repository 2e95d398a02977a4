"""What every scenario is, and what it leaves behind."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Config, Name
from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.core.tables import write_table
from sim_nodes.studies.report import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
MAX_ROWS = 1_000_000
FILES = ("log.csv", "summary.json", "report.html")
Summary = dict[str, float | int | str | None]


@dataclass(frozen=True)
class Result:
    """`log` has an array for each column. If the run stopped early, `error` says why."""

    log: dict[str, Array]
    summary: Summary
    error: str | None = None

    @classmethod
    def of(cls, columns: Sequence[str], rows: Sequence[Sequence[float] | Array]) -> "Result":
        values = np.array(rows, float).reshape(-1, len(columns)).T
        counts = ("step", "fv", "ee", "collisions")
        log = {
            name: v.astype(int) if name.rpartition("/")[2] in counts else v
            for name, v in zip(columns, values, strict=True)
        }
        return cls(log, {})

    def ending(self, summary: Summary, error: str | None = None) -> "Result":
        tidy = {k: (v.item() if isinstance(v, np.generic) else v) for k, v in summary.items()}
        return Result(self.log, {k: None if v != v else v for k, v in tidy.items()}, error)


class Scenario(Config):
    """The base of each kind."""

    kind: Name = Field(description="which of the kinds this is")

    def run(self) -> Result:
        """Run at full speed. The same scenario gives the same result, bit for bit."""
        raise NotImplementedError

    def plots(self, result: Result) -> list["Figure"]:
        raise NotImplementedError

    def notes(self, result: Result) -> list[str]:
        """Return what was assumed, and what makes the result less sure."""
        return []

    def save(self, result: Result, folder: Path, title: str) -> None:
        """Write the log, the summary and the report."""
        columns = (column.tolist() for column in result.log.values())
        write_table(folder / "log.csv", list(result.log), zip(*columns, strict=True))
        summary: dict[str, object] = {
            "format": FORMAT,
            "kind": self.kind,
            "error": result.error,
        } | result.summary
        summary |= {"warnings": self.notes(result)}
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        notes = [f"Failed: {result.error}"] if result.error else []
        table = [("result", "value"), *result.summary.items()]
        write_report(
            folder / "report.html", title, [*notes, *self.notes(result), table, *self.plots(result)]
        )


def limit_rows(seconds: float, log_every: float) -> None:
    if seconds / log_every > MAX_ROWS:
        raise InputError(
            f"log_every: {seconds:g} s would give over {MAX_ROWS} rows: "
            f"use {seconds / MAX_ROWS:.2g} or more"
        )


def log_ticks(seconds: float, log_every: float, tick: float) -> list[int]:
    """Return the ticks nearest to each multiple of `log_every`, and the last one."""
    multiples = np.arange(0, seconds, max(log_every, tick))
    return np.unique(np.rint(np.append(multiples, seconds) / tick).astype(int)).tolist()


def claim_folder(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Make sure, before the work, that these files can be written without losing any."""
    present = [name for name in names if (folder / name).exists()]
    if present and not overwrite:
        raise InputError(
            f"{folder} already has {', '.join(present)}: choose another --out, or add --overwrite"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: is not writable")


@contextlib.contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a folder to write results in.

    Only once all are written do they replace those of `names`.
    """
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
        try:
            yield Path(staging)
            for path in Path(staging).iterdir():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
        except OSError as error:
            raise SimNodesError(
                f"{folder}: {error.strerror}. Earlier results there are as they were"
            ) from None
        written = {path.name for path in Path(staging).iterdir()}
        for name in written:
            Path(staging, name).replace(folder / name)
        for name in set(names) - written:
            (folder / name).unlink(missing_ok=True)
