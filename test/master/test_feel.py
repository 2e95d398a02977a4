"""A simulated hand on a simulated desktop master, through the servo's own tick."""

from collections import deque

import numpy as np
import pytest
from pytest import approx
from support.touching import K, floor, quaternion

from sim_nodes.haptics import SceneObject, Tool
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.master import safety
from sim_nodes.master.device import Reading
from sim_nodes.master.exchange import ServoCommands, ServoReport, Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.servo import Servo
from sim_nodes.master.simulated import Hand, SimulatedMaster

LIGHT, FIRM = Hand(mass=0.05, damping=1.5, stiffness=60), Hand(mass=1.0, damping=25, stiffness=2000)


class Rig:
    """The device gets each force a tick after it gave the position."""

    problem, errors = "", 0

    def __init__(self, scene, start, hand=FIRM, tool=None, profile="simulated"):
        profile = load_profile(profile)
        self.master = SimulatedMaster(hand, 3.3, start)
        self.commands = ServoCommands.zeros(1)[0]
        self.now = 1.0
        self.servo = Servo(
            Setup(profile, "", (tool or Tool()).build(), hand),
            Stage(pack_scene(scene)),
            self,
            self.commands,
        )
        self.run(0.6)

    def read(self, now):
        return Reading(self.master.encoders())

    def write(self, now, force):
        self.master.tick()
        self.master.set_force(force[:3])

    def run(self, seconds, to=None):
        """Return rows of the position and the force while the hand's aim goes to a point."""
        rows = []
        for aim in np.linspace(
            self.master.target.copy(),
            self.master.target if to is None else to,
            round(seconds * 1000),
        ):
            self.master.target[:] = aim
            self.commands.heartbeat = self.now = self.now + 0.001
            self.servo.tick(self.now)
            rows.append([*self.master.position, *self.master.force])
        return np.array(rows)


@pytest.mark.parametrize(("hand", "depth"), [(LIGHT, 0.02), (FIRM, 0.008)], ids=["light", "firm"])
def test_the_papers_material_neither_buzzes_nor_bounces(hand, depth):
    rig = Rig([floor()], [0, 0, 0.01], hand)
    rows = np.vstack([rig.run((0.01 + depth) / 0.1, [0, 0, -depth]), rig.run(4)])
    z, force = rows[:, 2], rows[:, 5]
    first = np.flatnonzero(force)[0]
    assert (force[first:] > 0).all() and (z[first:] < 0).all()
    assert np.ptp(z[-1000:]) < 1e-4
    assert force[-1000:].std() < 0.01
    assert force[-1000:].mean() == approx(depth / (1 / hand.stiffness + 1 / 300 + 1 / K), rel=0.03)
    assert not rig.run(0.5, [0, 0, 0.02])[-50:, 3:].any()


def test_a_new_scene_comes_in_without_a_jump():
    rig = Rig([floor()], [0, 0, 0.005])
    before = np.vstack([rig.run(0.3, [0, 0, -0.004]), rig.run(1.5)])[-1, 5]
    higher = SceneObject.parse(
        {"box": {"size": [0.2, 0.2, 0.1]}, "position": [0, 0, -0.046], "resolution": 0.004}
    )
    for scene, after in (([higher], 2 * before), ([], 0)):
        last = rig.master.force[2]
        rig.servo.set_stage(Stage(pack_scene(scene)))
        force = rig.run(2)[:, 5]
        assert abs(np.diff([last, *force])).max() < 0.1
        assert force[-1] == approx(after, rel=0.05)


def test_no_force_until_a_tool_that_starts_in_contact_has_left_it():
    rig = Rig([floor()], [0, 0, -0.004])
    assert not rig.run(0.5)[:, 3:].any()
    assert rig.servo.guard.state == safety.WAITING
    rig.run(1.5, [0, 0, 0.005])
    assert rig.run(1, [0, 0, -0.004])[-1, 5] > 0.5


def test_indexing_moves_the_handle_and_not_the_tool():
    rig = Rig([], [0.02, 0, 0])
    rig.commands.button_until = np.inf
    rig.run(0.5, [-0.02, 0, 0])
    rig.run(0.5)
    rig.commands.button_until = 0
    rig.run(0.5, [0.01, 0, 0])
    rig.run(0.5)
    assert rig.servo.position == approx([0.05, 0, 0], abs=2e-4)


def test_indexing_in_contact_leaves_no_force_on():
    rig = Rig([floor()], [0, 0, 0.005])
    assert rig.run(1, [0, 0, -0.005])[-1, 5] > 0.5
    rig.commands.button_until = np.inf
    assert not rig.run(0.5, [0, 0, 0.02])[:, 3:].any()


def test_a_scene_in_another_frame_gives_no_force_until_the_tool_is_clear():
    rig = Rig([], [0, 0, 0])
    rig.servo.set_stage(Stage(pack_scene([floor()]), origin=(0, 0, -0.004)))
    assert not rig.run(1)[:, 3:].any()


def test_in_drive_mode_the_stick_is_sprung_to_its_centre():
    rig = Rig([floor()], [0, 0, 0.001])
    rig.commands.driving = True
    rig.run(1, [0.02, -0.01, 0])
    position, force = np.split(rig.run(1)[-1], 2)
    assert force == approx(-49.5 * position, abs=0.02)


def test_an_outside_force_and_a_drag_end_when_they_are_stale():
    dragged, free = Rig([], [0, 0, 0]), Rig([], [0, 0, 0])
    dragged.commands.driving = free.commands.driving = True
    dragged.commands.outside_force, dragged.commands.drag = (0, 1, 0), 1
    dragged.commands.outside_until = dragged.commands.drag_until = dragged.now + 1.5

    def extra_force(x):
        rows = [rig.run(0.5, [x, 0, 0])[-1] for rig in (dragged, free)]
        return (rows[0] - rows[1])[3:5]

    extra_force(0)
    behind, aside = extra_force(0.03)
    assert behind < -0.08 and aside > 0.7
    extra_force(0)
    extra_force(0)
    assert extra_force(0.03) == approx([0, 0], abs=0.03)


@pytest.fixture
def peg_rig(shared):
    def make(start, tilt_deg=0):
        meshes = {
            name: {"file": shared / f"data/geometry/{name}.stl", "scale": 0.001}
            for name in ("peg", "hole")
        }
        hole = SceneObject.parse({"mesh": meshes["hole"], "rpy_deg": [tilt_deg, 0, 0]})
        return Rig([hole], start, tool=Tool.parse({"mesh": meshes["peg"]}))

    return make


def test_an_aligned_peg_feels_nothing(peg_rig):
    rows = peg_rig([0, 0, 0.09]).run(2, [0, 0, 0.025])
    assert rows[-1, 2] < 0.026
    assert not rows[:, 3:].any()


def test_an_off_centre_peg_is_stopped_by_the_rim(peg_rig):
    rig = peg_rig([0.002, 0, 0.09])
    rig.run(1, [0.002, 0, 0.068])
    assert rig.run(1)[-1, 5] > 1
    assert rig.servo.coupling.hold.proxy[2] > 0.0745


def test_a_tilted_peg_feels_a_torque_that_lines_it_up(peg_rig):
    rig = peg_rig([0, -0.0013, 0.09], tilt_deg=3)
    rig.run(0.5, [0, -0.0013, 0.07])
    rig.run(2, [0, -0.0013, 0.025])
    rig.run(1)
    hold = rig.servo.coupling.hold
    assert hold.proxy[2] < 0.03
    assert hold.torque[0] > 0.005
    assert 0 < hold.turn[1] < quaternion((3, 0, 0))[1]


class LateRig(Rig):
    """A serial master whose positions reach the host some ticks late."""

    def __init__(self, hand, ticks):
        self.in_flight = deque(maxlen=ticks + 1)
        super().__init__([floor()], [0, 0, 0.005], hand, profile="serial")

    def read(self, now):
        self.in_flight.append(self.master.encoders())
        return Reading(self.in_flight[0], round_trip=0.001 * len(self.in_flight))


@pytest.mark.parametrize("ticks", [0, 4, 8, 16, 30])
@pytest.mark.parametrize(
    "hand", [Hand(mass=0.02, damping=1, stiffness=100), Hand(), FIRM], ids=["tip", "usual", "fist"]
)
@pytest.mark.slow
def test_a_held_contact_is_quiet_at_any_latency(hand, ticks):
    rig = LateRig(hand, ticks)
    rig.run(1)
    rig.run(0.2, [0, 0, -0.005])
    force = rig.run(3)[-1000:, 5]
    assert force.min() > 0.03 and np.ptp(force) < 0.03


@pytest.mark.parametrize("ticks", [0, 8, 16, 30])
def test_a_fingertip_holds_the_drive_stick_still_at_any_latency(ticks):
    rig = LateRig(Hand(mass=0.02, damping=1, stiffness=100), ticks)
    rig.commands.driving = True
    rig.run(1)
    rig.run(0.2, [0.03, 0, 0.005])
    force = rig.run(4)[-1000:, 3]
    assert force.max() < -0.05 and np.ptp(force) < 0.03


def test_a_node_that_is_held_up_loses_its_force_and_is_told_why():
    rig, report = Rig([floor()], [0, 0, 0.01]), ServoReport.zeros(1)[0]
    assert rig.run(1, [0, 0, -0.005])[-1, 5] > 0.5
    forces = []
    for tick in range(1, 1100):
        rig.servo.tick(rig.now + tick / 1000)
        forces.append(rig.servo.force[2])
    rig.servo.report(report)
    assert min(forces[:990]) > 0.5 and not any(forces[1010:])
    assert b"held up" in report.problem.item()
