"""The one loop: what each side may know, and any controller on any slave."""

import copy

import numpy as np
import pytest
from pytest import approx
from support.trials import LEVEL, lead, stepped, trial
from transforms3d.euler import euler2quat

from sim_nodes import InputError
from sim_nodes.master.exchange import ServoReport
from sim_nodes.studies.scenarios.bilateral import force_error
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.studies.sweeps.sweep import Sweep
from sim_nodes.teleop.controllers import Controller
from sim_nodes.teleop.controllers.names import CONTROLLERS
from sim_nodes.teleop.link import DelayLine, LinkConfig


class Spring(Controller):
    """Three axes, as 0.3 had them. It reuses the array that it sends."""

    def reset(self, position):
        self.target = position.copy()
        self.outgoing = position.copy()

    def master(self, motion, received):
        self.outgoing[:] = motion.position
        return np.zeros(3), self.outgoing

    def slave(self, motion, force, received):
        self.target = received[-1] if received else self.target
        return 1000 * (self.target - motion.position) - 90 * motion.velocity, None


class Modelled(Spring):
    """As 0.3's manual used a model."""

    def reset(self, position):
        super().reset(position)
        self.model = self.setting.model()
        self.model.put(position)

    def master(self, motion, received):
        force = self.model.step(motion.position, motion.velocity)
        return force, self.model.position.copy()


@pytest.mark.parametrize("controller", list(CONTROLLERS))
def test_nothing_at_the_master_or_on_the_screen_changes_before_the_return_delay(controller):
    """Two far ends differ by a surface 3 mm higher, and get the same motion of the hand."""
    link = {"controller": controller, "delay": 0.03, "return_delay": 0.25}
    pair = [stepped(task=LEVEL | {"model_error": error}, seed=1, **link) for error in (0, 0.003)]
    first = {}
    for tick in range(3000):
        known = []
        for remote in pair:
            wrench = lead(remote, (0, 0, -3e-5 * tick), (0, 0, -0.03))
            remote.report(shown := ServoReport.zeros(1)[0])
            known.append((wrench.tobytes(), shown.tobytes(), remote.loop.far.slave.force.tobytes()))
        for name, ours, theirs in zip(("hand", "screen", "far"), *known, strict=True):
            if ours != theirs:
                first.setdefault(name, tick)
        if "screen" in first and tick > first["screen"] + 20:
            break
    assert 250 <= first["screen"] - first["far"] <= 260
    assert first.get("hand", np.inf) - first["far"] >= 250


def test_a_message_that_is_reused_in_place_still_takes_the_delay():
    remote = stepped(controller=f"{__name__}:Spring", delay=0.3)
    heights = []
    for tick in range(400):
        lead(remote, (0, 0, 1e-4 * tick), (0, 0, 0.1))
        heights.append(remote.loop.far.slave.pose[2])
    assert np.ptp(heights[:300]) < 1e-9 < 1e-3 < np.ptp(heights)


def test_the_link_copies_what_is_inside_a_message():
    line = DelayLine(LinkConfig(delay=1), False, 0.0)
    message = {"poses": [np.zeros(3)], "pair": (np.zeros(2), [1])}
    sent = copy.deepcopy(message)
    line.send(0.0, message)
    message["poses"][0] += 1
    message["pair"][1].append(2)
    assert repr(line.receive(1.0)) == repr([sent])


def test_messages_leave_in_packets_and_are_lost_in_packets():
    line = DelayLine(LinkConfig(delay=0.1, packet_rate=20, loss=0.3), False, 0.0)
    packets = []
    for tick in range(1, 5001):
        line.send(tick / 1000, tick)
        packets += [(tick, items)] if (items := line.receive(tick / 1000)) else []
    assert {len(items) for _, items in packets} == {50}
    assert {tick - items[-1] for tick, items in packets} == {100}
    assert len(packets) == approx(0.7 * 98, abs=14)


def test_a_controller_of_three_axes_has_its_orientation_passed_through():
    remote = stepped(controller=f"{__name__}:Spring", task="probing", delay=0.1)
    for tick in range(2000):
        lead(remote, (0, 0, 0), turn=euler2quat(0, 0, 0.5 * min(tick / 1000, 1)))
    assert remote.screen.tool[3:] == approx((0, 0, 0.5), abs=0.005)


def test_a_controller_of_three_axes_touches_the_model():
    remote = stepped(controller=f"{__name__}:Modelled", task=LEVEL, delay=5)
    for tick in range(700):
        force = lead(remote, (0, 0, -2e-5 * tick))
    assert force[2] > 0.5 and not remote.loop.far.slave.force.any()


SLAVES = {
    "wall": {"kind": "teleop", "seconds": 2},
    "fixed arm": {"kind": "manipulation", "task": LEVEL, "seconds": 2.5},
    "rover's arm": {"kind": "manipulation", "task": "probing", "rover": {}, "seconds": 5},
}


@pytest.mark.slow
@pytest.mark.parametrize("slave", SLAVES)
@pytest.mark.parametrize("controller", ["wave", f"{__name__}:Spring"])
def test_any_controller_presses_any_slave_on_its_surface(controller, slave):
    log = parse_scenario(SLAVES[slave] | {"controller": controller, "delay": 0.02}).run().log
    assert 1 < log.get("tool_force", log.get("slave_force")).max() < 60


def test_a_controllers_parameters_are_checked_and_swept():
    with pytest.raises(InputError, match="impedance"):
        trial(controller={"name": "wave", "impedanse": 3})
    sweep = Sweep(scenario=__file__, grid={"gravity": [1]})
    base = {"kind": "manipulation", "controller": "wave"}
    case = parse_scenario(sweep.scenario_for(base, {"controller.impedance": 7}))
    assert case.controller == {"name": "wave", "impedance": 7}
    remote = stepped(controller=case.controller | {"matching": 0}, delay=1, force_scale=1)
    assert lead(remote, (0, 0, 0), (0.1, 0, 0))[0] == approx(-0.7)


def test_force_error_compares_a_force_with_what_the_same_motion_met():
    felt = np.outer(np.sin(np.arange(3000) / 100), (0, 0, 1))
    met = np.roll(felt, 500, axis=0)
    assert force_error(felt, met, 0.5) == 0
    assert force_error(felt, np.add(met, (3, 4, 0)), 0.5) == approx(5)


def test_a_stored_probing_scenario_is_a_task_on_a_rover():
    stored = parse_scenario({"kind": "probing", "task": "buried", "feedback": "direct"})
    assert stored.probes_soil and stored.task.name == "probing_buried"
    assert stored.controller == "force_feedback"
