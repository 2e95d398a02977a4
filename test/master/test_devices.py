"""Each driver's bytes, and the serial link under faults."""

import contextlib
import importlib
import math
import os
import select
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support.drivers import DRIVERS, exchange
from support.emulators import Inverse3

from sim_nodes.cli import cli
from sim_nodes.core.errors import LinkError
from sim_nodes.master.check import diagnose
from sim_nodes.master.codecs import CODECS, HAPLY_V2, HAPLY_V3, SimNodesCodec
from sim_nodes.master.device import await_answer
from sim_nodes.master.process import choose_master
from sim_nodes.master.profile import load_profile
from sim_nodes.master.protocol import FORCE, INFO, Frame
from sim_nodes.master.pty_master import PtyMaster
from sim_nodes.master.serial_device import SerialDevice, open_port
from sim_nodes.master.simulated import Hand, SimulatedMaster

SET_UP = "01 05 03 {0} 01 03 {0} 01 00 00 {1}"


@contextlib.contextmanager
def connected(driver, folder, boot=0.0, stale_after=0.5):
    """An emulator in a busy test process is no real-time device, so it is given time."""
    kind, master, name = DRIVERS[driver]
    emulator = kind(folder / "port", boot)
    profile = load_profile(master, name).replace(stale_after=stale_after)
    try:
        with contextlib.closing(SerialDevice(str(emulator.link), profile)) as device:
            await_answer(device)
            yield emulator, device
    finally:
        emulator.unplug()


def test_inverse3_bytes():
    codec = CODECS["inverse3"]()
    assert codec.greeting() == b"\x0a"
    assert codec.request((1, -2, 0.5)).hex(" ") == "2a 00 00 80 3f 00 00 00 c0 00 00 00 3f"


@pytest.mark.parametrize(
    ("name", "arms", "set_up", "home", "tip", "torques"),
    [
        (
            "haply_2diy_v3",
            HAPLY_V3,
            SET_UP.format("01", "00 00 40 41 00 80 98 45 00 00 28 43 00 80 98 45"),
            0.019 + 0.035742j,
            0.009984 + 0.124879j,
            (-0.145967, 0.029277),
        ),
        (
            "haply_2diy_v2",
            HAPLY_V2,
            SET_UP.format("00", "00 00 74 c2 00 00 28 46 00 00 71 43 00 00 28 46"),
            0.022133j,
            -0.012018 + 0.137364j,
            (-0.146176, -0.015224),
        ),
    ],
)
def test_2diy_bytes_and_kinematics(name, arms, set_up, home, tip, torques):
    codec, angles = CODECS[name](), np.radians([130, 60])
    assert codec.greeting().startswith(bytes.fromhex("00 00" + set_up))
    assert arms.tip(np.radians(arms.home_deg)) == approx(home, abs=1e-6)
    assert arms.tip(angles) == approx(tip, abs=1e-6)
    assert arms.torques(angles, 1 + 2j) == approx(torques, abs=1e-6)
    codec.feed(struct.pack("<B2f", 5, 60, 130))
    scaled_together = np.array(torques[::-1]) * 0.123 / abs(torques[0])
    assert struct.unpack("<BB2f", codec.request((1, 2, 0))) == approx(
        (2, 5, *scaled_together), abs=1e-6
    )


def test_haplys_inverse3_client_agrees_with_our_driver(tmp_path):
    pytest.importorskip("HaplyHardwareAPI")
    with connected("inverse3", tmp_path) as (emulator, device):
        emulator.position = (0.011, -0.122, 0.033)
        ours, sent = exchange(device, 3, (1, -2, 0.5))[-1], emulator.forces[-1]
        device.close()
        emulator.unplug()
        emulator.plug()
        emulator.forces.clear()
        # In a process of its own, since it would hold the interpreter's lock against the emulator.
        program = (
            "import sys, HaplyHardwareAPI as haply\n"
            "stream = haply.SerialStream(sys.argv[1]); device = haply.Inverse3(stream)\n"
            "print(device.device_wakeup()[0], *device.end_effector_force([1, -2, 0.5])[0])"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", program, emulator.link], text=True, timeout=60
        )
        assert [*map(float, output.split()[-4:])] == approx([1234, *ours], abs=1e-7)
        assert emulator.forces[-1] == approx(sent)


@pytest.mark.parametrize(
    ("driver", "arms", "version"), [("2diy_v3", HAPLY_V3, 3), ("2diy_v2", HAPLY_V2, 2)]
)
def test_haplys_2diy_client_agrees_with_our_driver(driver, arms, version, tmp_path):
    haply = importlib.reload(pytest.importorskip("HaplyHAPI"))  # it keeps state in its classes
    with connected(driver, tmp_path) as (emulator, device):
        emulator.position = (0.03, 0.1)
        ours = exchange(device, 5, (0.4, -0.7, 0))[-1]
        sent = emulator.forces[-1]
        greeting = emulator.received[:28]
        device.close()
        emulator.unplug()
        emulator.plug()
        emulator.received = b""
        theirs = haply.Device(5, haply.Board("test", str(emulator.link), 115200))
        theirs.set_mechanism(haply.Pantograph(version))
        for joint, port in ((1, 2), (2, 1)):
            theirs.add_actuator(joint, int(arms.anticlockwise[joint - 1]), port)
            theirs.add_encoder(
                joint,
                int(arms.anticlockwise[joint - 1]),
                arms.home_deg[joint - 1],
                arms.counts,
                port,
            )
        theirs.device_set_parameters()
        for _ in range(2):
            theirs.device_write_torques()
            theirs.device_read_data()
            assert theirs.get_device_position(theirs.get_device_angles()) == approx(
                ours[:2], abs=1e-6
            )
            theirs.set_device_torques([0.4, -0.7])
        assert emulator.forces[-1] == approx(sent, abs=1e-6)
        assert emulator.received[:28] == greeting


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.slow
def test_the_link_survives_boot_noise_split_and_damaged_replies_and_unplugging(driver, tmp_path):
    with connected(driver, tmp_path, boot=0.5, stale_after=0.02) as (emulator, device):
        truth, random = [*emulator.rest, 0][:3], np.random.default_rng(0)

        def mangle(reply):
            cut = random.integers(1, 8)
            return [[reply[:cut], reply[cut:]], [reply[1:]], [b"?" + reply], []][
                random.choice(4, p=[0.88, 0.04, 0.04, 0.04])
            ]

        emulator.mangle = mangle
        assert exchange(device, 100) == approx(np.tile(truth, (100, 1)), abs=1e-6)
        assert device.errors > 0
        emulator.unplug()
        assert not len(exchange(device, 2, deadline=0.4)[1:])
        assert "plug" in device.problem
        emulator.plug()
        assert exchange(device, 3)[-1] == approx(truth, abs=1e-6)


def test_a_device_that_stops_reading_finds_few_forces_waiting_and_zero_last(tmp_path):
    with connected("serial", tmp_path, stale_after=0.02) as (emulator, device):
        emulator.deaf = True
        time.sleep(0.05)
        exchange(device, 99, (1, 0, 0), deadline=0.5)
        with contextlib.suppress(OSError):
            while True:
                os.write(device._serial.fileno(), bytes(4096))
        exchange(device, 99, (1, 0, 0), deadline=0.2)
        emulator.deaf = False
        assert len(exchange(device, 5)) == 5
        assert sum(force.any() for force in emulator.forces) <= 20


def test_a_write_is_kept_however_long_the_process_is_held_up(tmp_path, monkeypatch):
    with connected("inverse3", tmp_path) as (emulator, device):
        write = os.write
        monkeypatch.setattr(os, "write", lambda *given: (write(*given), time.sleep(0.005))[0])
        exchange(device, 3)
        errors = device.errors
        exchange(device, 10, (1, 0, 0))
        assert (device.errors, emulator.forces[-1][0]) == (errors, 1)


def ends_at_zero(emulator):
    deadline = time.monotonic() + 10
    while emulator.forces[-1].any() and time.monotonic() < deadline:
        time.sleep(0.01)
    return not emulator.forces[-1].any()


def test_closing_while_the_link_is_down_still_sends_zero(tmp_path):
    with connected("inverse3", tmp_path) as (emulator, device):
        exchange(device, 5, (1, 0, 0))
        device._drop(time.monotonic(), "a fault of the port")
        assert emulator.forces[-1].any()
        device.close()
        assert ends_at_zero(emulator)


@pytest.mark.parametrize("room", [0, 1, 2])
def test_the_last_zero_outlasts_the_emptying_of_a_full_buffer(room, tmp_path, monkeypatch):
    with connected("inverse3", tmp_path) as (_, device), monkeypatch.context() as patch:
        port, buffer, write = device._serial, [b"stale"] * (9 - room), os.write

        def queue(descriptor, data):
            if not port.is_open or descriptor != port.fileno():
                return write(descriptor, data)
            if len(buffer) == 9:
                raise BlockingIOError
            buffer.append(data)
            return len(data)

        patch.setattr(os, "write", queue)
        patch.setattr(port, "reset_output_buffer", buffer.clear)
        device.close()
        assert buffer[-1] == b"\x2a" + bytes(12)


def test_a_port_that_cannot_be_opened_gets_its_remedy(tmp_path, monkeypatch):
    with pytest.raises(LinkError, match="does not exist: plug"):
        choose_master("serial", str(tmp_path / "none"), "")
    with connected("serial", tmp_path) as (emulator, _):
        with pytest.raises(LinkError, match="is busy: close"):
            choose_master("serial", str(emulator.link), "")
        _, port, warning = choose_master("auto", str(emulator.link), "")
        assert not port and "SIMULATED" in warning

    def forbidden(*_):
        raise PermissionError(13, "denied")

    with monkeypatch.context() as patch, pytest.raises(LinkError, match="dialout"):
        patch.setattr("os.open", forbidden)
        open_port(str(tmp_path / "port"), 9600)


@given(st.sampled_from(sorted(CODECS)), st.lists(st.binary(max_size=30), max_size=12))
def test_no_bytes_can_break_a_driver_or_make_it_push(name, pieces):
    codec = CODECS[name]()
    for piece in pieces:
        for first, size in ((b"", 0), (b"\x0b", 22), (b"\x2b", 25), (b"\x05", 9)):
            codec.resynchronise()
            codec.feed((first + piece).ljust(size, b"\xff")[: size or None])
            codec.request((1, -2, 0.5))
    assert name == "sim_nodes" or codec.request((0, 0, 0)) == CODECS[name]().request((0, 0, 0))
    assert not (name == "sim_nodes" and codec.greeted)


def test_another_protocol_version_is_named():
    with pytest.raises(LinkError, match="speaks protocol 2"):
        SimNodesCodec().feed(Frame(INFO, 0, version=2).encode())


def test_the_simulated_master_has_a_limit_a_watchdog_and_an_order():
    with (
        contextlib.closing(PtyMaster(SimulatedMaster(Hand(), 3.3))) as device,
        open_port(device.path, 9600) as port,
    ):
        for sequence, newtons in ((7, 30), (6, -1)):
            port.write(Frame(FORCE, sequence, (newtons * 10**6, 0, 40 * 10**6)).encode())
        assert select.select([device._wire], [], [], 10)[0]
        for _ in range(2):
            device.tick()
            select.select([device._wire], [], [], 0)  # waits for what is on its way
        assert device.master.force == approx([1.98, 0, 2.64])
        for _ in range(15):
            device.tick()
        assert not device.master.force.any()


def test_device_check_shows_the_position_and_sends_no_force(tmp_path):
    emulator = Inverse3(tmp_path / "port")
    emulator.position = (0.01, -0.02, 0.03)
    arguments = f"device-check --master inverse3 --port {emulator.link} --seconds 1"
    output = CliRunner().invoke(cli, arguments).output
    emulator.unplug()
    assert "x +0.0100  y -0.0200  z +0.0300" in output and "round trips a second" in output
    assert math.isclose(abs(np.array(emulator.forces)).max(), 0)
    assert "latency_timer" in diagnose(0.016, 0, 10**6)
    assert "baud is too slow" in diagnose(0.005, 0, 115200)
