"""Climb a slope of sand on the wheels, and creep once they slip too much. Needs no ROS."""

from sim_nodes.rover import Rover, RoverConfig, modes

rover = Rover(RoverConfig.parse({"soil": "dry_sand", "terrain": {"slope_deg": 18}}))
while rover.pose.x < 1.0 and rover.time < 600:
    rover.drive(vx=0.05)
    rover.advance(1.0)
    if rover.wheels.slip.mean() > 0.6:
        print(f"Slipping at x = {rover.pose.x:.2f} m, so creeping")
        modes.perform(rover, modes.creep(rover, cycles=4))
print(f"Reached x = {rover.pose.x:.2f} m in {rover.time:.0f} s, for {rover.energy:.0f} J")
