"""Our soil in a MuJoCo loop that is not ours."""

import copy
import math
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from pytest import approx
from support import ROOT
from support.hosts import CASES, NAMES, SECONDS, SPEED, in_our_simulator

from sim_nodes.core.errors import InputError
from sim_nodes.hosts import HostWheel, SoftSoil
from sim_nodes.hosts.mujoco import SoftGround
from sim_nodes.soil import Soil, Trial, Wheel, run_trials

XML = (ROOT / "examples/mujoco_rover.xml").read_text()
FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'


def tilted(slope, way="plane"):
    """Return the model on a slope that rises along x, made in one of three ways."""
    angle = math.radians(slope)
    if way == "gravity":
        return XML.replace("0 0 -1.62", f"{-1.62 * math.sin(angle)} 0 {-1.62 * math.cos(angle)}")
    place = f'pos="{-0.25 * math.sin(angle)} 0 {0.25 * math.cos(angle)}" euler="0 {-slope} 0"'
    xml = XML.replace('pos="0 0 0.25"', place)
    if way == "plane":
        return xml.replace('type="plane"', f'type="plane" euler="0 {-slope} 0"')
    rise = 10 * math.tan(angle)
    field = f'<hfield name="h" nrow="2" ncol="2" size="10 6 {2 * rise} 1" elevation="0 1 0 1"/>'
    xml = xml.replace("<worldbody>", f"<asset>{field}</asset><worldbody>")
    return xml.replace(FLOOR, f'<geom name="floor" type="hfield" hfield="h" pos="0 0 {-rise}"/>')


class Loop:
    def __init__(self, xml, **keys):
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        given = {"soil": "lunar", "ground": "floor", "wheels": NAMES} | keys
        self.ground = SoftGround(self.model, **given)

    def drive(self, seconds, speed=0.0, turn=0.0):
        self.data.ctrl[:] = (speed + 0.35 * turn * np.array([-1, 1, -1, 1])) / 0.15
        for _ in range(round(seconds / self.model.opt.timestep)):
            self.ground.apply(self.data)
            mujoco.mj_step(self.model, self.data)
        return self.ground.wheels


@pytest.mark.parametrize(
    ("slope", "turn", "way"),
    [*((*case, "plane") for case in CASES), (8, 0, "gravity"), (8, 0, "field")],
)
def test_it_slips_and_sinks_as_in_our_own_simulator(slope, turn, way):
    loop = Loop(tilted(slope, way))
    loop.drive(2)
    wheels = loop.drive(SECONDS, SPEED, turn)
    slip, sinkage = in_our_simulator(slope, turn)
    assert wheels.slip == approx(slip, abs=0.03) and wheels.sinkage == approx(sinkage, rel=0.15)


def test_it_stays_parked_on_a_slope():
    loop = Loop(
        tilted(15)
        .replace('<velocity kv="50"/>', '<position kp="500" kv="20"/>')
        .replace("<velocity j", "<position j")
    )
    loop.drive(10)
    before = loop.data.qpos[:3].copy()
    wheels = loop.drive(60)
    assert math.dist(before, loop.data.qpos[:3]) < 5e-4
    assert wheels.load.sum() == approx(40 * 1.62 * math.cos(math.radians(15)), rel=0.01)


def test_it_digs_in_when_held_back_and_its_rear_wheels_meet_the_ruts():
    loop = Loop(XML)
    rolling = loop.drive(12, SPEED)
    assert (rolling.rut[2:] > 0.5 * rolling.sinkage[:2]).all() and not rolling.rut[:2].any()
    assert (rolling.sinkage[2:] < rolling.sinkage[:2]).all()
    assert loop.ground.soil.ruts()[:, 2].sum() == approx(0, abs=1e-4)  # what is pressed is heaped
    loop.data.xfrc_applied[1, 0] = -0.45 * 40 * 1.62
    assert loop.drive(15, SPEED).sinkage.mean() > 3 * rolling.sinkage.mean()


def test_a_wheel_still_meets_a_rock_and_the_body_the_ground():
    rock = '<geom name="rock" type="box" size="0.1 1 0.3" pos="1 0 0"/>'
    box = '<body pos="0 2 0.2"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>'
    loop = Loop(XML.replace(FLOOR, FLOOR + rock).replace("</worldbody>", box + "</worldbody>"))
    loop.drive(4, SPEED)
    assert 0.3 < loop.data.qpos[0] < 0.45 and loop.data.qpos[13] == approx(0.1, abs=0.005)


def test_a_saved_state_repeats_and_a_reset_clears_the_ruts():
    loop = Loop(XML)
    first = loop.drive(3, SPEED, 0.1)
    saved = copy.copy(loop.data), loop.ground.snapshot()
    loop.drive(25, SPEED)
    ended = loop.data.qpos.copy()
    loop.data = saved[0]
    loop.ground.restore(saved[1])
    loop.drive(25, SPEED)
    assert (loop.data.qpos == ended).all()
    mujoco.mj_resetData(loop.model, loop.data)
    assert (np.array(loop.drive(3, SPEED, 0.1)) == np.array(first)).all()


@pytest.mark.parametrize(
    ("old", "new", "keys", "cause"),
    [
        ("", "", {"wheels": ["fl", "front_right"]}, "front_right"),
        ("", "", {"wheels": ["body"]}, "'body' is a box"),
        ("", "", {"wheels": ["fl", "fl"]}, "named twice"),
        ('type="plane" size="0 0 1"', 'type="box" size="9 9 0.001"', {}, "'floor' is a box"),
        ('<geom name="rr"/>', '<geom name="rr"/><geom name="tyre"/>', {}, "'tyre' turns with"),
        (
            "<actuator>",
            '<contact><pair geom1="floor" geom2="rl"/></contact><actuator>',
            {},
            "<pair>",
        ),
        (FLOOR, FLOOR + FLOOR.replace('"floor"', '"twin"'), {}, "'twin' too"),
        ('timestep="0.002"', 'timestep="0.05"', {}, r"too long .* use 0\.0\d+ s"),
    ],
)
def test_what_cannot_work_is_named(old, new, keys, cause):
    with pytest.raises(InputError, match=cause):
        Loop(XML.replace(old, new) if old else XML, **keys).drive(3)


def test_the_step_that_a_refusal_names_is_stable():
    with pytest.raises(InputError) as refusal:
        Loop(XML.replace('"0.002"', '"0.05"'), soil="lete_sand")
    step = str(refusal.value).split("use ")[1].split()[0]
    loop = Loop(XML.replace('"0.002"', f'"{step}"'), soil="lete_sand")
    loop.drive(10, SPEED)
    assert np.std([loop.drive(float(step), SPEED).load for _ in range(200)], axis=0).max() < 0.5


def test_a_third_host_needs_only_arrays():
    """A wheel on a carriage, stepped by hand, settles where the testbed says."""
    size = Wheel(radius=0.15, width=0.1)
    soil = SoftSoil("toyoura", [HostWheel("w", size, 5.0, (5.0, 5.0))], 0.001, (0, 0, -9.81))
    x, z, rising = 0.0, 0.15, 0.0
    for _ in range(30_000):
        (wrench,) = soil.apply([[x, 0, z, 1, 0, 0, 0]], [[0.06, 0, rising, 0, 0.1 / 0.15, 0]])
        rising += 0.001 * (wrench[2] / 5 - 9.81)
        x, z = x + 0.001 * 0.06, z + 0.001 * rising
    steady = run_trials(Soil.parse("toyoura"), size, [Trial(load=5 * 9.81, slip=0.4)])
    found = soil.wheels.sinkage[0], wrench[0], -wrench[4]
    assert found == approx((steady.sinkage[0], steady.drawbar[0], steady.torque[0]), rel=0.02)


def test_the_example_runs_without_ros():
    code = "import runpy, sys; runpy.run_path(sys.argv[1]); assert 'rclpy' not in sys.modules"
    words = [sys.executable, "-c", code, ROOT / "examples/mujoco_soil.py"]
    assert "It drove 8." in subprocess.check_output(words, text=True)


def test_a_wheel_that_is_left_out_is_named():
    model = mujoco.MjModel.from_xml_path(str(ROOT / "examples/mujoco_rover.xml"))
    with pytest.raises(InputError, match="'rr' is just like the wheels"):
        SoftGround(model, soil="lunar", ground="floor", wheels=["fl", "fr", "rl"])
