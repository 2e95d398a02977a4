"""The Gymnasium environment."""

import runpy
import signal

import numpy as np
import pytest
from support import ROOT

gymnasium = pytest.importorskip("gymnasium")
NAME = "sim_nodes:RoverGoal-v0"


def test_gymnasiums_checker_passes():
    from gymnasium.utils.env_checker import check_env

    check_env((env := gymnasium.make(NAME)).unwrapped)
    worlds = [env.reset(seed=seed) and env.unwrapped.rover.config for seed in range(5)]
    assert len({world.terrain.seed for world in worlds}) == 5 and len({w.soil for w in worlds}) > 1


@pytest.mark.parametrize(
    "rover", ["scarab", ROOT / "examples/cart.urdf.xacro"], ids=["layout", "urdf"]
)
def test_any_rover_that_heads_for_an_open_goal_arrives(rover):
    env = gymnasium.make(NAME, rover=rover, rocks=0, period=0.5, soils=["dry_sand"])
    (seen, _), total, over = env.reset(seed=1), 0, False
    while not over:
        seen, reward, ended, late, info = env.step(np.float32([1, np.tanh(4 * seen[2])]))
        total, over = total + reward, ended or late
    assert info["is_success"] and 1.7 < total < 2


def test_the_vector_form_gives_what_single_ones_do():
    actions = np.float32([[1, 0], [0.5, 1], [-1, 0.2]])
    forms = [gymnasium.make_vec(NAME, 3, workers=2), gymnasium.make_vec(NAME, 3, "sync")]
    for envs in forms:
        envs.reset(seed=5)
    ours, theirs = ([envs.step(actions) for _ in range(5)][-1] for envs in forms)
    for envs in forms:
        envs.close()
    assert all(map(np.array_equal, ours[:4], theirs[:4])) and ours[1].all()


@pytest.mark.slow
def test_a_task_of_ones_own_passes_the_checker_and_runs_on_several_cores():
    from gymnasium.utils.env_checker import check_env

    from sim_nodes.learning import RoverVector

    task = runpy.run_path(str(ROOT / "examples/own_task.py"))["DriveEast"]
    check_env(env := task(), skip_render_check=True)
    env.reset(seed=4)
    single = [env.step(np.float32([1, 0])) for _ in range(10)]
    assert sum(step[1] for step in single) == pytest.approx(env.rover.pose.x, abs=0.01)
    envs = RoverVector(3, workers=2, task=task)
    envs.reset(seed=2)
    seen = [envs.step(np.float32([[1, 0]] * 3)) for _ in range(10)][-1][0]
    envs.close()
    assert np.array_equal(seen[2], single[-1][0])


def test_after_ctrl_c_in_a_step_each_reply_is_still_that_of_its_own_call(monkeypatch):
    envs = gymnasium.make_vec(NAME, 2, workers=2)
    first, _ = envs.reset(seed=5)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    receive = envs._pipes[0].recv
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(envs._pipes[0], "recv", lambda: signal.raise_signal(2) or receive())
        envs.step(np.ones((2, 2), np.float32))
    again, _ = envs.reset(seed=5)
    envs.close()
    assert np.array_equal(first, again)
