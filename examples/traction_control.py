"""Set off up a lunar slope with a torque controller that limits slip, and then without it."""

from sim_nodes.rover import Rover, RoverConfig

WORLD = RoverConfig.parse(
    {
        "gravity": "moon",
        "soil": "lunar",
        "terrain": {"slope_deg": 10},
        "rover": {"wheel_speed": 8, "mass": 50},
    }
)
SPEED = 0.5  # m/s at the rim
MOST_SLIP = 0.3
PERIOD = 0.02  # s


def climb(limit_slip: bool) -> Rover:
    rover = Rover(WORLD)
    wheels = [f"{name}_wheel" for name in rover.wheel_names]
    radius = WORLD.rover.wheel_radius
    integral = rover.wheels.torque  # what the brakes hold, so that it does not roll back
    rover.drive(SPEED)
    while rover.pose.x < 4 and rover.time < 60:
        if limit_slip:
            ground_speed = max(rover.twist[0], 0.02)
            allowed = min(SPEED, ground_speed / (1 - MOST_SLIP))
            error = allowed - rover.wheels.rate * radius
            integral += 400 * error * PERIOD
            rover.command(torques=dict(zip(wheels, integral + 100 * error, strict=True)))
        rover.advance(PERIOD)
    return rover


controlled = climb(limit_slip=True)
constant = climb(limit_slip=False)
for name, rover in (("Slip limited", controlled), ("Constant speed", constant)):
    deepest = 1e3 * rover.totals.max_sinkage
    print(f"{name}: {rover.pose.x:.1f} m in {rover.time:.0f} s, and sank by up to {deepest:.0f} mm")
