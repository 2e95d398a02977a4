"""Two rovers in one world: the second finds firmer ground in the first one's ruts."""

from sim_nodes.rover import RoverConfig, World

world = World(RoverConfig.parse({"soil": "dry_sand", "terrain": {"slope_deg": 0}}))
leader = world.add("leader", start={"x": 3})
follower = world.add("follower")
leader.drive(0.1)
follower.drive(0.1)
world.advance(60)
for name, rover in world.rovers.items():
    print(f"{name}: its front wheels sink {1e3 * rover.wheels.sinkage[0]:.1f} mm")
