"""Steps that follow the motion give what short fixed ones do, whoever watches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from rasterio.transform import Affine
from support.maps import write
from support.rovers import WEIGHT, angle, driven, rover_on

from sim_nodes.rover import Rover, RoverConfig, World, modes
from sim_nodes.studies.scenarios.loading import parse_scenario

LEVEL = {"slope_deg": 0}
TINY = {"suspension": "rigid", "axles": 2, "steering": "skid", "mass": 3, "wheel_speed": 40}
TINY |= {"wheelbase": 0.22, "track": 0.26, "wheel_radius": 0.05, "wheel_width": 0.04}
SLAB = {"steps": [{"x": 0, "y": 0, "size": [6, 6], "height": 0.2}]}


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
@pytest.mark.parametrize("ground", [{}, SLAB], ids=["soil", "rock"])
def test_a_drops_peak_load_is_that_of_a_millisecond_step(height, ground):
    def peak(step):
        rover = rover_on(terrain=ground, start={"drop": height}, step=step)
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
    for step in (None, 0.001):
        rover = Rover(RoverConfig.parse(world | {"step": step}))
        rover.drive(0.1)
        rover.advance(100)
        energies.append(rover.energy)
    assert energies[0] == approx(energies[1], rel=0.02)


def test_a_shorter_step_leaves_a_hard_contact_as_stiff_as_it_was():
    def height(step):
        return rover_on(terrain=SLAB, step=step).pose.z

    assert height(0.001) == approx(height(None), abs=2e-5)


def test_a_wheel_has_its_stated_stiffness_on_a_rock_if_the_step_bears_it():
    def height(stiffness):
        rover = {"suspension": "rigid", "axles": 2, "wheel_stiffness": stiffness}
        return rover_on(terrain=SLAB, rover=rover, step=0.0005).pose.z

    assert height(2e6) - height(5e5) == approx(WEIGHT / 4 * (1 / 5e5 - 1 / 2e6), rel=0.02)


def test_a_wheel_that_hops_on_a_rocks_face_gets_no_farther_than_at_a_millisecond_step():
    rock = {"x": 1.889, "y": 0.665, "height": 0.382}
    world = {"rover": {"suspension": "rocker", "axles": 2}, "soil": "mars_yard", "gravity": "moon"}
    own, fine = (
        driven(rover_on(3, {"rocks": [rock]}, step=step, **world), 30, 0.0925)
        for step in (None, 0.001)
    )
    assert own.totals.mean_slip == approx(fine.totals.mean_slip, abs=0.01)
    assert own.energy == approx(fine.energy, rel=0.02)


def test_rockers_with_friction_bear_the_loads_of_a_millisecond_step(shared):
    leo = {"urdf": shared / "data/robots/leo_description/urdf/leo.urdf"}
    own, fine = (driven(rover_on(5, rover=leo, step=step), 4, 0, 0, 0.3) for step in (None, 0.001))
    for _ in range(5):
        own.advance(0.05)
        fine.advance(0.05)
        assert own.wheels.load == approx(fine.wheels.load, rel=0.02)


def test_a_fold_between_a_maps_pixels_gives_no_jolt(tmp_path):
    east = np.mgrid[:21, :21][1] - 10.0
    fold = np.where(east > 2, 0.4 + 0.32 * (east - 2), 0.2 * east)
    path = write(tmp_path / "fold.tif", fold, transform=Affine(1, 0, 0, 0, -1, 21))
    rover = driven(Rover(RoverConfig.parse({"terrain": {"file": path}})), 10, 0.08)
    loads = []
    rover.world.every(0.05, lambda: loads.append(rover.wheels.load))
    rover.advance(50)
    assert rover.pose.x > 2 and abs(np.diff(loads, axis=0)).max() < 0.1 * np.mean(loads)


def test_a_rover_that_parks_across_a_slope_after_a_turn_comes_wholly_to_rest():
    wheels = {"wheel_radius": 0.25, "wheel_width": 0.2, "grousers": 24, "grouser_height": 0.025}
    body = {"suspension": "rocker", "axles": 2, "mass": 450}
    rover = driven(rover_on(8, rover=body | wheels, soil="lunar", gravity="moon"), 30, 0.1, 0, 0.02)
    rover.stop()
    rover.advance(60)
    parked = rover.placement[0]
    rover.advance(600)
    assert (rover.placement[0] == parked).all()


def convoy():
    """Two rovers that collide among rocks, and a third that falls, far off."""
    rovers = {
        "a": {},
        "b": {"start": {"x": 2.6, "y": 0.3, "yaw_deg": 170}},
        "c": {"start": {"y": 12, "drop": 0.3}},
    }
    world = World(RoverConfig.parse({"terrain": {"rock_density": 0.3}, "rovers": rovers}))
    for rover in world.rovers.values():
        rover.drive(0.15)
    return world


def test_stopping_to_look_at_several_rovers_changes_nothing():
    watched, alone = convoy(), convoy()
    alone.advance(25)
    for time in np.sort(np.random.default_rng(0).uniform(0, 25, 600)):
        watched.advance_to(time)
    watched.advance_to(25)
    for first, second in zip(watched.rovers.values(), alone.rovers.values(), strict=True):
        assert (state(first) == state(second)).all() and first.totals == second.totals
    assert alone.rovers["a"].totals.mean_slip > 2 * alone.rovers["c"].totals.mean_slip


def test_a_rover_keeps_its_long_steps_while_another_needs_short_ones():
    world = World(RoverConfig.parse({"terrain": LEVEL}))
    rolling = driven(world.add("rolling"), 5, 0.1)
    falling = world.add("falling", start={"y": 20, "drop": 0.5})
    speeds = []
    world.every(
        0.005, lambda: speeds.append([each.joints.velocity[0] for each in (rolling, falling)])
    )
    world.advance(1)
    rolling_steps, falling_steps = np.count_nonzero(np.diff(speeds, axis=0), axis=0)
    assert rolling_steps < 30 and falling_steps > 100


@pytest.mark.parametrize(("rover", "speed"), [({}, 0.25), (TINY, 0.3)], ids=["default", "tiny"])
def test_a_start_from_rest_is_that_of_a_millisecond_step(rover, speed):
    own, fine = (driven(rover_on(rover=rover, step=step), 2, speed) for step in (None, 0.001))
    assert own.energy == approx(fine.energy, rel=0.02)
    assert own.totals.max_sinkage == approx(fine.totals.max_sinkage, rel=0.02)


def test_stiff_wheels_shorten_the_tick_and_strike_a_wall_as_at_a_short_step():
    wall = {"steps": [{"x": 1.6, "y": 0, "size": [1, 4], "height": 0.6, "friction": 0}]}
    stiff = {"suspension": "rigid", "axles": 2, "wheel_stiffness": 2e6}

    def peak(step):
        rover = driven(rover_on(terrain=wall, rover=stiff, step=step), 0, 0.25)
        pushes = []
        rover.world.every(0.001, lambda: pushes.append(-rover.wheel_wrench(0)[0]))
        rover.advance(2.5)
        return max(pushes)

    assert peak(None) == approx(peak(0.0002), rel=0.1) and peak(None) > 2 * WEIGHT


def test_a_run_names_the_step_that_would_bear_a_stated_stiffness():
    keys = {
        "kind": "rover",
        "rover": {"wheel_stiffness": 1e7},
        "steps": [{"do": "park", "seconds": 0.1}],
    }

    def notes(step):
        scenario = parse_scenario(keys | {"step": step})
        return [note for note in scenario.notes(scenario.run()) if "not the stated 1e+07" in note]

    (note,) = notes(0.005)
    assert not notes(0.95 * float(note.split()[-2])) and not notes(None)


def test_dry_friction_holds_a_joint_that_it_can_hold(shared):
    leo = {"urdf": shared / "data/robots/leo_description/urdf/leo.urdf"}
    rover = driven(rover_on(5, rover=leo), 1, 0, 0, 0.3)
    before = angle(rover, "rocker_L_joint")
    rover.advance(5)
    assert angle(rover, "rocker_L_joint") == approx(before, abs=2e-5)


def test_a_rover_comes_to_rest_with_a_clutch_closed():
    rover = rover_on()
    modes.perform(rover, modes.lift_wheel(rover, "middle_left"))
    rover.advance(60)
    assert rover.world.stepper.asleep and rover.wheels.load.sum() == approx(WEIGHT, rel=1e-5)
