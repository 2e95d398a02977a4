"""Drop a small rover on the Moon, and drive it at a step."""

from sim_nodes.rover import Rover, RoverConfig

step = {"x": 2.5, "y": 0, "size": [2, 3], "height": 0.05, "friction": 0.9}
world = {
    "gravity": "moon",
    "soil": "lunar",
    "terrain": {"slope_deg": 0, "steps": [step]},
    "rover": {"suspension": "rocker_bogie", "steering": "corners", "mass": 30},
    "start": {"drop": 0.5},
}
rover = Rover(RoverConfig.parse(world))
rover.advance(5)
landed = rover.pose.z
rover.drive(0.1)
rover.advance(27)
print(f"It stands {rover.pose.z - landed:.3f} m higher. Trouble: {rover.trouble}")
