"""The state that rovers share: the ground, the ruts and the clock, with each rover's data.

It does not know the class `Rover`, which is only a handle on one rover's part of it.
"""

import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Generic, TypeVar

from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.mechanism import Description, Mechanism
from sim_nodes.rover.config import MAX_ROVERS, RoverConfig, Start, check_name
from sim_nodes.rover.data import RoverData, Snapshot
from sim_nodes.rover.model import compile_model
from sim_nodes.rover.stepper import Periodic, Stepper
from sim_nodes.sky import Sky
from sim_nodes.terrain import Terrain

LONE_ROVER = "rover"  # the name of one that a file gives under `rover`

_Rover = TypeVar("_Rover")
_Members = dict[str, tuple[RoverConfig, Mechanism]]


class Simulation(Generic[_Rover]):
    """Owns every rover's configuration and data. `World` is this, as users make it.

    Args:
        config: The world. It starts empty.
        terrain: The ground, if it has been made already.
        handle: Returns the handle on a rover, given this and the rover's name.
    """

    def __init__(
        self, config: RoverConfig, terrain: Terrain | None, handle: Callable[..., _Rover]
    ) -> None:
        self.config = config.world
        self.stepper = Stepper(terrain or config.make_terrain(), self.config)
        self.configs: dict[str, RoverConfig] = {}
        """For each rover, the world with that `rover` and its `start`."""
        self._handle = handle
        self._rovers: dict[str, _Rover] = {}
        self._at_start: Snapshot | None = None

    def start_alone(self, handle: Callable[..., _Rover]) -> None:
        """Begin with the config's `rover`, for which `handle` gives the handle."""
        self._admit(LONE_ROVER, self.config, handle)

    def _admit(self, name: str, config: RoverConfig, handle: Callable[..., _Rover]) -> None:
        self.stepper.add(name, RoverData(compile_model(config, config.mechanism)), config.start)
        self.configs[name] = config
        self._rovers[name] = handle(self, name)
        self._at_start = None

    def add(
        self,
        name: str,
        rover: Description | Mapping[str, object] | str | None = None,
        start: Start | Mapping[str, float] | None = None,
    ) -> _Rover:
        """Add a rover, at any time, and return it.

        Args:
            name: A letter, and then letters, digits and underscores.
            rover: What a file has under `rover`, such as `{"urdf": path}` or `"scarab"`.
            start: What a file has under `start`, such as `{"x": 4, "yaw_deg": 90}`.

        Raises:
            InputError: If it would stand in another rover, or in a rock. Rocks are kept clear only
                of the starts that the world was made with.
        """
        check_name(name)
        if name in self._rovers or len(self._rovers) >= MAX_ROVERS:
            raise InputError(
                f"a world holds at most {MAX_ROVERS} rovers, and each name once: {name}"
            )
        config = self.config
        own = config.replace(rover=rover or config.rover, start=start or config.start)
        self._admit(name, own, self._handle)
        return self._rovers[name]

    @property
    def rovers(self) -> Mapping[str, _Rover]:
        """The rovers by name, in the order in which they were added."""
        return MappingProxyType(self._rovers)

    @property
    def terrain(self) -> Terrain:
        """The undisturbed ground."""
        return self.stepper.data.terrain

    @property
    def sky(self) -> Sky:
        """Its `Sky`: the sun, the Earth and the horizon."""
        return self.stepper.sensing.sky

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return self.stepper.data.time

    @property
    def step(self) -> float:
        """The tick of its clock, s: the shortest that any rover needs. A step may take several."""
        return self.stepper.data.step

    def advance(self, seconds: float) -> None:
        """Simulate every rover, to the nearest time step.

        Args:
            seconds: For how long. What is less than a step is carried over to the next call.

        Raises:
            SimulationError: If one diverges, or reaches the map's edge.
        """
        if not 0 <= seconds < math.inf:
            raise InputError(f"seconds must be finite and not negative, not {seconds}")
        self.stepper.advance_to(self.stepper.data.until + seconds)

    def advance_to(self, time: float) -> None:
        """Simulate up to the step nearest a time, if that is still ahead."""
        self.stepper.advance_to(time)

    def every(self, period: float, call: Callable[[], None]) -> None:
        """Have a function called each `period` simulated seconds. A copy does not call it."""
        if not 0 < period < math.inf:
            raise InputError(f"period must be finite and above 0, not {period}")
        self.stepper.callbacks.append(Periodic(period, call))

    def snapshot(self) -> Snapshot:
        """Return all that changes: the clock, the ruts, and each rover with its commands."""
        return self.stepper.data.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a saved state. The run then repeats bit for bit.

        Args:
            snapshot: Of this world, or of one with the same rovers.
        """
        self.stepper.restore(snapshot)

    def reset(self, seed: int | None = None) -> None:
        """Go back to time zero, with each rover at its start, no ruts and no faults.

        Args:
            seed: A new `terrain.seed`, for this reset and later ones.
        """
        self.restart(seed, {})

    def restart(self, seed: int | None, starts: Mapping[str, Start]) -> None:
        """Reset, with new starts for some rovers. Nothing changes on error."""
        changed = seed is not None or bool(starts)
        if self._at_start and not changed:
            self.restore(self._at_start)
            return
        config = self.config
        if seed is not None:
            config = config.replace(terrain=config.terrain.replace(seed=seed))
        members = {
            name: {"rover": own.rover, "start": starts.get(name, own.start)}
            for name, own in self.configs.items()
        }
        if len(members) == 1 and not config.rovers:
            config = config.replace(**next(iter(members.values())))
        elif changed:
            config = config.replace(rovers=members)
        terrain = config.make_terrain() if changed else self.terrain
        configs = {name: config.replace(**member) for name, member in members.items()}
        before = self.snapshot()
        rovers = self.stepper.clear(terrain)
        try:
            for name, data in rovers.items():
                self.stepper.add(name, data, configs[name].start)
        except SimNodesError:
            self.stepper.data.rovers = rovers
            self.restore(before)
            raise
        self.config = config
        self._at_start = self.snapshot()
        self.configs = configs

    def __getstate__(self) -> tuple[RoverConfig, _Members, Snapshot, object]:
        rovers = self.stepper.data.rovers
        members = {name: (config, rovers[name].mechanism) for name, config in self.configs.items()}
        return self.config, members, self.snapshot(), self._handle

    def __setstate__(
        self, state: tuple[RoverConfig, _Members, Snapshot, Callable[..., _Rover]]
    ) -> None:
        self.config, members, snapshot, self._handle = state
        self.stepper = Stepper(snapshot.terrain, self.config)
        self.configs = {}
        self._rovers = {}
        self._at_start = None
        for name, (config, mechanism) in members.items():
            self.stepper.data.rovers[name] = RoverData(compile_model(config, mechanism))
            self.configs[name] = config
            self._rovers[name] = self._handle(self, name)
        self.restore(snapshot)
