"""Our soil in a real Gazebo, which `make test` installs into `.gazebo` where it can."""

import json
import math
import subprocess

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from support import ROOT
from support.hosts import CASES, SECONDS, SPEED, in_our_simulator

PYTHON = ROOT / ".gazebo/run"
WORLD = (
    (ROOT / "examples/gazebo_soil.sdf")
    .read_text()
    .replace("</max_step_size>", "</max_step_size><real_time_factor>0</real_time_factor>")
    .replace("0.002<", "0.004<")
)
PLANE = "<plane><normal>0 0 1</normal><size>200 200</size></plane>"
pytestmark = [
    pytest.mark.skipif(
        not PYTHON.exists(), reason="needs Gazebo, and so micromamba: `make gazebo`"
    ),
    pytest.mark.slow,
]


def tilted(world, slope, turn_ground=True):
    angle = math.radians(slope)
    place = f"{-0.25 * math.sin(angle)} 0 {0.25 * math.cos(angle)} 0 {-angle} 0"
    world = world.replace("0 0 0.25 0 0 0", place)
    return world.replace("<static>", f"<pose>0 0 0 0 {-angle * turn_ground} 0</pose><static>", 1)


def run(folder, world, *numbers):
    (folder / "world.sdf").write_text(world)
    words = [PYTHON, ROOT / "examples/gazebo_soil.py", folder / "world.sdf", *map(str, numbers)]
    ended = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
    found = json.loads(ended.stdout.splitlines()[-1])
    assert bool(ended.returncode) == (not found["slip"])
    values = {
        name: np.array([v for _, v in sorted(found[name].items())]) for name in ("slip", "sinkage")
    }
    return values | {"poses": np.array(found["poses"]), "said": ended.stderr}


@pytest.mark.parametrize(("slope", "turn"), CASES[2:])
def test_it_slips_and_sinks_as_in_our_own_simulator(tmp_path, slope, turn):
    found = run(tmp_path, tilted(WORLD, slope), SECONDS, SPEED, turn)
    slip, sinkage = in_our_simulator(slope, turn)
    assert found["slip"] == approx(slip, abs=0.03) and found["sinkage"] == approx(sinkage, rel=0.15)


def test_a_height_map_is_the_slope_that_it_shows(tmp_path):
    rise = 10 * math.tan(math.radians(8))
    Image.fromarray(np.tile(np.linspace(0, 65535, 129).round().astype(np.uint16), (129, 1))).save(
        tmp_path / "ramp.png"
    )
    field = f"<heightmap><uri>ramp.png</uri><size>20 20 {2 * rise}</size></heightmap>"
    world = (
        tilted(WORLD, 8, False)
        .replace(PLANE, field)
        .replace("<pose>0 0 0 0 -0.0 0", f"<pose>0 0 {-rise} 0 0 0")
    )
    found = run(tmp_path, world, SECONDS, SPEED, 0)
    slip, sinkage = in_our_simulator(8, 0)
    assert found["slip"] == approx(slip, abs=0.03) and found["sinkage"] == approx(sinkage, rel=0.15)
    assert (found["sinkage"][2:] < 2 * found["sinkage"][:2]).all()


def test_it_stays_parked_on_a_slope(tmp_path):
    poses = run(tmp_path, tilted(WORLD, 15), 20, 0, 0)["poses"]
    assert math.dist(poses[8, :3], poses[-1, :3]) < 5e-4 and poses[-1, 2] > 0.2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rover::rr<", "rover::back<", "'back'"),
        ("<collide_bitmask>2<", "<collide_bitmask>3<", "'rover::fl' with 'ground::surface' too"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, old, new, cause):
    assert cause in run(tmp_path, WORLD.replace(old, new), 0.1, 0, 0)["said"]
