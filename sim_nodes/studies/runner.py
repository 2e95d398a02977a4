"""The one runner. It owns time, the log, interruption, the bag, the result and its saving.

A kind of scenario is a `Scenario`, which holds its file's keys and says how to show its result,
and an `Episode`, which steps and measures.
"""

import contextlib
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from sim_nodes.core.config import AS_RUN, Config, spell_plugin, write_yaml
from sim_nodes.core.errors import InputError, RunError, SimulationError
from sim_nodes.core.interrupts import uninterrupted
from sim_nodes.core.outcome import OUTCOME_KEYS, Finding, Outcome, Reason, Status
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.folders import claim_folder, replacing
from sim_nodes.studies.log import MAX_ROWS, Log
from sim_nodes.studies.reports.labels import label
from sim_nodes.studies.reports.page import Figures, Folded, Part, Verdict, write_report
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("log.csv", "summary.json", "report.html", AS_RUN, "plan.csv")
_SHOWN = 20_000  # characters of a scenario
_PLOTTED = 20_000  # rows at most
_CUT_SHORT = (Reason.INTERRUPTED, Reason.SENSOR_ERROR)
_RESERVED = {*OUTCOME_KEYS, "format", "version", "kind", "error", "warnings", "passed"}
_LOG_FULL = f"The log stops at {MAX_ROWS} rows, but for its last: raise `log_every`."

Watch = Callable[[Episode], None]
"""Is given an episode before it starts."""


class Scenario(Config):
    """The base of each kind. A subclass's fields are its file's keys, such as `log_every`."""

    kind: Annotated[str, AfterValidator(spell_plugin)] = Field(description="which kind this is")

    HEADLINES: ClassVar[tuple[str, ...]] = ()
    """The figures that its report opens with; else all do."""
    PASS_FIGURE: ClassVar[str | None] = None
    """The name of any figure that is 1 for a pass and else 0, which a sweep can average."""
    BAG: ClassVar[str | None] = None
    """If it has topics: whether a bag holds them `always`, or only while something is `moving`."""
    FILES: ClassVar[tuple[str, ...]] = ()
    """Those that its `export` may write."""

    @abstractmethod
    def build(self) -> Episode:
        """Build its world, and return the `Episode` at time zero."""

    def run(self, *parts: Any, **named_parts: Any) -> Result:
        """Run at full speed, and return the `Result`. The same scenario always gives the same.

        Args:
            parts: Any that this kind takes, such as an `operator`.
            named_parts: The same, by name.
        """
        return run(self, lambda: self.build(*parts, **named_parts))

    def describe(self) -> str:
        """Return what is run, in a line."""
        return self.kind

    def success(self, result: Result) -> tuple[str, str]:
        """Return the heading of a pass, and what it was judged by."""
        return "Finished", ""

    def verdict(self, result: Result) -> Verdict:
        """Return its outcome, as a report words it."""
        outcome = result.outcome
        if not outcome.reason:
            heading, basis = self.success(result)
            return Verdict(heading, f"It passed. {basis}".strip(), True)
        unproven = "Unproven. " * (outcome.status == Status.UNPROVEN)
        return Verdict(unproven + outcome.reason.heading, outcome.message or "", False)

    def notes(self, result: Result) -> list[str]:
        """Return what was assumed, and what makes the result less sure."""
        return []

    def headlines(self, result: Result) -> Summary:
        """Return the figures that its report opens with."""
        figures = result.figures
        chosen = {k: v for k, v in figures.items() if k.rpartition("/")[2] in self.HEADLINES}
        return chosen or figures

    def tables(self, result: Result) -> list[Part]:
        """Return what its report shows before the plots."""
        return []

    def plots(self, result: Result) -> list["Figure"]:
        """Return its report's plots; by default, each column against the first."""
        (_, x), *others = result.log.items()
        return [curves(x, {name: {"": values} for name, values in others})]

    def export(self, result: Result, folder: Path) -> None:
        """Write any files of its own."""


def _plain(figures: Mapping[str, object]) -> Summary:
    """Return them as JSON can hold them."""
    if taken := sorted(_RESERVED.intersection(figures)):
        raise InputError(f"a figure may not be called '{taken[0]}', which every summary has")
    values = (
        value.item() if isinstance(value, np.generic) else value for value in figures.values()
    )
    return {
        key: value if isinstance(value, int | float) and math.isfinite(value) else None
        for key, value in zip(figures, values, strict=True)
    }


def _step_through(
    episode: Episode, log_every: float, log: Log, watch: Watch | None
) -> list[Finding]:
    """Run an episode, and log it. Return what ended it early, if anything did."""
    logged_at = -math.inf

    def record() -> None:
        nonlocal logged_at
        if episode.time > logged_at and (row := episode.row()) is not None:
            if len(row) != len(episode.columns):
                raise InputError(
                    f"`row` gave {len(row)} values, for {len(episode.columns)} columns"
                )
            log.add(row)
            logged_at = episode.time

    every = max(log_every, episode.tick)
    ending = []
    try:
        record()
        if watch:
            watch(episode)
        rows = 1
        while episode.advance_to(rows * every):
            rows += 1
            if rows <= MAX_ROWS:
                record()
    except RunError as error:
        ending.append(error.finding(episode.time if episode.timed else None))
    except KeyboardInterrupt:
        now = episode.time if episode.timed else None
        message = "interrupted" if now is None else f"interrupted at {now:g} s"
        ending.append(Finding(Reason.INTERRUPTED, message, now))
    record()
    if (
        episode.timed
        and not ending
        and (last := episode.row()) is not None
        and not np.isfinite(last).all()
    ):
        ending.append(Finding(Reason.DIVERGED, "its state ended as NaN or infinity", episode.time))
    return ending


def run(
    scenario: Scenario, build: Callable[[], Episode] | None = None, watch: Watch | None = None
) -> Result:
    """Run a scenario, from its own `build` or another, and judge it.

    Raises:
        InputError: If its world cannot be built as the file says.
    """
    try:
        episode = (build or scenario.build)()
    except SimulationError as error:  # as a rover settled, say
        return Result({"t": np.zeros(0)}, {}, Outcome([error.finding(0.0)]))
    log = Log(episode.columns)
    ending = _step_through(episode, getattr(scenario, "log_every", 0.0), log, watch)
    full = [_LOG_FULL] if len(log) > MAX_ROWS else []
    outcome = Outcome([*episode.findings(finished=not ending), *ending])
    extras: Any = episode.extras()
    columns = log.close()
    for name in episode.unknown_columns():
        columns[name][:] = math.nan
    passed = {scenario.PASS_FIGURE: int(outcome.passed)} if scenario.PASS_FIGURE else {}
    result = Result(columns, _plain({**passed, **episode.figures()}), outcome, **extras)
    return replace(result, warnings=(*scenario.notes(result), *full))


def run_into_bag(scenario: Scenario, folder: Path) -> Result:
    """Run, and write the rovers' topics to a new rosbag2 folder."""
    from sim_nodes.telemetry.bag import Bag

    if not scenario.BAG:
        raise InputError(f"`kind: {scenario.kind}` has no topics to put in a bag")
    with Bag(folder, at_rest=scenario.BAG == "always") as bag:
        return run(scenario, watch=lambda episode: episode.record(bag))


def run_into(
    scenario: Scenario, folder: Path, title: str, overwrite: bool = False, bag: bool = False
) -> tuple[Result, Path]:
    """Run and save. Return the result, and the folder that has it.

    That is `folder`, unless Ctrl-C or a sensor's error cut short a run that would replace earlier
    results there.
    """
    names = [*FILES, *scenario.FILES, *["bag"] * (bag or (folder / "bag/bag.mcap").exists())]
    with claim_folder(folder, names, overwrite), contextlib.ExitStack() as saving:
        earlier = [name for name in names if (folder / name).exists()]
        with replacing(folder, earlier) as staging:
            result = run_into_bag(scenario, staging / "bag") if bag else run(scenario)
            saving.enter_context(uninterrupted())
            aside = ""
            if earlier and result.outcome.has(*_CUT_SHORT):
                aside = "interrupted"
                earlier.clear()
                (staging / aside).mkdir()
                if bag:
                    (staging / "bag").rename(staging / aside / "bag")
            _save(scenario, result, staging / aside, title)
    return result, folder / aside


def _save(scenario: Scenario, result: Result, folder: Path, title: str) -> None:
    result.write(folder, scenario.kind)
    scenario.export(result, folder)
    as_run = scenario.model_dump(mode="json", exclude_unset=True, serialize_as_any=True)
    write_yaml(folder / AS_RUN, as_run)
    parts: list[Part] = [scenario.verdict(result)]
    if rows := len(next(iter(result.log.values()))):
        stride = 1 + rows // _PLOTTED
        thinned = replace(result, log={name: each[::stride] for name, each in result.log.items()})
        parts += [
            Figures({label(key): value for key, value in scenario.headlines(result).items()}),
            *result.warnings,
            *scenario.tables(result),
            *scenario.plots(thinned),
        ]
    parts += [
        Folded(
            "Every figure",
            [("figure", "value"), *((label(k), v) for k, v in result.summary.items())],
        ),
        Folded("The scenario", (folder / AS_RUN).read_text(encoding="utf-8")[:_SHOWN]),
    ]
    write_report(folder / "report.html", title, parts, scenario.describe())
