"""What steps that follow the motion cost in accuracy, against a fixed one of a millisecond."""

import sys
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.trials import in_parallel
from sim_nodes.soil.soil import presets
from sim_nodes.studies import load_scenario
from sim_nodes.studies.scenarios.rover import RoverScenario

ROOT = Path(__file__).resolve().parent.parent
FINE = 0.001


def seeded(seed: int) -> tuple[float, ...]:
    """Return the differences in slip, energy and sinkage, that of the outcome, and the creep."""
    random = np.random.default_rng(seed)
    mass = float(np.exp(random.uniform(np.log(5), np.log(900))))
    radius = 0.15 * (mass / 240) ** (1 / 3) * random.uniform(1.1, 2)
    layout = str(random.choice(["rocker", "rocker_bogie", "rigid"]))
    keys = {"suspension": layout, "mass": mass, "wheel_radius": radius, "wheel_drop": 1.5 * radius}
    keys |= {
        "wheel_width": radius * random.uniform(0.5, 1.2),
        "grouser_height": radius * random.uniform(0, 0.12),
    }
    keys |= {"wheelbase": 6 * radius, "track": 5 * radius}
    world = {"rover": keys, "soil": str(random.choice(sorted(presets())))}
    world |= {
        "gravity": random.choice([1.62, 3.71, 9.81]),
        "terrain": {"slope_deg": random.uniform(0, 14)},
    }
    speed = radius * random.uniform(0.2, 1.2)
    turn = speed / radius * random.uniform(-0.01, 0.01)
    found = []
    for step in (None, FINE):
        rover = Rover(RoverConfig.parse(world | {"step": step}))
        sinkages: list[float] = []
        rover.world.every(0.5, lambda r=rover, s=sinkages: s.append(r.wheels.sinkage.mean()))
        rover.drive(speed, 0, turn)
        rover.advance(20)
        found.append((rover.totals.mean_slip, rover.energy, np.mean(sinkages), rover.trouble))
        if not step:
            rover.stop()
            rover.advance(20)
            parked = rover.placement[0]
            rover.advance(600)
            creep = float(np.linalg.norm(rover.placement[0] - parked))
    (slip, energy, sinkage, trouble), fine = found
    return slip - fine[0], energy / fine[1] - 1, sinkage / fine[2] - 1, trouble != fine[3], creep


def rovers() -> None:
    errors = abs(np.array(in_parallel(seeded, range(100)), float))
    for name, values, most in zip(
        ("slip", "energy", "sinkage", "outcome", "creep, m"),
        errors.T,
        (0.01, 0.02, 0.02, 0, 1e-3),
        strict=True,
    ):
        print(
            f"{name}: median {np.median(values):.2g}, worst {values.max():.2g}; "
            f"beyond {most:g}: {np.flatnonzero(values > most)}"
        )


def scenarios() -> None:
    files = sorted(
        [*ROOT.glob("config/scenarios/*.yaml"), *ROOT.parent.glob("shared/scenarios/*.yaml")]
    )
    for file in files:
        try:
            scenario = load_scenario(file)
        except InputError:  # a sweep or a study
            continue
        if isinstance(scenario, RoverScenario) and not scenario.rovers:
            own, fine = (
                result.summary
                for result in in_parallel(
                    lambda s: s.run(), [scenario, scenario.replace(step=FINE)]
                )
            )
            shares = (
                f"{name} {own[name] / fine[name] - 1:+.1%}" for name in ("energy", "max_sinkage")
            )
            print(
                file.name,
                own["outcome"],
                fine["outcome"],
                f"slip {own['mean_slip'] - fine['mean_slip']:+.3f}",
                *shares,
            )


for part in (rovers, scenarios):
    if part.__name__ in sys.argv or not sys.argv[1:]:
        part()
