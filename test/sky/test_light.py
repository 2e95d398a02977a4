"""The sun, the Earth and their shadows, against others' ephemerides and closed forms."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
import rasterio
from pytest import approx
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter, map_coordinates
from support import maps

from sim_nodes import InputError
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.sky.horizon import HeightGrid, Horizon
from sim_nodes.sky.light import disc_share
from sim_nodes.teleop.driving.ghost import RoverTelemetry
from sim_nodes.teleop.driving.scheme import DrivingScheme
from sim_nodes.teleop.driving.stick import DrivingConfig

MOON = 1737400
EQUATOR = {"body": "moon", "time": "2027-02-16", "latitude_deg": 0, "longitude_deg": 0}
MARS = {"body": "mars", "time": "2030-01-01", "latitude_deg": 18, "longitude_deg": 77}


def sky_of(**world):
    config = RoverConfig.parse({"terrain": {"slope_deg": 0}} | world)
    return config.make_sky(config.make_terrain())


def test_the_sun_and_the_earth_are_where_skyfield_has_them():
    """benchmarks/sky.py writes these rows."""
    rows = list(csv.DictReader(Path(__file__).with_name("skyfield.csv").read_text().splitlines()))
    assert len(rows) == 24
    for row in rows:
        place = {f"{key}_deg": row[key] for key in ("latitude", "longitude")}
        if row["body"] == "mars":  # the row gives the vertical: find where the ellipsoid has it
            normal = math.radians(float(row["latitude"]))
            turns = np.linspace(-math.pi / 2, math.pi / 2, 20_001)
            out, up = 3396.19 * np.cos(turns), 3376.2 * np.sin(turns)
            highest = np.argmax(out * math.cos(normal) + up * math.sin(normal))
            place["latitude_deg"] = math.degrees(math.atan2(up[highest], out[highest]))
        sky = sky_of(site={"body": row["body"], "time": row["time"], **place})
        for name, seen in (("sun", sky.sun(0)), ("earth", sky.earth(0))):
            azimuth, elevation = (
                math.radians(float(row[f"{name}_{k}"])) for k in ("azimuth", "elevation")
            )
            way = [math.sin(azimuth), math.cos(azimuth), math.tan(elevation)]
            assert math.dist(seen.direction, np.multiply(way, math.cos(elevation))) < math.radians(
                0.1
            )


def test_on_earth_the_noon_sun_of_a_solstice_is_south_at_its_known_height():
    site = {"body": "earth", "time": "2024-06-20 12:02", "latitude_deg": 51.48, "longitude_deg": 0}
    sun = sky_of(site=site).sun(0)
    assert np.degrees([sun.azimuth, sun.elevation]) == approx([180, 90 - 51.48 + 23.44], abs=0.3)


@pytest.mark.parametrize(
    "time",
    [
        *("2027-02-16T00:00:00Z", "2027-02-16", "2027-02-16 02:00+02:00", "2027-02-16 00:00 utc"),
        *("2027-047T00:00:00", "2027-047 // 00:00", "2027:047:00:00:00", "2027 FEB 16 00:00:00.0"),
        *("2027/02/16 02:00 +02:00", "16 February 2027", "Feb 15, 2027 7:00 pm UTC-5"),
        *("16.02.2027", "2/16/2027", "20270216T000000Z", "2027-Feb-16 00:00"),
        *("JD 2461452.5", "2461452.500 JDUTC", "mjd 61452"),
    ],
)
def test_a_time_as_people_write_it(time):
    assert sky_of(site=EQUATOR | {"time": time}).sun(0)[1:] == sky_of(site=EQUATOR).sun(0)[1:]


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        ({"site": {"body": "moon", "time": "2027-02-16"}}, "needs latitude_deg"),
        ({"site": EQUATOR | {"time": 2027}}, "must be a date"),
        ({"site": EQUATOR | {"time": "02/03/2027"}}, "could be 03 February or 02 March"),
        ({"site": EQUATOR | {"time": "2027-366"}}, "has no day 366"),
        ({"site": EQUATOR | {"time": "2027-13-02"}}, "must be a date"),
        ({"site": EQUATOR | {"time": "Feb 2027"}}, "must be a date"),
        ({"site": EQUATOR | {"time": "27-02-16"}}, "all of its year"),
        ({"site": EQUATOR | {"time": "2027-02-16 12:00 CST"}}, "CST, is not known"),
        ({"site": EQUATOR, "sun": {"elevation_deg": 3}}, "moves it"),
    ],
)
def test_an_unclear_site_is_refused(world, reason):
    with pytest.raises(InputError, match=reason):
        sky_of(**world)


def test_a_site_sets_gravity_unless_that_is_given():
    config = RoverConfig.parse({"site": {"body": "Moon"}})
    assert (config.gravity, config.replace(site={"body": "earth"}).gravity) == (1.62, 9.81)
    assert config.replace(gravity=2).gravity == 2


def test_a_polar_map_gives_its_place_and_north_is_away_from_the_pole(tmp_path):
    crs = f"+proj=stere +lat_0=-90 +lat_ts=-90 +R={MOON}"
    east = 2 * MOON * math.tan(math.radians(2.5))
    grid = Affine(5, 0, east - 102.5, 0, -5, 102.5)
    path = maps.write(tmp_path / "p.tif", np.zeros((41, 41)), crs=crs, transform=grid)
    mapped = sky_of(site={"body": "moon", "time": "2027-02-16"}, terrain={"file": path}).sun(0)
    given = sky_of(site=EQUATOR | {"latitude_deg": -85, "longitude_deg": 90}).sun(0)
    assert mapped[1:] == approx(given[1:])
    assert mapped.direction[:2] == approx([given.direction[1], -given.direction[0]], abs=1e-6)
    with pytest.raises(InputError, match="radius 1737 km"):
        sky_of(site={"body": "mars", "time": "2027-02-16"}, terrain={"file": path})


def test_a_far_ridge_sinks_with_the_curvature_and_hides_half_the_disc(tmp_path):
    heights = np.zeros((9, 401))
    heights[:, 390:] = 700
    np.save(path := tmp_path / "ridge.npy", heights)
    skyline = math.degrees(math.atan(700 / 19_000 - 19_000 / (2 * MOON)))
    shares = []
    for above in (-0.3, 0, 0.133, 0.3):
        sun = {"azimuth_deg": 90, "elevation_deg": skyline + above}
        sky = sky_of(site={"body": "moon"}, sun=sun, terrain={"file": path, "pixel_size": 100})
        shares.append(sky.visible(sky.sun(0), (0, 0, 0.01)))
    assert shares == approx([0, 0.5, 2 / 3 + 3**0.5 / (4 * math.pi), 1], abs=0.025)


@pytest.mark.parametrize("hours", [0, 60, 100])
def test_shadows_on_the_polar_map_are_those_of_rays_over_a_sphere(shared, hours):
    path = shared / "data/terrain/moon_south_pole.tif"
    site = {"body": "moon", "time": "2027-02-16", "after_hours": hours}
    sky = sky_of(site=site, terrain={"file": path})
    with rasterio.open(path) as file:
        heights = file.read(1).astype(float)
    pixel = sky.terrain.extent[2] / 99.5
    x, y = pixel * (np.mgrid[2:198:3, 2:198:3].reshape(2, -1) - 99.5)

    def ground(x, y):
        return map_coordinates(heights, [99.5 - y / pixel, 99.5 + x / pixel], order=1, cval=-1e4)

    start = np.column_stack([x, y, np.sqrt((MOON + ground(x, y) + 1) ** 2 - x**2 - y**2)])
    rays = start[:, None] + np.arange(1, 1400, 1.5)[:, None] * sky.sun(0).direction
    theirs = (np.linalg.norm(rays, axis=2) - MOON > ground(rays[..., 0], rays[..., 1])).all(axis=1)
    points = np.column_stack([x, y, sky.terrain.height(x, y) + 1])
    ours = disc_share(sky.horizon(0, 0), points, sky.sun(0)) > 0.5
    assert 0.02 < theirs.mean() < 0.98 and np.mean(ours == theirs) > 0.99


@pytest.mark.parametrize("reach", [3, 100])
def test_a_far_hill_darkens_the_camera_as_it_does_the_panels(tmp_path, reach):
    heights = np.zeros((9, 201))
    heights[:, 180:] = 70
    np.save(path := tmp_path / "hill.npy", heights)
    eye = {"type": "camera", "name": "eye", "position": [3, 0, 1], "rpy_deg": [0, 90, 0]}
    eye |= {"size": [16, 16], "range": [0.1, reach], "gamma": 1, "exposure": 3, "colour": False}
    battery = {"capacity_wh": 100, "panels": [{"area": 0.01, "normal": [1, 0, 0]}]}
    found = []
    for elevation in (4.6, 5, 5.4):
        world = {"site": {"body": "moon"}, "sun": {"azimuth_deg": 90, "elevation_deg": elevation}}
        world |= {"terrain": {"file": path, "pixel_size": 10}}
        rover = Rover(RoverConfig.parse(world | {"rover": {"sensors": [eye], "battery": battery}}))
        found.append((rover.sense("eye").pixels.mean() / elevation, rover.power.solar_power))
    (dark, half, lit) = np.array(found) / found[2]
    assert not dark.any() and found[2][1] == approx(1361 * 0.28 * 0.01, rel=0.01)
    assert 0.4 < half[0] < 0.7 and half[0] == approx(half[1], abs=0.2) and lit.all()


def parked(seconds, tow=0.0, **battery):
    battery = {"capacity_wh": 400, "charge": 0.6, "idle_power": 25, "panel_area": 1} | battery
    world = {"site": MARS | {"after_hours": 9}, "terrain": {"slope_deg": 8}}
    rover = Rover(RoverConfig.parse(world | {"rover": {"battery": battery}}))
    rover.tow((tow, 0, 0))
    for part in np.atleast_1d(seconds):
        rover.advance(part)
    return rover


@pytest.mark.slow
def test_a_sleeping_rover_has_the_charge_of_one_that_is_stepped():
    asleep, awake = parked(3600, shadow_power=20), parked(3600, 1e-9, shadow_power=20)
    assert asleep.world.stepper.asleep and not awake.world.stepper.asleep
    assert asleep.power.charge == approx(awake.power.charge, abs=5e-4)
    assert asleep.pose == approx(awake.pose, abs=1e-3)


def test_sleep_does_not_depend_on_how_time_is_cut_and_a_command_ends_it():
    whole, cut = parked(300), parked([0.13] * 200 + [274])
    assert whole.power == cut.power and whole.pose == cut.pose
    whole.drive(0.1)
    whole.advance(5)
    assert whole.pose.x - cut.pose.x == approx(0.45, abs=0.06)


def test_a_parked_day_follows_the_sunlight():
    rover = parked(
        86_400, capacity_wh=5000, panels=[{"area": 2, "normal": [0, -1, 0]}], panel_area=0
    )
    facing = -rover.link_pose("base_link")[:3, 1]
    total = 0.0
    for seconds in range(50, 86_400, 100):
        light = rover.world.sky.daylight(seconds)
        lit = light.sun.direction[2] > math.tan(math.radians(8)) * light.sun.direction[0]
        total += 100 * (
            light.direct * lit * max(facing @ light.sun.direction, 0) + light.diffuse / 2
        )
    assert rover.power.sunlight == approx(2 * 0.28 * total, rel=0.005)


def test_the_link_from_earth_has_the_light_time_and_ends_on_the_far_side():
    for longitude, delivered in ((0, 1), (180, 0)):
        world = RoverConfig.parse({"site": EQUATOR | {"longitude_deg": longitude}})
        scheme = DrivingScheme(DrivingConfig(from_earth=True, delay=0.5, prediction=False))
        pose = Rover(world).pose
        for count in range(300):
            scheme.report(world, RoverTelemetry(count / 100, pose))
        figures = scheme.link.figures()
        assert figures["return_delivered"] == delivered
        assert not delivered or 0.5 + 1.17 < figures["return_mean_delay"] < 0.5 + 1.36


def test_a_horizon_over_rough_ground_with_holes_is_that_of_every_sample():
    random = np.random.default_rng(0)
    heights = gaussian_filter(random.normal(0, 12, (91, 107)), 2)
    heights[random.random(heights.shape) < 0.01] = np.nan
    horizon = Horizon([HeightGrid.of(np.eye(2, 3), heights)], 1e30, -1e40)
    points = random.uniform((5, 5, -1), (100, 85, 6), (300, 3))
    bearings = np.append(np.arange(4) * math.pi / 2, random.uniform(0, math.tau, 296))
    distances = np.arange(1, 250)[:, None] / 2
    x, y = (
        points[:, 0] + distances * np.sin(bearings),
        points[:, 1] + distances * np.cos(bearings),
    )
    ground = map_coordinates(heights, (y, x), order=1, cval=np.nan)
    expected = np.arctan(np.nanmax((ground - points[:, 2]) / distances, axis=0))
    assert horizon.elevations(points, bearings) == approx(expected, abs=1e-9)
