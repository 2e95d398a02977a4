"""Waves and time-domain passivity, by the energy at their ports."""

import numpy as np
import pytest
from support.trials import LEVEL, lead, stepped, trial
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import mat2quat

from sim_nodes.master.profile import Ratings

BOTH = pytest.mark.parametrize("controller", ["wave", "passivity"])
SIX_AXES = Ratings(max_torque=1, turn_stiffness=2)


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 1])
@BOTH
def test_a_passive_controller_gives_out_no_more_than_it_took(controller, delay):
    """The hand jabs at the surface, and then lets the master go."""

    def jabbing(view):
        return view.cursor if view.time > 4 else np.array([0, 0, -0.04 * (view.time % 1 < 0.6)])

    link = {"delay": delay, "jitter": 0.1 * delay, "loss": 0.1, "seconds": 6 + 2 * delay}
    log = trial(controller=controller, task="surface_following", **link).run(jabbing).log
    assert log["master_energy"].min() < -0.01
    assert (log["master_energy"] + log["slave_energy"]).max() < 1e-4


@pytest.mark.slow
@BOTH
def test_nor_does_it_under_a_slow_hand_that_trembles(controller):
    summary = trial(controller=controller, task="probing", seed=129).run().summary
    assert summary["peak_energy_made"] < 1e-4


@pytest.mark.parametrize("delay", [0, 0.3])
@BOTH
def test_nor_in_six_axes_at_any_tick(controller, delay):
    """A peg is rocked on a block, by a hand that is already moving when it takes hold."""
    link = {"delay": delay, "jitter": 0.1 * delay, "loss": 0.05}
    remote = stepped(SIX_AXES, controller=controller, task={"model_error": 0.01}, **link)
    times = np.arange(3001)[:, None] / 1000
    places = (0.005, 0.004, -0.025) * np.sin(times * (5, 7, 1.5))
    rotations = 0.3 * np.sin(times * (3, 4, 6)) + 1e-12
    turns = [axangle2mat(each, np.linalg.norm(each)) for each in rotations]
    works = np.zeros(2)  # by force, and by torque
    for tick in range(3000):
        change = turns[tick + 1] @ turns[tick].T
        spin = 500 * (change - change.T)[(2, 0, 1), (1, 2, 0)]
        velocity = 1000 * (places[tick + 1] - places[tick])
        wrench = lead(remote, places[tick], velocity, True, mat2quat(turns[tick]), spin)
        works += remote.force_scale * np.array([wrench[:3] @ velocity, wrench[3:] @ spin]) / 1000
        assert works.sum() + remote.loop.far.energy <= 1e-9, tick
    assert (works < -1e-3).all()


def test_after_a_move_with_loss_the_wave_controller_settles_within_a_millimetre():
    remote = stepped(controller="wave", task=LEVEL, delay=1, loss=0.05)
    for tick in range(9000):
        lead(remote, (0.04 * min(tick / 1000, 1), 0, 0), (0.04 * (tick < 1000), 0, 0))
    assert abs(remote.loop.far.slave.tool - remote.cursor).max() < 1e-3
