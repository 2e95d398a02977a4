"""The servo's rate and lateness as it rubs a rock, digs, and does a task, beside an empty loop."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from std_msgs.msg import Float64, String
from system import running, simulated_time

from sim_nodes.master.exchange import LATENESS_BINS, map_board
from sim_nodes.master.health import percentiles
from sim_nodes.master.loop import metronome
from sim_nodes.master.simulated import Script
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.supervisor import digging
from sim_nodes.studies.scenarios.loading import load_manipulation

SECONDS = 30
_ROOT = Path(__file__).resolve().parents[1]
TASKS = (
    _ROOT.parent / "shared/scenarios/square_peg.yaml",
    _ROOT / "config/scenarios/sample_tube.yaml",
)


def empty_loop(shared: Any) -> None:
    for _ in metronome(np.frombuffer(shared, np.int64)):
        pass


def servo_board(pid: str) -> Any:
    """Map what the servo reports, through the descriptor on its command line."""
    descriptor = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[-2]
    return map_board(os.open(f"/proc/{pid}/fd/{descriptor}", os.O_RDWR))


def change_scene(client: RosClient) -> None:
    """Swap in a scene of a million cells while the tool presses on it."""

    def values() -> dict[str, str]:
        return messages.read_values(client.diagnostics["haptic_bridge"])

    client.advertise(String, "haptic/scene")
    client.send("haptic/hand", messages.pose(messages.to_stamp(0), "", (-0.03, 0, -0.036)))
    client.spin(2)
    before = values()
    client.send(
        "haptic/scene", String(data="[{box: {size: [1.4, 1.4, 0.02]}, position: [0, 0, -0.039]}]")
    )
    client.until(lambda: values()["scenes"] != before["scenes"], "the new scene", 120)
    client.spin(2)
    missed = int(values()["missed_ticks"]) - int(before["missed_ticks"])
    print(f"Changing to a scene of a million cells: {missed} ticks missed")


def rub(client: RosClient, elapsed: float) -> None:
    client.send("cmd_vel", messages.twist((0.05, 0, 0.01)))
    hand = (0.045 + 0.02 * math.sin(elapsed), 0, -0.02 * math.sin(elapsed / 3) ** 2)
    client.send("haptic/hand", messages.pose(messages.to_stamp(0), "", hand))


def dig(client: RosClient, elapsed: float) -> None:
    """Draw the scoop back through the soil, and return through the air, every ten seconds."""
    angle = math.tau * elapsed / 10
    hand = (0.05 * math.cos(angle), 0.001 * elapsed, -0.075 * max(math.sin(angle), 0) ** 0.3)
    client.send("haptic/hand", messages.pose(messages.to_stamp(0), "", hand))


def follow_path(file: Path) -> Callable[[RosClient, float], None]:
    """Return a hand that goes along a task's path, and then stirs the tool where it ends."""
    scenario = load_manipulation(file)
    path = Script(path=scenario.task.path)
    start = path.positions(np.zeros(1))[0]

    def act(client: RosClient, elapsed: float) -> None:
        now = np.array([elapsed])
        stir = 5e-4 * np.array([math.sin(3 * elapsed), math.cos(3 * elapsed), -2.0])
        hand = (path.positions(now)[0] - start + stir) / scenario.motion_scale
        client.send(
            "haptic/hand", messages.pose(messages.to_stamp(0), "", hand, path.turns(now)[0])
        )

    act.__name__ = file.stem
    return act


def measure(client: RosClient, empty: np.ndarray, act: Callable[[RosClient, float], None]) -> None:
    pid = client.value("haptic_bridge", "servo_pid")
    board = servo_board(pid)
    readings = board["report"]["readings"]
    counts = {f"Bridge, {act.__name__}": board["lateness"], "Empty loop": empty}
    before = {name: live.copy() for name, live in counts.items()}
    has_rover = bool(client.condition("rover"))
    start = time.monotonic()
    began = simulated_time(client) if has_rover else 0.0
    while (elapsed := time.monotonic() - start) < SECONDS:
        act(client, elapsed)
        client.spin(0.05)
    for name, live in counts.items():
        lateness = "{} µs median, {} at 99%, {} at 99.9%".format(
            *percentiles(live - before[name], (0.5, 0.99, 0.999))
        )
        print(f"{name}: {(live - before[name]).sum() / elapsed:.1f} Hz, late by {lateness}")
    print(f"New positions: {(board['report']['readings'] - readings) / elapsed:.0f} a second")
    if has_rover:
        print(f"Simulated over real time: {(simulated_time(client) - began) / elapsed:.3f}")
    print(f"Real-time priority: {os.sched_getscheduler(int(pid)) != 0}")


def main() -> None:
    context = multiprocessing.get_context("spawn")
    shared = context.RawArray("q", LATENESS_BINS)
    context.Process(target=empty_loop, args=(shared,), daemon=True).start()
    empty = np.frombuffer(shared, np.int64)
    nodes = {name: {} for name in ("rover", "navigator", "pendulum", "haptic_bridge", "teleop")}
    with running(nodes) as (_, client):
        measure(client, empty, rub)
        change_scene(client)
    with running(digging()) as (_, client):
        client.watch(Float64, "arm/scooped_mass")
        client.spin(8)  # for the first model of the ground
        measure(client, empty, dig)
        print(f"In the scoop: {client.latest['arm/scooped_mass'].data:.2f} kg")
    for file in filter(Path.exists, TASKS):
        with running({"haptic_bridge": {"task": str(file)}}) as (_, client):
            client.until(
                lambda: client.value("haptic_bridge", "task_stage") == "waiting", "it", 180
            )
            measure(client, empty, follow_path(file))
            print(client.value("haptic_bridge", "task_text"))


if __name__ == "__main__":
    main()
