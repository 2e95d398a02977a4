"""A sweep's finished cases, a line of JSON each, from which it resumes.

Format 2 has these lines, and is only ever appended to:

    {"format": 2, "sweep": HASH}      of the cases' values and the scenario, as the user wrote them
    {"inputs": {PATH: DIGEST}}        files that the cases have read, relative to the sweep's file
    [INDEX, SUMMARY, VERSION]         a case, and the release that ran it

Format 1 has no inputs or versions, and a hash that only its own release can work out. Such a
journal is taken up by appending a new first line.
"""

import csv
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sim_nodes import __version__
from sim_nodes.core.errors import InputError
from sim_nodes.core.inputs import MISSING, digest
from sim_nodes.core.outcome import Finding, Outcome, Reason
from sim_nodes.studies.results import Summary

NAME = "cases.jsonl"
FIRST_VERSION = "0.1.0"  # of every release that wrote format 1
INVALID = "invalid"  # beside the statuses of an `Outcome`
_FORMAT = 2
_ADVICE = "choose another --out, or add --overwrite to discard its cases"


def invalid_case(message: str) -> Summary:
    """Return the summary of a case that could not be run."""
    return {"error": message, "outcome": INVALID}


def _with_outcome(summary: Summary) -> Summary:
    """Give a case of release 0.3.0 or earlier its outcome. Those kept no reason for a failure."""
    if "outcome" in summary:
        return summary
    if len(summary) == 1:
        return invalid_case(str(summary["error"]))
    missed = 0 in (summary.get("arrived"), summary.get("success"))
    findings = [Finding(Reason.NOT_RECORDED, "")] if summary["error"] or missed else []
    return {"error": summary["error"], **Outcome(findings).fields(), **summary}


class Journal:
    """The cases of one sweep, in `folder`.

    Args:
        folder: Of the results.
        home: The folder of the sweep's file.
        identity: The hash of the sweep.
        cases: Each case's values, as its row of the table has them.
    """

    def __init__(
        self, folder: Path, home: Path, identity: str, cases: Sequence[Mapping[str, object]]
    ) -> None:
        self._path = folder / NAME
        self._home = home.resolve()
        self._header = {"format": _FORMAT, "sweep": identity}
        self._inputs: dict[str, str] = {}
        self._unwritten: list[object] = []
        self.summaries: dict[int, Summary] = {}
        self.versions: dict[int, str] = {}
        header = self._read()
        if header and header.get("format") not in (1, _FORMAT):
            raise InputError(f"{self._path}: is from a later release")
        if header and header != self._header and not (header["format"] == 1 and self._fits(cases)):
            raise InputError(f"{folder} holds another sweep: {_ADVICE}")
        if header != self._header:
            self._unwritten.append(self._header)
        self._check_inputs(self._inputs)

    def _read(self) -> dict[str, object]:
        """Take in the lines, and return the last header. One that a kill cut short is dropped."""
        content = self._path.read_bytes() if self._path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]
        header = {}
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                entry = json.loads(line)
                if isinstance(entry, list):
                    index, summary, *version = entry
                    self.summaries[index] = _with_outcome(dict(summary))
                    self.versions[index] = version[0] if version else FIRST_VERSION
                elif "format" in entry:
                    header = entry
                else:
                    self._inputs |= entry["inputs"]
            except (ValueError, TypeError, KeyError):
                raise InputError(f"{self._path}: line {number} is damaged: delete it") from None
        if whole != content:
            os.truncate(self._path, len(whole))
        return header

    def _fits(self, cases: Sequence[Mapping[str, object]]) -> bool:
        """Tell whether a journal of format 1 can be of these cases, as far as that can be seen."""
        table = self._path.with_name("table.csv")
        if not table.exists():
            return max(self.summaries, default=0) < len(cases)
        with table.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        return len(rows) == len(cases) and all(
            row.get(key, "").removeprefix("'") == ("" if value is None else str(value))
            for row, case in zip(rows, cases, strict=True)
            for key, value in case.items()
        )

    def _check_inputs(self, found: Mapping[str, str]) -> None:
        for name, expected in self._inputs.items():
            path = (self._home / name).resolve()
            digests = {digest(path), found.get(name, expected)} - {expected}
            if digests == {MISSING}:
                raise InputError(f"{path} has gone missing: put it back, and run the sweep again")
            if digests:
                raise InputError(
                    f"{path} has changed since the cases in {self._path.parent} were run: put it "
                    f"back to resume, or {_ADVICE}"
                )

    def note_inputs(self, inputs: Mapping[str, str]) -> None:
        """Take the digests of files that were read. Raises InputError if any file has changed."""
        found = {os.path.relpath(path, self._home): value for path, value in inputs.items()}
        new = {name: value for name, value in found.items() if name not in self._inputs}
        self._inputs |= new
        if new:
            self._unwritten.append({"inputs": new})
        self._check_inputs(found)

    def has_result(self, index: int) -> bool:
        """A case that could not even start is tried again, since a file may have been missing."""
        return self.summaries.get(index, {}).get("outcome", INVALID) != INVALID

    def add(self, index: int, summary: Summary) -> None:
        if self.summaries.get(index) != summary:
            self._unwritten.append([index, summary, __version__])
            self.summaries[index] = summary
            self.versions[index] = __version__
            with self._path.open("a", encoding="utf-8") as file:
                file.writelines(f"{json.dumps(entry)}\n" for entry in self._unwritten)
            self._unwritten.clear()
