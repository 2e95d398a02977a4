"""Tools pressed into simple scenes."""

import numpy as np
from transforms3d.euler import euler2quat

from sim_nodes.haptics import Environment, SceneObject

K = 1225.0


UPRIGHT = (1, 0, 0, 0)


def box(size, position=(0, 0, 0), **more):
    return SceneObject.parse(
        {"box": {"size": size}, "position": position, "resolution": 0.004} | more
    )


def floor(**more):
    return box([0.2, 0.2, 0.1], [0, 0, -0.05], **more)


def quaternion(rpy_deg):
    return euler2quat(*np.radians(rpy_deg))


def sweep(environment, start, end, ticks, turn=UPRIGHT):
    return np.array([np.r_[environment.move(p, turn)] for p in np.linspace(start, end, ticks)])


def press(scene, tool, position, turn=UPRIGHT):
    environment = Environment(scene, tool)
    sweep(environment, np.add(position, [0, 0, 0.05]), position, 100, turn)
    return environment, sweep(environment, position, position, 3, turn)[-1]
