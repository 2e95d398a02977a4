"""An IMU's errors: white noise, a bias at the start, and that bias's random walk.

At the rate f, a density N gives samples of deviation N √f, and a walk K steps of K / √f. The
Allan variance is then N² / τ + K² τ / 3 (IEEE Std 952). The errors depend on the time alone, so
they repeat after a restore, and nothing is drawn while nobody reads them.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.mechanism.equipment import Imu

_BLOCK = 4096  # samples that are drawn at once


class Inertial(NamedTuple):
    """An IMU's reading, in its own axes."""

    time: float
    angular_velocity: Array  # rad/s
    linear_acceleration: Array  # with gravity's reaction, so it points up at rest, m/s²
    orientation: Array  # the true one in the map, as (w, x, y, z)


@lru_cache(64)
def _block(imu: Imu, seed: tuple[int, ...], rate: float, number: int) -> Array:
    """The walk is drawn from block to block first, and then bridged within this one."""
    start, *strides = np.random.default_rng([*seed, 0]).standard_normal((number + 2, 6))
    white, steps = np.random.default_rng([*seed, 1, number]).standard_normal((2, _BLOCK, 6))
    steps += strides[-1] / math.sqrt(_BLOCK) - steps.mean(axis=0)
    walk = math.sqrt(_BLOCK) * np.sum(strides[:-1], axis=0) + np.cumsum(steps, axis=0) - steps
    return (
        white * np.repeat([imu.gyro_noise, imu.accel_noise], 3) * math.sqrt(rate)
        + start * np.repeat([imu.gyro_bias, imu.accel_bias], 3)
        + walk * np.repeat([imu.gyro_walk, imu.accel_walk], 3) / math.sqrt(rate)
    )


def imu_errors(imu: Imu, seed: tuple[int, ...], rate: float, time: float) -> Array:
    """Return the errors of the gyroscopes and then the accelerometers, in the nearest sample."""
    number, within = divmod(round(time * rate), _BLOCK)
    return _block(imu, seed, rate, number)[within]
