"""A Gymnasium task of your own: drive as far east as you can, by a lidar's ranges."""

import gymnasium
import numpy as np

from sim_nodes.learning import RoverTask

LIDAR = {"type": "lidar", "name": "scan", "position": [0.8, 0, -0.2], "range": [0.1, 5]}
LIDAR |= {"beams": 16, "azimuth_deg": [-80, 80]}


class DriveEast(RoverTask):
    def __init__(self) -> None:
        world = {"terrain": {"rock_density": 0.1}, "rover": {"sensors": [LIDAR]}}
        super().__init__(world, period=0.2, time_limit=20)
        self.observation_space = gymnasium.spaces.Box(0.0, 5.0, (16,))

    def begin(self) -> None:
        self.x = self.rover.pose.x

    def observe(self) -> np.ndarray:
        return np.minimum(self.rover.sense("scan").ranges[0], 5.0).astype(np.float32)

    def reward(self) -> float:
        gained = self.rover.pose.x - self.x
        self.x += gained
        return gained


if __name__ == "__main__":
    env = DriveEast()
    env.reset(seed=0)
    print(sum(env.step(np.array([1.0, 0.0]))[1] for _ in range(100)), "m east")
