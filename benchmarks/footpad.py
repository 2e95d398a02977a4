"""The drag of a footpad, which the arm draws through soil, beside that measured by Bendix."""

from sim_nodes.rover import Rover, RoverConfig

INCH, POUND, SPEED = 0.0254, 4.448, 0.85
DRAG = {0.5: 8.3, 1.0: 9.0, 1.5: 15.3, 2.0: 20.8, 2.5: 22.6, 4.0: 40.3}  # lb, by depth in inches
BEARING = {"n": 1, "kc": 0, "kphi": 1.3e5}  # from the measured lift, 21 lb at 1.5 in
WORLD = {
    "soil": {"preset": "dry_sand", "density": 658, "friction_deg": 40, "cohesion": 0} | BEARING,
    "gravity": "earth",
    "rover": {"arm": {"tool": "probe", "tool_width": 6 * INCH, "torque": 1000, "speed": 2}},
}

for inches, pounds in DRAG.items():
    rover, depth, drags = Rover(RoverConfig.parse(WORLD)), inches * INCH, []
    for height in (0.05, -depth):
        rover.reach((1.3, -0.4, height), speed=0.3)
        rover.advance(3)
    rover.reach((1.3, 0.4, -depth), speed=SPEED)
    while rover.tool.position[1] < 0.1 and rover.time < 10:
        rover.advance(0.01)
        drags.append(-rover.tool.force[1])
    ours = sum(drags[-20:]) / 20
    print(f"{1e3 * depth:.0f} mm: {ours:.1f} N; measured {pounds * POUND:.0f} N")
