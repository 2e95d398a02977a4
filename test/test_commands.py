"""Who commands the rover's node, and for how long, in simulated time alone."""

from types import SimpleNamespace

import pytest
from pytest import approx
from test_rover import angle, rover_on

from sim_nodes import InputError, RefusedError
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.rover.commander import Commander, advance

TIMEOUT = 0.5


def joints(*name, position=(), velocity=()):
    return SimpleNamespace(name=name, position=position, velocity=velocity)


def commanded():
    rover, states = rover_on(), []
    return rover, Commander(rover, lambda _, state, *__: states.append(state)), states


def test_half_a_second_without_a_twist_sets_the_brakes():
    rover, commander, _ = commanded()
    commander.twist(0.15, 0, 0)
    advance(rover.world, [commander], 0.5, TIMEOUT)
    assert rover.wheels.rate == approx([1] * 6, rel=0.02)
    advance(rover.world, [commander], 0.4, TIMEOUT)
    assert rover.wheels.rate == approx([0] * 6, abs=0.01)


def test_a_velocity_times_out_and_a_position_holds():
    rover, commander, _ = commanded()
    commander.joints("mast", joints("mast_pan", velocity=[0.4]))
    commander.joints("mast", joints("mast_tilt", position=[1.0]))
    advance(rover.world, [commander], 5, TIMEOUT)
    assert (angle(rover, "mast_pan"), angle(rover, "mast_tilt")) == approx((0.2, 1), abs=0.01)


@pytest.mark.parametrize(
    ("group", "message", "reason"),
    [
        ("wheels", joints("rear_left_wheel", position=[9.0]), "needs a velocity"),
        ("joints", joints("mast_pan", "left_bogie", position=[1.0, 0.5]), "1 to close"),
        ("wheels", joints("mast_pan", velocity=[1.0]), "valid: front_left_wheel"),
    ],
)
def test_a_refused_command_moves_nothing(group, message, reason):
    rover, commander, _ = commanded()
    with pytest.raises(InputError, match=reason):
        commander.joints(group, message)
    advance(rover.world, [commander], 0.4, TIMEOUT)
    assert abs(rover.joints.velocity).max() < 1e-3


def test_a_running_mode_owns_the_rover():
    rover, commander, states = commanded()
    commander.start_mode("{do: drive, vx: 0.1, seconds: 3}")
    with pytest.raises(RefusedError, match="drive is running"):
        commander.twist(-0.1, 0, 0)
    advance(rover.world, [commander], 5, TIMEOUT)
    assert states[-1] == "done"
    assert rover.pose.x == approx(0.3, abs=0.02)


def test_lockstep_needs_the_clock():
    with pytest.raises(InputError, match="needs publish_clock"):
        RoverParameters.parse({"lockstep": True, "publish_clock": False})
