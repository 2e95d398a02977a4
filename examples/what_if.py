"""Try several turns from one saved state, and see what each would cost."""

from sim_nodes.rover import Rover, RoverConfig

rover = Rover(RoverConfig.parse({"soil": "dry_sand", "terrain": {"slope_deg": 15}}))
rover.drive(0.08)
rover.advance(20)
fork = rover.snapshot()
for turn in (0.0, 0.02, 0.04):
    rover.restore(fork)
    rover.drive(0.08, wz=turn)
    rover.advance(40)
    print(f"wz {turn}: {rover.pose.x:.2f} m up the slope, for {rover.energy:.0f} J")
