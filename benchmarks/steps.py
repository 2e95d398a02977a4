"""What steps that follow the motion cost in accuracy, against a fixed one of a millisecond."""

import itertools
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
ROBOTS = ROOT.parent / "shared/data/robots"
BODIES = [
    {},
    {"suspension": "rocker_bogie"},
    {"suspension": "rigid", "axles": 2},
    *(
        {"urdf": file}
        for name in ("leo", "husky")
        for file in ROBOTS.glob(f"{name}*/urdf/{name}.urdf")
    ),
    {"suspension": "rocker", "axles": 2},
]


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


def over_a_rock(seed: int) -> tuple[float, ...]:
    """Return the differences in the way made, slip, energy and the deepest sinkage."""
    random = np.random.default_rng(seed)
    keys = BODIES[seed % len(BODIES)]
    mechanism = RoverConfig.parse({"rover": keys}).mechanism
    radius, (front, side, _) = mechanism.wheel.radius, mechanism.hubs.max(axis=0)
    side += radius * random.uniform(-0.5, 0.5)
    height = radius * random.uniform(0.4, 3)
    rock = {"x": front + radius + 2 * height + 0.2, "y": side, "height": height}
    world = {
        "rover": keys,
        "soil": str(random.choice(["utopia", "dry_sand", "mars_yard", "lunar"])),
    }
    world |= {"gravity": random.choice([1.62, 3.71, 9.81])}
    world |= {"terrain": {"slope_deg": random.uniform(0, 8), "rocks": [rock]}}
    speed = min(radius * random.uniform(0.3, 2), mechanism.top_speed)
    way = 1.1 * (2 * front + 4 * height + 2 * radius + 0.5)
    found = []
    for step in (None, FINE):
        rover = Rover(RoverConfig.parse(world | {"step": step}))
        rover.drive(speed)
        rover.advance(way / speed)
        totals = rover.totals
        found.append([totals.distance / way, totals.mean_slip, rover.energy, totals.max_sinkage])
    own, fine = np.array(found)
    return *(own - fine)[:2], *(own / fine - 1)[2:]


def rocks() -> None:
    errors = abs(np.array(in_parallel(over_a_rock, range(72))))
    names = {"way": 0.02, "slip": 0.01, "energy": 0.02, "deepest sinkage": 0.02}
    for (name, most), values in zip(names.items(), errors.T, strict=True):
        print(
            f"At a rock, {name}: median {np.median(values):.2g}, worst {values.max():.2g}; "
            f"beyond {most:g}: {np.flatnonzero(values > most)}"
        )


def jerked(seed: int) -> tuple[float, ...]:
    """Return the differences in slip, energy and the deepest sinkage under random twists."""
    keys, period = BODIES[seed // 2 % len(BODIES)], (0.1, 1.0)[seed % 2]
    found = []
    for step in (None, FINE):
        rover = Rover(RoverConfig.parse({"rover": keys, "terrain": {"slope_deg": 0}, "step": step}))
        for forward, turn in np.random.default_rng(seed).random((round(15 / period), 2)):
            rover.drive(0.25 * forward, 0, 0.15 * (turn - 0.5))
            rover.advance(period)
        found.append([rover.totals.mean_slip, rover.energy, rover.totals.max_sinkage])
    own, fine = np.array(found)
    return own[0] - fine[0], *(own / fine - 1)[1:]


def commands() -> None:
    errors = abs(np.array(in_parallel(jerked, range(24))))
    for period, own in (("0.1", errors[::2]), ("1", errors[1::2])):
        slip, energy, sinkage = own.max(axis=0)
        print(
            f"Twists each {period} s: slip {slip:.3f}, energy {energy:.1%}, sinkage {sinkage:.1%}"
        )


def drops() -> None:
    def peak(keys: dict, ground: dict, height: float, step: float | None) -> float:
        world = {"rover": keys, "terrain": {"slope_deg": 0} | ground, "start": {"drop": height}}
        rover = Rover(RoverConfig.parse(world | {"step": step}))
        loads: list[float] = []
        rover.world.every(FINE, lambda: loads.append(rover.wheels.load.sum()))
        rover.advance(1.5)
        return max(loads)

    slab = {"steps": [{"x": 0, "y": 0, "size": [6, 6], "height": 0.2}]}
    cases = itertools.product(BODIES, ({}, slab), (0.02, 0.1, 0.5))
    errors = [abs(peak(*case, None) / peak(*case, FINE) - 1) for case in cases]
    print(f"{len(errors)} drops on soil and on rock: the peak load is within {max(errors):.1%}")


def from_nearby(scenario: RoverScenario) -> None:
    """A wheel that digs in among its own heaps is chaotic, so compare twelve starts 10 µm apart."""
    starts = [scenario.start.replace(x=scenario.start.x + 1e-5 * k) for k in range(12)]
    for step in (None, FINE):
        runs = [scenario.replace(step=step, start=start) for start in starts]
        depths = 1e3 * np.array(in_parallel(lambda run: run.run().summary["max_sinkage"], runs))
        print(
            f"  from twelve starts, at step {step}: {depths.min():.0f} to {depths.max():.0f} mm, "
            f"with a mean of {depths.mean():.1f} ± {depths.std(ddof=1) / len(depths) ** 0.5:.1f}"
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
            runs = [scenario, scenario.replace(step=FINE)]
            own, fine = in_parallel(lambda run: run.run().summary, runs)
            energy, sinkage = (own[name] / fine[name] - 1 for name in ("energy", "max_sinkage"))
            print(
                f"{file.name}: {own['outcome']} and {fine['outcome']}, "
                f"slip {own['mean_slip'] - fine['mean_slip']:+.3f}, energy {energy:+.1%}, "
                f"deepest sinkage {sinkage:+.1%}"
            )
            if abs(sinkage) > 0.02:
                from_nearby(scenario)


for part in (rovers, rocks, commands, drops, scenarios):
    if part.__name__ in sys.argv or not sys.argv[1:]:
        part()
