"""Takes a world's data from one state to the next: stepping its rovers, and placing them."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import axangle2quat, qmult

from sim_nodes.core.convex import new_scratch
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, specialise
from sim_nodes.core.outcome import Reason
from sim_nodes.core.plugins import is_plugin
from sim_nodes.rover import arm_control
from sim_nodes.rover.config import MAX_ROVERS, RoverConfig, Start
from sim_nodes.rover.data import RoverData, Snapshot, WorldData
from sim_nodes.rover.kernels.loop import DONE, LEFT_WINDOW, NO_GROUND, all_asleep, run_steps
from sim_nodes.rover.kernels.state import DriveState
from sim_nodes.rover.placing import put_at, standing_pose
from sim_nodes.rover.sensing import Sensing
from sim_nodes.sensors import power
from sim_nodes.soil.laws import advice_on
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.memory import TILE, SoilMemory
from sim_nodes.terrain.window import window_at

_SETTLING = 4.0  # s on the brakes before time zero
_TOUCHING = 0.002  # m of overlap that a placed rover may have
_LONGEST_RUN = 200_000  # steps between chances for Python to handle a signal


class Periodic(NamedTuple):
    """A function to call at the step nearest to each multiple of a period."""

    period: float
    call: Callable[[], None]
    at_rest: bool = True  # whether it is called while the whole world sleeps


@cache
def _compiled_loop() -> Callable[..., tuple[int, int, int]]:
    rows = np.zeros((1, 1), np.int64)
    return specialise(run_steps, rows, rows[0], new_scratch(), 0.0, 0, 0, False)


class Stepper:
    """Runs the compiled loop on `data`, and does what the loop cannot, such as loading terrain."""

    def __init__(self, terrain: Terrain, config: RoverConfig) -> None:
        self.data = WorldData(terrain)
        self._law = config.model  # its name, for messages
        self._own_law = is_plugin(config.model)
        self.sensing = Sensing(self.data, config)
        self.callbacks: list[Periodic] = []
        self._cached_rows: Array | None = None
        self._scratch = np.zeros(MAX_ROVERS, np.int64), new_scratch()
        self._loop = _compiled_loop()

    def add(self, name: str, rover: RoverData, start: Start) -> None:
        """Stand another rover in the world, whose tick becomes the shortest that any needs."""
        data = self.data
        before = data.snapshot()
        data.rovers[name] = rover
        self._cached_rows = None
        data.step = min(each.model.step for each in data.rovers.values())
        data.steps = round(before.steps * before.step / data.step)
        try:
            self.start(rover, start)
        except (InputError, SimulationError):
            del data.rovers[name]
            self.restore(before)
            raise

    def clear(self, terrain: Terrain) -> dict[str, RoverData]:
        """Go back to time zero on untouched ground, and return the rovers that were there."""
        data = self.data
        rovers = data.rovers
        data.rovers = {}
        data.terrain = terrain
        data.memory = SoilMemory()
        data.steps = 0
        data.until = 0.0
        self._cached_rows = None
        return rovers

    def restore(self, snapshot: Snapshot) -> None:
        self.data.restore(snapshot)
        self._cached_rows = None

    def _load_terrain(self, rover: RoverData, x: float, y: float) -> None:
        data = self.data
        rover.set_window(window_at(data.terrain, x, y, rover.chassis.reach))
        pool = data.memory.pool
        index = self._index(rover)
        data.memory.load(each.window[:2] for each in data.rovers.values())
        data.slots = data.slots | {index: data.memory.slots(*rover.window[:2])}
        if self._cached_rows is not None and data.memory.pool is pool:
            self._cached_rows[index] = self._row(rover, rover.drive)
        else:
            self._cached_rows = None

    def _index(self, rover: RoverData) -> int:
        return list(self.data.rovers.values()).index(rover)

    def _row(self, rover: RoverData, drive: DriveState) -> list[int]:
        return rover.addresses(self.data.slots[self._index(rover)], self.data.memory, drive)

    def _rows(self) -> Array:
        if self._cached_rows is None:
            rovers = self.data.rovers.values()
            self._cached_rows = np.array([self._row(rover, rover.drive) for rover in rovers])
        return self._cached_rows

    def _run_steps(self, rows: Array, count: int, probing: bool) -> tuple[int, int, int]:
        return self._loop(rows, *self._scratch, self.data.step, self.data.steps, count, probing)

    def _run(self, count: int) -> None:
        """Step every rover, and the clock."""
        data = self.data
        while True:
            outcome, index, done = self._run_steps(self._rows(), min(count, _LONGEST_RUN), False)
            count -= done
            data.steps += done
            if self._own_law:
                self._refuse_digging()
            if outcome != DONE:
                self._handle(outcome, index)
            elif not count:
                return

    def _refuse_digging(self) -> None:
        if any(rover.drive.tool["depth"].any() for rover in self.data.rovers.values()):
            raise InputError(
                f"the arm's tool has entered the soil, but the law '{self._law}' gives only a "
                "wheel's forces: leave out `model` to dig"
            )

    def _run_alone(self, rover: RoverData, drive: DriveState, count: int, probing: bool) -> None:
        """Step one rover, while the others and the clock stand still."""
        while True:
            rows = np.array([self._row(rover, drive)])
            outcome, _, done = self._run_steps(rows, count, probing)
            if outcome == DONE:
                return
            count -= done
            self._handle(outcome, self._index(rover))

    def _handle(self, outcome: int, index: int) -> None:
        """Deal with the reason for which the loop returned early."""
        data = self.data
        name = list(data.rovers)[index]
        x, y = data.rovers[name].bodies.qpos[:2]
        who = name if len(data.rovers) > 1 else "the rover"
        if outcome == LEFT_WINDOW:
            self._load_terrain(data.rovers[name], x, y)
        elif outcome == NO_GROUND:
            raise SimulationError(
                f"{who} reached the map's edge, or a hole with no data, near "
                f"({x:.1f}, {y:.1f}) at t = {data.time:.2f} s",
                Reason.LEFT_MAP,
                (x, y),
            )
        else:
            raise SimulationError(
                f"{who}'s simulation diverged at t = {data.time:.2f} s: check the soil's units, "
                f"or use a step below {data.step:g} s{advice_on(self._law)}",
                place=tuple(data.rovers[name].chassis.waypoint[:2].tolist()),
            )

    def next_due(self, period: float, after: int) -> int:
        """Return the first step beyond `after` that is the nearest to a multiple of a period."""
        steps = max(period / self.data.step, 1.0)
        multiple = math.ceil((after + 0.5) / steps - 1e-6)
        return max(math.floor(multiple * steps + 0.5 + 1e-6), after + 1)

    @property
    def asleep(self) -> bool:
        """Whether every rover has come to rest, so that time passes without steps."""
        return bool(self.data.rovers) and all_asleep(self._rows())

    def _update_batteries(self) -> None:
        asleep = self.asleep
        for rover in self.data.rovers.values():
            self.sensing.update_battery(rover, asleep)

    def _next_look(self, batteries: list[RoverData], asleep: bool) -> int:
        """Return the step at which the batteries are next brought up to date."""
        data = self.data
        name = "next_look" if asleep else "next_moving_look"
        wanted = round(min(each.ledger[name].item() for each in batteries) / data.step)
        return wanted if wanted > data.steps else self.next_due(power.PERIOD, data.steps)

    def advance_to(self, time: float) -> None:
        """Run on to the step nearest a time, calling what is periodic on the way."""
        data = self.data
        data.until = max(time, data.until)
        last = round(data.until / data.step)
        callbacks = self.callbacks
        batteries = []
        for rover in data.rovers.values():
            if rover.mechanism.battery:
                batteries.append(rover)
            if rover.arm and rover.arm_target[0].following:
                callbacks = [Periodic(arm_control.PERIOD, rover.arm.update), *callbacks]
        if not data.rovers:
            data.steps = max(last, data.steps)
        elif not (batteries or callbacks) and data.steps < last:
            self._run(last - data.steps)
        while data.steps < last:
            asleep = bool(batteries or callbacks) and self.asleep
            dues = [
                (self.next_due(callback.period, data.steps), callback.call)
                for callback in callbacks
                if callback.at_rest or not asleep
            ]
            if batteries:
                dues.insert(0, (self._next_look(batteries, asleep), self._update_batteries))
            self._run(min([last, *(due for due, _ in dues)]) - data.steps)
            for due, call in dues:
                if due == data.steps:
                    call()

    def _penetration(self, rover: RoverData) -> float:
        """Return how deep a rover is in the terrain, m."""
        rover.clear_contacts()
        self._run_alone(rover, rover.drive, 1, probing=True)
        contacts = rover.collision.contacts
        in_solids = contacts["depth"][contacts["age"] == 0].max(initial=0)
        return max(in_solids, rover.collision.colliders["depth"].max())

    def _refuse_other_rovers(self, rover: RoverData) -> None:
        place = rover.bodies.qpos[:3]
        for index, (name, other) in enumerate(self.data.rovers.items()):
            apart = math.dist(place, other.bodies.qpos[:3])
            if other is rover or apart > rover.chassis.reach + other.chassis.reach:
                continue
            saved = {each: each.snapshot() for each in (other, rover)}
            rows = self._rows()[[index, self._index(rover)]]
            rover.clear_contacts()
            self._run_steps(rows, 1, True)
            contacts = rover.collision.contacts
            with_other = (contacts["age"] == 0) & (contacts["other"] < 0)
            depth = contacts["depth"][with_other].max(initial=0)
            for each, snapshot in saved.items():
                each.restore(snapshot)
            if depth > _TOUCHING:
                raise InputError(
                    f"the rover would stand in {name}, at ({place[0]:g}, {place[1]:g})"
                )

    def put(self, rover: RoverData, pose: Array, lift: bool, drop: float) -> None:
        """Put a rover at a position and quaternion or, with `lift`, just clear of what is there.

        Raises InputError if it would be inside something. The caller must then restore its state.
        """
        if abs(pose[:2] - rover.chassis.centre).max() > TILE:
            self._load_terrain(rover, *pose[:2])
        radius = rover.mechanism.wheel.radius
        where = f"({pose[0]:g}, {pose[1]:g})"
        for _ in range(1000):
            put_at(rover, pose)
            depth = self._penetration(rover)
            if depth <= (_TOUCHING if lift else radius / 2):
                break
            if not lift:
                raise InputError(f"the rover would be {depth:.2f} m inside the terrain at {where}")
            if rover.chassis.tallest_rock > radius / 2 and not drop:
                raise InputError(
                    f"the rover would stand in a rock at {where}: move it, or give `drop`"
                )
            pose[2] += depth
        pose[2] += drop
        put_at(rover, pose)
        self._refuse_other_rovers(rover)

    def shift(self, rover: RoverData, east: float, north: float, yaw: float) -> None:
        """Move and turn a rover a little along the ground, keeping its motion and contacts."""
        qpos = rover.bodies.qpos
        before, after = self.data.terrain.height(qpos[0] + [0, east], qpos[1] + [0, north])
        qpos[:3] += east, north, after - before
        rover.chassis.waypoint += east, north, after - before
        qpos[3:7] = qmult(axangle2quat((0, 0, 1), yaw), qpos[3:7])
        moved = math.hypot(east, north, after - before) + abs(yaw) * rover.chassis.reach
        rover.chassis.sweep += moved
        rover.chassis.rested = 0.0

    def _settle(self, rover: RoverData) -> None:
        """Let it sink to rest on elastic soil that keeps no marks, as if it were lowered gently."""
        drive = rover.drive
        elastic = drive.sizes.copy()
        elastic["unloading"] = 1.0
        rover.chassis.leaves_ruts = False
        steps = round(_SETTLING / self.data.step)
        self._run_alone(rover, drive._replace(sizes=elastic), steps, probing=False)
        rover.chassis.leaves_ruts = rover.model.drive.chassis[0].leaves_ruts
        drive.contact_states["pressed"] = drive.hubs["sinkage"]
        drive.hubs["marked_depth"] = drive.hubs["sinkage"]

    def start(self, rover: RoverData, start: Start) -> None:
        """Reset a rover at its start, and let it settle there unless it is dropped."""
        rover.reset()
        chassis = rover.chassis
        chassis.centre[:] = math.inf  # so that it gets a window
        yaw = math.radians(start.yaw_deg)
        try:
            pose = standing_pose(rover, self.data.terrain, start.x, start.y, yaw)
            self.put(rover, pose, lift=True, drop=start.drop)
        except InputError as error:
            raise InputError(f"start: {error}") from None
        if not start.drop:
            self._settle(rover)
        qpos = rover.bodies.qpos
        chassis.odometry = np.array([*qpos[:2], yaw])
        chassis.distance = chassis.slid = chassis.slip_sum = chassis.slip_count = 0
        chassis.speed = chassis.top_speed = chassis.ahead = 0.0
        chassis.most_sideslip = chassis.sideways = 0.0
        for onset in (chassis.overturned, chassis.spun_out, chassis.grounded, chassis.sliding):
            onset[0] = 0.0
        rover.drive.tool["peak_force"] = rover.drive.tool["deepest"] = 0.0
        rover.restart_path()
        chassis.deepest_sinkage = rover.drive.hubs["sinkage"].max()
        chassis.least_uprightness = 1 - 2 * np.square(qpos[4:6]).sum()
        chassis.meet_at = chassis.rested = 0.0
        rover.ledger[0].time = self.data.time
        self.sensing.update_battery(rover)
