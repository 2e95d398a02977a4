"""Cameras against photometry's closed forms, and against OpenCV as their client."""

import math
import re
import runpy

import numpy as np
import pytest
from pytest import approx
from rosbags.highlevel import AnyReader
from support import ROOT
from support.rovers import rover_on

from sim_nodes import InputError
from sim_nodes.rover import Rover
from sim_nodes.studies import load_scenario
from sim_nodes.studies.runner import run_into_bag

EYE = {"type": "camera", "name": "eye", "position": [3, 0, 1], "size": [64, 48], "colour": False}
DOWN = EYE | {"rpy_deg": [0, 90, 0], "gamma": 1, "full_well": 0}
MOON = {"site": {"body": "moon"}}


def pixels(sensor, **world):
    return rover_on(rover={"sensors": [sensor]}, **world).sense("eye").pixels.astype(float)


def chandrasekhar(w, x):
    """His H function, by iterating its integral equation."""
    nodes, h = (np.arange(200) + 0.5) / 200, np.ones(200)
    for _ in range(30):
        h = 1 / (1 - w / 2 * nodes * (h / (nodes[:, None] + nodes)).mean(axis=1))
    return 1 / (1 - w / 2 * x * (h / (x + nodes)).mean())


def hapke(i, e, psi):
    """Equations 12.46 to 12.55 of Hapke (2012), one case at a time."""
    w, b, c, surge, h = 0.32357, 0.23955, 0.30452, 1.80238, 0.07145
    t = math.tan(math.radians(23.4))
    chi, f, s2 = (
        (1 + math.pi * t * t) ** -0.5,
        math.exp(-2 * math.tan(psi / 2)),
        math.sin(psi / 2) ** 2,
    )
    (e1i, e2i), (e1e, e2e) = (
        (math.exp(-2 / math.pi / t / math.tan(a)), math.exp(-1 / math.pi / (t * math.tan(a)) ** 2))
        for a in (i, e)
    )
    eta_i = chi * (math.cos(i) + math.sin(i) * t * e2i / (2 - e1i))
    eta_e = chi * (math.cos(e) + math.sin(e) * t * e2e / (2 - e1e))
    if i <= e:
        below, least = 2 - e1e - psi / math.pi * e1i, math.cos(i) / eta_i
        tilts = math.cos(psi) * e2e + s2 * e2i, e2e - s2 * e2i
    else:
        below, least = 2 - e1i - psi / math.pi * e1e, math.cos(e) / eta_e
        tilts = e2i - s2 * e2e, math.cos(psi) * e2i + s2 * e2e
    mu0, mu = (
        chi * (math.cos(a) + math.sin(a) * t * k / below)
        for a, k in zip((i, e), tilts, strict=True)
    )
    shadowing = mu / eta_e * math.cos(i) / eta_i * chi / (1 - f + f * chi * least)
    g = math.acos(min(math.cos(i) * math.cos(e) + math.sin(i) * math.sin(e) * math.cos(psi), 1))
    p = sum(
        (1 + k * c) / 2 * (1 - b * b) / (1 - 2 * k * b * math.cos(g) + b * b) ** 1.5
        for k in (1, -1)
    )
    h0, h1 = (chandrasekhar(w, m) for m in (mu0, mu))
    bracket = p * (1 + surge / (1 + math.tan(g / 2) / h)) + h0 * h1 - 1
    return w / (4 * math.pi) * mu0 / (mu0 + mu) * bracket * shadowing


@pytest.mark.slow
def test_the_moons_brightness_against_phase_angle_is_hapkes():
    """The same far patch is seen each time, through pixels too wide for its mottling."""
    eye = DOWN | {"position": [40, 0, 500], "rpy_deg": [0, 50, 0], "size": [1, 1], "fov_deg": 1}
    eye["range"] = [1, 900]
    for elevation, azimuth in (
        (50, 270),
        (45, 270),
        (30, 270),
        (10, 270),
        (80, 270),
        (40, 200),
        (50, 90),
        (15, 90),
        (5, 0),
    ):
        azimuth_from_eye = abs(math.remainder(math.radians(azimuth - 270), math.tau))
        radiance = 1361 * hapke(
            math.radians(90 - elevation), math.radians(40), azimuth_from_eye * (1 - 1e-9)
        )
        sun = {"elevation_deg": elevation, "azimuth_deg": azimuth}
        assert pixels(eye | {"exposure": 0.8 * 110 / radiance}, sun=sun, **MOON) == approx(
            0.8 * 255, rel=0.02
        )


def test_the_moon_is_grey_under_black_and_mars_is_red_with_lit_shadows():
    wall = {"terrain": {"steps": [{"x": 3, "y": 5, "size": [200, 0.2], "height": 4}]}}
    eye = EYE | {"colour": True, "rpy_deg": [0, 10, -90]}
    for body in ("moon", "mars"):
        lit, shaded = (
            pixels(eye, site={"body": body}, sun={"azimuth_deg": a, "elevation_deg": 20}, **wall)
            for a in (170, 0)
        )
        red, _, blue = lit[-8:].mean(axis=(0, 1))
        if body == "moon":
            assert red == approx(blue, rel=0.05) and red > 50
            assert not shaded[:10].any() and not shaded[-8:].any()
        else:
            assert red > 1.8 * blue and shaded[:10].min() > 60
            assert 0.5 < shaded[-8:].mean() / lit[-8:].mean() < 0.95


def test_brightness_follows_the_irradiance_and_shot_noise_its_root():
    bright, dim = (pixels(DOWN, sun={"irradiance": each}) for each in (600, 150))
    assert dim.mean() == approx(bright.mean() / 4, rel=0.02)
    assert pixels(DOWN | {"exposure": 4}, sun={"irradiance": 150}) == approx(bright, abs=1)
    assert pixels(DOWN | {"auto_exposure": True}, sun={"irradiance": 3}).mean() == approx(46, abs=1)
    noise = pixels(DOWN | {"full_well": 200}, sun={"irradiance": 600}) - bright
    assert noise.std() == approx(255 * math.sqrt(bright.mean() / 255 / 200), rel=0.05)


def test_at_night_only_a_lamp_shows_anything_and_by_the_inverse_square():
    night = {"sun": {"elevation_deg": -20}, "site": {"body": "mars"}}
    assert not pixels(EYE | {"colour": True}, **night).any()
    narrow = DOWN | {"size": [1, 1], "fov_deg": 170}
    near, far = (
        pixels(narrow | {"lamps": [{"intensity": 900, "position": [-back, 0, 0]}]}, **night).item()
        for back in (0, 1.38)
    )
    albedo = np.array([0.72, 0.5, 0.34]) ** 2.2 @ (0.299, 0.587, 0.114)
    assert near == approx(255 * 900 / 1.39**2 * albedo / math.pi / 125, rel=0.03)
    assert far == approx(near / 4, rel=0.04)


def test_opencv_projects_each_distorted_ray_onto_its_own_pixel():
    cv2 = pytest.importorskip("cv2")
    lens = [-0.25, 0.08, 0.004, -0.003, 0.01]
    eye = EYE | {"distortion": lens, "intrinsics": [50, 55, 30, 25]}
    camera = rover_on(rover={"sensors": [eye]}).mechanism.sensors["eye"]
    found = cv2.projectPoints(camera.rays, np.zeros(3), np.zeros(3), camera.matrix, np.array(lens))[
        0
    ]
    assert found[:, 0] == approx(np.indices((48, 64)).reshape(2, -1).T[:, ::-1], abs=1e-6)
    with pytest.raises(InputError, match="folds"):
        pixels(EYE | {"distortion": [-2, 0, 0, 0, 0]})


def test_labels_agree_with_depth_and_each_rock_keeps_its_number_and_its_own_colour():
    view = {"position": [0, 0, 2], "rpy_deg": [0, 25, 0], "size": [160, 120], "range": [0.01, 30]}
    sensors = [
        view | {"type": k, "name": k} for k in ("camera", "depth_camera", "segmentation_camera")
    ]
    step = {"x": 5, "y": 2, "size": [1, 1], "height": 0.5}
    rover = rover_on(terrain={"rock_density": 0.5, "steps": [step]}, rover={"sensors": sensors})
    picture, depth, labels = (rover.sense(each["name"]) for each in sensors)
    assert np.array_equal(labels.classes > 0, np.isfinite(depth.pixels))
    pose = rover.link_pose("depth_camera_sensor_optical")
    heights = depth.points @ pose[2, :3] + pose[2, 3]
    classes = labels.classes[labels.classes > 0]
    assert abs(heights[classes == 1]).max() < 1e-3 and heights[classes >= 3].min() > -1e-3
    assert {*classes} == {1, 3, 4, 5}
    assert np.array_equal(labels.instances > 0, labels.classes >= 3)
    numbers, counts = np.unique(labels.instances[labels.classes == 3], return_counts=True)
    colours = np.array(
        [picture.pixels[labels.instances == n].mean(axis=0) for n in numbers[counts > 20]]
    )
    redness, soil = colours[:, 0] / colours[:, 2], picture.pixels[labels.classes == 1].mean(axis=0)
    assert redness.min() < 0.75 * soil[0] / soil[2] < 0.85 * redness.max()
    rover.set_pose(-0.5, 0.1)
    assert {*numbers[counts > 60]} <= {*rover.sense("segmentation_camera").instances.ravel()}


@pytest.mark.slow
@pytest.mark.rays
def test_opencvs_stereo_matcher_finds_the_depth_from_a_bag_alone(shared, tmp_path):
    cv2 = pytest.importorskip("cv2")
    scenario = load_scenario(shared / "scenarios/moon_stereo.yaml")
    run_into_bag(scenario.replace(steps=[{"do": "park", "seconds": 0.1}]), tmp_path / "bag")
    with AnyReader([tmp_path / "bag"]) as bag:
        first = {c.topic: bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages()}
    left, right = (
        first[f"/navcam/{side}/image_raw"].data.reshape(480, 640) for side in ("left", "right")
    )
    matcher = cv2.StereoSGBM.create(0, 112, 9, P1=100, P2=1000, uniquenessRatio=10)
    disparity = matcher.compute(left, right) / 16
    depth = -first["/navcam/right/camera_info"].p[3] / np.where(disparity > 0, disparity, np.nan)
    eye = scenario.rover.sensors[1].model_dump(include={"position", "rpy_deg", "size"})
    rover = Rover(
        scenario.world.replace(rover={"sensors": [eye | {"type": "depth_camera", "name": "d"}]})
    )
    true = rover.sense("d").pixels[:, 112:]
    errors = np.nan_to_num(abs(depth[:, 112:] / true - 1), nan=1)[true < 5]
    assert np.median(errors) < 0.02
    assert first["/labels/instances"].encoding == "32SC1"


@pytest.mark.slow
def test_the_example_of_visual_odometry_measures_slip(capsys):
    pytest.importorskip("cv2")
    runpy.run_path(str(ROOT / "examples/visual_odometry.py"))
    seen, true = map(float, re.findall(r"-?\d\.\d+", capsys.readouterr().out))
    assert true > 0.1 and seen == approx(true, abs=0.02)


def test_what_is_nearer_than_the_least_range_is_not_seen_through():
    walls = {"steps": [{"x": x, "y": 0, "size": [0.1, 9], "height": 3} for x in (3.3, 6)]}
    sensors = [
        {"type": kind, "name": kind, "position": [3, 0, 1], "range": [0.5, 10]} | keys
        for kind, keys in (("lidar", {"azimuth_deg": [-9, 9]}), ("depth_camera", {"size": [8, 8]}))
    ]
    rover = rover_on(terrain=walls, rover={"sensors": sensors})
    assert np.isneginf(rover.sense("lidar").ranges).all()
    assert np.isneginf(rover.sense("depth_camera").pixels).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_hazard_lidar_keeps_the_rocks_and_drops_the_hills_and_its_own_rover(seed):
    lidar = {
        "type": "hazard_lidar",
        "name": "h",
        "position": [0.9, 0, 0.7],
        "rings": 96,
        "window": 1.2,
    }
    terrain = {"slope_deg": None, "seed": seed, "rock_density": 0.3}
    rover = rover_on(terrain=terrain, rover={"sensors": [lidar]})
    pose, rocks = rover.link_pose("h_sensor"), rover.terrain.rocks((-8, -8, 8, 8))
    points = rover.sense("h").points @ pose[:2, :3].T + pose[:2, 3]
    on = np.linalg.norm(points[:, None] - rocks[:, :2], axis=2) < rocks[:, 3] + 0.02
    ahead = (rocks[:, 4] > 0.12) & (rocks[:, 0] > 1) & (np.hypot(*rocks[:, :2].T) < 4.5)
    assert ahead.any() and on.any(axis=0)[ahead].all() and on.any(axis=1).all()


@pytest.mark.parametrize(("length", "depth"), [(0.7, 0.3), (8, 2)])
def test_a_hazard_lidar_marks_a_hole_and_a_drop_and_nothing_short_of_them(length, depth):
    lidar = {"type": "hazard_lidar", "name": "h", "position": [0.9, 0, 0.7], "rings": 96}
    pit = {"x": 2.5 + length / 2, "y": 0, "size": [length, length], "depth": depth}
    rover = rover_on(terrain={"trenches": [pit]}, rover={"sensors": [lidar]})
    pose = rover.link_pose("h_sensor")
    x, y = (rover.sense("h").points @ pose[:2, :3].T + pose[:2, 3]).T
    assert x.min() > 2 and 2.4 < x[abs(y) < 0.2].min() < 3.3
