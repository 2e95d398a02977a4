"""An arm on a fixed base, and the controllers that lead it."""

import io

import numpy as np
import pytest
from pytest import approx
from support import ROOT

from sim_nodes import InputError
from sim_nodes.master.profile import Ratings
from sim_nodes.studies import load_scenario
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.teleop.controllers.direct import NoFeedback
from sim_nodes.teleop.manipulation.scheme import Manipulation, ManipulationConfig

ZERO = np.zeros(3)


def trial(**keys):
    return parse_scenario({"kind": "manipulation"} | keys)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["peg_in_hole", "surface_following"])
def test_with_the_model_each_task_is_done_through_a_delay(name):
    result = load_scenario(ROOT / f"config/scenarios/{name}.yaml").replace(jitter=0.05).run()
    assert result.summary["success"] and result.summary["delivered"] == 1
    assert result.summary["mean_delay"] == approx(1.025, abs=0.005)


@pytest.mark.slow
def test_a_peg_that_misses_the_chamfer_stays_out():
    summary = trial(task={"model_error": 0.01}).run().summary
    assert not summary["success"] and summary["depth"] < 0.003


def test_at_rest_the_contact_bears_the_controllers_force():
    """The servo's spring and the wrist's are in series, and the limit caps both."""
    task = {"name": "surface_following", "tilt_deg": 0, "model_error": 0}
    for depth, expected in ((0.006, 0.006 / (1 / 2000 + 1 / 10_000)), (0.05, 40)):
        config = ManipulationConfig.parse({"controller": "none", "task": task})
        scheme = Manipulation(config, Ratings())
        for tick in range(2000):
            scheme.tick(np.array([0, 0, -min(tick / 1000, 1) * (0.01 + depth)]), ZERO, True)
        assert scheme.force == approx([0, 0, expected], abs=0.02 * expected)


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.1, 1, 4])
@pytest.mark.parametrize("controller", ["wave", "passivity"])
def test_a_passive_controller_gives_out_no_more_than_it_took(controller, delay):
    """The hand jabs at the surface, and then lets the master go."""

    def jabbing(view):
        return view.cursor if view.time > 4 else np.array([0, 0, -0.04 * (view.time % 1 < 0.6)])

    link = {"delay": delay, "jitter": 0.1 * delay, "loss": 0.1, "seconds": 6 + 2 * delay}
    log = trial(controller=controller, task="surface_following", **link).run(jabbing).log
    assert log["master_energy"].min() < -0.01
    assert (log["master_energy"] + log["slave_energy"]).max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("controller", ["wave", "passivity"])
@pytest.mark.parametrize(("task", "delay"), [("probing", 0), ("probing_buried", 1)])
def test_nor_does_it_under_a_slow_hand_that_trembles(controller, task, delay):
    summary = trial(controller=controller, task=task, delay=delay, seed=129).run().summary
    assert summary["peak_energy_made"] < 1e-4


def test_a_stop_drops_what_is_in_flight_and_nothing_jumps_after_it():
    scheme = Manipulation(ManipulationConfig(delay=0.5), Ratings())
    for tick in range(700):
        scheme.tick(np.array([0, 0, 1e-4 * tick]), np.array([0, 0, 0.1]), True)
    stopped = scheme.tool.copy()
    for tick in range(1500):
        force = scheme.tick(np.array([0.05, 0, 0]), ZERO, tick > 100)
    assert stopped[2] > 0.02 and scheme.tool == approx(stopped, abs=5e-4) and not force.any()


def test_the_tick_log_gives_the_work_done_on_the_hand():
    rows = io.StringIO()
    result = trial(controller="direct", seconds=4, hand={"encoder_step": 1e-6}).run(tick_log=rows)
    ticks = np.genfromtxt(io.StringIO(rows.getvalue()), delimiter=",", names=True)
    work = sum(ticks[f"f{axis}"][:-1] @ np.diff(ticks[axis]) for axis in "xyz")
    assert 7.5 * work == approx(result.summary["master_energy"], rel=0.05)


def gantry(folder, speed=1.0, drop=0.3):
    """Three slides, whose last link points down."""
    links = "".join(f'<link name="l{i}"/>' for i in range(5))
    joints = "".join(
        f'<joint name="j{i}" type="prismatic"><parent link="l{i}"/><child link="l{i + 1}"/>'
        f'<axis xyz="{axis}"/><limit lower="{-drop}" upper="0.5" velocity="{speed}"/></joint>'
        for i, axis in enumerate(("1 0 0", "0 1 0", "0 0 1"))
    )
    flip = '<parent link="l3"/><child link="l4"/><origin rpy="3.14159265 0 0"/>'
    text = f'<robot name="g">{links}{joints}<joint name="f" type="fixed">{flip}</joint></robot>'
    (folder / "gantry.urdf").write_text(text)
    return {"urdf": folder / "gantry.urdf", "link": "l4", "position": [0, 0, 0.11]}


def test_an_arm_from_a_urdf_keeps_to_its_joints_speeds_and_limits(tmp_path):
    arm = gantry(tmp_path, speed=0.02, drop=0.03)
    scheme = Manipulation(ManipulationConfig.parse({"arm": arm, "controller": "none"}), Ratings())
    scheme.tick(ZERO, ZERO, True)
    for expected in (-0.02, -0.03):
        for _ in range(1000):
            scheme.tick(np.array([-0.05, 0, 0]), ZERO, True)
        assert scheme.tool[0] == approx(expected, abs=1e-3)


def test_an_arm_that_cannot_reach_or_a_wrong_link_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold its tool"):
        trial(arm={"position": [-3, 0, 0]}).run()
    with pytest.raises(InputError, match="unknown link 'l9'"):
        trial(arm=gantry(tmp_path) | {"link": "l9"}).run()


@pytest.mark.slow
def test_sand_bears_a_probe_as_bekker_says_until_it_meets_the_rock():
    scenario = trial(task={"name": "probing_buried", "model_error": 0}, controller="none")
    log = scenario.run().log
    at = (log["tool_z"] < -0.045).argmax()
    pressure = (990 / 0.006 + 1528430) * (-0.02 - log["tool_z"][at]) ** 1.1
    assert log["tool_force"][at] == approx(pressure * np.pi * 0.006**2, rel=0.15)
    assert log["tool_z"].min() == approx(-0.02 - scenario.task.cover(0), abs=1e-3)


def test_an_outage_can_wait_for_the_masters_first_move():
    config = ManipulationConfig.parse({"outages": [[0, 0.1]], "outages_from": "first_move"})
    scheme = Manipulation(config, Ratings())
    for height, delivered in ((0, 1), (0.01, 0.75)):
        for _ in range(200):
            scheme.tick(np.array([0, 0, height]), ZERO, True)
        assert scheme.link.figures()["delivered"] == approx(delivered, abs=0.005)


class Brittle(NoFeedback):
    """It divides by its share of the way down to `LIMIT`, and so raises once it is there."""

    LIMIT = 0.0

    def slave(self, motion, force, received):
        1 / float(motion.position[2] > self.LIMIT)
        return super().slave(motion, force, received)


@pytest.mark.parametrize(("limit", "reason"), [(-0.015, "controller_error"), (-0.025, None)])
def test_a_controller_that_raises_fails_the_run(limit, reason, monkeypatch):
    monkeypatch.setattr(Brittle, "LIMIT", limit)
    assert trial(controller=f"{__name__}:Brittle").run().outcome.reason == reason
