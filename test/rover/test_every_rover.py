"""One contract, over every built-in layout, some made-up URDFs and every reference robot."""

import math
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from pytest import approx
from support import robots
from support.rovers import angle, driven, rover_on

from sim_nodes import RefusedError
from sim_nodes.rover import Rover, RoverConfig, modes
from sim_nodes.rover.navigation import NavigatorConfig, goto
from sim_nodes.studies.scenarios.loading import parse_scenario

LAYOUTS = {
    "zhurong": {},
    "scarecrow": {"preset": "scarecrow"},
    "scarab": {"preset": "scarab"},
    "1 kg": {"suspension": "rigid", "steering": "skid", "mass": 1},
    "3000 kg": {"suspension": "rocker_bogie", "axles": 4, "mass": 3000},
    "rigid 3": {"suspension": "rigid", "axles": 3, "steering": "corners", "mass": 60},
    "rigid 4": {"suspension": "rigid", "axles": 4, "mass": 500},
    "rocker": {
        "suspension": "rocker",
        "mass": 30,
        "payloads": [{"mass": 5, "position": [0.1, 0, 0.3]}],
    },
    "small active": {"suspension": "active", "mass": 8},
    "three bogies": {"robot_description": robots.three_bogies()},
    "tractor": {"robot_description": robots.tractor()},
    "sideways": {"robot_description": robots.sideways("abcd"), "forward": "-y"},
}
FILES = {
    "leo": "leo_description/urdf/leo.urdf",
    "jackal": "jackal_description/urdf/jackal.urdf",
    "husky": "husky_description/urdf/husky.urdf",
    "sawppy": "rover_description/robots/sawppy.urdf",
    "curiosity": "simulation/models/curiosity_path/urdf/curiosity.urdf",
}


@pytest.fixture(params=[*LAYOUTS, *FILES])
def described(request):
    if request.param in LAYOUTS:
        return LAYOUTS[request.param]
    return {"urdf": request.getfixturevalue("shared") / "data/robots" / FILES[request.param]}


def stated_mass(described):
    text = (
        described["urdf"].read_bytes()
        if "urdf" in described
        else described.get("robot_description")
    )
    if text:
        return sum(
            float(mass.get("value")) for mass in fromstring(text).findall("link/inertial/mass")
        )
    preset = {"scarecrow": 340, "scarab": 400}.get(described.get("preset"), 240)
    return described.get("mass", preset) + sum(p["mass"] for p in described.get("payloads", ()))


@pytest.mark.slow
def test_it_parks_on_ten_degrees_and_its_wheels_carry_its_weight(described):
    rover = rover_on(10, rover=described)
    start = rover.pose
    rover.advance(60)
    assert math.dist(start[:3], rover.pose[:3]) < 0.002
    assert rover.wheels.load.sum() == approx(stated_mass(described) * 3.71, rel=0.005)
    assert math.degrees(rover.pose.pitch) == approx(-10, abs=2)
    assert rover.trouble is None


@pytest.mark.slow
def test_it_drives_forward_and_turns_both_ways_within_its_limits(described):
    rover = driven(rover_on(rover=described), 20, 0.08)
    assert (rover.pose.x, rover.pose.y) == approx((1.55, 0), abs=0.2)
    assert rover.odometry[0] == approx(1.6, abs=0.03)
    assert (rover.wheels.rate > 0).all()
    for twist in [(0.05, 0, 0.05), (0.05, 0, -0.05), (0, 0, 0.06), (0, 0, -0.06)]:
        before = driven(rover, 4, *twist).pose.yaw
        assert 0.15 < (driven(rover, 10, *twist).pose.yaw - before) / (10 * twist[2]) < 1.1
        assert rover.odometry_twist[2] == approx(twist[2], rel=0.25)
        for body in rover.mechanism.bodies[1:]:
            low, high = body.limits or (-math.inf, math.inf)
            assert low - 0.02 < angle(rover, body.joint) < high + 0.02


@pytest.mark.parametrize("ground", ["gale", "hills"])
@pytest.mark.slow
def test_it_reaches_a_goal(described, ground, request):
    terrain = {"seed": 1, "relief": 0.7, "rock_density": 0}
    if ground == "gale":
        terrain = {"file": request.getfixturevalue("shared") / "data/terrain/mars_gale.tif"}
    rover = Rover(RoverConfig.parse({"rover": described, "terrain": terrain}))
    modes.perform(rover, goto(rover, [(6, -4)], NavigatorConfig(speed=0.12)))
    assert math.dist(rover.pose[:2], (6, -4)) < 0.06
    assert rover.time < 200


@pytest.mark.parametrize(
    "ground",
    [{}, {"steps": [{"x": 0, "y": 0, "size": [9, 9], "height": 0.1}]}],
    ids=["soil", "rigid"],
)
@pytest.mark.slow
def test_dropped_from_a_metre_it_settles_without_gaining_energy(described, ground):
    rover = rover_on(terrain=ground, rover=described, start={"drop": 1})
    masses = np.array([body.mass for body in rover.mechanism.bodies])
    data, heights = rover._data.mj_data, []
    for _ in range(1500):
        rover.advance(0.01)
        velocity = rover._data.bodies.qvel[:3]
        heights.append(masses @ data.xipos[1:, 2] / masses.sum())
    landed = np.argmin(heights[:120])
    assert heights[0] - heights[-1] == approx(1, abs=0.08)
    assert max(heights[landed:]) < heights[0] - 0.2
    assert abs(velocity).max() < 0.005
    assert rover.trouble is None
    assert rover.wheels.load.sum() == approx(masses.sum() * 3.71, rel=0.02)


@pytest.mark.parametrize("roll", [2.2, math.pi])
@pytest.mark.slow
def test_tipped_over_it_lies_on_the_ground_and_says_so(described, roll):
    rover = rover_on(rover=described)
    rover.set_pose(0, 0, roll=roll, drop=0.05)
    rover.advance(90)
    data = rover._data.mj_data
    assert rover.trouble == "overturned"
    assert abs(rover.twist).max() < 0.02
    assert rover._data.bodies.wrenches[:, 2].sum() == approx(rover.mechanism.mass * 3.71, rel=0.03)
    assert data.xpos[1:, 2].min() > -0.1 * rover.mechanism.reach


@pytest.mark.parametrize("name", ["scarab", "rocker", "leo"])
def test_a_rocker_rovers_body_pitches_by_the_mean_of_its_rockers(name, request):
    described = LAYOUTS.get(name) or {
        "urdf": request.getfixturevalue("shared") / "data/robots" / FILES[name]
    }
    mechanism = RoverConfig.parse({"rover": described}).mechanism
    radius, (ahead, left, _) = mechanism.wheel.radius, mechanism.hubs[0]
    rock = {"x": ahead + 3 * radius, "y": left, "height": radius / 2, "radius": 3 * radius}
    rover = rover_on(terrain={"rocks": [rock]}, rover=described)
    rover.drive(radius / 3)
    rows = []
    for _ in range(200):
        rover.advance(0.1)
        spans = rover.hubs[:2] - rover.hubs[2:]
        rows.append((rover.pose.pitch, *-np.arcsin(spans[:, 2] / np.linalg.norm(spans, axis=1))))
    body, *sides = np.degrees(rows).T
    assert abs(sides[0] - sides[1]).max() > 3
    assert body == approx(np.mean(sides, axis=0), abs=0.2)


def test_a_mode_that_it_lacks_is_refused_with_the_reason():
    rover = rover_on(rover="scarecrow")
    for mode in (
        lambda: modes.creep(rover, 1),
        lambda: modes.lift_body(rover, 0.1),
        lambda: modes.lift_wheel(rover, "front_left"),
    ):
        with pytest.raises(RefusedError, match="no active suspension"):
            mode()


def test_a_small_active_rover_creeps():
    rover = rover_on(rover=LAYOUTS["small active"])
    modes.perform(rover, modes.creep(rover, 2))
    assert rover.pose.x > 0.1


def test_the_ghost_is_where_any_rover_will_be():
    scenario = {"kind": "remote_drive", "rover": LAYOUTS["tractor"], "terrain": {"slope_deg": 3}}
    summary = parse_scenario(scenario | {"goal": {"x": 4, "y": 1}, "delay": 2}).run().summary
    assert summary["arrived"] and summary["max_shown_error"] < 0.03


def test_a_centre_of_mass_and_a_payload_share_the_load_as_a_lever_does():
    layout = {"suspension": "rocker", "mass": 100, "wheelbase": 1, "centre_of_mass": [0.1, 0, 0]}
    rover = rover_on(
        soil="lete_sand", rover=layout | {"payloads": [{"mass": 20, "position": [-0.2, 0, 0.1]}]}
    )
    assert rover.wheels.load[:2].sum() == approx(3.71 * (100 * 0.6 + 20 * 0.3), rel=0.01)
