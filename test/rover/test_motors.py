"""Torque commands, and the servos' gains."""

import math
import runpy
from types import SimpleNamespace

import pytest
from pytest import approx
from support import ROOT
from support.rovers import angle, rover_on

from sim_nodes import InputError
from sim_nodes.ros.rover.ros2_control import ControlLayout
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control.commands import Hold, JointCommand
from sim_nodes.rover.control.executor import CommandExecutor


def wheel_torques(rover, torque):
    return dict.fromkeys(rover.mechanism.groups["wheels"], torque)


def test_a_torque_accelerates_a_free_wheel_as_its_inertia_says():
    rover = rover_on(gravity=0, start={"drop": 1})
    mechanism = rover.mechanism
    wheel = mechanism.bodies[mechanism.body_of("front_left_wheel")]
    inertia = wheel.inertia[1, 1] + mechanism.motors["front_left_wheel"].inertia
    rover.command(torques={"front_left_wheel": 0.5})
    rover.advance(1)
    assert rover.wheels.rate[0] == approx(0.5 / inertia, rel=0.01)
    assert rover.energy == approx(0.5 * angle(rover, "front_left_wheel"), rel=0.02)


def test_a_torque_stays_within_the_motors_rating_and_speed():
    rover = rover_on()
    rover.command(torques=wheel_torques(rover, 1e6))
    rover.advance(5)
    assert rover.totals.peak_torque == 60
    assert rover.wheels.rate == approx([2] * 6, rel=0.02) and rover.wheels.rate.max() <= 2


def test_a_torque_does_not_drive_a_joint_through_its_limit():
    rover = rover_on()
    _, high = rover.mechanism.bodies[rover.mechanism.body_of("mast_tilt")].limits
    rover.command(torques={"mast_tilt": 1e3})
    rover.advance(10)
    assert angle(rover, "mast_tilt") == approx(high, abs=0.01)


def test_the_torque_that_holds_a_speed_gives_that_speed_back():
    rover = rover_on(8, {"ruts": False})
    rover.drive(0.1)
    rover.advance(30)
    before = rover.wheels
    rover.command(torques=dict(zip(rover.mechanism.groups["wheels"], before.torque, strict=True)))
    rover.advance(2)
    assert rover.wheels.rate == approx(before.rate, rel=0.02)


def test_an_effort_times_out_and_then_brakes():
    executor = CommandExecutor(RoverConfig.parse({"terrain": {"slope_deg": 0}}))
    rover = executor.arbiter().rover
    names = [*rover.mechanism.groups["wheels"], "mast_pan"]
    executor.apply(JointCommand(name=names, position=[0.3] * 7, effort=[5] * 7))
    executor.advance(0.4)
    assert rover.wheels.torque.tolist() == [5] * 6
    executor.advance(3)
    assert abs(rover.wheels.rate).max() < 1e-3 and angle(rover, "mast_pan") == approx(0.3, abs=1e-3)


def test_ros2_control_sends_efforts_for_the_joints_that_have_that_interface():
    urdf = RoverConfig().mechanism.urdf.replace(
        "</robot>",
        '<ros2_control><joint name="rear_left_wheel"><command_interface name="effort"/></joint>'
        "</ros2_control></robot>",
    )
    executor = CommandExecutor(RoverConfig.parse({"rover": {"robot_description": urdf}}))
    rover = executor.arbiter().rover
    names = ["rear_left_wheel", "rear_right_wheel"]
    message = SimpleNamespace(name=names, position=[], velocity=[0.2], effort=[3.0])
    executor.apply(Hold(**ControlLayout(rover.mechanism, urdf).read(message)))
    executor.advance(1)
    assert rover.wheels.torque[4] == 3 and rover.wheels.rate[5] == approx(0.2, rel=0.05)


@pytest.mark.parametrize("in_file", [True, False])
def test_a_soft_servo_gives_way_by_its_load_over_its_stiffness(in_file):
    weight = {"mass": 0.1, "link": "mast_tilt_link", "position": [0.3, 0, 0]}
    gains = {"mast_tilt": {"stiffness": 20, "damping": 2}} if in_file else {}
    rover = rover_on(rover={"payloads": [weight], "gains": gains})
    if not in_file:
        rover.set_gains("mast", 20, 2)
    rover.command(positions={"mast_tilt": 0.0})
    rover.advance(5)
    effort = rover.joints.effort[rover.joint_names.index("mast_tilt")]
    assert abs(effort) > 0.1 and angle(rover, "mast_tilt") == approx(-effort / 20, rel=1e-3)


def test_gains_are_in_a_snapshot_and_a_reset_takes_them_back():
    rover = rover_on()
    usual, saved = rover.gains, rover.snapshot()
    rover.set_gains("wheels", damping=10)
    assert rover.gains["rear_left_wheel"] == (usual["rear_left_wheel"][0], 10)
    rover.restore(saved)
    assert rover.gains == usual


@pytest.mark.parametrize(
    ("joint", "gains", "cause"),
    [
        ("wheels", (-1, 0), "not negative"),
        ("wheels", (math.nan, 0), "finite"),
        ("left_rocker", (1, 1), "unknown motor or group"),
    ],
)
def test_wrong_gains_are_refused_and_change_nothing(joint, gains, cause):
    rover = rover_on()
    usual = rover.gains
    with pytest.raises(InputError, match=cause):
        rover.set_gains(joint, *gains)
    assert rover.gains == usual


def test_the_slip_limiter_climbs_with_less_digging():
    example = runpy.run_path(str(ROOT / "examples/traction_control.py"))
    controlled, constant = example["controlled"], example["constant"]
    assert controlled.pose.x > 4 and controlled.energy < constant.energy
    assert controlled.totals.max_sinkage < 0.8 * constant.totals.max_sinkage
