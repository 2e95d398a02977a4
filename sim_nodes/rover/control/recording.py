"""A live run's record: its world on the first line, and then a command a line, all in JSON.

Each line is written at once, so a run that is killed leaves a record up to there.
"""

import json
from pathlib import Path

from sim_nodes import __version__
from sim_nodes.core.errors import InputError
from sim_nodes.rover.control.commands import Check, Command
from sim_nodes.rover.control.executor import CommandExecutor

FORMAT = 1
MAX_BYTES = 200_000_000


def as_data(command: Command) -> dict[str, object]:
    return {"at": command.at, "do": command.do} | command.model_dump(exclude_defaults=True)


def world_data(executor: CommandExecutor) -> dict[str, object]:
    config = executor.world.config
    return config.model_dump(
        mode="json", exclude={"rover", "start"} if config.rovers else {"rovers"}
    )


class Recorder:
    """Records all that a executor does from its start, in a file that must be new."""

    def __init__(self, executor: CommandExecutor, path: Path) -> None:
        self._executor = executor
        self._checked = ""
        self.failure = ""
        """Why it has had to give up, such as a full disk. The run goes on."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb", buffering=0)
        except OSError as error:
            raise InputError(f"record: {path}: {error.strerror}") from None
        self._write(
            {"recording": FORMAT, "kind": "replay", "recorded_with": __version__}
            | world_data(executor)
        )
        executor.listeners.append(lambda command: self._write(as_data(command)))

    def _write(self, data: dict[str, object]) -> None:
        try:
            if not self.failure:
                self._file.write(json.dumps(data).encode() + b"\n")
        except OSError as error:
            self.failure = f"the record ends at {self._executor.time:g} s: {error.strerror}"

    def check(self) -> None:
        """Note the state, against which a replay is checked."""
        if (digest := self._executor.digest()) != self._checked:
            self._checked = digest
            self._write(as_data(Check(at=self._executor.time, digest=digest)))

    def close(self) -> None:
        self.check()
        self._file.close()


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(13) == b'{"recording":'


def read_recording(path: Path) -> dict[str, object]:
    """Return a record as the keys of a scenario. A last line that was cut short is left out."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a recording may have at most {MAX_BYTES} bytes")
    rows = []
    lines = path.read_bytes().split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            if number < len(lines) or not rows:
                raise InputError(f"{path}: line {number} is not JSON: {error}") from None
    if (version := rows[0].pop("recording")) != FORMAT:
        raise InputError(f"{path}: is a recording of format {version}, from a later release")
    return {"recorded_with": "0.1.0"} | rows[0] | {"commands": rows[1:]}
