"""The suspension's manoeuvres, and navigation."""

import math

import numpy as np
import pytest
from pytest import approx
from support.rovers import WEIGHT, driven, rover_on

from sim_nodes import RefusedError
from sim_nodes.core.share import config_folder
from sim_nodes.rover import WHEELS, Rover, RoverConfig, modes
from sim_nodes.rover.modes import perform
from sim_nodes.rover.navigation import NavigatorConfig, goto
from sim_nodes.studies import load_scenario
from sim_nodes.studies.analysis.figures import climb


@pytest.mark.parametrize("height", [-0.09, 0.05, 0.25])
def test_the_body_goes_to_its_height_and_stays_level(height):
    rover = rover_on()
    start = rover.pose.z
    perform(rover, modes.lift_body(rover, height))
    assert rover.pose.z - start == approx(height, abs=0.005)
    assert abs(rover.pose.pitch) < math.radians(1.5 if height > 0.2 else 1)


@pytest.mark.parametrize("wheel", ["middle_left", "middle_right", "front_left"])
def test_a_lifted_wheel_carries_nothing(wheel):
    rover = rover_on()
    perform(rover, modes.lift_wheel(rover, wheel))
    rover.advance(3)
    assert rover.wheels.load[WHEELS.index(wheel)] == 0
    assert rover.wheels.load.sum() == approx(WEIGHT, rel=0.005)
    perform(rover, modes.lower_wheel(rover))
    assert rover.wheels.load.min() > 80


def test_lifting_a_seized_wheel_lets_it_drive_on_five():
    dragging, lifted = rover_on(), rover_on()
    for rover in (dragging, lifted):
        rover.fail_wheel("middle_left", "seized")
    perform(lifted, modes.lift_wheel(lifted, "middle_left"))
    assert driven(lifted, 60, 0.05).pose.x > 2.8 > 1.1 * driven(dragging, 60, 0.05).pose.x
    assert lifted.wheels.load[2] == 0


@pytest.mark.parametrize(
    ("slope", "request_", "reason"),
    [
        (0, lambda rover: modes.lift_body(rover, 0.5), "limits"),
        (28, lambda rover: modes.lift_body(rover, 0.27), "would tip"),
        (0, lambda rover: modes.lift_wheel(rover, "rear_left"), "would tip"),
        (0, lambda rover: modes.lift_wheel(rover, "middle_left", 0.9), "limits"),
        (0, modes.lower_wheel, "no wheel is lifted"),
    ],
)
def test_what_is_unsafe_or_out_of_reach_is_refused(slope, request_, reason):
    with pytest.raises(RefusedError, match=reason):
        request_(rover_on(slope))


@pytest.mark.parametrize(("start", "aim"), [(modes.creep, 5), (goto, [(5, 0)])])
def test_a_cancelled_mode_leaves_the_brakes_on(start, aim):
    rover = rover_on()
    mode = start(rover, aim)
    for _ in range(60):
        next(mode)
        rover.advance(modes.PERIOD)
    assert abs(rover.joints.velocity).max() > 0.01
    mode.close()
    rover.advance(3)
    assert abs(rover.joints.velocity).max() < 1e-3


@pytest.mark.slow
def test_creep_climbs_slopes_that_rolling_cannot():
    """No measurement checks by how much. Neither climbs at the soil's angle of repose."""
    assert climb("creep", 20) > 2 * climb("rolling", 20) > 0
    assert climb("creep", 32) < 0.02


@pytest.mark.slow
def test_creep_frees_a_rover_that_has_dug_itself_in():
    log = load_scenario(config_folder() / "scenarios/dig_in_and_creep_out.yaml").run().log
    stuck = np.flatnonzero(log["step"] == 0)[-1]
    assert log["x"][stuck] < 0.4 and log["belly_force"][:stuck].max() > 100
    assert log["x"][-1] > log["x"][stuck] + 2
    sinkage = np.mean([log[f"sinkage_{wheel}"] for wheel in WHEELS], axis=0)
    assert sinkage[-1] < 0.6 * sinkage[stuck]
    assert log["belly_force"][-100:].mean() < 10  # it may still brush the heaps that it dug


def travel(rover, goals, **settings):
    poses, tallest = [], 0.0
    for _ in goto(rover, goals, NavigatorConfig(**settings)):
        rover.advance(modes.PERIOD)
        assert rover.time < 2000, "it neither arrives nor gives up"
        poses.append(rover.pose)
        tallest = max(tallest, rover.tallest_rock)
    return np.array(poses), tallest


@pytest.mark.slow
def test_it_reaches_seeded_goals_in_a_rock_field():
    misses, seed = [], 0
    while len(misses) < 10:
        rover = Rover(
            RoverConfig.parse({"terrain": {"seed": (seed := seed + 1), "rock_density": 0.1}})
        )
        goal = 12 * np.array([math.cos(seed), math.sin(seed)])
        try:
            goto(rover, [tuple(goal)])
        except RefusedError:
            continue
        poses, tallest = travel(rover, [tuple(goal)], speed=0.15)
        assert abs(poses[:, 3:5]).max() < math.radians(25)
        assert tallest <= 0.12
        misses.append(math.dist(goal, rover.pose[:2]))
    assert max(misses) < 0.1


@pytest.mark.parametrize("name", ["mars_gale.tif", "moon_south_pole.tif"])
@pytest.mark.slow
def test_it_navigates_100_m_of_real_ground(shared, name):
    rover = Rover(RoverConfig.parse({"terrain": {"file": shared / "data/terrain" / name}}))
    travel(rover, [(-80, -60)], speed=0.2)
    assert math.dist((-80, -60), rover.pose[:2]) < 0.1


def test_it_holds_its_line_across_a_slope_only_if_it_knows_its_true_pose():
    errors = []
    for source in ("ground_truth", "odometry"):
        rover = rover_on(14, soil="utopia", start={"yaw_deg": 90})
        errors.append(abs(travel(rover, [(0, 8)], pose_source=source)[0][:, 0]).max())
    assert errors[0] < errors[1] / 3 and errors[1] > 0.8


def test_it_passes_each_point_of_a_path():
    poses, _ = travel(rover_on(), [(3, 0), (3, 3), (0, 3)], speed=0.15)
    assert (
        max(np.hypot(*(poses[:, :2] - point).T).min() for point in [(3, 0), (3, 3), (0, 3)]) < 0.5
    )


def test_it_goes_around_soil_too_soft_for_the_slope():
    rover = rover_on(12, {"regions": [{"x": 6, "y": 0, "radius": 2, "soil": "mars_simulant"}]})
    poses, _ = travel(rover, [(12, 0)], speed=0.15)
    assert np.hypot(poses[:, 0] - 6, poses[:, 1]).min() > 2.5


def test_it_backs_out_when_a_rock_that_it_ignored_stops_it():
    rover = rover_on(terrain={"rocks": [{"x": 3, "y": 0, "height": 0.6, "radius": 0.35}]})
    poses, _ = travel(rover, [(7, 0)], max_rock=1, speed=0.1)
    assert (np.maximum.accumulate(poses[:, 0]) - poses[:, 0]).max() > 0.8
    assert math.dist((7, 0), rover.pose[:2]) < 0.1


def test_it_says_why_a_goal_cannot_be_reached():
    ring = [
        {"x": 9 + 3 * math.cos(a), "y": 3 * math.sin(a), "height": 0.5}
        for a in np.arange(0, 6.3, 0.5)
    ]
    rover = rover_on(terrain={"rocks": ring})
    for goal, reason in [
        ((9, 0), "no route"),
        ((6, 0), "too near a rock"),
        ((9000, 0), "over 3000 m"),
    ]:
        with pytest.raises(RefusedError, match=reason):
            goto(rover, [goal])
    with pytest.raises(RefusedError, match="too steep"):
        goto(rover_on(25), [(5, 0)])


def test_a_turn_on_the_spot_is_not_taken_for_being_stuck():
    rover = rover_on()
    modes.perform(rover, goto(rover, [(1.2, -1.2)], NavigatorConfig(speed=0.2)))
    assert rover.time < 20
