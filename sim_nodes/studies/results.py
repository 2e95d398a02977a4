"""What a run leaves behind, and its files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sim_nodes import __version__
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Outcome
from sim_nodes.core.tables import write_table

FORMAT = 1
_CHUNK = 4096  # rows that are written at once

Summary = dict[str, float | int | str | None]


@dataclass(frozen=True)
class Result:
    """What a scenario's run gave.

    Attributes:
        log: An array for each column of `log.csv`.
        figures: What was measured, in SI units.
        outcome: The verdict, as an `Outcome`.
        warnings: What was assumed, and what makes the result less sure.
        ground: With an arm, rows of (x, y, depth) for the soil that was moved, m.
        plan: Of a traverse, an array for each column of `plan.csv`.
        maps: Of a traverse, the ground that it was planned on.
    """

    log: dict[str, Array]
    figures: Summary
    outcome: Outcome
    warnings: tuple[str, ...] = ()
    ground: Array | None = None
    plan: dict[str, Array] | None = None
    maps: Any = field(default=None, compare=False, repr=False)

    @property
    def summary(self) -> Summary:
        """The outcome's keys and then the figures, as `summary.json` has them."""
        return {**self.outcome.fields(), **self.figures}

    @property
    def error(self) -> str | None:
        """Why it did not pass, as a sentence for people, or None."""
        return self.outcome.message

    def write(self, folder: Path, kind: str) -> None:
        """Write the log, any plan, and the summary."""
        write_table(folder / "log.csv", list(self.log), _rows(self.log))
        if self.plan:
            write_table(folder / "plan.csv", list(self.plan), _rows(self.plan))
        head = {"format": FORMAT, "version": __version__, "kind": kind, "error": self.error}
        summary = {**head, **self.summary, "warnings": self.warnings}
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _rows(log: dict[str, Array]) -> Iterator[tuple[float, ...]]:
    for first in range(0, len(next(iter(log.values()))), _CHUNK):
        columns = (column[first : first + _CHUNK].tolist() for column in log.values())
        yield from zip(*columns, strict=True)
