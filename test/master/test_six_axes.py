"""Orientation and torque, from the wire to the hand, and scans that feel like their surfaces."""

import math

import numpy as np
import pytest
import trimesh
from pytest import approx
from transforms3d.euler import euler2quat, quat2euler
from transforms3d.quaternions import quat2mat

from sim_nodes import RefusedError
from sim_nodes.haptics import Environment, Material, SceneObject, Tool
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.geometry.scene import cloud_octree
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import axes, protocol
from sim_nodes.master.codecs import SimNodesCodec
from sim_nodes.master.device import NO_FORCE
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.protocol import FORCE, INFO, STATE, TORQUE, TURN, Frame, Parser
from sim_nodes.master.pty_master import PtyMaster
from sim_nodes.master.serial_device import SerialDevice
from sim_nodes.master.simulated import Hand, SimulatedMaster

SPRING = Material(mass=0, damping=0, stiffness=1000)


@pytest.mark.parametrize("sampling", ["grid", "random"])
def test_a_sloping_cloud_pushes_along_its_normal(sampling):
    random, normal = np.random.default_rng(0), np.array([-math.sin(0.349), 0, math.cos(0.349)])
    x, y = np.mgrid[-0.05:0.05:0.002, -0.02:0.02:0.002].reshape(2, -1)
    if sampling == "random":
        x, y = random.uniform(-0.05, 0.05, 1000), random.uniform(-0.02, 0.02, 1000)
    points = np.column_stack([x, y, x * math.tan(0.349) + random.normal(0, 5e-5, len(x))])
    scene = Environment([cloud_octree(points, 0.002, SPRING)])
    scene.move((-0.03, 0, 0.02))
    for along in np.linspace(-0.03, 0.03, 300):
        force = scene.move((along, 0.1 * along, along * math.tan(0.349) - 0.001)).force
        assert force @ normal > math.cos(math.radians(3)) * np.linalg.norm(force) > 0


@pytest.mark.parametrize("shape", ["ball", "bowl"])
def test_a_mesh_with_holes_can_be_touched(shape, tmp_path):
    mesh = trimesh.creation.icosphere(3, 0.05)
    heights = mesh.triangles_center[:, 2]
    mesh.update_faces(
        (heights > -0.045 if shape == "ball" else heights < -0.03) & (abs(heights) < 0.0497)
    )
    if shape == "bowl":
        mesh.invert()
    mesh.export(path := tmp_path / "scan.stl")
    scene = Environment([SceneObject.parse({"mesh": {"file": path}, "material": SPRING})])
    top = 0.05 if shape == "ball" else -0.05
    forces = [scene.move((0.001, 0, z)).force[2] for z in np.linspace(top + 0.015, top - 0.003, 30)]
    assert forces[0] == 0 and forces[-1] == approx(3, abs=0.6)


def test_torque_guides_a_tilted_peg_into_its_hole(shared):
    peg, hole = (
        {"mesh": {"file": shared / f"data/geometry/{n}.stl", "scale": 0.001}}
        for n in ("peg", "hole")
    )
    tool, ends = Tool.parse(peg).build(), []
    for torque in (0.15, 0):
        profile = load_profile("simulated").replace(max_torque=torque)
        stage = Stage(pack_scene([SceneObject.parse(hole)]), (0.0044, 0, 0.08))
        desk, tilts = DirectMaster(Setup(profile, None, tool, Hand()), stage), []
        desk.master.target_turn[:] = euler2quat(0, math.radians(5), 0)
        for tick in range(7000):
            if tick > 700:  # the hand goes down, and gives way to what it feels
                desk.master.target[2] = max(desk.master.target[2] - 1e-5, -0.055)
                desk.master.target[:2] += 0.002 * (desk.master.position - desk.master.target)[:2]
                desk.master.target_turn[:] += 0.02 * (desk.master.turn - desk.master.target_turn)
            desk.tick(tick * 1e-3)
            tilts.append(math.degrees(quat2euler(desk.master.turn)[1]) if tick % 600 == 0 else 0)
        ends.append(
            (
                desk.servo.coupling.position[2],
                math.degrees(quat2euler(desk.master.turn)[1]),
                max(tilts),
            )
        )
    (depth, tilt, began), (_, unguided, _) = ends
    assert began == approx(5, abs=0.3) and unguided == approx(5, abs=0.3)
    assert depth < 0.03 and abs(tilt) < 2.5


@pytest.mark.parametrize("own", [("-z", "-x", "y"), ("y", "x", "z")], ids=["turned", "mirrored"])
def test_a_turn_and_a_torque_do_the_same_work_in_any_axes(own):
    profile, turn = load_profile("simulated").replace(axes=own), euler2quat(0.3, -0.2, 0.5)
    matrix, torque, seen = profile.to_scene(), np.array([1.0, 2, 3]), profile.turn_in_scene(turn)
    assert quat2mat(seen) == approx(matrix @ quat2mat(turn) @ matrix.T)
    assert profile.to_device(np.zeros(3), torque)[3:] @ turn[1:] == approx(torque @ seen[1:])


@pytest.mark.parametrize("count", [3, 6])
def test_only_a_board_of_six_axes_is_sent_a_torque(count):
    codec = SimNodesCodec()
    codec.feed(Frame(INFO, 0, (count, 3_000_000, 15)).encode())
    sent = [(f.kind, f.values) for f in Parser().feed(codec.request([1, 0, 0, 0, 0.1, 0]))]
    assert sent == [(TORQUE, (0, 100_000, 0))] * (count == 6) + [(FORCE, (1_000_000, 0, 0))]
    reply = Frame(TURN, 1, (0, 600_000, 0)).encode() * (count == 6) + Frame(STATE, 1).encode()
    assert codec.feed(reply).turn == approx((0.8, 0, 0.6, 0) if count == 6 else (1, 0, 0, 0))


@pytest.mark.parametrize("fault", ["", "axes", "motor"])
@pytest.mark.slow
def test_full_force_waits_for_the_axes_to_be_confirmed(fault, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(axes, "_PUSH_TIME", 0.05)
    profile = load_profile("serial").replace(stale_after=0.5, max_speed=10)
    desk, forces = (
        DirectMaster(Setup(profile, None, polyhedra([]), Hand()), Stage(pack_scene([]))),
        [],
    )
    desk.write = lambda _, force: forces.append(force)

    def wait(text):
        ways = np.array([word in text for word in ("away", "left", "up")])
        desk.master.position[:] = 0.03 * ways * (-1 if fault == "axes" else 1)

    if fault:
        with pytest.raises(RefusedError, match="mend `axes`" if fault == "axes" else "wiring"):
            axes.confirm_axes(desk, profile, wait, lambda _: False)
    else:
        axes.confirm_axes(desk, profile, wait, lambda _: True)
        assert (np.max(forces, axis=0) > 0).all() and np.max(forces) <= axes.GENTLE_FORCE
    assert not any(forces[-1]) and axes.is_confirmed(profile) == (not fault)
    assert not axes.is_confirmed(profile.replace(axes=["y", "x", "z"]))


def test_a_six_axis_board_is_told_of_a_zero_torque():
    codec = SimNodesCodec()
    codec.feed(protocol.Frame(protocol.INFO, 0, (6, 1, 15)).encode())
    for zero in (NO_FORCE, NO_FORCE * 2):
        frames = protocol.Parser().feed(codec.request(zero))
        assert [(f.kind, f.values) for f in frames] == [
            (protocol.TORQUE, (0, 0, 0)),
            (protocol.FORCE, (0, 0, 0)),
        ]


def test_a_port_stays_open_while_nobody_asks_it_anything():
    board = PtyMaster(SimulatedMaster(Hand(), 3))
    device, now = SerialDevice(board.path, load_profile("serial")), 0.0
    while not device.read(now):
        device.write(now, NO_FORCE)
        board.tick()
    while device._codec.unanswered:  # or one of these answers would come in the silence
        board.tick()
        device.read(now)
    for later in (60.0, 60.001):  # after a prompt, say
        device.read(later)
        device.write(later, NO_FORCE)
    assert not device.unreachable
    device.read(70.0)
    assert device.unreachable
    board.close()
