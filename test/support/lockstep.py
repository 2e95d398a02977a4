"""The lock-step dynamics, in a process of its own."""

import contextlib
import subprocess
import sys


@contextlib.contextmanager
def dynamics(block, *world):
    command = [sys.executable, "-m", "sim_nodes", "lockstep", "--block", block, *world]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()
