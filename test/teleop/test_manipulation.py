"""Our own tasks, on the one loop."""

import io

import numpy as np
import pytest
from pytest import approx
from support import ROOT
from support.trials import LEVEL, lead, stepped, trial

from sim_nodes.studies import load_scenario
from sim_nodes.teleop.controllers.direct import NoFeedback
from sim_nodes.teleop.tasks.layout import Layout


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
    for depth, expected in ((0.006, 0.006 / (1 / 2000 + 1 / 10_000)), (0.05, 40)):
        remote = stepped(controller="none", task=LEVEL)
        for tick in range(2000):
            lead(remote, (0, 0, -min(tick / 1000, 1) * (0.01 + depth)))
        assert remote.screen.force == approx([0, 0, expected], abs=0.02 * expected)


def test_a_stop_drops_what_is_in_flight_and_nothing_jumps_after_it():
    remote = stepped(delay=0.5)
    tool = remote.loop.far.slave.tool
    for tick in range(700):
        lead(remote, (0, 0, 1e-4 * tick), (0, 0, 0.1))
    stopped = tool.copy()
    for tick in range(1500):
        force = lead(remote, (0.05, 0, 0), led=tick > 100)
    assert stopped[2] > 0.02 and tool == approx(stopped, abs=5e-4) and not force.any()


def test_the_tick_log_gives_the_work_done_on_the_hand():
    rows = io.StringIO()
    result = trial(controller="direct", seconds=4, hand={"encoder_step": 1e-6}).run(tick_log=rows)
    ticks = np.genfromtxt(io.StringIO(rows.getvalue()), delimiter=",", names=True)
    work = sum(ticks[f"f{axis}"][:-1] @ np.diff(ticks[axis]) for axis in "xyz")
    assert 7.5 * work == approx(result.summary["master_energy"], rel=0.05)


@pytest.mark.slow
def test_sand_bears_a_probe_as_bekker_says_until_it_meets_the_rock():
    scenario = trial(task={"name": "probing_buried", "model_error": 0}, controller="none")
    log = scenario.run().log
    at = (log["tool_z"] < -0.045).argmax()
    pressure = (990 / 0.006 + 1528430) * (-0.02 - log["tool_z"][at]) ** 1.1
    assert log["tool_force"][at] == approx(pressure * np.pi * 0.006**2, rel=0.15)
    assert log["tool_z"].min() == approx(-0.02 - Layout(scenario.task).cover(0), abs=1e-3)


def test_an_outage_can_wait_for_the_masters_first_move():
    remote = stepped(outages=[[0, 0.1]], outages_from="first_move")
    for height, delivered in ((0, 1), (0.01, 0.75)):
        for _ in range(200):
            lead(remote, (0, 0, height))
        assert remote.loop.link.figures()["delivered"] == approx(delivered, abs=0.005)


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
