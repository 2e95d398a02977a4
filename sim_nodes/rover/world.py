"""A world: gravity, ground, a clock, and the rovers that share them."""

import math
from collections.abc import Callable, Mapping
from types import MappingProxyType

from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.mechanism import Description, Mechanism
from sim_nodes.rover.config import MAX_ROVERS, RoverConfig, Start, check_name
from sim_nodes.rover.plant.plant import Plant
from sim_nodes.rover.rover import Rover
from sim_nodes.rover.simulation import Simulation, Snapshot, Watcher
from sim_nodes.terrain import Terrain


class World:
    """Rovers that share ground, ruts and a clock, and bump into each other.

    Copying or pickling it gives an independent world.

    Args:
        config: The world, with any `rovers` that it starts with. Its `rover` and `start` are what
            `add` falls back on.
        terrain: The ground, if it has been made already.
    """

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        self.config = config or RoverConfig()
        self.simulation = Simulation(terrain or self.config.make_terrain())
        self._rovers: dict[str, Rover] = {}
        for name, member in self.config.rovers.items():
            try:
                self.add(name, member.rover, member.start)
            except InputError as error:
                raise InputError(f"rovers.{name}: {error}") from None
        self._first: Snapshot | None = self.snapshot()

    @classmethod
    def around(cls, rover: Rover, config: RoverConfig, terrain: Terrain | None) -> "World":
        """Return a world for one rover, which is being made."""
        world = cls(config.model_copy(update={"rovers": {}}), terrain or config.make_terrain())
        world.config = config
        world._admit(rover, "rover", config)
        world._first = world.snapshot()
        return world

    def _admit(self, rover: Rover, name: str, config: RoverConfig) -> None:
        plant = Plant(config, config.mechanism)
        self.simulation.add(name, plant, config.start)
        rover.join(self, name, config, plant)
        self._rovers[name], self._first = rover, None

    def add(
        self,
        name: str,
        rover: Description | Mapping[str, object] | str | None = None,
        start: Start | Mapping[str, float] | None = None,
    ) -> Rover:
        """Add a rover, at any time, and return it.

        Args:
            name: A letter, and then letters, digits and underscores.
            rover: What a file has under `rover`, such as `{"urdf": path}` or `"scarab"`.
            start: What a file has under `start`, such as `{"x": 4, "yaw_deg": 90}`.
        """
        check_name(name)
        if name in self._rovers or len(self._rovers) >= MAX_ROVERS:
            raise InputError(
                f"a world holds at most {MAX_ROVERS} rovers, and each name once: {name}"
            )
        own = self.config.replace(
            rover=rover or self.config.rover, start=start or self.config.start
        )
        self._admit(added := Rover.__new__(Rover), name, own)
        return added

    @property
    def rovers(self) -> Mapping[str, Rover]:
        """The rovers by name, in the order in which they were added."""
        return MappingProxyType(self._rovers)

    @property
    def terrain(self) -> Terrain:
        """The undisturbed ground."""
        return self.simulation.terrain

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self.simulation.time

    @property
    def step(self) -> float:
        """The time step, s: the shortest that any of its rovers needs."""
        return self.simulation.step

    def advance(self, seconds: float) -> None:
        """Run every rover on, to the nearest step.

        Raises:
            SimulationError: If one diverges, or reaches the map's edge.
        """
        if not 0 <= seconds < math.inf:
            raise InputError(f"seconds must be finite and not negative, not {seconds}")
        self.simulation.advance_to(self.simulation.until + seconds)

    def advance_to(self, time: float) -> None:
        """Run on to the step nearest a time, if that is still ahead."""
        self.simulation.advance_to(time)

    def every(self, period: float, call: Callable[[], None]) -> None:
        """Have a function called each `period` simulated seconds, to read from the rovers.

        A copy of the world does not call it.
        """
        if not 0 < period < math.inf:
            raise InputError(f"period must be finite and above 0, not {period}")
        self.simulation.watchers.append(Watcher(period, call))

    def snapshot(self) -> Snapshot:
        """Return all that changes: the clock, the ruts, and each rover with its commands."""
        return self.simulation.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of this world, or of one like it.

        The run then repeats bit for bit.
        """
        self.simulation.restore(snapshot)

    def reset(self, seed: int | None = None) -> None:
        """Go back to time zero, with each rover at its start, no ruts and no faults.

        Args:
            seed: A new `terrain.seed`, for this reset and later ones.
        """
        self.restart(seed, {})

    def restart(self, seed: int | None, starts: Mapping[str, Start]) -> None:
        """Reset, with new starts for some rovers. Nothing changes on error."""
        if self._first and seed is None and not starts:
            self.restore(self._first)
            return
        config = self.config
        changes: dict[str, object] = {}
        if seed is not None:
            changes["terrain"] = config.terrain.replace(seed=seed)
        members = {
            name: {"rover": rover.config.rover, "start": starts.get(name, rover.config.start)}
            for name, rover in self._rovers.items()
        }
        alone = len(members) == 1 and not config.rovers
        config = config.replace(**changes, **(next(iter(members.values())) if alone else {}))
        terrain = self.terrain
        if seed is not None or starts:
            config = config if alone else config.replace(rovers=members)
            terrain = config.make_terrain()
        owns = {name: config.replace(**member) for name, member in members.items()}
        before, plants = self.snapshot(), self.simulation.clear(terrain)
        try:
            for name, plant in plants.items():
                self.simulation.add(name, plant, owns[name].start)
        except SimNodesError:
            self.simulation.plants = plants
            self.restore(before)
            raise
        self.config, self._first = config, self.snapshot()
        for name, own in owns.items():
            self._rovers[name].config = own

    def __getstate__(
        self,
    ) -> tuple[RoverConfig, dict[str, tuple[RoverConfig, Mechanism]], Snapshot]:
        rovers = {name: (rover.config, rover.mechanism) for name, rover in self._rovers.items()}
        return self.config, rovers, self.snapshot()

    def __setstate__(
        self, state: tuple[RoverConfig, dict[str, tuple[RoverConfig, Mechanism]], Snapshot]
    ) -> None:
        self.config, rovers, snapshot = state
        self.simulation, self._rovers, self._first = Simulation(snapshot.terrain), {}, None
        for name, (config, mechanism) in rovers.items():
            self.simulation.plants[name] = plant = Plant(config, mechanism)
            self._rovers[name] = Rover.__new__(Rover)
            self._rovers[name].join(self, name, config, plant)
        self.restore(snapshot)
