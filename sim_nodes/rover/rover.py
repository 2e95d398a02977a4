"""The rover as users see it: commands in, state out."""

import copy
import math
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2quat

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError, RefusedError, SimNodesError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.rover.config import RoverConfig, Start
from sim_nodes.rover.physics import motors
from sim_nodes.rover.plant.placing import standing_pose
from sim_nodes.rover.plant.plant import Plant
from sim_nodes.rover.readings import Readings
from sim_nodes.rover.sensing import Reading
from sim_nodes.rover.simulation import Snapshot
from sim_nodes.sensors.power import Power, balance
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.config import FARTHEST

if TYPE_CHECKING:
    from sim_nodes.rover.world import World

_FAULTS = {"seized": motors.BRAKE, "free": motors.FREE, "none": motors.HEALTHY}


def _finite(what: str, *values: float) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"{what} must be finite, not {', '.join(map(str, values))}")


def _member(world: "World", name: str) -> "Rover":
    return world.rovers[name]


class Rover(Readings):
    """A rover on soft soil. Commands hold until others replace them.

    Made like this, it has a `world` of its own; `World.add` makes one in a shared world. Copying
    or pickling it gives an independent rover, in a copy of its world.

    Args:
        config: The rover and its world.
        terrain: The ground, if it has been made already.
    """

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        from sim_nodes.rover.world import World

        config = config or RoverConfig()
        if config.rovers and "rover" not in config.model_fields_set:
            raise InputError("this world has several `rovers`, and only one can be used here")
        World.around(self, config, terrain)

    def join(self, world: "World", name: str, config: RoverConfig, plant: Plant) -> None:
        """Become the face of a plant that a world has admitted."""
        self.world, self.name, self.config, self._plant = world, name, config, plant
        self._motors = tuple(plant.mechanism.motors)
        groups = plant.mechanism.groups
        self._drivetrain = {*groups["wheels"], *groups["steering"]}

    def __reduce__(self) -> tuple[Callable[["World", str], "Rover"], tuple["World", str]]:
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

    def sense(self, name: str) -> Reading:
        """Return what a sensor reads now. At one time it always reads the same, noise included.

        A lidar gives a `Scan`, either camera a `Picture`, and an IMU an `Inertial`.
        """
        return self.world.simulation.sensing.read(self.name, name)

    @property
    def power(self) -> Power | None:
        """Its battery's state and accounts, or None if it has no battery."""
        battery, plant = self.mechanism.battery, self._plant
        return (
            balance(battery, plant.ledger[0], self.time, *plant.motor_totals()) if battery else None
        )

    def advance(self, seconds: float) -> None:
        """Run its world on, to the nearest step.

        Raises SimulationError on divergence or off the map.
        """
        self.world.advance(seconds)

    def advance_to(self, time: float) -> None:
        """Run on to the step nearest a time, if that is still ahead."""
        self.world.advance_to(time)

    def snapshot(self) -> Snapshot:
        """Return the whole state of its world."""
        return self.world.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Put its world back to a snapshot. The run then repeats bit for bit."""
        self.world.restore(snapshot)

    def _or_nothing(self, change: Callable[[], None]) -> None:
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
            self.world.restart(seed, starts)
            return
        if seed is not None:
            raise RefusedError("a seed changes the ground of every rover: give it to `World.reset`")
        config = self.config.replace(start=starts.get(self.name, self.config.start))
        self._or_nothing(lambda: self.world.simulation.start(self._plant, config.start))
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
        """Put the rover somewhere, at rest. The clock, the ruts, its commands and its odometry
        stay.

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
        _finite("a pose", x, y, yaw, z or 0, roll or 0, pitch or 0, drop)
        if max(abs(x), abs(y), abs(z or 0)) > FARTHEST or drop < 0:
            raise InputError(f"a pose must be within {FARTHEST:g} m, and a drop not negative")

        def place() -> None:
            pose = standing_pose(self._plant, self.terrain, x, y, yaw)
            if roll is not None or pitch is not None:
                pose[3:] = euler2quat(roll or 0.0, pitch or 0.0, yaw)
            pose[2] = pose[2] if z is None else z
            if self._plant.arm:
                self._plant.arm.release()
            self.world.simulation.put(self._plant, pose, z is None, drop)

        self._or_nothing(place)

    def shift(self, east: float, north: float, yaw: float) -> None:
        """Move and turn it a little along the ground, keeping its motion and the soil's
        hold on it.
        """
        self.world.simulation.shift(self._plant, east, north, yaw)

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Follow a twist in the body's axes, as nearly as the joints allow.

        Args:
            vx: Forward, m/s.
            vy: To the left, m/s. Only a rover whose wheels all steer can do that.
            wz: Anticlockwise, rad/s.
        """
        _finite("a twist", vx, vy, wz)
        shrink = max(1.0, abs(vx) / 1e3, abs(vy) / 1e3, abs(wz) / 1e3)
        self._plant.chassis.twist[:] = vx / shrink, vy / shrink, wz / shrink
        self._plant.chassis.following_twist = True

    def reach(
        self,
        position: ArrayLike,
        turn: ArrayLike | None = None,
        speed: float = 0.1,
        force_limit: float = math.inf,
    ) -> None:
        """Lead the arm's tool to a pose in the map, and keep it there until `stop`.

        Out of reach, it goes as near as it can.

        Args:
            position: Of the tip, m.
            turn: A quaternion (w, x, y, z); else it is level, at the rover's heading.
            speed: Along the straight line there, m/s.
            force_limit: It gives way so as to press no harder, N.
        """
        if not (arm := self._plant.arm):
            raise RefusedError("this rover has no `arm`")
        place = np.array(position, float)
        attitude = np.array(euler2quat(0, 0, self.pose.yaw) if turn is None else turn, float)
        sound = place.shape == (3,) and attitude.shape == (4,) and speed > 0 and force_limit > 0
        if not (sound and place @ place < FARTHEST**2 and abs(attitude @ attitude - 1) < 0.02):
            raise InputError(
                "a tool's target needs a finite position, a unit quaternion, "
                "and a speed and a force limit above 0"
            )
        arm.aim(place, attitude, speed, force_limit)

    def tow(self, force: tuple[float, float, float]) -> None:
        """Pull on the body, midway between the hubs, until told otherwise.

        The force is in the map, N.
        """
        _finite("a force", *force)
        self._plant.chassis.tow[:] = force

    def stop(self) -> None:
        """Brake the wheels, the steering, and any adjusters and arm."""
        self.command(
            brake=[
                *self._drivetrain,
                *self.mechanism.groups["adjusters"],
                *self.mechanism.groups["arm"],
            ]
        )

    def command(
        self,
        *,
        velocities: Mapping[str, float] | None = None,
        positions: Mapping[str, float] | None = None,
        brake: Collection[str] = (),
        release: Collection[str] = (),
    ) -> None:
        """Command motors by joint name, or by position as in `front_left_wheel`.

        Commanding a wheel or its steering ends the twist that `drive` set, and brakes the wheels
        that are not named. A target beyond a limit is held at the limit. Nothing changes on error.

        Args:
            velocities: In rad/s, or m/s for a sliding joint, in the joint's own sense.
            positions: In rad or m.
            brake: Joints to hold where they are.
            release: Wheels to let turn freely.
        """
        groups = (
            (motors.VELOCITY, velocities or {}),
            (motors.POSITION, positions or {}),
            (motors.BRAKE, dict.fromkeys(brake, 0.0)),
            (motors.FREE, dict.fromkeys(release, 0.0)),
        )
        orders = [
            (self.mechanism.find_joint(name, self._motors), mode, value)
            for mode, targets in groups
            for name, value in targets.items()
        ]
        _finite("a joint's target", *(value for _, _, value in orders))
        wheels, chassis = self.mechanism.groups["wheels"], self._plant.chassis
        if any(mode == motors.FREE and joint not in wheels for joint, mode, _ in orders):
            raise InputError("only a wheel can be released")
        if chassis.following_twist and any(joint in self._drivetrain for joint, _, _ in orders):
            chassis.following_twist = False
            self._plant.drive.servos["mode"][: len(wheels)] = motors.BRAKE
        if self._plant.arm and any(joint in self.mechanism.groups["arm"] for joint, _, _ in orders):
            self._plant.arm.release()
        for joint, mode, value in orders:
            servo = self._plant.drive.servos[self._motors.index(joint)]
            held = min(max(value, servo.low), servo.high) if mode == motors.POSITION else value
            servo.mode, servo.target = mode, held

    def set_clutch(self, joint: str, closed: bool) -> None:
        """Lock an active suspension's `left_bogie` or `right_bogie` where it is, or free it."""
        mechanism, plant = self.mechanism, self._plant
        side = mechanism.clutches.index(mechanism.find_joint(joint, mechanism.clutches, "clutch"))
        if closed and not plant.data.eq_active[side]:
            angles = dict(zip(self.joint_names, self.joints.position, strict=True))
            plant.model.eq_data[side, 0] = angles[mechanism.clutches[side]]
            plant.clutched_at[side] = angles[mechanism.groups["adjusters"][side]]
        elif not closed:
            plant.clutched_at[side] = math.nan
        plant.data.eq_active[side] = closed

    @property
    def clutched_at(self) -> dict[str, float]:
        """The adjuster's angle when each closed clutch was closed."""
        pairs = zip(self.mechanism.clutches, self._plant.clutched_at.tolist(), strict=True)
        return {joint: angle for joint, angle in pairs if not math.isnan(angle)}

    def fail_wheel(self, wheel: str, fault: str) -> None:
        """Make a wheel's drive `seized` or `free`, whatever it is told; `none` mends it."""
        driven = {each.name: each.joint for each in self.mechanism.wheels if not each.caster}
        for what, name, valid in (("fault", fault, _FAULTS), ("wheel", wheel, driven)):
            if canonical(name) not in valid:
                raise unknown_name(what, name, valid)
        servo = self._plant.drive.servos[self._motors.index(driven[canonical(wheel)])]
        servo.fault = _FAULTS[canonical(fault)]

    def ruts(self, reach: float = math.inf) -> Array:
        """Return rows of (x, y, depth) for the rutted 0.05 m cells within about `reach` metres."""
        changes = self.world.simulation.memory.changes(self._plant.window.tile, reach)
        return changes[changes[:, 2] > 0]

    def heaps(self, reach: float = math.inf) -> Array:
        """Return rows of (x, y, height) for the cells where the soil from the ruts now lies."""
        changes = self.world.simulation.memory.changes(self._plant.window.tile, reach)
        return changes[changes[:, 2] < 0] * (1, 1, -1)
