"""What a rover can be commanded to do."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2quat

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError, RefusedError, unknown_name
from sim_nodes.rover.kernels import motors
from sim_nodes.rover.kernels.motors import MotorState
from sim_nodes.rover.model import set_servo_gains
from sim_nodes.rover.readings import RoverReadings
from sim_nodes.terrain.config import FARTHEST

_FAULTS = {"seized": motors.BRAKE, "free": motors.FREE, "none": motors.HEALTHY}


def require_finite(what: str, *values: float) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"{what} must be finite, not {', '.join(map(str, values))}")


class RoverActuation(RoverReadings):
    """The part of `Rover` that sets its motors' targets. They hold until others replace them."""

    def _servo(self, joint: str) -> MotorState:
        return self._data.drive.servos[list(self.mechanism.motors).index(joint)]

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Follow a twist in the body's axes, as nearly as the joints allow.

        Args:
            vx: Forward, m/s.
            vy: To the left, m/s. Only a rover whose wheels all steer can do that.
            wz: Anticlockwise, rad/s.
        """
        require_finite("a twist", vx, vy, wz)
        shrink = max(1.0, abs(vx) / 1e3, abs(vy) / 1e3, abs(wz) / 1e3)
        self._data.chassis.twist[:] = vx / shrink, vy / shrink, wz / shrink
        self._data.chassis.following_twist = True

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
        if not (arm := self._data.arm):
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
        require_finite("a force", *force)
        self._data.chassis.tow[:] = force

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
        mechanism = self.mechanism
        modes = {
            motors.TORQUE: torques or {},
            motors.VELOCITY: velocities or {},
            motors.POSITION: positions or {},
            motors.BRAKE: dict.fromkeys(brake, 0.0),
            motors.FREE: dict.fromkeys(release, 0.0),
        }
        orders = [
            (mechanism.find_joint(name, tuple(mechanism.motors)), mode, value)
            for mode, targets in modes.items()
            for name, value in targets.items()
        ]
        require_finite("a joint's target", *(value for _, _, value in orders))
        wheels = mechanism.groups["wheels"]
        if any(mode == motors.FREE and joint not in wheels for joint, mode, _ in orders):
            raise InputError("only a wheel can be released")
        joints = {joint for joint, _, _ in orders}
        data = self._data
        if data.chassis.following_twist and joints & mechanism.drivetrain:
            data.chassis.following_twist = False
            data.drive.servos["mode"][: len(wheels)] = motors.BRAKE
        if data.arm and joints.intersection(mechanism.groups["arm"]):
            data.arm.release()
        for joint, mode, value in orders:
            servo = self._servo(joint)
            servo.mode = mode
            servo.target = value
            if mode == motors.POSITION:
                servo.target = min(max(value, servo.low), servo.high)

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
            InputError: If the time step is too long for them. Nothing changes then.
        """
        servos = self._data.drive.servos
        changed = servos.copy()
        for name in self.mechanism.find_motors(joint):
            servo = changed[list(self.mechanism.motors).index(name)]
            set_servo_gains(servo, name, stiffness, damping, self._data.model.step)
        servos[:] = changed
        self._data.chassis.rested = 0.0

    def set_clutch(self, joint: str, closed: bool) -> None:
        """Lock one of an active suspension's bogies where it is, or free it.

        Args:
            joint: `left_bogie` or `right_bogie`.
            closed: True locks it.
        """
        mechanism = self.mechanism
        data = self._data
        side = mechanism.clutches.index(mechanism.find_joint(joint, mechanism.clutches, "clutch"))
        if closed and not data.mj_data.eq_active[side]:
            angles = dict(zip(self.joint_names, self.joints.position, strict=True))
            data.mj_model.eq_data[side, 0] = angles[mechanism.clutches[side]]
            data.clutched_at[side] = angles[mechanism.groups["adjusters"][side]]
        elif not closed:
            data.clutched_at[side] = math.nan
        data.mj_data.eq_active[side] = closed
        data.chassis.rested = 0.0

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
        driven = {each.name: each.joint for each in self.mechanism.wheels if each.driven}
        for what, name, valid in (("fault", fault, _FAULTS), ("wheel", wheel, driven)):
            if canonical(name) not in valid:
                raise unknown_name(what, name, valid)
        self._servo(driven[canonical(wheel)]).fault = _FAULTS[canonical(fault)]
