"""`World`: rovers that share the ground."""

from sim_nodes.core.errors import InputError
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.rover import Rover
from sim_nodes.rover.simulation import Simulation
from sim_nodes.terrain import Terrain


class World(Simulation[Rover]):
    """Rovers that share ground, ruts and a clock, and collide with each other.

    Copying or pickling it gives an independent world.

    Args:
        config: The world or a scenario, with any `rovers` that it starts with. Its `rover` and
            `start` are what `add` falls back on.
        terrain: The ground, if it has been made already.
    """

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        super().__init__(config or RoverConfig(), terrain, Rover.within)
        for name, member in self.config.rovers.items():
            try:
                self.add(name, member.rover, member.start)
            except InputError as error:
                raise InputError(f"rovers.{name}: {error}") from None
        self._at_start = self.snapshot()

    @classmethod
    def populated(cls, config: RoverConfig) -> "World":
        """Return a world with the config's `rovers` or, if it has none, with its one `rover`."""
        world = cls(config)
        if not config.rovers:
            world.start_alone(Rover.within)
        return world
