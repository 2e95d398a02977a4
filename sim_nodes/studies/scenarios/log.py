"""A run's rows, which go to a temporary file once there are many."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

from sim_nodes.core.errors import SimulationError
from sim_nodes.core.jit import Array

_IN_MEMORY = 2**23  # bytes
_COUNTS = ("step", "fv", "ee", "collisions")


class Log:
    """Its first column is the time."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self.time = 0.0
        """Of the last row."""
        self.error: str | None = None

    def __len__(self) -> int:
        return self._file.tell() // (8 * len(self._columns))

    def add(self, row: Sequence[float] | Array) -> None:
        self._file.write(np.asarray(row, float).tobytes())
        self.time = float(row[0])

    @contextlib.contextmanager
    def until_stopped(self) -> Iterator[None]:
        """Within this, a failed simulation or Ctrl-C sets `error`, and the rows are kept."""
        try:
            yield
        except SimulationError as stop:
            self.error = str(stop)
        except KeyboardInterrupt:
            self.error = f"interrupted at {self.time:g} s"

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
