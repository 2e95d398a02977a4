"""The node's hold on its servo process."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from sim_nodes.core.errors import LinkError
from sim_nodes.core.jit import Array
from sim_nodes.core.plugins import is_plugin
from sim_nodes.master.commands import Commands
from sim_nodes.master.device import await_answer, driver_of, zeroing
from sim_nodes.master.exchange import Board, ServoReport, Setup, Stage, map_board, memory_file, send
from sim_nodes.master.profile import Profile, load_profile

_FROZEN_AFTER = 2.0  # s
_HUNG_AFTER = 0.025  # s within one tick of a controller
_LOOK_EVERY = 0.004  # s


def choose_master(
    master: str, port: str, profile: str, namespace: str = "/"
) -> tuple[Profile, str | None, str]:
    """Decide once, at start-up. Return the profile, the `Setup`'s port, and any warning."""
    found = load_profile(master, profile)
    if master == "simulated":
        return found, None, ""
    if found.over_ros:
        return found, namespace, ""
    try:
        with zeroing(driver_of(found)(port, found)) as device:
            await_answer(device)
    except LinkError as error:
        if master != "auto" or is_plugin(found.protocol):
            raise
        return load_profile("simulated"), None, f"using the SIMULATED master, because {error}"
    return found, port, ""


class ServoProcess:
    """Starts the servo, and zeroes the device itself if the servo dies."""

    def __init__(self, setup: Setup, stage: Stage) -> None:
        self._zero: Callable[[], None] | None = None
        if setup.port is not None:
            self._zero = driver_of(setup.profile).prepare_zero(setup.port, setup.profile)
        descriptor = memory_file()
        os.ftruncate(descriptor, Board.layout.itemsize)
        self._board = map_board(descriptor)
        self.commands = Commands(self._board.commands)
        self.lateness: Array = self._board.lateness
        self._last_report = self._board.report.copy()
        self.beat()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        passed = (theirs.fileno(), descriptor)
        # In a session of its own, it outlives a kill of the node's group and can zero the force.
        self.process = subprocess.Popen(
            [sys.executable, "-m", "sim_nodes.master.loop", *map(str, passed)],
            pass_fds=passed,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        theirs.close()
        os.close(descriptor)
        self._zeroed_for = 0.0
        self._watcher = threading.Thread(target=self._watch, args=[bool(setup.remote)], daemon=True)
        self._watcher.start()
        self._files = [send(self._channel, setup)]
        self.set_stage(stage)

    def _watch(self, remote: bool) -> None:
        while remote and self.process.poll() is None:
            time.sleep(_LOOK_EVERY)
            self._zero_if_hung()
        if self.process.wait() != 0 and self._zero:
            self._zero()

    def _zero_if_hung(self) -> None:
        """A hung controller cannot be interrupted. If it goes on, the force ramps in again."""
        since = self._board.busy_since
        if not since or since == self._zeroed_for or time.monotonic() - since < _HUNG_AFTER:
            return
        self._zeroed_for = since
        self.process.send_signal(signal.SIGSTOP)  # so that we do not both write to the device
        try:
            if self._zero and self._board.busy_since == since:
                self._zero()
        finally:
            self.process.send_signal(signal.SIGCONT)

    @property
    def hung(self) -> bool:
        """Whether its controller has not returned, so that the force has been taken off."""
        return bool(self._zeroed_for and self._board.busy_since == self._zeroed_for)

    @property
    def alive(self) -> bool:
        return self._watcher.is_alive()

    def beat(self) -> None:
        """Tell the servo that the node lives, and end a servo that has frozen."""
        now = time.monotonic()
        ticked = self._board.report.time
        if ticked and self._board.commands.heartbeat - ticked > _FROZEN_AFTER:
            self.process.kill()
        self._board.commands.heartbeat = now

    def set_stage(self, stage: Stage) -> None:
        # Holding the old scene's file a while longer spares the servo the work of freeing it.
        self._files.append(send(self._channel, stage))
        while len(self._files) > 2:
            os.close(self._files.pop(0))

    def report(self) -> ServoReport:
        """Return a whole report: the newest, unless the servo was stopped while writing it."""
        for _ in range(100):
            edition = self._board.edition
            report = self._board.report.copy()
            if edition % 2 == 0 and edition == self._board.edition:
                self._last_report = report
                break
        if self.hung:
            self._last_report.force[:] = self._last_report.sent_torque[:] = 0.0
        return self._last_report

    def close(self) -> None:
        self._channel.close()
        self._watcher.join(2.0)
        if self.alive:
            self.process.kill()
            self._watcher.join()
        while self._files:
            os.close(self._files.pop())
