"""Drop a small rover on the Moon, and drive it at a step."""

from sim_nodes.rover import Rover, RoverConfig

step = {"x": 3, "y": 0, "size": [3, 3], "height": 0.03, "friction": 0.9}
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
rover.advance(30)
print(f"It stands {rover.pose.z - landed:.3f} m higher. Trouble: {rover.trouble}")
