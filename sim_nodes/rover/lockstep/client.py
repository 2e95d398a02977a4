"""A Python controller's side of the lock-step block."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from typing_extensions import Self

from sim_nodes.core.errors import InputError, LinkError, SimulationError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.rover.lockstep.block import (
    BLOCK,
    CONTROLLER,
    MAGIC,
    OK,
    PER_JOINT,
    PER_WHEEL,
    REJECTED,
    RESET,
    STEP,
    STOP,
    VERSION,
    End,
)

_GROUPS = ("clutches", "wheels", "steering", "adjusters", "mast")


class Client:
    """The controller's side. Use it in a `with` block, whose end stops the dynamics.

    Args:
        path: Of the block, as given to `sim-nodes lockstep --block`.
        timeout: The longest wait for the dynamics to start, or to answer, s.
    """

    def __init__(self, path: Path | str, timeout: float = 60.0) -> None:
        self._timeout = timeout
        deadline = time.monotonic() + timeout
        while not self._attach(Path(path)):
            if time.monotonic() > deadline:
                raise LinkError(f"{path}: no dynamics there; start `sim-nodes lockstep` first")
            time.sleep(0.05)
        self.period = float(self._block["period"])

    def _attach(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size < BLOCK.itemsize:
            return False
        self._end = End(os.open(path, os.O_RDWR), CONTROLLER)
        self._block = self._end.map()
        if self._block["magic"] != MAGIC or not self._end.peer_lives():
            self._end.close()
            return False
        if (version := self._block["version"]) != VERSION:
            self._end.close()
            raise LinkError(f"{path}: has layout {version}, and this client needs {VERSION}")
        self.wheel_names = self._names("wheel")
        self.joint_names = self._names("joint")
        self._block["attached"] = 1
        return True

    def _names(self, what: str) -> tuple[str, ...]:
        names = self._block[f"{what}_names"][: self._block[f"{what}_count"]]
        return tuple(name.decode(errors="replace") for name in names)

    @property
    def state(self) -> np.void:
        """A copy of the state, indexed by the block's field names, such as `pose` or `slip`."""
        whole = self._block["state"]
        counts = dict.fromkeys(PER_WHEEL, len(self.wheel_names)) | dict.fromkeys(
            PER_JOINT, len(self.joint_names)
        )
        values = {
            name: whole[name][: counts[name]] if name in counts else whole[name]
            for name in whole.dtype.names
        }
        fields = [(name, "<f8", np.shape(value)) for name, value in values.items()]
        return cast(np.void, np.array([tuple(values.values())], fields)[0])

    def step(
        self,
        joints: Mapping[str, float] | None = None,
        torques: Mapping[str, float] | None = None,
        **commands: Sequence[float] | Array,
    ) -> np.void:
        """Advance one period, and return the state. Each command holds until it is given again.

        Args:
            joints: Positions by name, for the joints of a user's rover that no group has.
            torques: By joint name, N m or N, in place of those joints' speeds or positions. They
                replace all earlier torques, so `{}` ends torque control.
            commands: `wheels` in rad/s forward and `steering` in rad anticlockwise, each with a
                value for every wheel; `clutches`, `adjusters` and `mast`, each with two.
        """
        command = self._block["command"].copy()
        sizes = dict.fromkeys(_GROUPS, 2) | dict.fromkeys(
            ("wheels", "steering"), len(self.wheel_names)
        )
        for name, values in commands.items():
            if np.shape(values) != (sizes.get(name),):
                valid = ", ".join(f"{group} ({size})" for group, size in sizes.items())
                raise InputError(f"wrong command '{name}', or a wrong count; valid: {valid}")
            command[name][: len(values)] = values
        for name, position in (joints or {}).items():
            command["joints"][self._index(name)] = position
        if torques is not None:
            chosen = [self._index(name) for name in torques]
            self._block["torques"][chosen] = [*torques.values()]
            self._block["by_torque"] = 0
            self._block["by_torque"][chosen] = 1
        self._block["command"] = command
        return self._exchange(STEP)

    def _index(self, joint: str) -> int:
        if joint not in self.joint_names:
            raise unknown_name("joint", joint, self.joint_names)
        return self.joint_names.index(joint)

    def reset(self) -> np.void:
        """Put the rover back at its start, and clear the commands."""
        self._block["command"] = np.zeros((), self._block.dtype["command"])
        self._block["by_torque"] = 0
        return self._exchange(RESET)

    def _exchange(self, run: int) -> np.void:
        self._block["command"]["run"] = run
        self._end.pass_token()
        self._end.await_token(self._timeout)
        if self._block["status"] != OK:
            error = InputError if self._block["status"] == REJECTED else SimulationError
            raise error(self._block["message"].decode(errors="replace"))
        return self.state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._block["command"]["run"] = STOP
        self._end.pass_token()
        self._end.close()
