"""The servo's process: a loop at 1 kHz, with the simulated master beside it if there is one."""

import contextlib
import errno
import gc
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from sim_nodes.core.errors import SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.device import Device, driver_of, zeroing
from sim_nodes.master.exchange import (
    LATENESS_BINS,
    Board,
    Setup,
    map_board,
    receive,
)
from sim_nodes.master.pty_master import PtyMaster
from sim_nodes.master.servo import Servo
from sim_nodes.master.simulated import SimulatedMaster
from sim_nodes.master.ticks import tick_row

_REPORT_EVERY = 4  # ticks
_TURN_EVERY = 50  # ticks between the attitudes that a script gives the hand
_CATCH_UP = 5  # ticks by which the loop may be late and still make them up


def metronome(lateness: Array) -> Iterator[tuple[float, int]]:
    """Yield the time, and the ticks missed so far, once a tick. Count each lateness by the µs."""
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
    due = time.monotonic()
    missed = 0
    while True:
        due += TICK
        time.sleep(max(due - time.monotonic(), 0))
        now = time.monotonic()
        lateness[min(int((now - due) * 1e6), LATENESS_BINS - 1)] += 1
        if (behind := int((now - due) / TICK)) > _CATCH_UP:
            due = due + behind * TICK
            missed = missed + behind
        yield now, missed


def _loop(
    channel: socket.socket,
    board: Board,
    setup: Setup,
    device: Device,
    pty: PtyMaster | None,
    log: TextIO | None,
) -> None:
    commands = board.commands
    report = board.report
    ending = []
    resets = commands.resets
    servo = Servo(setup, receive(channel), device, commands)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.append(True))
    turns = (
        setup.script.turns(np.arange(0, setup.script.path[-1].t + 1, _TURN_EVERY * TICK))
        if setup.script
        else np.zeros(0)
    )

    def note_busy(busy: bool) -> None:
        board.busy_since = time.monotonic() if busy else 0.0

    servo.busy = note_busy
    gc.freeze()
    for ticks, (now, missed) in enumerate(metronome(board.lateness), 1):
        if ending:
            return
        if servo.remote and ticks % _REPORT_EVERY == 0:
            if commands.resets != resets:  # which takes a while, so the force goes first
                resets = commands.resets
                device.write(now, setup.profile.to_device(np.zeros(3), np.zeros(3)))
            servo.remote.obey(commands)
        servo.tick(now)
        if log and not report.log_errno:
            try:
                log.write(tick_row(now, servo))
            except OSError as error:  # the node says so, and decides whether to go on
                report.log_errno = error.errno or errno.EIO
        if pty:
            if commands.hand_given:
                pty.master.target[:] = commands.hand
                pty.master.target_turn[:] = commands.hand_turn
            elif setup.script and ticks % _REPORT_EVERY == 0:
                pty.master.target[:] = setup.script.positions(np.array(ticks * TICK))
                pty.master.target_turn[:] = turns[min(ticks // _TURN_EVERY, len(turns) - 1)]
            pty.tick()
        if ticks % _REPORT_EVERY == 0:
            board.edition += 1
            servo.report(report)
            report.time = now
            report.ticks = ticks
            report.missed = missed
            board.edition += 1
        elif select.select([channel], [], [], 0)[0]:
            servo.set_stage(receive(channel))


def _close(log: TextIO) -> None:
    with contextlib.suppress(OSError):  # on a full disk, which has been reported
        log.close()


def main() -> None:
    """Run until told to stop, or until the node has gone. Every way out zeroes the force."""
    channel = socket.socket(fileno=int(sys.argv[1]))
    board = map_board(int(sys.argv[2]))
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        setup: Setup = receive(channel)
        pty = None
        port = setup.port
        if port is None:
            master = SimulatedMaster(setup.hand, setup.profile.max_force)
            pty = PtyMaster(master, 6 if setup.profile.orientation else 3)
            port = pty.path
        with contextlib.ExitStack() as stack:
            log = None
            if setup.tick_log:
                log = Path(setup.tick_log).open("a", encoding="ascii")  # noqa: SIM115
                stack.callback(_close, log)
            device = stack.enter_context(zeroing(driver_of(setup.profile)(port, setup.profile)))
            try:
                _loop(channel, board, setup, device, pty, log)
            except SimulationError as error:
                sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
