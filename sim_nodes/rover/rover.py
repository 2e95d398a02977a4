"""The rover as users see it: commands in, state out."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from transforms3d.euler import quat2euler
from transforms3d.quaternions import quat2mat

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.description import CLUTCHES, JOINTS, MOTORS, WHEELS
from sim_nodes.rover import motors
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.plant import Plant
from sim_nodes.rover.state import WHEEL_COUNT
from sim_nodes.terrain import Terrain

_FAULTS = {"seized": motors.BRAKE, "free": motors.FREE, "none": motors.HEALTHY}
_DRIVETRAIN = 2 * WHEEL_COUNT  # the motors that a twist commands
_MAST = MOTORS.index("mast_pan")


class Pose(NamedTuple):
    """Of `base_link` in the map: m, and rad about fixed x, y and z. Nose up is negative pitch."""

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


class Wheels(NamedTuple):
    """One value for each of WHEELS."""

    slip: Array  # 0 at rest or off the soil
    sinkage: Array  # below the ground that the wheel meets, which a rut lowers, m
    load: Array  # vertical force from soil and rocks, N
    rate: Array  # rad/s
    steer: Array  # rad
    torque: Array  # of motor or brake, N m


class Joints(NamedTuple):
    """One value for each of JOINTS."""

    position: Array  # rad
    velocity: Array  # rad/s
    effort: Array  # of motor or brake, N m


def _index(what: str, name: str, names: tuple[str, ...]) -> int:
    if canonical(name) not in names:
        raise unknown_name(what, name, names)
    return names.index(canonical(name))


def _finite(what: str, *values: float) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"{what} must be finite, not {', '.join(map(str, values))}")


class Rover:
    """A six-wheel rover with an active suspension. Commands hold until others replace them."""

    def __init__(self, config: RoverConfig | None = None, terrain: Terrain | None = None) -> None:
        self.config = config or RoverConfig()
        self.terrain = terrain or self.config.make_terrain()
        self.reset()

    def reset(self) -> None:
        """Go back to the start: time zero, brakes on, no ruts and no faults."""
        self.plant = Plant(self.config, self.terrain)
        self.clutched_at: dict[str, float] = {}
        """The adjuster's angle when each closed clutch was closed."""
        self._until = 0.0

    def copy_from(self, other: "Rover") -> None:
        """Take over the whole state of another rover of the same configuration, to look ahead."""
        self.plant.copy_from(other.plant)
        self.clutched_at = dict(other.clutched_at)
        self._until = other._until

    def advance(self, seconds: float) -> None:
        """Run on, to the nearest step. Raises SimulationError on divergence or off the map."""
        if not 0 <= seconds < math.inf:
            raise InputError(f"seconds must be finite and not negative, not {seconds}")
        self.advance_to(self._until + seconds)

    def advance_to(self, time: float) -> None:
        """Run on to the step nearest a time, if that is still ahead."""
        self._until = max(time, self._until)
        self.plant.run_until(round(self._until / self.plant.step))

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Follow a twist in the body's axes, m/s and rad/s."""
        _finite("a twist", vx, vy, wz)
        shrink = max(1.0, abs(vx) / 1e3, abs(vy) / 1e3, abs(wz) / 1e3)
        self.plant.rig.twist = vx / shrink, vy / shrink, wz / shrink
        self.plant.rig.twist_active = True

    def stop(self) -> None:
        """Brake the wheels, the steering and the adjusters."""
        self.command(brake=MOTORS[:_MAST])

    def command(
        self,
        *,
        velocities: Mapping[str, float] | None = None,
        positions: Mapping[str, float] | None = None,
        brake: Collection[str] = (),
        release: Collection[str] = (),
    ) -> None:
        """Command motors by joint name, in rad/s or rad; `release` lets a joint turn freely.

        Commanding a wheel or its steering ends the twist that `drive` set, and brakes the wheels
        that are not named. A target beyond a limit is held at the limit. Nothing changes on error.
        """
        groups = (
            (motors.VELOCITY, velocities or {}),
            (motors.POSITION, positions or {}),
            (motors.BRAKE, dict.fromkeys(brake, 0.0)),
            (motors.FREE, dict.fromkeys(release, 0.0)),
        )
        orders = [
            (_index("joint", name, MOTORS), mode, value)
            for mode, targets in groups
            for name, value in targets.items()
        ]
        _finite("a joint's target", *(value for _, _, value in orders))
        if any(mode == motors.FREE and index >= WHEEL_COUNT for index, mode, _ in orders):
            raise InputError("only a wheel can be released")
        if self.plant.rig.twist_active and any(index < _DRIVETRAIN for index, _, _ in orders):
            self.plant.rig.twist_active = False
            self.plant.motors["mode"][:WHEEL_COUNT] = motors.BRAKE
        for index, mode, value in orders:
            motor = self.plant.motors[index]
            held = min(max(value, motor.low), motor.high) if mode == motors.POSITION else value
            motor.mode, motor.target = mode, held

    def set_clutch(self, joint: str, closed: bool) -> None:
        """Lock `left_bogie` or `right_bogie` at the angle that it has, or free it."""
        side = _index("clutch", joint, CLUTCHES)
        name, angles = CLUTCHES[side], self.joints.position
        if closed and name not in self.clutched_at:
            self.plant.model.eq_data[side, 0] = angles[JOINTS.index(name)]
            self.clutched_at[name] = float(angles[_DRIVETRAIN + side])
        elif not closed:
            self.clutched_at.pop(name, None)
        self.plant.data.eq_active[side] = closed

    def fail_wheel(self, wheel: str, fault: str) -> None:
        """Make a wheel's drive `seized` or `free`, whatever it is told; `none` mends it."""
        code = list(_FAULTS.values())[_index("fault", fault, tuple(_FAULTS))]
        self.plant.motors[_index("wheel", wheel, WHEELS)].fault = code

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return round(float(self.plant.rig.steps * self.plant.step), 9)

    @property
    def pose(self) -> Pose:
        """The true pose."""
        qpos = self.plant.bodies.qpos
        return Pose(*qpos[:3].tolist(), *quat2euler(qpos[3:7]))

    @property
    def twist(self) -> Array:
        """The true linear and angular velocity, in the body's axes."""
        qpos = self.plant.bodies.qpos
        qvel = self.plant.bodies.qvel
        return np.concatenate([qvel[:3] @ quat2mat(qpos[3:7]), qvel[3:6]])

    @property
    def odometry(self) -> tuple[float, float, float]:
        """(x, y, yaw) from the encoders alone. It starts at the true pose and drifts with slip."""
        x, y, yaw = self.plant.rig.odometry.tolist()
        return x, y, yaw

    @property
    def joints(self) -> Joints:
        bodies, dofs = self.plant.bodies, self.plant.dofs
        return Joints(bodies.qpos[dofs + 1], bodies.qvel[dofs], bodies.qfrc_applied[dofs])

    @property
    def wheels(self) -> Wheels:
        tyres, joints = self.plant.tyres, self.joints
        return Wheels(
            slip=tyres["slip"].copy(),
            sinkage=tyres["sinkage"].copy(),
            load=self.plant.bodies.xfrc_applied[tyres["body"], 2],
            rate=joints.velocity[:WHEEL_COUNT],
            steer=joints.position[WHEEL_COUNT:_DRIVETRAIN],
            torque=joints.effort[:WHEEL_COUNT],
        )

    @property
    def energy(self) -> float:
        """Mechanical work that the motors have done, with none recovered, J."""
        return float(self.plant.motors["energy"].sum())

    def ruts(self, reach: float = math.inf) -> Array:
        """Return rows of (x, y, depth) for the rutted 0.05 m cells within about `reach` metres."""
        return self.plant.window.ruts(reach)
