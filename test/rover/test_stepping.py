"""Steps that follow the motion give what short fixed ones do, whoever watches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from sim_nodes.rover import Rover, RoverConfig

LEVEL = {"slope_deg": 0}


def state(rover):
    return np.concatenate([*rover.placement, *rover.joints, [rover.energy], rover.odometry])


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_stopping_to_look_changes_nothing(seed):
    random = np.random.default_rng(seed)
    world = RoverConfig.parse({"terrain": {"seed": seed, "rock_density": 0.2}})
    watched, alone = Rover(world), Rover(world)
    for twist in random.uniform(-0.2, 0.2, (4, 3)):
        seconds = random.integers(1, 600) * 0.005
        for rover in (watched, alone):
            rover.drive(*twist)
        alone.advance(seconds)
        for time in np.sort(random.uniform(watched.time, alone.time, 40)):
            watched.advance_to(time)
            watched.restore(watched.snapshot())
        watched.advance_to(alone.time)
    assert (state(watched) == state(alone)).all() and watched.totals == alone.totals


def test_a_command_acts_at_its_own_tick():
    rover = Rover(RoverConfig.parse({"terrain": LEVEL}))
    rover.drive(0.2)
    rover.advance(5.015)
    before = rover.wheels.rate.mean()
    rover.stop()
    rover.advance(0.005)
    assert rover.wheels.rate.mean() < before - 1e-3


@pytest.mark.parametrize(
    ("rover", "soil", "slope", "turn"),
    [
        ("zhurong", "utopia", 8, 0),
        ("scarecrow", "dumont_dunes", 12, 0),
        ("scarab", "lunar", 0, 0.02),
    ],
)
@pytest.mark.slow
def test_a_drive_is_that_of_a_millisecond_step(rover, soil, slope, turn):
    def drive(step):
        world = {"rover": rover, "soil": soil, "terrain": {"slope_deg": slope}, "step": step}
        own = Rover(RoverConfig.parse(world))
        own.drive(0.04, 0, turn)
        own.advance(40)
        return own.totals.mean_slip, own.energy, own.wheels.sinkage.mean()

    (slip, *rest), (fine_slip, *fine) = drive(None), drive(0.001)
    assert slip == approx(fine_slip, abs=0.01) and rest == approx(fine, rel=0.02)


@pytest.mark.parametrize("height", [0.05, 0.5])
def test_a_drops_peak_load_is_that_of_a_millisecond_step(height):
    def peak(step):
        rover = Rover(
            RoverConfig.parse({"terrain": LEVEL, "start": {"drop": height}, "step": step})
        )
        loads = []
        rover.world.every(0.005, lambda: loads.append(rover.wheels.load.sum()))
        rover.advance(1.5)
        return max(loads)

    assert peak(None) == approx(peak(0.001), rel=0.1)


def test_a_servo_bears_gains_that_an_explicit_step_would_not():
    rover = Rover(RoverConfig.parse({"terrain": LEVEL}))
    stiffness, damping = rover.gains["front_left_wheel"]
    rover.set_gains("wheels", 100 * stiffness, 100 * damping)
    rover.drive(0.15)
    rover.advance(3)
    assert rover.wheels.rate == approx(1.0, rel=1e-3)


def test_a_drive_over_rocks_costs_what_it_does_at_a_short_fixed_step():
    world = {"gravity": "moon", "soil": "lunar", "terrain": {"seed": 3, "rock_density": 0.2}}
    energies = []
    for step in (None, 0.005):
        rover = Rover(RoverConfig.parse(world | {"step": step}))
        rover.drive(0.1)
        rover.advance(100)
        energies.append(rover.energy)
    assert energies[0] == approx(energies[1], rel=0.02)
