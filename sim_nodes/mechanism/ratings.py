"""Each motor's limits: the file's where they are believable, and else ones that suit the rover.

A URDF does not give a motor's inertia at its joint. That sets the servo's stiffness here, so it
is chosen for the joint to give by about 0.01 rad, or a millimetre, under its load on Earth.
"""

from xml.etree.ElementTree import Element

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism.layouts.parts import RAMP_TIME
from sim_nodes.mechanism.mechanism import Motor
from sim_nodes.mechanism.urdf.tree import Joint, numbers

EARTH = 9.81  # m/s²
FASTEST_RIM = 2.0  # m/s
RIM_ACCELERATION = 1.0  # m/s²
FASTEST_JOINT = 2.0  # rad/s
_FASTEST_SLIDE = 0.3  # m/s


def wheel_motor(joint: Joint, radius: float, mass_share: float) -> Motor:
    """Rate the motor of a wheel that carries `mass_share` kilograms."""
    speed = min(joint.velocity or 1e9, FASTEST_RIM / radius)
    acceleration = min(speed / RAMP_TIME, RIM_ACCELERATION / radius)
    torque = joint.effort or 2 * mass_share * EARTH * radius
    return Motor(torque, speed, acceleration, 1.2 * mass_share * radius**2)


def holding_motor(joint: Joint, load: float) -> Motor:
    """Rate the motor of a joint whose usual load is `load`, N m or N."""
    slides = joint.kind == "prismatic"
    fastest = _FASTEST_SLIDE if slides else FASTEST_JOINT
    speed = min(joint.velocity or fastest / 2, fastest)
    return Motor(joint.effort or 3 * load, speed, speed / RAMP_TIME, load / (6 if slides else 60))


def stated_motor(joint: Joint, element: Element) -> Motor:
    """Rate a motor that the file's `sim_nodes` element describes."""
    acceleration, inertia = (
        numbers(element, ".", key, 0)[0] for key in ("acceleration", "inertia")
    )
    motor = Motor(joint.effort, joint.velocity, acceleration, inertia)
    if not all(0 < value < 1e9 for value in motor):
        raise InputError(
            f"joint '{joint.name}': a <motor> needs an acceleration and an inertia, and its "
            "joint an effort and a velocity, all above 0"
        )
    return motor
