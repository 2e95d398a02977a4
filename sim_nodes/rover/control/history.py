"""All that has been done to a world since its last reset, as a scenario that repeats it."""

import json

from sim_nodes import __version__
from sim_nodes.core.config import MAX_YAML_BYTES
from sim_nodes.core.errors import RefusedError
from sim_nodes.rover.control.commands import Check, Command, EmergencyStop, Reset, Timeout
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.control.recording import as_data, world_data

_ROOM = MAX_YAML_BYTES * 3 // 4  # for the commands


class History:
    def __init__(self, executor: CommandExecutor) -> None:
        self._executor = executor
        self._epoch = 0.0
        self._begin()
        executor.listeners.append(self._add)

    def _begin(self) -> None:
        self._lines = list[str]()
        self._size = 0
        self._add(Timeout(seconds=self._executor.timeout))
        if self._executor.stopped:
            self._add(EmergencyStop())

    def _line(self, command: Command) -> str:
        return f"  - {json.dumps(as_data(command) | {'at': self._executor.world.time})}\n"

    def _add(self, command: Command) -> None:
        before = self._epoch
        self._epoch = self._executor.time - self._executor.world.time
        if isinstance(command, Reset) and (not command.rover or self._epoch > before + 1e-6):
            self._begin()
        elif self._size <= _ROOM:
            self._lines.append(self._line(command))
            self._size += len(self._lines[-1])

    def scenario(self) -> str:
        """Return it as YAML."""
        if self._size > _ROOM:
            raise RefusedError(
                "too much has been done since the last reset: use the parameter `record` "
                "for long runs"
            )
        world = "".join(
            f"{key}: {json.dumps(value)}\n" for key, value in world_data(self._executor).items()
        )
        head = f"kind: replay\nrecorded_with: {__version__}\n"
        return f"{head}{world}commands:\n{''.join(self._lines)}{self._line(Check())}"
