# The default rover. Copy it to describe your own: a key that is left out keeps its default.
# docs/mechanism.md has the other layouts, and URDFs.
mass: 240.0                     # kg
body: [1.25, 0.83, 0.5]         # length, width and height, m
belly_drop: 0.07                # from the pivot down to the belly, m
wheelbase: 1.55                 # front to rear, with the middle halfway, m
track: 1.304                    # m
wheel_drop: 0.25                # from the pivot down to the wheel centres, m
bogie_drop: 0.05                # from the pivot down to the bogie's pivot, m
wheel_radius: 0.15              # m
wheel_width: 0.2                # m
grousers: 20                    # on each wheel; 0 makes it smooth
grouser_height: 0.01            # our choice, m
mast_height: 0.9                # above the body, m
arm_ratio: 2.0                  # turn of the rear arm for each turn of the front one
adjuster_range: [-0.13, 0.42]   # of the front arm, rad
wheel_torque: 60.0              # N m; brakes hold twice their motor's torque
wheel_speed: 2.0                # rad/s
steer_torque: 60.0              # N m
steer_speed: 0.6                # rad/s
adjuster_torque: 1500.0         # N m
adjuster_speed: 0.04            # rad/s
