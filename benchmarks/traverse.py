"""A traverse's planning time, beside a plain search. With `drives`: plans against drives."""

import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import scipy

from sim_nodes.planning.grid import move_graph
from sim_nodes.studies import load_scenario
from sim_nodes.studies.scenarios.traverse import TraverseScenario
from sim_nodes.studies.traverse.calendar import scan
from sim_nodes.studies.traverse.planner import TraversePlanner

OPERATIONS = Path(__file__).resolve().parents[2] / "shared/scenarios/moon_operations.yaml"


def plan(title: str, mission: TraverseScenario) -> None:
    start = time.process_time()
    planner = TraversePlanner(mission)
    found = planner.plan()
    seconds = time.process_time() - start
    survey = next(planner.surveys())
    start = time.process_time()
    scipy.sparse.csgraph.dijkstra(move_graph(survey.seconds), True, survey.start)
    peer = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    answer = f"{found.forecast.last.time / 3600:.1f} h" if found else "no plan"
    print(
        f"{title}: {answer} on {survey.slopes.size} cells of {survey.cell:.3g} m, "
        f"{seconds:.1f} s and {memory:.2f} GB; Dijkstra, for place alone, takes {peer:.2f} s"
    )


def speed(mission: TraverseScenario) -> None:
    TraversePlanner(
        mission.replace(soil="dry_sand", goals=[{"x": -395, "y": 360}])
    ).plan()  # loads kernels
    plan("The polar traverse", mission)
    with tempfile.TemporaryDirectory() as folder:
        rough = np.random.default_rng(0).normal(0, 900, (2000, 2000))
        np.save(
            file := Path(folder, "hills.npy"), scipy.ndimage.gaussian_filter(rough, 25).astype("f4")
        )
        site = {"body": "moon", "time": "2027-02-14", "latitude_deg": -86, "longitude_deg": 0}
        terrain = {"file": file, "pixel_size": 5, "horizon": "level"}
        goals = [{"x": 0, "y": 0, "stay_hours": 72}, {"x": 4000, "y": 3500, "stay_hours": 24}]
        battery = mission.rover.battery and mission.rover.battery.replace(capacity_wh=4000)
        far = mission.replace(
            site=site, terrain=terrain, goals=goals, start={"x": -4000, "y": -3500}
        )
        far = far.replace(rover=far.rover.replace(battery=battery), earth_contact="none")
        plan("2,000 × 2,000 pixels and 14 days", far.replace(within_hours=336, speed=0.05))
    start = time.process_time()
    answers = Counter(row["answer"] for row in scan(mission, 365, 24))
    print(f"A year of daily starts: {dict(answers)}, in {time.process_time() - start:.0f} s")


def drives(mission: TraverseScenario) -> None:
    """Seeded traverses of 150 m over the polar map, with craters and rocks that its pixels miss."""
    gaps = []
    seed = 0
    while len(gaps) < 30:
        seed += 1
        random = np.random.default_rng(seed)
        x, y = random.uniform(-300, 300, 2).tolist()
        way = 150 * np.exp(1j * random.uniform(0, 2 * np.pi))
        assert mission.site and mission.rover.battery
        case = mission.replace(
            site=mission.site.replace(after_hours=random.uniform(0, 120)),
            terrain=mission.terrain.replace(detail=True, seed=seed),
            rover=mission.rover.replace(battery=mission.rover.battery.replace(capacity_wh=150)),
            start={"x": x, "y": y},
            goals=[{"x": x + way.real, "y": y + way.imag, "stay_hours": 1}],
            earth_contact="none",
            survive_hours=0,
            log_every=600,
        )
        result = case.run()
        if (driven := result.figures["least_charge"]) is not None:
            gaps.append(float(driven) - float(str(result.figures["planned_least_charge"])))
            print(
                f"Seed {seed}: {result.error or 'Yes'}; least charge {gaps[-1]:+.1%}",
                flush=True,
            )
    print(f"The greatest gap is {np.abs(gaps).max():.1%} of the battery")


if __name__ == "__main__":
    if not OPERATIONS.exists():
        print("Traverse: skipped, without ../shared")
        sys.exit()
    scenario = load_scenario(OPERATIONS)
    assert isinstance(scenario, TraverseScenario)
    drives(scenario) if "drives" in sys.argv else speed(scenario)
