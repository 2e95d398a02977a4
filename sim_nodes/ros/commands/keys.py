"""`sim-nodes keys`: drive the rover and the pendulum from a terminal."""

import json
import os
import select
import sys
import termios
import time
import tty
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from std_msgs.msg import String

from sim_nodes.core.errors import InputError
from sim_nodes.pendulum.integrators import INTEGRATORS
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.context import ros_running

HELP = """\
Rover     w s  forward, back    a d  turn    z x  crab    (hold the key)
          space  stop, until r releases it
Modes     u  body up    j  body level    m  body down    c  creep    v  creep back
          k  lift the middle left wheel    o  lower it
Pendulum  1 Euler   2 Heun   3 RK4   4 Verlet   5 Gauss   i  reset   l  trace
q quits"""
_SPEED = 0.1
_TURN = 0.1
_HOLD = 0.6  # s: a terminal tells of no release, so a key drives until its repeats have stopped
_TWISTS = {
    "w": (_SPEED, 0, 0),
    "s": (-_SPEED, 0, 0),
    "a": (0, 0, _TURN),
    "d": (0, 0, -_TURN),
    "z": (0, _SPEED, 0),
    "x": (0, -_SPEED, 0),
}
_MODES = {
    "u": {"do": "lift_body", "height": 0.15},
    "j": {"do": "lift_body", "height": 0},
    "m": {"do": "lift_body", "height": -0.08},
    "c": {"do": "creep", "cycles": 2},
    "v": {"do": "creep", "cycles": -2},
    "k": {"do": "lift_wheel", "wheel": "middle_left"},
    "o": {"do": "lower_wheel"},
}


def _press(client: RosClient, key: str) -> None:
    if key in _MODES:
        client.send("rover/mode/command", String(data=json.dumps(_MODES[key])))
    elif key == " ":
        client.emergency_stop()
        print("stopped: r releases it")
    elif key == "r":
        client.release()
        print("released")
    elif key in "12345":
        found = client.set_parameters("pendulum", integrator=INTEGRATORS[int(key) - 1])
        print(f"integrator: {INTEGRATORS[int(key) - 1]}" if found else "no pendulum is running")
    elif key == "i":
        client.trigger("pendulum/reset")
    elif key == "l":
        client.get_parameter(
            "pendulum", "trace", lambda on: client.set_parameters("pendulum", trace=not on)
        )


def _listen(client: RosClient) -> None:
    twist = (0.0, 0.0, 0.0)
    until = 0.0
    driving = False
    while True:
        waiting = select.select([sys.stdin], [], [], 0)[0]
        typed = (os.read(sys.stdin.fileno(), 64) or b"q") if waiting else b""
        # An arrow key ends in a letter, which must not drive.
        for key in typed.partition(b"\x1b")[0].decode(errors="ignore").lower():
            if key == "q":
                return
            if key in _TWISTS and not client.stopped:
                twist = _TWISTS[key]
                until = time.monotonic() + _HOLD
            else:
                until = 0.0
                _press(client, key)
        held = time.monotonic() < until
        if held or driving:
            client.drive(twist if held else (0, 0, 0))
        driving = held
        client.spin(0.05)


def run_keys(ros_args: Sequence[str]) -> None:
    if not sys.stdin.isatty():
        raise InputError("`sim-nodes keys` needs a terminal")
    settings = termios.tcgetattr(sys.stdin)
    told = [("", "idle")]

    def on_mode(status: DiagnosticStatus) -> None:
        if (status.name, status.message) != told[0]:
            told[0] = (status.name, status.message)
            print(f"{status.name}: {status.message}")

    with ros_running(ros_args):
        client = RosClient(Node("keys"))
        client.watch(DiagnosticStatus, "rover/mode/status", on_mode, latched=True)
        client.prepare_driving()
        client.service(SetParametersAtomically, "pendulum/set_parameters_atomically")
        try:
            tty.setcbreak(sys.stdin)
            client.spin(1.0)  # for the nodes to be found
            print(HELP)
            _listen(client)
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)
            client.node.destroy_node()
