"""Measures a device's own mass and friction, by shaking it with a small force."""

import math
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import LinkError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master.axes import gentle
from sim_nodes.master.exchange import Handle, Remote, Setup, Stage
from sim_nodes.master.process import ServoProcess
from sim_nodes.master.profile import Profile, Ratings
from sim_nodes.master.safety import ACTIVE, REASONS
from sim_nodes.master.simulated import Hand
from sim_nodes.master.ticks import start_tick_log

_TONES = np.array([1.0, 2.0, 3.5, 5.5, 8.0, 12.0])  # Hz
_AMPLITUDE = 0.12  # N of each
_CENTRING = 30.0  # N/m
_CALMING = 0.5  # N s/m
_SETTLING = 2.0  # s
_MEASURING = 4.0  # s
_LEAST_MOTION = 3e-4  # m, RMS
_LET_GO = Hand(mass=0, damping=0, stiffness=1)


class Identified(NamedTuple):
    """Along the scene's x axis."""

    mass: float  # kg
    friction: float  # N s/m, with any dry friction as it acts in this motion
    lag: float  # s from a force's command to its reading, there and back


class _Shaker(Remote):
    """Holds the handle softly where it was found, and shakes it along x."""

    def __init__(self, master: Ratings) -> None:
        self._home = np.zeros(3)
        self._time = 0.0

    @property
    def engaged(self) -> bool:
        return self._time > 0

    def tick(self, hand: Handle, led: bool, latency: float) -> Array:
        wrench = np.zeros(6)
        if not led:
            self._home = hand.position.copy()
            return wrench
        self._time += TICK
        wrench[:3] = _CENTRING * (self._home - hand.position) - _CALMING * hand.velocity
        tones = np.sin(math.tau * _TONES * self._time + np.arange(len(_TONES)) ** 2)
        wrench[0] += _AMPLITUDE * min(self._time, 1.0) * tones.sum()
        return wrench


def fit_device(times: Array, positions: Array, forces: Array) -> Identified:
    """Fit F e^(−jωT) = (k − m ω² + j b ω) X at each tone, where k is any spring of its own."""
    from scipy.optimize import least_squares

    rates = math.tau * _TONES
    phases = np.outer(times - times[0], rates)
    terms = np.column_stack([np.cos(phases), -np.sin(phases), np.ones(len(times))])
    found = np.linalg.lstsq(terms, np.column_stack([positions, forces]), rcond=None)[0][:-1]
    moved, pushed = (found[: len(rates)] + 1j * found[len(rates) :]).T

    def misfit(values: Array) -> Array:
        mass, friction, lag, spring = values
        own = spring - mass * rates**2 + 1j * friction * rates
        error = pushed * np.exp(-1j * rates * lag) - own * moved
        return np.append(error.real, error.imag)

    fitted = least_squares(misfit, [0.1, 1.0, TICK, 0.0], x_scale=[0.1, 1.0, TICK, 10.0])
    return Identified(*fitted.x[:3].tolist())


def identify(profile: Profile, port: str | None) -> Identified:
    """Run the usual servo and safety layer for a few seconds, with at most 1 N. Nobody holds it."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "ticks.csv")
        start_tick_log(log)
        setup = Setup(gentle(profile), port, polyhedra([]), _LET_GO, None, str(log), _Shaker)
        servo = ServoProcess(setup, Stage(pack_scene([])))
        try:
            while servo.alive and servo.report().ticks * TICK < _SETTLING + _MEASURING:
                servo.beat()
                time.sleep(0.05)
            if not servo.alive:
                raise LinkError("the servo has ended, so a zero force was sent")
        finally:
            servo.close()
        ticks = np.genfromtxt(log, delimiter=",", names=True)[round(_SETTLING / TICK) :]
    states = ticks["state"].astype(int)
    if np.mean(states == ACTIVE) < 0.9:
        raise LinkError(f"the force was cut: {REASONS[np.bincount(states[states > 0]).argmax()]}")
    if ticks["x"].std() < _LEAST_MOTION:
        raise LinkError("the handle hardly moved: let go of it, and check that its motors are on")
    return fit_device(ticks["t"], ticks["x"], ticks["fx"])
