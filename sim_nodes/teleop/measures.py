"""The usual measures of a haptic device and of a bilateral controller."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.exchange import Handle
from sim_nodes.master.profile import Ratings
from sim_nodes.teleop.manipulation import Manipulation, ManipulationConfig
from sim_nodes.teleop.tasks.layout import START
from sim_nodes.teleop.tasks.task import Task

_AMPLITUDE = 5e-4  # m
_PRELOAD = 0.004  # m by which the master is below the surface
_APPROACH = 1.0  # s
_SETTLING = 1.0  # s beyond two round trips
_MEASURING = 1.0  # s at least, in whole periods
_GRIPS = 400  # stiffnesses of the hand that are tried
_HALVINGS = 16


class Response(NamedTuple):
    """To a sine wave of the master's position. Forces are at the tool's scale."""

    impedance: complex  # the hand's force over its velocity, N s/m
    master_energy: float  # work done on the hand, over the whole trial, J
    slave_energy: float  # and on the arm


def respond(config: ManipulationConfig, master: Ratings, hertz: float, touching: bool) -> Response:
    """Shake the master along z, in free space or pressed on a level surface that is as modelled."""
    level = Task(name="surface_following", tilt_deg=0, model_error=0)
    trial = Manipulation(config.model_copy(update={"task": level, "scale": 1.0}), master)
    settled = round((_APPROACH + 2 * config.round_trip + _SETTLING) / TICK)
    measured = round(math.ceil(_MEASURING * hertz) / hertz / TICK)
    times = np.arange(settled + measured) * TICK
    heights = _AMPLITUDE * np.sin(math.tau * hertz * times)
    if touching:
        heights -= (START[2] + _PRELOAD) * np.minimum(times / _APPROACH, 1)
    speeds = np.diff(heights, prepend=0.0) / TICK
    up = np.array([0.0, 0.0, 1.0])
    hands = (
        Handle(z * up, v * up, np.array(IDENTITY), 0 * up)
        for z, v in zip(heights, speeds, strict=True)
    )
    forces = np.array([trial.tick(hand, True, 0.0)[2] for hand in hands])
    phases = math.tau * hertz * times[settled:]
    # A line takes up any slow drift, which would else leak into the sine.
    terms = np.column_stack([np.cos(phases), np.sin(phases), np.ones(measured), times[settled:]])
    cosine, sine, *_ = np.linalg.lstsq(terms, forces[settled:], rcond=None)[0]
    impedance = -config.force_scale * complex(cosine, -sine) / (math.tau * hertz * _AMPLITUDE)
    work = config.force_scale * float(forces[:-1] @ np.diff(heights))
    return Response(impedance, work, trial.loop.far.energy)


def stiffest_walls(mass: float, friction: float, dampings: Sequence[float]) -> Array:
    """Return the stiffest stable wall for each virtual damping, N/m, under any springy grip.

    The device is a mass with viscous friction, in kg and N s/m. It is sampled and its force held
    for a tick, and velocity is a backward difference. Each grip is a spring with no damping, up to
    one that resonates at half the sampling rate. A wall is stable if no motion grows.
    """
    from scipy.linalg import expm

    # The worst grip resonates within the device's own bandwidth of half the sampling rate.
    near = np.linspace(-3, 3, _GRIPS // 2) * friction / mass
    resonances = np.append(np.linspace(0, math.pi / TICK, _GRIPS // 2), math.pi / TICK + near)
    rates = np.zeros((_GRIPS, 3, 3))  # of position, velocity and the held force
    rates[:, 0, 1] = 1
    rates[:, 1, 0] = -(resonances**2)
    rates[:, 1, 1:] = -friction / mass, 1 / mass
    held = expm(rates * TICK)[:, :2]

    def is_stable(stiffness: float, damping: float) -> bool:
        step = np.zeros((_GRIPS, 3, 3))  # of position, velocity and the last position
        step[:, :2, :2] = held[:, :, :2]
        step[:, :2, 0] -= held[:, :, 2] * (stiffness + damping / TICK)
        step[:, :2, 2] = held[:, :, 2] * damping / TICK
        step[:, 2, 0] = 1
        return bool(abs(np.linalg.eigvals(step)).max() <= 1 + 1e-12)

    found = []
    for damping in dampings:
        low = 0.0
        high = 8 * friction / TICK
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if is_stable(middle, damping):
                low = middle
            else:
                high = middle
        found.append(low)
    return np.array(found)


def stiffest_passive_walls(friction: float, dampings: Sequence[float]) -> Array:
    """Return the stiffest wall, for each virtual damping, from which no motion draws energy, N/m.

    Such a wall is stable with every passive operator. The same device is moved through whole
    periods of each frequency, straight between samples, which loses the least to friction.
    """
    ticks = np.arange(_GRIPS + 1)
    positions = np.cos(math.tau * np.arange(1, _GRIPS // 2 + 1)[:, None] * ticks / _GRIPS)
    strides = np.diff(positions)
    lost = friction * (strides**2).sum(axis=1) / TICK
    made_by_spring = -(positions[:, :-1] * strides).sum(axis=1)
    made_by_damper = -(np.roll(strides, 1, axis=1) * strides).sum(axis=1) / TICK
    return np.array(
        [max(((lost - damping * made_by_damper) / made_by_spring).min(), 0) for damping in dampings]
    )
