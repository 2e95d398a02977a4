"""Plants on one ground and one clock: stepping them, placing them, and saving all that changes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import axangle2quat, qmult

from sim_nodes.core.convex import MOST_ITERATIONS, Scratch
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, specialise
from sim_nodes.core.nearest import new_simplex
from sim_nodes.rover.config import Start
from sim_nodes.rover.physics.loop import DONE, LEFT_WINDOW, NO_GROUND, run_steps
from sim_nodes.rover.plant import arm
from sim_nodes.rover.plant.placing import put_at, standing_pose
from sim_nodes.rover.plant.plant import Plant, PlantState
from sim_nodes.rover.sensing import Sensing
from sim_nodes.sensors import power
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.memory import TILE, SoilMemory
from sim_nodes.terrain.window import window_at

_SETTLING = 4.0  # s on the brakes before time zero
_TOUCHING = 0.002  # m of overlap that a placed rover may have
_LONGEST_RUN = 200_000  # steps between chances for a signal to be heard


class Snapshot(NamedTuple):
    """A world's whole state. It can be pickled, but it is not a format to keep between releases."""

    steps: int
    step: float
    until: float
    terrain: Terrain
    memory: SoilMemory
    plants: dict[str, PlantState]
    slots: list[Array]


class Watcher(NamedTuple):
    """Is called at the step nearest to each multiple of a period, once the world is there."""

    period: float
    call: Callable[[], None]


class Simulation:
    def __init__(self, terrain: Terrain) -> None:
        self.terrain = terrain
        self.plants: dict[str, Plant] = {}
        self.memory = SoilMemory()
        self.step = 0.005
        self.steps, self.until = 0, 0.0
        self.sensing = Sensing(self)
        self.watchers: list[Watcher] = []
        self._slots: list[Array] = []
        self._addresses: Array | None = None
        self._scratch = Scratch(new_simplex(), np.zeros((MOST_ITERATIONS, 3)))
        examples = np.zeros((1, 1), np.int64), self._scratch, 0.0, 0, False
        self._run_steps = specialise(run_steps, *examples)

    @property
    def time(self) -> float:
        return round(self.steps * self.step, 9)

    def add(self, name: str, plant: Plant, start: Start) -> None:
        """Stand another plant in the world, whose step becomes the shortest that any needs."""
        before = self.snapshot()
        self.plants[name] = plant
        self._set_step(min(each.step for each in self.plants.values()))
        self.steps = round(before.steps * before.step / self.step)
        try:
            self.start(plant, start)
        except (InputError, SimulationError):
            del self.plants[name]
            self.restore(before)
            raise

    def _set_step(self, step: float) -> None:
        self.step = step
        for plant in self.plants.values():
            plant.model.opt.timestep = step

    def clear(self, terrain: Terrain) -> dict[str, Plant]:
        """Go back to time zero on untouched ground, and hand back the plants."""
        plants, self.plants = self.plants, {}
        self.terrain, self.memory, self.steps, self.until = terrain, SoilMemory(), 0, 0.0
        return plants

    def _follow(self, plant: Plant, x: float, y: float) -> None:
        plant.look_through(window_at(self.terrain, x, y, plant.chassis.reach))
        self._slots = self.memory.load([each.window[:2] for each in self.plants.values()])
        self._addresses = None

    def _rows(self) -> Array:
        if self._addresses is None:
            pairs = zip(self.plants.values(), self._slots, strict=True)
            self._addresses = np.array([p.addresses(slots, self.memory) for p, slots in pairs])
        return self._addresses

    def _run(self, count: int, only: Plant | None = None, probing: bool = False) -> None:
        """Take steps. With `only`, the others and the clock stand still."""
        while True:
            plants = list(self.plants.values())
            first = plants.index(only) if only else 0
            rows = self._rows()[first : first + 1] if only else self._rows()
            outcome, index, done = self._run_steps(
                rows, self._scratch, self.step, min(count, _LONGEST_RUN), probing
            )
            count -= done
            self.steps += 0 if only or probing else done
            if outcome == DONE and not count:
                return
            if outcome != DONE:
                self._attend_to(list(self.plants)[first + index], outcome)

    def _attend_to(self, name: str, outcome: int) -> None:
        x, y = self.plants[name].data.qpos[:2]
        who = name if len(self.plants) > 1 else "the rover"
        if outcome == LEFT_WINDOW:
            self._follow(self.plants[name], x, y)
        elif outcome == NO_GROUND:
            raise SimulationError(
                f"{who} reached the map's edge, or a hole with no data, near "
                f"({x:.1f}, {y:.1f}) at t = {self.time:.2f} s"
            )
        else:
            raise SimulationError(
                f"{who}'s simulation diverged at t = {self.time:.2f} s: check the soil's units, "
                f"or use a step below {self.step:g} s"
            )

    def next_due(self, period: float, after: int) -> int:
        """Return the first step beyond `after` that is the nearest to a multiple of a period."""
        steps = max(period / self.step, 1.0)
        return max(
            math.floor(math.ceil((after + 0.5) / steps - 1e-6) * steps + 0.5 + 1e-6), after + 1
        )

    def _settle_power(self) -> None:
        for plant in self.plants.values():
            self.sensing.settle_power(plant)

    def advance_to(self, time: float) -> None:
        self.until = max(time, self.until)
        last, watchers = round(self.until / self.step), self.watchers
        if any(plant.mechanism.battery for plant in self.plants.values()):
            watchers = [Watcher(power.PERIOD, self._settle_power), *watchers]
        for plant in self.plants.values():
            if plant.arm and plant.arm.course[0].following:
                watchers = [Watcher(arm.PERIOD, plant.arm.steer), *watchers]
        if not self.plants:
            self.steps = max(last, self.steps)
        while self.steps < last:
            dues = [self.next_due(watcher.period, self.steps) for watcher in watchers]
            self._run(min([last, *dues]) - self.steps)
            for watcher, due in zip(watchers, dues, strict=True):
                if due == self.steps:
                    watcher.call()

    def _overlaps(self, plant: Plant) -> tuple[float, float]:
        """Return how deep a plant is in the terrain, and the height of the tallest rock
        it is in.
        """
        plant.wake()
        self._run(1, plant, probing=True)
        contacts = plant.shell.contacts[plant.shell.contacts["age"] == 0]
        in_soil = plant.shell.colliders["depth"].max()
        return max(contacts["depth"].max(initial=0), in_soil), plant.chassis.tallest_rock

    def _refuse_other_rovers(self, plant: Plant) -> None:
        place = plant.data.qpos[:3]
        for index, (name, other) in enumerate(self.plants.items()):
            room = math.dist(place, other.data.qpos[:3]) - plant.chassis.reach - other.chassis.reach
            if other is plant or room > 0:
                continue
            saved = other.save(), plant.save()
            own = list(self.plants.values()).index(plant)
            rows = self._rows()[[index, own]]
            plant.wake()
            self._run_steps(rows, self._scratch, self.step, 1, True)
            contacts = plant.shell.contacts
            depth = contacts["depth"][(contacts["age"] == 0) & (contacts["other"] < 0)].max(
                initial=0
            )
            other.load(saved[0])
            plant.load(saved[1])
            if depth > _TOUCHING:
                raise InputError(
                    f"the rover would stand in {name}, at ({place[0]:g}, {place[1]:g})"
                )

    def put(self, plant: Plant, pose: Array, lift: bool = False, drop: float = 0.0) -> None:
        """Put a plant at a position and quaternion or, with `lift`, just clear of what is there.

        Raises InputError if it would be inside something. Its state is then the caller's to
        restore.
        """
        if abs(pose[:2] - plant.chassis.centre).max() > TILE:
            self._follow(plant, *pose[:2])
        radius, where = plant.mechanism.wheel.radius, f"({pose[0]:g}, {pose[1]:g})"
        for _ in range(1000):
            put_at(plant, pose)
            depth, rock = self._overlaps(plant)
            if depth <= (_TOUCHING if lift else radius / 2):
                break
            if not lift:
                raise InputError(f"the rover would be {depth:.2f} m inside the terrain at {where}")
            if rock > radius / 2 and not drop:
                raise InputError(
                    f"the rover would stand in a rock at {where}: move it, or give `drop`"
                )
            pose[2] += depth
        pose[2] += drop
        put_at(plant, pose)
        self._refuse_other_rovers(plant)

    def stand(self, plant: Plant, x: float, y: float, yaw: float, drop: float) -> None:
        """Set a plant on the ground, or `drop` metres above it."""
        self.put(plant, standing_pose(plant, self.terrain, x, y, yaw), True, drop)

    def shift(self, plant: Plant, east: float, north: float, yaw: float) -> None:
        qpos = plant.data.qpos
        before, after = self.terrain.height(qpos[0] + [0, east], qpos[1] + [0, north])
        qpos[:3] += east, north, after - before
        qpos[3:7] = qmult(axangle2quat((0, 0, 1), yaw), qpos[3:7])
        plant.chassis.sweep += (
            math.hypot(east, north, after - before) + abs(yaw) * plant.chassis.reach
        )

    def start(self, plant: Plant, start: Start) -> None:
        """Make a plant as new at its start, and let it settle there unless it is dropped."""
        plant.renew()
        plant.chassis.centre[:] = math.inf  # so that it gets a window
        yaw = math.radians(start.yaw_deg)
        try:
            self.stand(plant, start.x, start.y, yaw, start.drop)
        except InputError as error:
            raise InputError(f"start: {error}") from None
        if not start.drop:
            with plant.settling():
                self._run(round(_SETTLING / self.step), plant)
        chassis = plant.chassis
        chassis.odometry = np.array([*plant.data.qpos[:2], yaw])
        chassis.distance = chassis.slid = chassis.slip_sum = chassis.slip_count = 0
        chassis.speed = chassis.top_speed = 0.0
        chassis.deepest_sinkage = plant.drive.hubs["sinkage"].max()
        chassis.least_uprightness = 1 - 2 * np.square(plant.data.qpos[4:6]).sum()
        chassis.meet_at, plant.ledger["time"] = 0.0, self.time
        self.sensing.settle_power(plant)

    def snapshot(self) -> Snapshot:
        plants = {name: plant.save() for name, plant in self.plants.items()}
        clock = self.steps, self.step, self.until
        return Snapshot(*clock, self.terrain, self.memory.copy(), plants, self._slots)

    def restore(self, snapshot: Snapshot) -> None:
        same = isinstance(snapshot, Snapshot) and list(snapshot.plants) == list(self.plants)
        if not (same and all(p.fits(snapshot.plants[name]) for name, p in self.plants.items())):
            raise InputError("that is not a snapshot of a world with these rovers")
        for name, plant in self.plants.items():
            plant.load(snapshot.plants[name])
        self._set_step(snapshot.step)
        self.steps, self.until, self.terrain = snapshot.steps, snapshot.until, snapshot.terrain
        self.memory, self._slots, self._addresses = snapshot.memory.copy(), snapshot.slots, None
