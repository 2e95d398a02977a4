"""`Rover`: all that can be read from one rover, and commanded of it."""

import copy
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2quat, quat2euler
from transforms3d.quaternions import quat2mat

from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover import actuation, readings
from sim_nodes.rover.actuation import require_finite
from sim_nodes.rover.config import RoverConfig, Start
from sim_nodes.rover.data import RoverData, Snapshot
from sim_nodes.rover.kernels import motors
from sim_nodes.rover.placing import standing_pose
from sim_nodes.rover.readings import Incidents, Joints, Pose, ToolState, Totals, Wheels
from sim_nodes.rover.simulation import Simulation
from sim_nodes.sensors.power import Power, balance, settle
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.config import FARTHEST


class Rover:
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
        simulation = Simulation(config, terrain, Rover.within)
        simulation.start_alone(self._attach)

    @staticmethod
    def within(world: "Simulation[Rover]", name: str) -> "Rover":
        """Return a handle on a rover that a world holds."""
        return Rover.__new__(Rover)._attach(world, name)

    def _attach(self, world: "Simulation[Rover]", name: str) -> "Rover":
        self.world = world
        self.name = name
        self._data: RoverData = world.stepper.data.rovers[name]
        return self

    # Readings

    @property
    def config(self) -> RoverConfig:
        """Its world, with its own `rover` and `start`."""
        return self.world.configs[self.name]

    @property
    def mechanism(self) -> Mechanism:
        """What its description was understood to be, with `mass`, `urdf` and `notes`."""
        return self._data.mechanism

    @property
    def joint_names(self) -> tuple[str, ...]:
        """Its moving joints, as its URDF names them: wheels, steering, other motors, the rest."""
        return self.mechanism.joint_names

    @property
    def wheel_names(self) -> tuple[str, ...]:
        """Its wheels by position, such as `front_left`, from front to rear."""
        return self.mechanism.wheel_names

    @property
    def pose(self) -> Pose:
        """The true `Pose` of `base_link` in the map."""
        qpos = self._data.bodies.qpos
        return Pose(*qpos[:3].tolist(), *quat2euler(qpos[3:7]))

    @property
    def placement(self) -> tuple[Array, Array]:
        """The true pose as a position and a quaternion (w, x, y, z)."""
        qpos = self._data.bodies.qpos
        return qpos[:3].copy(), qpos[3:7].copy()

    @property
    def twist(self) -> Array:
        """The true linear and then angular velocity, in the body's axes, m/s and rad/s."""
        return self.motion[0][7:]

    @property
    def motion(self) -> tuple[Array, Array]:
        """`placement` and `twist` in one row, and each wheel's slip, for loops that must
        be quick.
        """
        data = self._data
        row = np.empty(13)
        readings.gather_motion(data.bodies.qpos, data.bodies.qvel, row)
        return row, data.slips.copy()

    @property
    def odometry(self) -> tuple[float, float, float]:
        """(x, y, yaw) from the encoders, m and rad. It starts true, and drifts with slip."""
        x, y, yaw = self._data.chassis.odometry.tolist()
        return x, y, yaw

    @property
    def odometry_twist(self) -> Array:
        """(vx, vy, wz) from the encoders alone."""
        return self._data.chassis.odometry_twist.copy()

    @property
    def joints(self) -> Joints:
        """The `Joints`' positions, velocities and efforts, in the order of `joint_names`."""
        bodies = self._data.bodies
        dofs = self._data.model.dofs
        return Joints(bodies.qpos[dofs + 1], bodies.qvel[dofs], bodies.qfrc_applied[dofs])

    @property
    def wheels(self) -> Wheels:
        """The `Wheels`' slip, sinkage, load and more, in the order of `wheel_names`."""
        return readings.wheels(self._data)

    @property
    def energy(self) -> float:
        """Mechanical work that the motors have done, with none recovered, J."""
        return self._data.motor_totals()[0]

    @property
    def tool(self) -> ToolState:
        """Its arm's `ToolState`. The wrist feels what a scoop holds, but not the tool's weight."""
        return readings.tool(self._data)

    @property
    def belly_force(self) -> float:
        """With which soil, rocks and structures press on all but the wheels, N."""
        return float(self._data.belly_force.item())

    @property
    def tallest_rock(self) -> float:
        """The height of the tallest rock that it touches, m."""
        return float(self._data.chassis.tallest_rock)

    @property
    def touches_rock(self) -> bool:
        """Whether its arm's tool is on a rock or a structure."""
        return readings.touches_rock(self._data)

    @property
    def arm_limit(self) -> str | None:
        """The joint whose limit is stopping its arm short of where `reach` leads it, or None."""
        target = self._data.arm_target[0]
        stopped = target.following and target.stopped_by
        return self.mechanism.groups["arm"][target.stopped_by - 1] if stopped else None

    @property
    def twist_scale(self) -> float:
        """The share of the commanded twist that its motors' speeds allow."""
        chassis = self._data.chassis
        return float(chassis.twist_scale) if chassis.following_twist else 1.0

    @property
    def totals(self) -> Totals:
        """Figures since the start: `distance`, `max_sinkage` and `slid` in m, `mean_slip`."""
        return readings.totals(self._data)

    @property
    def incidents(self) -> Incidents:
        """When and where it first overturned, spun out and so on, as seen at every time step."""
        return readings.incidents(self._data)

    @property
    def stalled_joints(self) -> list[str]:
        """The motors that give their whole torque, and yet lag far behind their commands."""
        return readings.stalled_joints(self._data)

    @property
    def trouble(self) -> str | None:
        """`overturned`, `on its belly`, `out of power` or `sliding`, or None if it is on its
        wheels as it should be.
        """
        return readings.trouble(self._data)

    @property
    def specific_force(self) -> Array:
        """What an ideal accelerometer at `base_link` reads, m/s²."""
        data = self._data.mj_data
        return (data.qacc[:3] + np.array([0, 0, self.config.gravity])) @ quat2mat(data.qpos[3:7])

    @property
    def hubs(self) -> Array:
        """Each wheel's centre in the map, m."""
        return self._data.kinematics.body_poses()[self._data.drive.hubs["body"] - 1, :, 3]

    def anchors(self, links: Sequence[str]) -> Array:
        """Return where the joint that carries each of some links is in the map, m."""
        bodies = [self.mechanism.frames[link].body for link in links]
        return self._data.kinematics.body_poses()[bodies, :, 3]

    def link_pose(self, link: str) -> Array:
        """Return the 4 × 4 transform from one of its URDF's links to the map."""
        return self._data.kinematics.link_pose(link)

    def wheel_wrench(self, wheel: int) -> Array:
        """Return the ground's force and torque on a wheel, about its hub, in its fork's axes.

        Args:
            wheel: Its place in `wheel_names`.
        """
        return readings.wheel_wrench(self._data, wheel)

    def wheel_wrenches(self) -> Array:
        """Return a row of `wheel_wrench` for each wheel."""
        return np.array([self.wheel_wrench(wheel) for wheel in range(len(self.wheel_names))])

    def payload_mount(self) -> tuple[Array, Array, Array]:
        """Return the position, quaternion and own-axes twist of the point where a payload hangs."""
        return readings.payload_mount(self._data)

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

    def draw_power(self, watts: float) -> None:
        """Draw this from any battery beyond its `idle_power`, until told otherwise."""
        ledger = self._data.ledger[0]
        if (battery := self.mechanism.battery) and watts != ledger.extra_power:
            settle(battery, ledger, self.time, *self._data.motor_totals())
            ledger.standby_power += watts - ledger.extra_power
            ledger.extra_power = watts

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

    # Commands

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Follow a twist in the body's axes, as nearly as the joints allow.

        Args:
            vx: Forward, m/s.
            vy: To the left, m/s. Only a rover whose wheels all steer can do that.
            wz: Anticlockwise, rad/s.
        """
        require_finite("a twist", vx, vy, wz)
        shrink = max(1.0, abs(vx) / 1e3, abs(vy) / 1e3, abs(wz) / 1e3)
        twist = self._data.twist
        twist[0], twist[1], twist[2] = vx / shrink, vy / shrink, wz / shrink
        self._data.following_twist[0] = 1

    def reach(
        self,
        position: ArrayLike,
        turn: ArrayLike | None = None,
        speed: float = 0.1,
        force_limit: float = math.inf,
    ) -> None:
        """Move the arm's tool to a pose in the map, and keep it there until `stop`.

        Out of reach, it goes as near as it can.

        Args:
            position: Of the tip in the map, m.
            turn: Its orientation in the map, as a quaternion (w, x, y, z); else it is level, at
                the rover's heading.
            speed: Along the straight line there, m/s.
            force_limit: It gives way so as to press no harder, N.
        """
        level = euler2quat(0, 0, self.pose.yaw)
        actuation.reach(self._data, position, level if turn is None else turn, speed, force_limit)

    def tow(self, force: tuple[float, float, float]) -> None:
        """Pull on the body, midway between the hubs, until told otherwise.

        The force is in the map, N.
        """
        require_finite("a force", *force)
        self._data.chassis.tow[:] = force

    def load_tool(self, wrench: Array) -> None:
        """Apply a force and a torque at the tool's tip, in the map, until told otherwise."""
        self._data.drive.tool["load"] = wrench

    def stop(self) -> None:
        """Brake the wheels, the steering, and any adjusters and arm."""
        groups = self.mechanism.groups
        self.command(brake=[*self.mechanism.drivetrain, *groups["adjusters"], *groups["arm"]])

    def command(
        self,
        *,
        velocities: Mapping[str, float] | None = None,
        positions: Mapping[str, float] | None = None,
        torques: Mapping[str, float] | None = None,
        brake: Collection[str] = (),
        release: Collection[str] = (),
    ) -> None:
        """Command motors by joint name, or by position as in `front_left_wheel`.

        Commanding a wheel or its steering ends the twist that `drive` set, and brakes the wheels
        that are not named. A target beyond a limit is held at the limit. Nothing changes on error.

        Args:
            velocities: In rad/s, or m/s for a sliding joint, about the joint's own axis.
            positions: In rad or m.
            torques: In N m or N, within the motor's rating. A motor gives no torque that would
                take it past its top speed, or past its joint's limit.
            brake: Joints to hold where they are.
            release: Wheels to let turn freely.
        """
        modes = {
            motors.TORQUE: torques or {},
            motors.VELOCITY: velocities or {},
            motors.POSITION: positions or {},
            motors.BRAKE: dict.fromkeys(brake, 0.0),
            motors.FREE: dict.fromkeys(release, 0.0),
        }
        actuation.command(self._data, modes)

    @property
    def gains(self) -> dict[str, tuple[float, float]]:
        """Each motor's stiffness and damping, as `set_gains` takes them."""
        servos = zip(self.mechanism.motors, self._data.drive.servos, strict=True)
        return {joint: (float(servo.stiffness), float(servo.damping)) for joint, servo in servos}

    def set_gains(
        self, joint: str, stiffness: float | None = None, damping: float | None = None
    ) -> None:
        """Set the gains with which motors follow a position or a velocity, until a reset.

        The torque is stiffness × the error in angle + damping × the error in speed. For a velocity,
        these are the integral and the proportional gain. A gain that is left out stays as it is.

        Args:
            joint: A joint's name, or a group: `wheels`, `steering`, `adjusters`, `mast` or `arm`.
            stiffness: N m/rad, or N/m for a sliding joint.
            damping: N m s/rad, or N s/m.

        Raises:
            InputError: If one is negative or not finite. Nothing changes then.
        """
        actuation.set_gains(self._data, joint, stiffness, damping)

    def set_clutch(self, joint: str, closed: bool) -> None:
        """Lock one of an active suspension's bogies where it is, or free it.

        Args:
            joint: `left_bogie` or `right_bogie`.
            closed: True locks it.
        """
        actuation.set_clutch(self._data, joint, closed)

    @property
    def clutched_at(self) -> dict[str, float]:
        """The adjuster's angle when each closed clutch was closed."""
        pairs = zip(self.mechanism.clutches, self._data.clutched_at.tolist(), strict=True)
        return {joint: angle for joint, angle in pairs if not math.isnan(angle)}

    def fail_wheel(self, wheel: str, fault: str) -> None:
        """Break a wheel's drive, so that it ignores its commands, or mend it.

        Args:
            wheel: By position, such as `middle_left`.
            fault: `seized`, `free`, or `none` to mend it.
        """
        actuation.fail_wheel(self._data, wheel, fault)

    # Time and state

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
            self.world.restart(seed, starts)
            return
        if seed is not None:
            raise RefusedError("a seed changes the ground of every rover: give it to `World.reset`")
        config = self.config.replace(start=starts.get(self.name, self.config.start))
        self._atomically(lambda: self.world.stepper.start(self._data, config.start))
        self.world.configs[self.name] = config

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

    def __reduce__(self) -> tuple[Callable[..., "Rover"], tuple[object, str]]:
        return _member, (self.world, self.name)

    def __copy__(self) -> "Rover":
        return copy.deepcopy(self)


def _member(world: Simulation[Rover], name: str) -> Rover:
    return world.rovers[name]
