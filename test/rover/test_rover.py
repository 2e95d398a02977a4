"""The plant on soil and rocks, against statics and kinematics."""

import math

import numpy as np
import pytest
from pytest import approx
from support.rovers import WEIGHT, angle, driven, rover_on

from sim_nodes import InputError, SimulationError
from sim_nodes.rover import Rover
from sim_nodes.soil import Trial, run_trials


@pytest.mark.parametrize("model", ["load_number", "wong_reece", "bekker"])
@pytest.mark.slow
def test_parked_on_a_slope_it_stays_and_its_loads_are_its_weight(model):
    rover = rover_on(15, soil="dry_sand", model=model)
    start = rover.pose
    rover.advance(600)
    assert math.dist(start[:3], rover.pose[:3]) < 0.002
    assert rover.wheels.load.sum() == approx(WEIGHT, rel=1e-3)
    assert rover.specific_force == approx(
        3.71 * np.array([-math.sin(rover.pose.pitch), 0, math.cos(rover.pose.pitch)]), abs=0.01
    )


@pytest.mark.parametrize("gravity", [0.3, 1.62, 9.81, 25])
@pytest.mark.parametrize("soil", ["lete_sand", "lunar"])
def test_it_drives_steadily_under_any_gravity(gravity, soil):
    rover = driven(
        rover_on(gravity=gravity, soil=soil, rover={"wheel_torque": 300, "adjuster_torque": 4000}),
        30,
        0.05,
    )
    assert rover.wheels.load.sum() == approx(240 * gravity, rel=0.005)
    start = rover.pose.x
    assert 0.02 < (driven(rover, 10, 0.05).pose.x - start) / 10 < 0.053
    assert rover.wheels.torque.sum() > 0


@pytest.mark.parametrize("model", ["load_number", "wong_reece", "bekker"])
def test_slip_rises_with_slope(model):
    slips = [
        driven(rover_on(slope, soil="dry_sand", model=model), 40, 0.05).wheels.slip.mean()
        for slope in (0, 5, 10, 15)
    ]
    assert (np.diff(slips) > 0.02).all()


def test_each_wheel_pulls_as_it_would_on_the_testbed():
    rover = driven(rover_on(10, {"ruts": False}, soil="dry_sand"), 90, 0.05)
    forks = [rover.link_pose(fork)[:3, :3] for fork in rover.mechanism.forks]
    x, _, z = np.transpose([fork @ rover.wheel_wrench(i)[:3] for i, fork in enumerate(forks)])
    sin, cos = math.sin(math.radians(10)), math.cos(math.radians(10))
    along, normal = x * cos + z * sin, z * cos - x * sin
    trials = [
        Trial(load=load, slip=slip) for load, slip in zip(normal, rover.wheels.slip, strict=True)
    ]
    steady = run_trials(rover.config.soil, rover.mechanism.wheel, trials, gravity=3.71)
    assert steady.sinkage == approx(rover.wheels.sinkage, rel=0.01)
    assert steady.drawbar.sum() == approx(WEIGHT * math.sin(math.radians(10)), rel=0.02)
    assert steady.drawbar == approx(along, abs=1)


@pytest.mark.slow
def test_a_rover_that_cannot_climb_digs_in_or_slides():
    rover = driven(rover_on(29, soil="dry_sand"), 5, 0.05)
    early = rover.wheels.sinkage.mean()
    assert driven(rover, 100, 0.05).wheels.sinkage.mean() > 2 * early
    assert driven(rover_on(33, soil="dry_sand"), 60, 0.05).pose.x < -0.5
    falling = driven(rover_on(40, soil="dry_sand"), 1, 0.05)
    assert falling.twist[0] < -0.05
    assert (falling.wheels.slip > 1).all()


@pytest.mark.parametrize(
    "twist", [(0.05, 0, 0.02), (0, 0, 0.04), (0, 0.05, 0), (-0.03, 0.03, -0.01)]
)
def test_one_law_gives_every_twist_and_odometry_reads_it_back(twist):
    rover = driven(rover_on(), 20, *twist)
    assert rover.twist[[0, 1, 5]] == approx(twist, abs=0.004)
    assert rover.odometry_twist == approx(twist, abs=3e-4)


@pytest.mark.parametrize(
    "turn_rate",
    [lambda t, _: 0.1 * math.sin(t), lambda _, random: random.normal(0, 0.02)],
    ids=["weave", "noise"],
)
def test_it_rolls_while_it_steers(turn_rate):
    rover, random = rover_on(), np.random.default_rng(0)
    for _ in range(100):
        driven(rover, 0.1, 0.1, 0, turn_rate(rover.time, random))
    assert 0.9 < math.hypot(*rover.pose[:2]) < 1.01


def test_motors_keep_their_limits():
    fast = driven(rover_on(), 15, 3, 0, 1)
    assert abs(fast.wheels.rate).max() == approx(2.0, rel=0.01)
    assert fast.twist[5] / fast.twist[0] == approx(1 / 3, rel=0.1)
    weak = driven(rover_on(15, rover={"wheel_torque": 3}), 5, 0.05)
    assert abs(weak.wheels.torque).max() <= 3
    assert weak.pose.x < 0


def test_motors_work_exceeds_the_height_gained():
    rover = rover_on(10)
    start = rover.pose.z
    gained = WEIGHT * (driven(rover, 60, 0.05).pose.z - start)
    rolled = rover.wheels.torque.sum() * 60 * 0.05 / 0.15
    assert gained < rover.energy == approx(rolled, rel=0.05)


def test_one_side_crosses_a_rock_as_the_linkage_predicts():
    """The pivot is a third of the way from the bogie to the front wheel, so it rises by a third."""
    rover = rover_on(
        terrain={"rocks": [{"x": 1.5, "y": 0.652, "height": 0.2, "radius": 0.4}]}, soil="lete_sand"
    )
    rover.drive(0.05)
    rows = []
    for _ in range(1200):
        rover.advance(0.1)
        hubs = rover.hubs[:, 2].reshape(3, 2)
        rise = (hubs[:, 0] - hubs[:, 1]).mean()
        rows.append(
            (
                rover.pose.roll,
                math.asin(rise / 1.304),
                angle(rover, "left_rocker") + angle(rover, "right_rocker"),
            )
        )
    roll, predicted, differential = np.array(rows).T
    assert rover.pose.x > 3
    assert roll.max() == approx(math.asin(0.2 / 3 / 1.304), rel=0.12)
    assert roll == approx(predicted, abs=math.radians(0.5))
    assert abs(differential).max() < 1e-4


def test_the_belly_strikes_a_tall_rock():
    rover = driven(
        rover_on(terrain={"rocks": [{"x": 1.5, "y": 0, "height": 0.55, "radius": 0.3}]}), 60, 0.05
    )
    assert rover.belly_force > 100
    assert rover.pose.x < 0.75


def test_later_wheels_meet_lower_and_firmer_ground():
    rutted, fresh = (
        driven(rover_on(terrain={"ruts": ruts}, soil="dry_sand"), 200, 0.1)
        for ruts in (True, False)
    )
    assert rutted.wheels.sinkage[4] < 0.7 * fresh.wheels.sinkage[4]
    assert rutted.pose.z - fresh.pose.z < -0.005
    x, y, depth = rutted.ruts().T
    assert x.min() < 0 and x.max() > 19  # kept, long after the window has moved on
    assert abs(abs(y) - 0.652).max() < 0.15
    assert 0.02 < np.median(depth) < 0.04
    assert not len(fresh.ruts())


def test_soil_varies_by_region():
    rover = rover_on(
        terrain={"regions": [{"x": 6, "y": 0, "size": [6, 6], "soil": "mars_simulant"}]}
    )
    firm = driven(rover, 10, 0.1).wheels.sinkage[0]
    soft = driven(rover, 50, 0.1).wheels.sinkage[0]
    assert soft == approx(
        driven(rover_on(soil="mars_simulant"), 50, 0.1).wheels.sinkage[0], rel=0.05
    )
    assert soft > 3 * firm


def test_a_seized_wheel_drags_and_a_free_one_rolls():
    seized, free = rover_on(), rover_on()
    seized.fail_wheel("middle_left", "seized")
    free.fail_wheel("middle_left", "free")
    assert driven(seized, 30, 0.05).wheels.rate[2] == approx(0, abs=1e-3)
    assert driven(free, 30, 0.05).wheels.rate[2] > 0.25
    assert abs(free.wheels.torque[2]) < 0.1
    assert seized.pose.x < 0.9 * free.pose.x


def test_a_joint_command_takes_over_from_a_twist_and_a_bad_one_changes_nothing():
    rover = driven(rover_on(), 2, 0.05)
    with pytest.raises(InputError, match="valid: front_left_wheel"):
        rover.command(velocities={"front_left_wheel": 1, "tail": 1})
    with pytest.raises(InputError, match="finite"):
        rover.command(velocities={"front_left_wheel": math.nan})
    rover.advance(1)
    assert rover.wheels.rate == approx([0.05 / 0.15] * 6, rel=0.02)
    rover.command(
        positions={**dict.fromkeys(rover.mechanism.groups["steering"], 0.3), "mast_tilt": 9}
    )
    rover.advance(5)
    assert rover.wheels.rate == approx([0] * 6, abs=1e-3)
    assert rover.wheels.steer == approx([0.3] * 6, abs=0.005)
    assert angle(rover, "mast_tilt") == approx(1.5, abs=0.005)


def test_the_result_does_not_depend_on_how_time_is_cut():
    whole, pieces = driven(Rover(), 60, 0.2, 0, 0.02), driven(Rover(), 0, 0.2, 0, 0.02)
    for _ in range(600):
        pieces.advance(0.1)
        pieces.ruts()
    assert whole.pose == pieces.pose


def test_halving_the_step_hardly_changes_slip():
    slips = [
        driven(rover_on(10, soil="lunar", step=step), 30, 0.2).wheels.slip.mean()
        for step in (0.005, 0.0025)
    ]
    assert abs(slips[0] - slips[1]) < 0.001


def test_divergence_stops_with_a_message():
    rover = rover_on()
    rover._data.mj_data.qvel[0] = math.nan
    with pytest.raises(SimulationError, match="diverged"):
        rover.advance(1)
