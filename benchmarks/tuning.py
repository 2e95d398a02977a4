"""Tunes the four compared controllers by one procedure, on seeds that no comparison reports.

Each gets a grid of nine settings. The best does the most trials, and then has the least
`force_error`. The trials are the three tasks of the comparison, at 1 s, with two seeds each.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

from sim_nodes.core.share import config_folder
from sim_nodes.studies import load_scenario

SEEDS = (0, 1)
TASKS = ("peg_in_hole", "fragile_part", "buried_rock")
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "model_mediated": {"margin": (2, 4, 8), "learning_time": (0.25, 0.5, 1)},
    "direct": {"ratio": (1, 3, 10), "slave_damping": (126, 400, 1200)},
    "wave": {"matching": (0.25, 0.5, 1), "smoothing": (0.005, 0.02, 0.1)},
    "passivity": {"drift_stiffness": (0, 150, 500), "stiffness": (500, 2000, 8000)},
}


def judge(controller: dict[str, object]) -> tuple[int, float]:
    """Return its passes, and its mean `force_error`."""
    results = [
        load_scenario(config_folder() / f"scenarios/{task}.yaml")
        .replace(controller=controller, seed=seed)
        .run()
        for task, seed in itertools.product(TASKS, SEEDS)
    ]
    passes = sum(result.outcome.passed for result in results)
    return passes, fmean(float(str(result.summary["force_error"])) for result in results)


def main() -> None:
    with ProcessPoolExecutor() as pool:
        for name in sys.argv[1:] or GRIDS:
            grid = GRIDS[name]
            settings = [
                {"name": name, **dict(zip(grid, values, strict=True))}
                for values in itertools.product(*grid.values())
            ]
            scored = zip(pool.map(judge, settings), settings, strict=True)
            for (passes, error), setting in sorted(scored, key=lambda s: (-s[0][0], s[0][1])):
                print(f"{passes} passed, {error:.2f} N: {setting}", flush=True)


if __name__ == "__main__":
    main()
