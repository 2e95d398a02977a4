"""An IMU's errors: white noise, a bias at the start, and that bias's random walk.

At the rate f, a density N gives samples of deviation N √f, and a walk K steps of K / √f. The
Allan variance is then N² / τ + K² τ / 3 (IEEE Std 952). With a correlation time T the bias also
decays as exp(−t / T), so that it settles at a deviation of K √(T / 2), as in Gazebo. The errors
depend on the time alone, so they repeat after a restore, and nothing is drawn while nobody reads
them.
"""

import math
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field
from transforms3d.quaternions import mat2quat

from sim_nodes.core import fields
from sim_nodes.core.config import number, parse_number
from sim_nodes.core.fields import Fields
from sim_nodes.core.jit import Array
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.sensor import Sensor

_BLOCK = 4096  # samples that are drawn at once


def _by_axis(given: object, most: float = 10) -> object:
    if isinstance(given, list | tuple):
        return tuple(parse_number(value, 0, most) for value in given)
    return parse_number(given, 0, most)


_ByAxis = Annotated[float | tuple[float, float, float], BeforeValidator(lambda v: _by_axis(v))]
_Times = Annotated[float | tuple[float, float, float], BeforeValidator(lambda v: _by_axis(v, 1e9))]


def _six(gyro: _ByAxis, accel: _ByAxis) -> Array:
    return np.append(np.ones(3) * gyro, np.ones(3) * accel)


class Inertial(NamedTuple):
    """An IMU's reading, in its own axes.

    Attributes:
        time: Simulated seconds.
        angular_velocity: rad/s.
        linear_acceleration: With gravity's reaction, so it points up at rest, m/s².
        orientation: The true one in the map, as a quaternion (w, x, y, z).
    """

    time: float
    angular_velocity: Array
    linear_acceleration: Array
    orientation: Array


class Imu(Sensor):
    """Each figure is one number for all axes, or [x, y, z]."""

    message_type = "sensor_msgs/Imu"

    rate: float = number(100.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    gyro_noise: _ByAxis = Field(0.0, description="density of white noise, rad/s/√Hz")
    accel_noise: _ByAxis = Field(0.0, description="density of white noise, m/s²/√Hz")
    gyro_bias: _ByAxis = Field(
        0.0, description="standard deviation of the bias at the start, rad/s"
    )
    accel_bias: _ByAxis = Field(
        0.0, description="standard deviation of the bias at the start, m/s²"
    )
    gyro_walk: _ByAxis = Field(0.0, description="random walk of the bias, rad/s²/√Hz")
    accel_walk: _ByAxis = Field(0.0, description="random walk of the bias, m/s³/√Hz")
    gyro_bias_mean: _ByAxis = Field(
        0.0, description="about which the bias is drawn, with either sign, rad/s"
    )
    accel_bias_mean: _ByAxis = Field(0.0, description="likewise, m/s²")
    gyro_correlation_time: _Times = Field(0.0, description="of the bias, s; with 0 it never decays")
    accel_correlation_time: _Times = Field(0.0, description="likewise, s")

    def measure(self, context: SensorContext) -> Inertial:
        motion = context.motion()
        errors = imu_errors(self, context.seed, context.sample_rate, context.time)
        return Inertial(
            context.time,
            motion.angular_velocity + errors[:3],
            motion.specific_force + errors[3:],
            mat2quat(context.pose[:3, :3]),
        )

    def message(self, reading: Inertial) -> Fields:
        variances = self.rate * _six(self.gyro_noise, self.accel_noise) ** 2
        return imu_fields(reading) | {
            "angular_velocity_covariance": np.diag(variances[:3]).ravel(),
            "linear_acceleration_covariance": np.diag(variances[3:]).ravel(),
        }


def imu_fields(reading: Inertial) -> Fields:
    return {
        "orientation": fields.quaternion(reading.orientation),
        "angular_velocity": fields.vector(reading.angular_velocity),
        "linear_acceleration": fields.vector(reading.linear_acceleration),
    }


def _decayed(inputs: Array, kept: Array) -> Array:
    """Return the rows of x, where x[0] = 0 and x[k + 1] = kept x[k] + inputs[k]."""
    if (kept == 1).all():
        return np.vstack([np.zeros(6), np.cumsum(inputs, axis=0)])
    from scipy.signal import lfilter

    columns = [lfilter([1], [1, -k], own) for k, own in zip(kept, inputs.T, strict=True)]
    return np.vstack([np.zeros(6), np.column_stack(columns)])


@lru_cache(64)
def _block(imu: Imu, seed: tuple[int, ...], rate: float, number: int) -> Array:
    """The walk is drawn from block to block first, and then bridged within this one."""
    start, *strides = np.random.default_rng([*seed, 0]).standard_normal((number + 2, 6))
    white, steps = np.random.default_rng([*seed, 1, number]).standard_normal((2, _BLOCK, 6))
    signs = np.random.default_rng([*seed, 2]).choice((-1, 1), 6)
    times = _six(imu.gyro_correlation_time, imu.accel_correlation_time)
    decay = np.divide(1 / rate, times, np.zeros(6), where=times > 0)  # in one sample
    kept = np.exp(-decay * np.arange(_BLOCK + 1)[:, None])  # after each count of samples
    variances = np.vstack([np.zeros(6), np.cumsum(kept[:-1] ** 2, axis=0)])
    ends = np.sqrt(variances[-1]) * strides
    free = _decayed(steps, kept[1])
    walk = (
        kept * _decayed(ends, kept[-1])[-2]
        + free
        + kept[::-1] * variances / variances[-1] * (ends[-1] - free[-1])
    )
    shrunk = np.divide(-np.expm1(-2 * decay), 2 * decay, np.ones(6), where=decay > 0)
    bias = start * _six(imu.gyro_bias, imu.accel_bias)
    bias += signs * _six(imu.gyro_bias_mean, imu.accel_bias_mean)
    return np.asarray(
        white * _six(imu.gyro_noise, imu.accel_noise) * math.sqrt(rate)
        + bias * kept[-1] ** number * kept[:-1]
        + walk[:-1] * _six(imu.gyro_walk, imu.accel_walk) * np.sqrt(shrunk / rate)
    )


def imu_errors(imu: Imu, seed: tuple[int, ...], rate: float, time: float) -> Array:
    """Return the errors of the gyroscopes and then the accelerometers, in the nearest sample."""
    number, within = divmod(round(time * rate), _BLOCK)
    return _block(imu, seed, rate, number)[within]
