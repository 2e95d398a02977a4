"""Who commands the rover's node, and for how long, in simulated time alone."""

from types import SimpleNamespace

import pytest
from pytest import approx
from support import ROOT, robots
from support.rovers import angle

from sim_nodes import InputError, RefusedError
from sim_nodes.core.config import read_yaml
from sim_nodes.ros.common.parameters import ArmLink, RoverParameters, SlaveParameters
from sim_nodes.ros.rover.ros2_control import ControlLayout
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.commands import Hold, JointCommand, Mode, Twist
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.teleop.slaves.wall import SlaveConfig


def commanded():
    states, world = [], RoverConfig.parse({"terrain": {"slope_deg": 0}})
    executor = CommandExecutor(world)
    executor.on_mode = lambda _, status: states.append(status.state)
    return executor.arbiter().rover, executor, states


def test_half_a_second_without_a_twist_sets_the_brakes():
    rover, executor, _ = commanded()
    executor.apply(Twist(vx=0.15))
    executor.advance(0.5)
    assert rover.wheels.rate == approx([1] * 6, rel=0.02)
    executor.advance(0.4)
    assert rover.wheels.rate == approx([0] * 6, abs=0.01)


def test_a_velocity_times_out_and_a_position_holds():
    rover, executor, _ = commanded()
    executor.apply(JointCommand(group="mast", name=["mast_pan"], velocity=[0.4]))
    executor.apply(JointCommand(group="mast", name=["mast_tilt"], position=[1.0]))
    executor.advance(5)
    assert (angle(rover, "mast_pan"), angle(rover, "mast_tilt")) == approx((0.2, 1), abs=0.01)


@pytest.mark.parametrize(
    ("group", "fields", "reason"),
    [
        ("wheels", {"name": ["rear_left_wheel"], "position": [9]}, "needs a velocity"),
        ("joints", {"name": ["mast_pan", "left_bogie"], "position": [1, 0.5]}, "1 to close"),
        ("wheels", {"name": ["mast_pan"], "velocity": [1]}, "valid: front_left_wheel"),
    ],
)
def test_a_refused_command_moves_nothing(group, fields, reason):
    rover, executor, _ = commanded()
    with pytest.raises(InputError, match=reason):
        executor.apply(JointCommand(group=group, **fields))
    executor.advance(0.4)
    assert abs(rover.joints.velocity).max() < 1e-3


def test_a_running_mode_owns_the_rover():
    rover, executor, states = commanded()
    executor.apply(Mode(step="{do: drive, vx: 0.1, seconds: 3}"))
    with pytest.raises(RefusedError, match="drive is running"):
        executor.apply(Twist(vx=-0.1))
    executor.advance(5)
    assert states[-1] == "done"
    assert rover.pose.x == approx(0.3, abs=0.02)


def test_ros2_control_may_send_short_arrays_and_then_fall_silent():
    rover, executor, _ = commanded()
    layout = ControlLayout(rover.mechanism, rover.mechanism.urdf)
    wheels = rover.mechanism.groups["wheels"]
    names = ["left_rocker", *wheels[:3], "mast_pan", *wheels[3:]]
    message = SimpleNamespace(name=names, position=[0.5], velocity=[1.0] * 6, effort=[])
    executor.apply(Hold(**layout.read(message)))
    executor.advance(5)
    assert rover.wheels.rate == approx([1] * 6, rel=0.02)
    assert angle(rover, "mast_pan") == approx(0.5, abs=0.01)
    message.velocity = [1.0] * 4
    with pytest.raises(InputError, match="4 values of velocity do not fit the 6"):
        layout.read(message)


def test_lockstep_needs_the_clock():
    with pytest.raises(InputError, match="needs publish_clock"):
        RoverParameters.parse({"lockstep": True, "publish_clock": False})


def test_an_emergency_stop_refuses_every_kind_of_order_through_a_reset():
    executor = CommandExecutor(
        RoverConfig.parse({"terrain": {"slope_deg": 0}, "rover": {"arm": {}}})
    )
    rover = executor.arbiter().rover
    tool = rover.tool
    motions = [
        commands.Twist(vx=0.2, held=True),
        commands.JointCommand(group="wheels", name=["front_left_wheel"], velocity=[1]),
        commands.Hold(torques={"rear_left_wheel": 20}, positions={"mast_pan": 1}),
        commands.Aim(position=(tool.position + 0.2).tolist(), turn=tool.turn.tolist()),
        commands.Mode(step="{do: lift_body, height: 0.1}"),
    ]
    for moving in motions:
        executor.apply(moving)
        executor.advance(0.4)
        executor.apply(commands.EmergencyStop())
        executor.advance(1)
        for reset in (False, True):
            if reset:
                executor.apply(commands.Reset())
            before = rover.joints.position.copy()
            for motion in motions:
                with pytest.raises(RefusedError, match="rover/release"):
                    executor.apply(motion)
            executor.advance(1)
            assert rover.joints.position == pytest.approx(before, abs=2e-3)
        executor.apply(commands.Release())
        executor.advance(1)
        assert rover.joints.position == pytest.approx(before, abs=2e-3)


def test_each_kind_of_slave_has_its_own_force_limit():
    assert SlaveParameters(remote="arm").part(ArmLink).force_limit == ArmLink().force_limit
    assert SlaveParameters().part(SlaveConfig).force_limit == SlaveConfig().force_limit


def test_a_urdf_keeps_its_worlds_sensors_and_battery(tmp_path):
    world = tmp_path / "world.yaml"
    text = "{rover: {sensors: [{type: imu, name: own}], battery: {capacity_wh: 9}}}"
    world.write_text(text)
    urdf = str(ROOT / "examples/cart.urdf.xacro")
    mechanism = RoverParameters(world=world, urdf=urdf).make_world(None).mechanism
    assert len(mechanism.wheels) == 4 and "own" in mechanism.sensors and mechanism.battery


@pytest.mark.parametrize("spelling", ["urdf", "ros2_control"])
def test_under_ros2_control_a_wheel_that_mimics_another_is_driven_with_it(tmp_path, spelling):
    text = robots.cart()
    joints = [f'<joint name="{name}"><command_interface name="velocity"/></joint>' for name in "ab"]
    for follower, leader in ("ca", "db"):
        if spelling == "urdf":
            child = f'<child link="{follower}_link"/>'
            text = text.replace(child, f'{child}<mimic joint="{leader}"/>')
        else:
            joints.append(f'<joint name="{follower}"><param name="mimic">{leader}</param></joint>')
    control = f'<ros2_control name="s" type="system">{"".join(joints)}</ros2_control></robot>'
    (path := tmp_path / "cart.urdf").write_text(text.replace("</robot>", control))
    executor = CommandExecutor(RoverConfig.parse({"rover": path, "terrain": {"slope_deg": 0}}))
    rover = executor.arbiter().rover
    layout = ControlLayout(rover.mechanism, rover.mechanism.urdf)
    message = SimpleNamespace(name=list("abcd"), position=[], velocity=[1.0, 1.0], effort=[])
    executor.apply(Hold(**layout.read(message)))
    executor.advance(2)
    assert rover.wheels.rate == approx([1] * 4, rel=0.03)


def test_nav2s_parameters_have_none_that_kilted_refuses():
    settings = read_yaml(ROOT / "config/nav2_params.yaml")["bt_navigator"]["ros__parameters"]
    assert settings["navigators"] and "error_code_names" not in settings
