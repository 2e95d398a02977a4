"""A run's rows, which go to a temporary file once there are many."""

import tempfile
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array

MAX_ROWS = 1_000_000

_IN_MEMORY = 2**23  # bytes
_COUNTS = ("step", "fv", "ee", "collisions")


class Log:
    """Rows of numbers, under these columns."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def __len__(self) -> int:
        return self._file.tell() // (8 * len(self._columns))

    def add(self, row: Sequence[float] | Array) -> None:
        self._file.write(np.asarray(row, float).tobytes())

    def close(self) -> dict[str, Array]:
        """Return an array for each column. Those of a long log are read from disk as needed."""
        shape = (len(self), len(self._columns))
        size = self._file.tell()
        with self._file:
            self._file.seek(0)
            if size > _IN_MEMORY:
                rows = np.asarray(np.memmap(self._file, float, "c", shape=shape))
            else:
                rows = np.frombuffer(self._file.read()).reshape(shape).copy()
        return {
            name: values.astype(int) if name.rpartition("/")[2] in _COUNTS else values
            for name, values in zip(self._columns, rows.T, strict=True)
        }


def limit_rows(seconds: float, log_every: float) -> None:
    """Refuse a run whose log would be too long."""
    if seconds / log_every > MAX_ROWS:
        raise InputError(
            f"log_every: {seconds:g} s would give over {MAX_ROWS} rows: "
            f"use {seconds / MAX_ROWS:.2g} or more"
        )
