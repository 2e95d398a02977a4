"""Our speed beside that of release 0.3.0, which is checked out of the history for the run."""

import itertools
import json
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


def quickest(job: Callable[[], float]) -> float:
    """Return the least of three, since a shared host only ever slows a job."""
    return min(job() for _ in range(3))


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


def jobs() -> dict[str, float]:
    """Return each job's CPU seconds, with whichever `sim_nodes` is first on the path."""
    from sim_nodes.studies import load_scenario

    robots = {"Our rover": {}}
    if SHARED.exists():
        for name in ("Leo", "Husky"):
            folder = SHARED / f"data/robots/{name.lower()}_description"
            robots[name] = {"urdf": folder / f"urdf/{name.lower()}.urdf"}
    costs = {
        f"{name}, turning over hills and rocks for 90 s": quickest(partial(turning, robot))
        for name, robot in robots.items()
    }
    for name, at_random in (("straight at the goal", False), ("at random", True)):
        costs[f"RoverGoal-v0, 10,000 steps {name}"] = quickest(partial(learning, at_random))
    if SHARED.exists():
        scenario = load_scenario(SHARED / "scenarios/moon_traverse.yaml")
        start = time.process_time()
        scenario.run()
        costs["moon_traverse.yaml, with its plan"] = time.process_time() - start
    return costs


def measured(source: Path) -> dict[str, float]:
    own = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, __file__, "jobs"], env=own, cwd=source)
    return dict(json.loads(output.splitlines()[-1]))


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if sys.argv[1:] == ["jobs"]:
        print(json.dumps(jobs()))
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        checkout = Path(sys.argv[1] if sys.argv[1:] else folder)  # one that exists has its kernels
        if not sys.argv[1:]:
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
            measured(checkout)  # which compiles them
        measured(ROOT)
        before, now = measured(checkout), measured(ROOT)
    for job, cost in now.items():
        gain = before[job] / cost
        print(f"{job}: {cost:.2f} s, against {before[job]:.2f} s: {gain:.1f} times as fast")
