"""What must hold for any wheel, load and gravity, and what was measured off Earth."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from sim_nodes.core.config import parse_yaml
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.trials import drive_on_slope, in_parallel
from sim_nodes.soil import Soil, Trial, Wheel, run_trials
from sim_nodes.soil.effects import CONSTANTS, OWN_CONSTANTS
from sim_nodes.soil.soil import presets
from sim_nodes.soil.state import SoilValues
from sim_nodes.soil.testbed import slip_on_slopes
from sim_nodes.studies.scenarios.loading import parse_scenario

SIX = {"n": 1.1, "kc": 990, "kphi": 1528430, "cohesion": 1040, "friction_deg": 28}
SIX |= {"shear_modulus": 0.015}
designs = st.fixed_dictionaries(
    {
        "mass": st.floats(math.log(2), math.log(3000)).map(math.exp),
        "radius": st.floats(0.9, 2.0),
        "width": st.floats(0.5, 1.3),
        "grouser": st.floats(0.02, 0.18),
        "grousers": st.integers(8, 48),
        "gravity": st.sampled_from([1.62, 3.71, 9.81]),
    }
)


def sized(design):
    """Return a rover's keys. Its wheels grow with the cube root of its mass."""
    radius = 0.15 * (design["mass"] / 240) ** (1 / 3) * design["radius"]
    radius = min(radius, 0.6)
    return {
        "mass": design["mass"],
        "wheel_radius": radius,
        "wheel_width": min(radius * design["width"], 0.6),
        "grouser_height": min(radius * design["grouser"], 0.1),
        "grousers": design["grousers"],
    }


def worse(rover, soil):
    """Yield a rover and a soil for each change that must cost traction."""
    yield rover | {"mass": 1.25 * rover["mass"]}, soil
    yield rover | {"wheel_width": 0.8 * rover["wheel_width"]}, soil
    yield rover | {"wheel_radius": 0.8 * rover["wheel_radius"]}, soil
    yield rover | {"grousers": rover["grousers"] // 3}, soil
    yield rover, soil.replace(kphi=0.6 * soil.kphi)


@pytest.mark.parametrize("preset", presets())
@given(designs)
@pytest.mark.slow
def test_a_worse_wheel_or_soil_slips_more(preset, design):
    def slips(rover, soil):
        keys = ("wheel_radius", "wheel_width", "grouser_height", "grousers")
        wheel = Wheel(**{key.removeprefix("wheel_"): rover[key] for key in keys})
        weight = rover["mass"] * design["gravity"] / 6
        slopes = np.radians(np.arange(0, 30, 3))
        return slip_on_slopes(soil, wheel, weight, slopes, gravity=design["gravity"])

    rover = sized(design)
    usual = slips(rover, Soil.parse(preset))
    for changed in worse(rover, Soil.parse(preset)):
        assert (slips(*changed) > usual)[usual < 0.5].all(), changed


@settings(max_examples=10)
@given(designs, st.sampled_from(sorted(presets())), st.sampled_from([0, 6, 12]))
@pytest.mark.slow
def test_a_worse_whole_rover_slips_more(design, preset, slope):
    rover = sized(design | {"mass": min(design["mass"], 2400)})
    radius = rover["wheel_radius"]
    frame = {"suspension": "rocker", "wheelbase": 6 * radius, "track": min(6 * radius, 3.5)}
    frame |= {"wheel_drop": 1.5 * radius}

    def slip(case):
        world = {"rover": frame | case[0], "soil": case[1], "gravity": design["gravity"]}
        return drive_on_slope(RoverConfig.parse(world), slope).slip

    soil = Soil.parse(preset)
    usual, *changed = in_parallel(slip, [(rover, soil), *worse(rover, soil)])
    assert usual >= 0.5 or min(changed) > usual


def test_on_sand_gravity_hardly_matters_and_a_lightened_unit_flatters():
    def drive(mass, gravity):
        world = {"rover": {"mass": mass}, "soil": "grc1", "gravity": gravity}
        return drive_on_slope(RoverConfig.parse(world), 10)

    earth = drive(240, "earth")
    for gravity in ("mars", "moon"):
        run = drive(240, gravity)
        assert run.slip == approx(earth.slip, abs=0.01)
        assert run.sinkage == approx(earth.sinkage, rel=0.05)
    assert drive(40, "earth").slip < earth.slip - 0.05


@pytest.mark.parametrize(("width", "pull"), [(0.03, 0.0), (0.05, 0.1)])
@pytest.mark.slow
def test_slip_is_the_same_at_any_heading_and_start(width, pull):
    def slip(start):
        layout = {"suspension": "rocker_bogie", "mass": 20, "wheel_radius": 0.075}
        world = {"soil": "dry_sand", "gravity": "earth", "terrain": {"slope_deg": 0}}
        world |= {"rover": layout | {"wheel_width": width}, "start": start}
        rover = Rover(RoverConfig.parse(world))
        yaw = rover.pose.yaw
        rover.tow((-196 * pull * math.cos(yaw), -196 * pull * math.sin(yaw), 0))
        rover.drive(0.05)
        rover.advance(20)
        before = rover.pose
        rover.advance(20)
        return 1 - math.dist(before[:2], rover.pose[:2])

    starts = [{}, {"y": 0.013}, {"y": 0.027}, {"yaw_deg": 7}, {"yaw_deg": 45}, {"yaw_deg": -120}]
    assert np.ptp(in_parallel(slip, starts)) < 0.005


@pytest.mark.parametrize("slope", [16, 20, 23])
def test_a_rover_near_its_stall_does_not_surge(slope):
    world = {"rover": "scarecrow", "soil": "dumont_dunes", "gravity": "earth"}
    rover = Rover(RoverConfig.parse(world | {"terrain": {"slope_deg": slope}}))
    rover.drive(0.1)
    rover.advance(10)
    speeds = []
    rover.world.every(0.05, lambda: speeds.append(rover.twist[0]))
    rover.advance(30)
    assert np.std(speeds) < 0.004 and min(speeds) > -0.002


def test_zhurong_and_yutu_2_are_as_measured():
    """Ding et al. (2022) and (2024). Neither was fitted to."""
    zhurong = {"rover": {"wheel_radius": 0.14, "grouser_height": 0.005}, "soil": "utopia"}
    run = drive_on_slope(RoverConfig.parse(zhurong), 0.55)
    assert run.slip == approx(0.056, abs=0.03) and 0.002 < run.sinkage < 0.015
    wheel = Wheel(radius=0.15, width=0.15)
    yutu = run_trials(Soil.parse("lunar"), wheel, [Trial(load=36.5, slip=0.02)], gravity=1.62)
    assert 0.005 < yutu.sinkage[0] < 0.015


@pytest.mark.parametrize("name", ["yoshida_size", "inotsume_grousers", "sutoh_grouser_count"])
def test_one_toyoura_serves_every_design(shared, name):
    errors = []
    with (shared / f"data/design/{name}.csv").open() as file:
        for row in csv.DictReader(file):
            keys = ("wheel_radius", "wheel_width", "grouser_height", "grousers")
            wheel = Wheel.parse({key.removeprefix("wheel_"): row[key] for key in keys})
            slope = np.radians([float(row["slope_deg"])])
            slip = slip_on_slopes(Soil.parse("toyoura"), wheel, float(row["load"]), slope)
            errors.append(slip[0] - float(row["slip"]))
    assert np.sqrt(np.mean(np.square(errors))) < 0.12


@pytest.mark.parametrize("name", OWN_CONSTANTS)
def test_a_key_switches_on_no_effect_but_its_own(name):
    trials = [Trial(load=150, slip=slip, slip_angle_deg=20) for slip in (-0.5, 0.0, 0.01, 0.6)]
    bare, keyed = (
        run_trials(Soil.parse(soil), Wheel(grouser_height=0.01), trials)
        for soil in (SIX, SIX | {name: 1e-9})
    )
    assert np.array(keyed) == approx(np.array(bare), rel=1e-5)


def test_every_constant_of_the_kernels_is_in_the_table():
    measured = {"n", "log_modulus", "cohesion", "tan_friction", "shear_modulus", "unit_weight"}
    derived = {"tan_repose", "a1", "v0", "grouser_height", "grouser_cover"}
    assert set(SoilValues.layout.names) - {"parameters"} - measured - derived <= set(CONSTANTS)


def test_a_run_says_what_it_assumes_and_when_it_is_too_fast():
    def notes(soil, speed):
        steps = [{"do": "drive", "vx": speed, "seconds": 4}]
        world = {"soil": soil, "rover": {"wheel_speed": 10}, "terrain": {"slope_deg": 0}}
        scenario = parse_scenario({"kind": "rover", "steps": steps} | world)
        return " ".join(scenario.notes(scenario.run()))

    assert notes("utopia", 0.25) == ""
    assert "m/s is outside what the soil law was checked for" in notes("utopia", 0.8)
    assert "textbook model, taken as measured at this run's gravity, 3.71" in notes(SIX, 0.1)


STORED = {
    "first": "{exit_ratio: 0.5, slip_sinkage: 0.4, skid_sinkage: 0.4, side_sinkage: 1.2, "
    "grouser_shear: 2.7, grouser_dig: 0.7, bulldozing: 0.8}",
    "second": "{exit_ratio: 0.6, slip_sinkage: 0.6, skid_sinkage: 1.2, side_sinkage: 4.0, "
    "grouser_shear: 1.0, grouser_dig: 0.7, rim_dig: 0.02, backfill: 1.0, bulldozing: 1.8, "
    "smooth_loss: 0.0, density: 1500.0, repose_deg: null, v0: 0.001, confirm_units: false}",
}


@pytest.mark.parametrize("release", STORED)
def test_a_preset_that_was_stored_in_full_gets_the_corrected_soil(release, tmp_path):
    stored = SIX | parse_yaml(STORED[release], "stored")
    assert Soil.parse(stored) == Soil.parse("dry_sand")
    changed = Soil.parse(stored | {"kphi": 4e5})
    assert changed == Soil.parse({"preset": "dry_sand", "kphi": 4e5})

    # A fit is valid only with the constants that it was made with, here and when stored again.
    (path := tmp_path / "soil.yaml").write_text(
        str(stored | {"friction_deg": 25}).replace("None", "~")
    )
    fitted = Soil.parse(path)
    assert fitted.measured_at is None and fitted.exit_ratio == stored["exit_ratio"]
    assert Soil.parse(fitted.model_dump(exclude_unset=True)) == fitted
