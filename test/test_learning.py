"""The Gymnasium environment."""

import numpy as np
import pytest
from conftest import ROOT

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
