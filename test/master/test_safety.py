import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sim_nodes.master import commands as orders_module
from sim_nodes.master import safety
from sim_nodes.master.commands import Commands
from sim_nodes.master.exchange import ServoCommands
from sim_nodes.master.profile import load_profile
from sim_nodes.master.safety import Guard

LEVER = 0.15 / 3.3  # the simulated master's greatest torque over its greatest force
PUSH = np.array([1.0, 0.0, 2.0])


class Clocked(Guard):
    """It is given a torque in step with each force, and checks that the same becomes of both."""

    now = 0.0

    def tick(
        self,
        force=PUSH,
        position=(0, 0, 0),
        touching=False,
        stopped=False,
        turn=(1, 0, 0, 0),
        torque=None,
    ):
        self.now += 0.001
        if position is not None:
            self.observe(self.now, np.array(position, float), tuple(map(float, turn)))
        torque = np.array(force if torque is None else torque, float) * LEVER
        sent = self.limit(self.now, np.array(force, float), touching, stopped, torque)
        assert self.torque == approx(sent * LEVER)
        return sent


def armed():
    guard = Clocked(load_profile("simulated"))
    sizes = [np.linalg.norm(guard.tick()) for _ in range(600)]
    assert sizes[249] == approx(np.linalg.norm(PUSH) / 2) and sizes[-1] == approx(
        np.linalg.norm(PUSH)
    )
    return guard


@given(st.integers(0, 10**6))
@pytest.mark.slow
def test_force_and_its_rate_are_limited_without_bending_it(seed):
    guard, random = armed(), np.random.default_rng(seed)
    last = PUSH
    for wanted in np.repeat(random.normal(0, 3, (30, 3)), random.integers(1, 15, 30), axis=0):
        force = guard.tick(wanted)
        assert np.linalg.norm(force) <= 3.3 + 1e-9
        assert np.linalg.norm(force - last) <= 3.3 / 5 + 1e-9
        along = [
            np.linalg.norm(np.cross(force, way)) < 1e-9 and force @ way >= 0
            for way in (wanted, last)
        ]
        assert any(along)
        last = force
    for _ in range(12):
        force = guard.tick([30, 0, -40])
    assert force == approx([1.98, 0, -2.64])


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ({"position": (math.nan, 0, 0)}, safety.IMPLAUSIBLE),
        ({"position": (0.5, 0, 0)}, safety.IMPLAUSIBLE),
        ({"position": (0.02, 0, 0)}, safety.TOO_FAST),
        ({"force": (math.nan, 0, 0)}, safety.BAD_FORCE),
        ({"force": (math.inf, 0, 0)}, safety.BAD_FORCE),
        ({"torque": (0, math.nan, 0)}, safety.BAD_FORCE),
        ({"turn": (math.nan, 0, 0, 0)}, safety.IMPLAUSIBLE),
        ({"turn": (0, 0, 0, 0)}, safety.IMPLAUSIBLE),
        ({"turn": (0.8, 0.6, 0, 0)}, safety.TOO_FAST),
        ({"stopped": True}, safety.STOPPED),
    ],
)
def test_a_fault_zeroes_the_force_at_once_and_until_contact_is_left(fault, state):
    guard = armed()
    assert guard.tick(**fault).tolist() == [0, 0, 0]
    assert guard.state == state
    assert not np.any([guard.tick(touching=True) for _ in range(100)])
    assert 0 < np.linalg.norm(guard.tick()) < 0.01


@pytest.mark.parametrize(("silence", "waits"), [(50, False), (400, True)])
def test_a_stale_position_zeroes_the_force_and_it_ramps_back(silence, waits):
    guard = armed()
    assert not np.any([guard.tick(position=None) for _ in range(silence)][21:])
    assert np.linalg.norm(guard.tick(touching=True)) < 0.01
    assert (guard.state == safety.WAITING) == waits


def test_after_the_servo_is_held_up_the_force_starts_from_zero():
    guard = armed()
    guard.now += 0.1
    assert np.linalg.norm(guard.tick(touching=True)) < 0.01


def test_outside_forces_add_while_each_is_fresh(monkeypatch):
    record = ServoCommands.zeros(1)[0]
    commands, sums = Commands(record), []
    for now, source, newtons in ((0, "a", 1), (0.1, "b", 2), (0.2, "b", 4), (0.3, "b", 8)):
        monkeypatch.setattr(orders_module, "time", SimpleNamespace(monotonic=lambda now=now: now))
        commands.push(source, np.array([newtons, 0, 0]))
        sums.append((record.outside_force[0], record.outside_until))
    assert np.array(sums) == approx(np.array([(1, 0.25), (3, 0.25), (5, 0.25), (8, 0.55)]))
