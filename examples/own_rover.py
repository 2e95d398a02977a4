"""Drive a URDF to a goal: `python examples/own_rover.py [FILE]`."""

import sys
from pathlib import Path

from sim_nodes.rover import Rover, RoverConfig, modes
from sim_nodes.rover.navigation import NavigatorConfig, goto

urdf = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("cart.urdf.xacro")
rover = Rover(RoverConfig.parse({"rover": {"urdf": urdf}, "soil": "lunar"}))
modes.perform(rover, goto(rover, [(5, 2)], NavigatorConfig()))
print(f"At ({rover.pose.x:.1f}, {rover.pose.y:.1f}) after {rover.time:.0f} s")
print(dict(zip(rover.wheel_names, rover.wheels.load.round(1).tolist(), strict=True)))
