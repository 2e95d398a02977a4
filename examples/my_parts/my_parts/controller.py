"""A bilateral controller: position goes out, and a filtered, damped force comes back."""

import numpy as np

from sim_nodes.teleop.controllers import Controller, Movement


class Filtered(Controller):
    def reset(self, position: np.ndarray) -> None:
        self.target = position
        self.reported = np.zeros(3)
        self.felt = np.zeros(3)

    def master(self, motion: Movement, received: list) -> tuple:
        if received:
            self.reported = received[-1]
        self.felt = self.felt + 0.005 * (self.reported - self.felt)
        return self.felt - self.setting.damping * motion.velocity, motion.position

    def slave(self, motion: Movement, force: np.ndarray, received: list) -> tuple:
        if received:
            self.target = received[-1]
        return 1000 * (self.target - motion.position) - 90 * motion.velocity, force
