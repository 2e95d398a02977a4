"""Our speed beside that of release 0.3.0, which is checked out of the history for the run."""

import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
RELEASE = "a8d884f"


def turning(robot: dict[str, Path]) -> float:
    from sim_nodes.rover import Rover, RoverConfig

    rover = Rover(RoverConfig.parse({"rover": robot}))
    rover.drive(0.2, 0, 0.02)
    start = time.process_time()
    rover.advance(90)  # before a small rover ends on a rock
    return time.process_time() - start


def learning(at_random: bool) -> float:
    """Return the cost of 10,000 steps, with their resets. Each episode has a seed of its own."""
    env = gymnasium.make("sim_nodes:RoverGoal-v0")
    actions = np.random.default_rng(0).uniform(-1, 1, (10_000, 2)).astype(np.float32)
    seeds = itertools.count()
    seen, start = env.reset(seed=next(seeds))[0], time.process_time()
    for action in actions:
        if not at_random:
            action[:] = 1, math.tanh(3 * seen[2])
        seen, _, ended, late, _ = env.step(action)
        if ended or late:
            seen = env.reset(seed=next(seeds))[0]
    return time.process_time() - start


def traverse() -> float:
    from sim_nodes.studies import load_scenario

    scenario = load_scenario(SHARED / "scenarios/moon_traverse.yaml")
    start = time.process_time()
    scenario.run()
    return time.process_time() - start


def jobs() -> dict[str, tuple[Callable[[], float], int]]:
    """Return what gives each job's CPU seconds, and how often to run it."""
    robots = {"Our rover": {}}
    if SHARED.exists():
        for name in ("Leo", "Husky"):
            folder = SHARED / f"data/robots/{name.lower()}_description"
            robots[name] = {"urdf": folder / f"urdf/{name.lower()}.urdf"}
    found = {
        f"{name}, turning over hills and rocks for 90 s": (partial(turning, robot), 5)
        for name, robot in robots.items()
    }
    for name, at_random in (("straight at the goal", False), ("at random", True)):
        found[f"RoverGoal-v0, 10,000 steps {name}"] = partial(learning, at_random), 5
    if SHARED.exists():
        found["moon_traverse.yaml, with its plan"] = traverse, 2
    return found


def worker(source: Path) -> subprocess.Popen[str]:
    """Start a process that runs the jobs named to it, with the `sim_nodes` in a folder."""
    own = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, __file__, "jobs"], env=own, cwd=source, **pipes)


def cost(process: subprocess.Popen[str], job: str) -> float:
    print(job, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(checkout: Path) -> None:
    """The two take turns, since a shared host's speed drifts. Each one's best counts."""
    with worker(checkout) as old, worker(ROOT) as new:
        for job, (_, rounds) in jobs().items():
            before, now = np.min([(cost(old, job), cost(new, job)) for _ in range(rounds)], axis=0)
            gain = f"{before / now:.1f} times as fast"
            print(f"{job}: {now:.2f} s, against {before:.2f} s: {gain}", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if sys.argv[1:] == ["jobs"]:
        for line in sys.stdin:
            print(jobs()[line.strip()][0](), flush=True)
    elif sys.argv[1:]:
        compare(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
            compare(Path(folder))
