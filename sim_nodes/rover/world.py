"""What users call: a `World`, and the `Rover`s in it. Each can make the other."""

import copy
import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from transforms3d.euler import euler2quat

from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Description, Mechanism
from sim_nodes.rover.actuation import RoverActuation, require_finite
from sim_nodes.rover.config import MAX_ROVERS, RoverConfig, Start, check_name
from sim_nodes.rover.data import RoverData, Snapshot
from sim_nodes.rover.model import compile_model
from sim_nodes.rover.placing import standing_pose
from sim_nodes.rover.stepper import Periodic, Stepper
from sim_nodes.sensors.power import Power, balance
from sim_nodes.sky import Sky
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.config import FARTHEST

_Pickled = tuple[RoverConfig, dict[str, tuple[RoverConfig, Mechanism]], Snapshot]


class World:
    """Rovers that share ground, ruts and a clock, and collide with each other.

    Copying or pickling it gives an independent world.

    Args:
        config: The world, with any `rovers` that it starts with. Its `rover` and `start` are what
            `add` falls back on.
        terrain: The ground, if it has been made already.
    """

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        self.config = config or RoverConfig()
        self.stepper = Stepper(terrain or self.config.make_terrain(), self.config)
        self._rovers: dict[str, Rover] = {}
        for name, member in self.config.rovers.items():
            try:
                self.add(name, member.rover, member.start)
            except InputError as error:
                raise InputError(f"rovers.{name}: {error}") from None
        self._at_start: Snapshot | None = self.snapshot()

    def _admit(self, rover: "Rover", name: str, config: RoverConfig) -> None:
        self.stepper.add(name, RoverData(compile_model(config, config.mechanism)), config.start)
        rover._bind(self, name, config)
        self._at_start = None

    def add(
        self,
        name: str,
        rover: Description | Mapping[str, object] | str | None = None,
        start: Start | Mapping[str, float] | None = None,
    ) -> "Rover":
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
        config = self.config
        own = config.replace(rover=rover or config.rover, start=start or config.start)
        added = Rover.__new__(Rover)
        self._admit(added, name, own)
        return added

    @property
    def rovers(self) -> Mapping[str, "Rover"]:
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
        """The time step, s: the shortest that any of its rovers needs."""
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
        self._restart(seed, {})

    def _restart(self, seed: int | None, starts: Mapping[str, Start]) -> None:
        """Reset, with new starts for some rovers. Nothing changes on error."""
        changed = seed is not None or bool(starts)
        if self._at_start and not changed:
            self.restore(self._at_start)
            return
        config = self.config
        if seed is not None:
            config = config.replace(terrain=config.terrain.replace(seed=seed))
        members = {
            name: {"rover": rover.config.rover, "start": starts.get(name, rover.config.start)}
            for name, rover in self._rovers.items()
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
        for name, own in configs.items():
            self._rovers[name].config = own

    def __getstate__(self) -> _Pickled:
        rovers = {name: (rover.config, rover.mechanism) for name, rover in self._rovers.items()}
        return self.config, rovers, self.snapshot()

    def __setstate__(self, state: _Pickled) -> None:
        self.config, rovers, snapshot = state
        self.stepper = Stepper(snapshot.terrain, self.config)
        self._rovers = {}
        self._at_start = None
        for name, (config, mechanism) in rovers.items():
            self.stepper.data.rovers[name] = RoverData(compile_model(config, mechanism))
            Rover.__new__(Rover)._bind(self, name, config)
        self.restore(snapshot)


def _member(world: World, name: str) -> "Rover":
    return world.rovers[name]


class Rover(RoverActuation):
    """A rover on soft soil. Commands hold until others replace them.

    Made like this, it has a `world` of its own; `World.add` makes one in a shared world. Copying
    or pickling it gives an independent rover, in a copy of its world.

    Args:
        config: The rover and its world.
        terrain: The ground, if it has been made already.
    """

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        config = config or RoverConfig()
        if config.rovers and "rover" not in config.model_fields_set:
            raise InputError("this world has several `rovers`, and only one can be used here")
        world = World(config.model_copy(update={"rovers": {}}), terrain or config.make_terrain())
        world.config = config
        world._admit(self, "rover", config)
        world._at_start = world.snapshot()

    def _bind(self, world: World, name: str, config: RoverConfig) -> None:
        """Bind this rover to its data in a world."""
        self.world = world
        self.name = name
        self.config = config
        self._data = world.stepper.data.rovers[name]
        world._rovers[name] = self

    def __reduce__(self) -> tuple[Callable[[World, str], "Rover"], tuple[World, str]]:
        return _member, (self.world, self.name)

    def __copy__(self) -> "Rover":
        return copy.deepcopy(self)

    @property
    def terrain(self) -> Terrain:
        """The undisturbed ground."""
        return self.world.terrain

    @property
    def time(self) -> float:
        """Seconds since its world's start."""
        return self.world.time

    def sense(self, name: str) -> Any:
        """Return what a sensor reads now. At one time it always reads the same, noise included.

        That is a `Scan`, a `Picture`, a `StereoPair`, `Labels` or an `Inertial`.

        Args:
            name: The sensor's `name`.
        """
        return self.world.stepper.sensing.read(self.name, name)

    @property
    def power(self) -> Power | None:
        """Its battery's `Power`, or None if it has no battery."""
        battery = self.mechanism.battery
        if not battery:
            return None
        return balance(battery, self._data.ledger[0], self.time, *self._data.motor_totals())

    def advance(self, seconds: float) -> None:
        """Simulate its world, to the nearest time step.

        Args:
            seconds: For how long. What is less than a step is carried over to the next call.

        Raises:
            SimulationError: If it diverges, or reaches the map's edge.
        """
        self.world.advance(seconds)

    def advance_to(self, time: float) -> None:
        """Simulate up to the step nearest a time, if that is still ahead."""
        self.world.advance_to(time)

    def snapshot(self) -> Snapshot:
        """Return the whole state of its world."""
        return self.world.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Put its world back to a saved state. The run then repeats bit for bit.

        Args:
            snapshot: Of this world, or of one with the same rovers.
        """
        self.world.restore(snapshot)

    def _atomically(self, change: Callable[[], None]) -> None:
        before = self.snapshot()
        try:
            change()
        except SimNodesError:
            self.restore(before)
            raise

    def reset(
        self, seed: int | None = None, start: Start | Mapping[str, float] | None = None
    ) -> None:
        """Go back to the start: time zero, brakes on, no ruts and no faults.

        Among other rovers it goes back alone, and the clock and the ruts stay.

        Args:
            seed: A new `terrain.seed`, for this reset and later ones.
            start: A new start, likewise: `x`, `y`, `yaw_deg` and `drop`.
        """
        starts = {} if start is None else {self.name: Start.parse(start, "start")}
        if len(self.world.rovers) == 1:
            self.world._restart(seed, starts)
            return
        if seed is not None:
            raise RefusedError("a seed changes the ground of every rover: give it to `World.reset`")
        config = self.config.replace(start=starts.get(self.name, self.config.start))
        self._atomically(lambda: self.world.stepper.start(self._data, config.start))
        self.config = config

    def set_pose(
        self,
        x: float,
        y: float,
        yaw: float = 0.0,
        *,
        z: float | None = None,
        roll: float | None = None,
        pitch: float | None = None,
        drop: float = 0.0,
    ) -> None:
        """Put the rover somewhere, at rest. The clock, ruts, commands and odometry stay.

        Args:
            x: East, m.
            y: North, m.
            yaw: Anticlockwise from east, rad.
            z: The height of `base_link`, m; else it just touches whatever is highest there.
            roll: In radians. Without it and `pitch`, it lies along the ground.
            pitch: In radians, with nose up negative.
            drop: Metres higher still, from which it falls.

        Raises:
            InputError: If it would be off the map or inside something. Nothing changes then.
        """
        require_finite("a pose", x, y, yaw, z or 0, roll or 0, pitch or 0, drop)
        if max(abs(x), abs(y), abs(z or 0)) > FARTHEST or drop < 0:
            raise InputError(f"a pose must be within {FARTHEST:g} m, and a drop not negative")

        def place() -> None:
            pose = standing_pose(self._data, self.terrain, x, y, yaw)
            if roll is not None or pitch is not None:
                pose[3:] = euler2quat(roll or 0.0, pitch or 0.0, yaw)
            pose[2] = pose[2] if z is None else z
            if self._data.arm:
                self._data.arm.release()
            self.world.stepper.put(self._data, pose, z is None, drop)

        self._atomically(place)

    def shift(self, east: float, north: float, yaw: float) -> None:
        """Move and turn it a little along the ground, keeping its motion and contacts."""
        self.world.stepper.shift(self._data, east, north, yaw)

    def ruts(self, reach: float = math.inf) -> Array:
        """Return rows of (x, y, depth) for the rutted 0.05 m cells of the map, m.

        Args:
            reach: About how far from the rover to look, m.
        """
        changes = self.world.stepper.data.memory.changes(self._data.window.tile, reach)
        return changes[changes[:, 2] > 0]

    def heaps(self, reach: float = math.inf) -> Array:
        """Return rows of (x, y, height) for the cells where the soil from the ruts now lies, m.

        Args:
            reach: About how far from the rover to look, m.
        """
        changes = self.world.stepper.data.memory.changes(self._data.window.tile, reach)
        return changes[changes[:, 2] < 0] * (1, 1, -1)
