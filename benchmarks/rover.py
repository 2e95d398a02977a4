"""The rover's speed beside Project Chrono's, its start-up, a lock-step period and a long drive."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sim_nodes.rover import Rover, RoverConfig, World
from sim_nodes.rover.lockstep import Client
from sim_nodes.terrain import Terrain

ROOT = Path(__file__).resolve().parent.parent
GALE = ROOT.parent / "shared/data/terrain/mars_gale.tif"
ROBOTS = {
    "Leo": "leo_description/urdf/leo.urdf",
    "Curiosity": "simulation/models/curiosity_path/urdf/curiosity.urdf",
}
FLAT = {"soil": "lunar", "terrain": {"slope_deg": 0}}


def drive(world: dict[str, Any], seconds: float, turn: float = 0.0) -> tuple[float, float]:
    """Return CPU seconds per simulated second at 0.2 m/s, the median of three, and the slip."""
    costs = []
    for _ in range(3):
        rover = Rover(RoverConfig.parse(world))
        rover.drive(0.2, 0, turn)
        rover.advance(2)
        start = time.process_time()
        rover.advance(seconds)
        costs.append((time.process_time() - start) / seconds)
    return statistics.median(costs), float(rover.wheels.slip.mean())


def beside_chrono() -> None:
    cost, slip = drive(FLAT, 500)
    _, finer = drive(FLAT | {"step": 0.001}, 20)
    print(f"Flat lunar soil: {cost * 1e3:.2f} CPU ms a second, {1 / cost:.0f} times real time")
    print(f"  slip {slip:.4f}; at a fixed 1 ms {finer:.4f}")
    if not (python := ROOT / ".chrono/bin/python").exists():
        print("  Chrono is not installed, so it is skipped")
        return
    plain = {"PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [python, ROOT / "benchmarks/chrono_rover.py"], env=plain, text=True
    )
    theirs = json.loads(output.splitlines()[-1])
    print(f"  Chrono: {theirs['cost'] * 1e3:.0f} CPU ms a second, slip {theirs['slip']:.3f}")
    print(f"  Ours is {theirs['cost'] / cost:.0f} times as fast")


def outside_law() -> None:
    sys.path.insert(0, str(ROOT / "examples/my_parts"))
    ours, _ = drive(FLAT, 200)
    theirs, _ = drive(FLAT | {"model": "my_parts.soil:with_drag"}, 200)
    print(f"The example's soil law costs {theirs / ours:.2f} times ours")


def on_gale() -> None:
    if not GALE.exists():
        print("Gale crater: skipped, without ../shared/data")
        return
    cost, _ = drive({"terrain": {"file": GALE, "rock_density": 0.05}}, 300, 0.004)
    print(f"Gale crater with rocks and ruts: {1 / cost:.0f} times real time")
    for name, file in ROBOTS.items():
        rover = {"urdf": GALE.parents[1] / "robots" / file}
        cost, _ = drive({"terrain": {"file": GALE}, "rover": rover}, 300, 0.004)
        print(f"  {name}, with ruts: {1 / cost:.0f} times real time")


def many_rovers() -> None:
    """Each is set against itself alone, since each meets rocks of its own."""

    def cost(keys: dict[str, Any], lanes: Sequence[int]) -> float:
        config = RoverConfig.parse(keys)
        world = World(config, Terrain(config.terrain, [(0, 5 * lane, 2.5) for lane in range(64)]))
        for lane in lanes:
            world.add(f"rover{lane}", start={"y": 5 * lane}).drive(0.2)
        start = time.process_time()
        world.advance(50)
        return time.process_time() - start

    for name, keys in (("on the level", FLAT), ("over hills and rocks", {})):
        alone = [min(cost(keys, [lane]) for _ in range(3)) for lane in range(64)]
        among = {n: min(cost(keys, range(n)) for _ in range(3)) for n in (4, 16, 64)}
        shares = (f"{own / sum(alone[:n]):.2f} among {n}" for n, own in among.items())
        print(f"Abreast {name}, a rover costs, of what it does alone: {', '.join(shares)}")


def reset() -> None:
    rover, times = Rover(), []
    for _ in range(21):
        rover.drive(0.2)
        rover.advance(30)
        start = time.perf_counter()
        rover.reset()
        times.append(1e3 * (time.perf_counter() - start))
    print(f"A reset: {statistics.median(times):.2f} ms")


def second_start() -> None:
    start = time.monotonic()
    subprocess.run(
        [
            sys.executable,
            "-c",
            "from sim_nodes.rover import Rover; import os; Rover().advance(0.1); os._exit(0)",
        ],
        check=True,
    )
    print(f"From a new process to stepping: {time.monotonic() - start:.1f} s")


def lockstep() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "sim_nodes", "lockstep", "--block", f"{folder}/block"]
        with (
            subprocess.Popen(command, stdout=subprocess.DEVNULL),
            Client(f"{folder}/block") as link,
        ):
            turns = []
            for _ in range(500):
                start = time.monotonic()
                link.step(wheels=[0.3] * 6)
                turns.append(1e3 * (time.monotonic() - start))
    print(f"A lock-step period of 200 ms: {statistics.median(turns):.2f} ms, there and back")


def long_drive() -> None:
    def resident() -> float:
        return (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        )

    for ruts in (True, False):
        rover = Rover(
            RoverConfig.parse({"terrain": {"relief": 0.5, "rock_density": 0, "ruts": ruts}})
        )
        rover.drive(0.28)
        rover.advance(200)
        before = resident()
        rover.advance(37_000)
        grown = resident() - before
        print(
            f"{abs(complex(*rover.pose[:2])) / 1e3:.1f} km, "
            f"{len(rover.ruts())} rut cells: memory grew {grown:.1f} MB"
        )


if __name__ == "__main__":
    speeds = beside_chrono, outside_law, on_gale, many_rovers
    for measure in (*speeds, reset, second_start, lockstep, long_drive):
        if measure.__name__ in sys.argv or not sys.argv[1:]:
            measure()
