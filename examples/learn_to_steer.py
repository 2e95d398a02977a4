"""Learn to steer around rocks, by the cross-entropy method, in about four minutes on two cores."""

import time

import gymnasium
import numpy as np

SECONDS = 210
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
    mean = STRAIGHT
    spread = np.full(6, 2.0)
    began = time.monotonic()
    while time.monotonic() - began < SECONDS:
        tried = random.normal(mean, spread, (POLICIES, 6))
        seeds = np.tile(random.integers(1000, 10**9, TRIALS), POLICIES).tolist()
        rewards = (
            play(envs, tried.repeat(TRIALS, axis=0), seeds)[0].reshape(POLICIES, -1).mean(axis=1)
        )
        best = tried[np.argsort(rewards)[-3:]]
        mean = (mean + best.mean(axis=0)) / 2
        spread = 0.8 * spread + 0.2 * best.std(axis=0) + 0.03
        print(f"{time.monotonic() - began:3.0f} s: mean reward {rewards.mean():.2f}")
    for name, weights in (("straight at the goal", STRAIGHT), ("learnt", mean)):
        unseen = np.arange(2 * envs.num_envs).reshape(2, -1).tolist()
        reward, success = np.hstack([play(envs, weights, seeds) for seeds in unseen]).mean(axis=1)
        print(f"{name}: reward {reward:.2f}, arrives in {success:.0%} of 64 unseen worlds")
    envs.close()
