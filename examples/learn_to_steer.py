"""Learn to steer round rocks by CMA-ES, in two minutes on two cores. First `pip install cma`."""

import time

import cma
import gymnasium
import numpy as np

SECONDS = 80
UNSEEN_SOILS = ("lete_sand", "sandy_loam", "lunar")
POLICIES = 8
TRIALS = 4
STRAIGHT = np.array([3.0, 0, 0, 0, 0, 0])  # turn to the goal, and heed no rock


def act(weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Turn by a weighted sum, which treats left and right alike."""
    blocked = 1 - seen[:, 9:]
    sides = blocked[:, :4] - blocked[:, :4:-1]
    ahead = blocked[:, 4] * np.sign(sides.sum(axis=1) + 1e-3)
    turn = (weights * np.column_stack([seen[:, 2], sides, ahead])).sum(axis=1)
    return np.column_stack([np.ones(len(seen)), np.tanh(turn)])


def play(envs: gymnasium.vector.VectorEnv, weights: np.ndarray, seeds: list[int]) -> np.ndarray:
    """Return the reward and the success of each environment's first episode."""
    seen, _ = envs.reset(seed=seeds)
    totals = np.zeros((2, len(seeds)))
    running = np.ones(len(seeds), bool)
    while running.any():
        seen, reward, ended, late, info = envs.step(act(weights, seen))
        totals += running * np.array([reward, info["is_success"]])
        running &= ~(ended | late)
    return totals


if __name__ == "__main__":
    envs = gymnasium.make_vec("sim_nodes:RoverGoal-v0", POLICIES * TRIALS, period=0.5)
    random = np.random.default_rng(0)
    search = cma.CMAEvolutionStrategy(
        STRAIGHT, 2.0, {"popsize": POLICIES, "seed": 1, "verbose": -9}
    )
    began = time.monotonic()
    while time.monotonic() - began < SECONDS:
        tried = search.ask()
        seeds = np.tile(random.integers(1000, 10**9, TRIALS), POLICIES).tolist()
        rewards = play(envs, np.repeat(tried, TRIALS, axis=0), seeds)[0].reshape(POLICIES, -1)
        search.tell(tried, (-rewards.mean(axis=1)).tolist())
        print(f"{time.monotonic() - began:3.0f} s: mean reward {rewards.mean():.2f}")
    envs.close()

    envs = gymnasium.make_vec("sim_nodes:RoverGoal-v0", 64, period=0.5, soils=UNSEEN_SOILS)
    for name, weights in (("straight at the goal", STRAIGHT), ("learnt", search.mean)):
        reward, success = play(envs, weights, [*range(64)]).mean(axis=1)
        print(f"{name}: reward {reward:.2f}, arrives in {success:.0%} on unseen hills and soils")
    envs.close()
