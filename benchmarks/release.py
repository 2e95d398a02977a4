"""Our speed beside that of release 0.3.0, which is checked out of the history for the run."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
RELEASE = "a8d884f"


def jobs() -> dict[str, float]:
    """Return each job's CPU seconds, with whichever `sim_nodes` is first on the path."""
    import gymnasium
    import numpy as np

    from sim_nodes.rover import Rover, RoverConfig
    from sim_nodes.studies import load_scenario

    costs = {}
    robots = {"Our rover": {}}
    if SHARED.exists():
        for name in ("Leo", "Husky"):
            folder = SHARED / f"data/robots/{name.lower()}_description"
            robots[name] = {"urdf": folder / f"urdf/{name.lower()}.urdf"}
    for name, robot in robots.items():
        rover = Rover(RoverConfig.parse({"rover": robot}))
        rover.drive(0.2, 0, 0.02)
        start = time.process_time()
        rover.advance(90)  # before a small rover ends on a rock
        costs[f"{name}, turning over hills and rocks for 90 s"] = time.process_time() - start

    env = gymnasium.make("sim_nodes:RoverGoal-v0")
    env.action_space.seed(0)
    drawn = [env.action_space.sample() for _ in range(5000)]  # which takes a third of a step
    policies = {
        "straight at the goal": lambda seen: np.array([1, math.tanh(3 * seen[2])], np.float32),
        "at random": lambda seen: drawn.pop(),
    }
    for name, policy in policies.items():
        seen, start = env.reset(seed=1)[0], time.process_time()
        for _ in range(5000):
            seen, _, ended, late, _ = env.step(policy(seen))
            seen = env.reset()[0] if ended or late else seen
        costs[f"RoverGoal-v0, 5,000 steps {name}"] = time.process_time() - start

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
        before, now = measured(checkout), measured(ROOT)
    for job, cost in now.items():
        gain = before[job] / cost
        print(f"{job}: {cost:.2f} s, against {before[job]:.2f} s: {gain:.1f} times as fast")
