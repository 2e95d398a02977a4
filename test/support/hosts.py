"""One rover of 40 kg, in our simulator and in the examples for the two hosts."""

import math

from sim_nodes.rover import Rover, RoverConfig

NAMES = ["fl", "fr", "rl", "rr"]
SPEED = 0.15
CASES = [(0, 0.0), (8, 0.0), (15, 0.0), (0, 0.15)]
"""A slope, in degrees, and a turn rate."""
SECONDS = 20


def _urdf():
    inertia = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'
    body = f"""<link name="base_link"><inertial><mass value="32"/>{inertia.format(0.69, 1.73, 2.37)}
        </inertial><collision><geometry><box size="0.8 0.5 0.1"/></geometry></collision></link>"""
    wheels = (
        f"""<link name="{name}_link"><inertial><mass value="2"/>
        {inertia.format(0.013, 0.0225, 0.013)}
        </inertial><collision><origin rpy="{math.pi / 2} 0 0"/><geometry>
        <cylinder radius="0.15" length="0.1"/></geometry></collision></link>
        <joint name="{name}" type="continuous"><parent link="base_link"/><child link="{name}_link"/>
        <origin xyz="{0.35 if name[0] == "f" else -0.35} {0.35 if name[1] == "l" else -0.35} -0.1"/>
        <axis xyz="0 1 0"/><limit effort="100" velocity="10"/></joint>"""
        for name in NAMES
    )
    return f'<robot name="rover">{body}{"".join(wheels)}</robot>'


def in_our_simulator(slope, turn):
    """Return each wheel's slip and sinkage."""
    world = {"soil": "lunar", "gravity": "moon", "terrain": {"slope_deg": slope}}
    rover = Rover(RoverConfig.parse(world | {"rover": {"robot_description": _urdf()}}))
    rover.drive(SPEED, 0, turn)
    rover.advance(SECONDS)
    return rover.wheels.slip, rover.wheels.sinkage
