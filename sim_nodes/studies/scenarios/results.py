"""What every scenario is, and what it leaves behind."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from sim_nodes import __version__
from sim_nodes.core.config import AS_RUN, Config, Name, write_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.core.interrupts import uninterrupted
from sim_nodes.core.jit import Array
from sim_nodes.core.tables import write_table
from sim_nodes.studies.folders import claim_folder, replacing
from sim_nodes.studies.reports.labels import label
from sim_nodes.studies.reports.page import Figures, Folded, Part, Verdict, write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
MAX_ROWS = 1_000_000
FILES = ("log.csv", "summary.json", "report.html", AS_RUN)
_CHUNK = 4096  # rows that are written at once
_SHOWN = 20_000  # characters of a scenario
_ENDINGS = {
    "overturned": "Overturned",
    "diverged": "Diverged",
    "interrupted": "Interrupted",
    "ran away": "Ran away",
    "never met": "Never met the wall",
    "chatters": "Chatters",
    "cut the force": "Force cut",
    "stuck": "Stuck",
    "on its belly": "Stuck",
    "short, with": "Stuck",
    " slid ": "Slid",
    "out of power": "Out of power",
    "is flat": "Out of power",
    "map's edge": "Left the map",
    "cannot carry": "Sunk",
    "not the recorded": "Differs from its recording",
}
_PLOTTED = 20_000  # rows at most
Summary = dict[str, float | int | str | None]


@dataclass(frozen=True)
class Result:
    """What a scenario's run gave.

    Attributes:
        log: An array for each column of `log.csv`.
        summary: The figures of `summary.json`, in SI units.
        error: Why the run stopped early or failed, or None.
        ground: With an arm, rows of (x, y, depth) for the soil that was moved, m.
        plan: Of a traverse, an array for each column of `plan.csv`.
    """

    log: dict[str, Array]
    summary: Summary
    error: str | None = None
    ground: Array | None = None
    plan: dict[str, Array] | None = None

    def ending(
        self, summary: Mapping[str, float | int | str | None], error: str | None = None
    ) -> "Result":
        tidy = {k: (v.item() if isinstance(v, np.generic) else v) for k, v in summary.items()}
        finite = {key: None if value != value else value for key, value in tidy.items()}
        return replace(self, summary=finite, error=error)


def _rows(log: dict[str, Array]) -> Iterator[tuple[float, ...]]:
    for first in range(0, len(next(iter(log.values()))), _CHUNK):
        columns = (column[first : first + _CHUNK].tolist() for column in log.values())
        yield from zip(*columns, strict=True)


class Scenario(Config):
    """The base of each kind."""

    kind: Name = Field(description="which of the kinds this is")
    HEADLINES: ClassVar[tuple[str, ...]] = ()
    """The figures that its report opens with; else all do."""

    def run(self) -> Result:
        """Run at full speed. The same scenario gives the same result, bit for bit."""
        raise NotImplementedError

    def run_into_bag(self, folder: Path) -> Result:
        """Run, and write the rovers' topics to a new rosbag2 folder."""
        raise InputError(f"`kind: {self.kind}` has no topics to put in a bag")

    def run_into(self, folder: Path, title: str, overwrite: bool, bag: bool) -> tuple[Result, Path]:
        """Run and save. Return the result, and the folder that has it.

        That is `folder`, unless Ctrl-C or a sensor's error cut short a run that would replace
        earlier results there.
        """
        names = [*FILES, "plan.csv"]
        if bag or (folder / "bag/bag.mcap").exists():
            names.append("bag")
        with claim_folder(folder, names, overwrite), contextlib.ExitStack() as saving:
            earlier = [name for name in names if (folder / name).exists()]
            with replacing(folder, earlier) as staging:
                result = self.run_into_bag(staging / "bag") if bag else self.run()
                saving.enter_context(uninterrupted())
                aside = ""
                if earlier and (result.error or "").startswith(("interrupted", "sensor '")):
                    aside = "interrupted"
                    earlier.clear()
                    (staging / aside).mkdir()
                    if bag:
                        (staging / "bag").rename(staging / aside / "bag")
                self.save(result, staging / aside, title)
        return result, folder / aside

    def headlines(self, result: Result) -> Summary:
        """Return the figures that its report opens with."""
        summary = result.summary
        return {
            k: v for k, v in summary.items() if k.rpartition("/")[2] in self.HEADLINES
        } or summary

    def plots(self, result: Result) -> list["Figure"]:
        raise NotImplementedError

    def tables(self, result: Result) -> list[Part]:
        """Return what its report shows before the plots."""
        return []

    def describe(self) -> str:
        """Return what is run, in a line."""
        raise NotImplementedError

    def verdict(self, result: Result) -> Verdict:
        """Return how a run ended, in a word and a reason."""
        if not result.error:
            return Verdict("Finished", "", True)
        return Verdict(
            next((word for sign, word in _ENDINGS.items() if sign in result.error), "Refused"),
            result.error,
            False,
        )

    def notes(self, result: Result) -> list[str]:
        """Return what was assumed, and what makes the result less sure."""
        return []

    def save(self, result: Result, folder: Path, title: str) -> None:
        """Write the log, the summary and the report."""
        write_table(folder / "log.csv", list(result.log), _rows(result.log))
        if result.plan:
            write_table(folder / "plan.csv", list(result.plan), _rows(result.plan))
        summary: dict[str, object] = {
            "format": FORMAT,
            "version": __version__,
            "kind": self.kind,
            "error": result.error,
        } | result.summary
        summary |= {"warnings": self.notes(result)}
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        as_run = self.model_dump(mode="json", exclude_unset=True, serialize_as_any=True)
        write_yaml(folder / AS_RUN, as_run)
        stride = 1 + len(next(iter(result.log.values()))) // _PLOTTED
        thinned = replace(result, log={name: rows[::stride] for name, rows in result.log.items()})
        parts: list[Part] = [
            self.verdict(result),
            Figures({label(key): value for key, value in self.headlines(result).items()}),
            *self.notes(result),
            *self.tables(result),
            *self.plots(thinned),
            Folded(
                "Every figure",
                [("figure", "value"), *((label(k), v) for k, v in result.summary.items())],
            ),
            Folded("The scenario", (folder / AS_RUN).read_text(encoding="utf-8")[:_SHOWN]),
        ]
        write_report(folder / "report.html", title, parts, self.describe())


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
