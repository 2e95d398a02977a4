"""A table of every tick of a servo."""

from pathlib import Path
from typing import TYPE_CHECKING

from sim_nodes.core.errors import InputError

if TYPE_CHECKING:
    from sim_nodes.master.servo import Servo

COLUMNS = (
    *("t", "state", "button", "x", "y", "z", "qw", "qx", "qy", "qz"),
    *("tool_x", "tool_y", "tool_z", "fx", "fy", "fz", "tx", "ty", "tz"),
    *("cursor_x", "cursor_y", "cursor_z", "tool_fx", "tool_fy", "tool_fz"),
    *("tool_qw", "tool_qx", "tool_qy", "tool_qz", "progress", "seen_progress"),
)
_ROW = "%.4f" + ",%.9g" * (len(COLUMNS) - 1) + "\n"


def start_tick_log(path: Path) -> None:
    """Write the header to a file, which must be new."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="ascii") as file:
            file.write(",".join(COLUMNS) + "\n")
    except OSError as error:
        raise InputError(f"tick_log: {path}: {error.strerror}") from None


def tick_row(time: float, servo: "Servo") -> str:
    """Return a line. The handle's position goes with the force that was sent, at one scale."""
    guard = servo.guard
    far = servo.state()
    arrays = guard.position, servo.turn, far.tool, servo.force, guard.torque, far.cursor
    values = (value for array in (*arrays, far.force, far.tool_turn) for value in array.tolist())
    return _ROW % (time, guard.state, servo.button, *values, far.progress, far.seen_progress)
