"""The rover's model: all that its description, soil and gravity fix for a whole run."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import mujoco
import numpy as np

from sim_nodes.contact.state import as_matrix
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.records import Rows
from sim_nodes.core.views import arrays_in
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover.arm_control import tool_record
from sim_nodes.rover.colliders import build_colliders, reach_and_levers
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.kernels.motors import HEALTHY, MotorState, default_gains
from sim_nodes.rover.kernels.pacing import LONGEST_STEP
from sim_nodes.rover.kernels.state import (
    NONE,
    Chassis,
    CollisionState,
    DriveState,
    Hub,
    JointValues,
)
from sim_nodes.rover.multibody import ApparentMass, build_model, dof_of
from sim_nodes.soil.packing import pack_soil, pack_wheel
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues

_STEPS = (0.005, 0.0025, 0.001, 0.0005, 0.00025, 0.0001)
_SAG = 0.02  # wheel radii by which a hard contact may give under a wheel's share of the weight
# A hard contact is as stiff and as damped as an explicit step bears, with room for several at once.
_STIFFNESS = 0.25  # times m / dt²
_DAMPING = 0.35  # times m / dt
_TOOL_LAG = 0.01  # s: its damping over its stiffness


@dataclass(frozen=True, eq=False)
class RoverModel:
    """What never changes. Its arrays are read-only: `RoverData` copies those that a step writes."""

    mechanism: Mechanism
    gravity: float  # m/s²
    step: float  # the clock's tick, which hard contacts bear, s
    multibody: mujoco.MjModel  # without gravity
    dofs: Array  # of `mechanism.joint_names`, among MuJoCo's velocities
    drive: DriveState  # as at the start
    collision: CollisionState  # likewise

    @property
    def notes(self) -> list[str]:
        """A sentence for each stated stiffness that its step does not bear."""
        wheels = self.drive.sizes["stiffness"]
        borne = self.collision.colliders["stiffness"][: len(wheels)]
        worst = (wheels / borne).argmax()
        stated = [("A wheel's", wheels[worst], borne[worst])]
        if arm := self.mechanism.arm:
            stated.append(("The wrist's", arm.stiffness, self.drive.tool[0].stiffness))
        return [
            f"{whose} stiffness against rocks is {used:.2g} N/m, and not the stated {wanted:.2g}, "
            "so a peak load is too low. That needs a `step` below "
            f"{self.step * math.sqrt(used / wanted):.2g} s."
            for whose, wanted, used in stated
            if used < 0.9 * wanted
        ]


class _Geometry(NamedTuple):
    """The part of a model that depends on the mechanism alone, and is slow to work out."""

    multibody: mujoco.MjModel
    collision: CollisionState
    collider_masses: Array
    reach: float
    levers: Array
    servos: Rows[MotorState]
    hubs: Rows[Hub]
    spring_time: float  # the shortest √(I / k) of its springs, s


@lru_cache(32)
def _geometry(mechanism: Mechanism) -> _Geometry:
    multibody = build_model(mechanism, 0.0)
    apparent = ApparentMass(mechanism, multibody)
    collision, masses = build_colliders(mechanism, apparent)
    reach, levers = reach_and_levers(mechanism, collision)
    springs = [
        math.sqrt(apparent.of_joint(dof_of(mechanism, joint)) / passive.stiffness)
        for joint, passive in mechanism.passives.items()
        if passive.stiffness
    ]
    shortest = min(springs, default=math.inf)
    return _Geometry(
        multibody, collision, masses, reach, levers, _servos(mechanism), _hubs(mechanism), shortest
    )


def _servos(mechanism: Mechanism) -> Rows[MotorState]:
    servos = MotorState.zeros(len(mechanism.motors))
    for servo, (joint, motor) in zip(servos, mechanism.motors.items(), strict=True):
        servo.fault = HEALTHY
        servo.dof = dof_of(mechanism, joint)
        servo.max_torque, servo.max_speed, servo.acceleration, servo.inertia = motor
        servo.low, servo.high = mechanism.bodies[mechanism.body_of(joint)].limits or (-1e12, 1e12)
        servo.reference = min(max(0.0, servo.low), servo.high)
        servo.stiffness, servo.damping = default_gains(motor.inertia)
    return servos


def set_servo_gains(
    servo: MotorState, joint: str, stiffness: float | None, damping: float | None
) -> None:
    """Change a servo's gains, or raise InputError."""
    stiffness = float(servo.stiffness) if stiffness is None else stiffness
    damping = float(servo.damping) if damping is None else damping
    if not (0 <= stiffness < math.inf and 0 <= damping < math.inf):
        raise InputError(f"{joint}: gains must be finite and not negative")
    servo.stiffness = stiffness
    servo.damping = damping
    servo.tuned = True


def _hubs(mechanism: Mechanism) -> Rows[Hub]:
    hubs = Hub.zeros(len(mechanism.wheels))
    motors = list(mechanism.motors)
    for hub, wheel in zip(hubs, mechanism.wheels, strict=True):
        hub.body = mechanism.body_of(wheel.joint) + 1
        hub.dof = dof_of(mechanism, wheel.joint)
        hub.drive = motors.index(wheel.joint) if wheel.driven else NONE
        hub.caster = wheel.caster
        hub.steer = motors.index(wheel.steer) if wheel.steer else NONE
        hub.drive_sense = mechanism.sense(wheel.joint)
        hub.steer_sense = mechanism.sense(wheel.steer or wheel.joint)
        hub.toe = wheel.toe
        hub.axle = wheel.axle
        hub.place = wheel.hub[:2]
        if (
            wheel.steer
            and len(own := [w.hub for w in mechanism.wheels if w.steer == wheel.steer]) > 1
        ):
            hub.articulated = True
            hub.waist = mechanism.bodies[mechanism.body_of(wheel.steer)].anchor[:2]
            hub.lead = np.mean(own, axis=0)[0] - hub.waist[0]
    return hubs


def _joints(geometry: _Geometry) -> Rows[JointValues]:
    model = geometry.multibody
    joints = JointValues.zeros(len(geometry.levers))
    joints["parent"] = parents = np.maximum(model.dof_parentid[6:] - 6, NONE)
    joints["is_last"] = np.bincount(parents + 1, minlength=len(parents) + 1)[1:] == 0
    joints["lever"] = geometry.levers
    stops = np.where(model.jnt_limited[1:, None], model.jnt_range[1:], (-1e12, 1e12))
    joints["low"], joints["high"] = stops.T
    joints["stiffness"] = model.jnt_stiffness[1:]
    joints["damping"] = model.dof_damping[6:]
    return joints


def _drive(config: RoverConfig, mechanism: Mechanism, geometry: _Geometry) -> DriveState:
    count = len(mechanism.wheels)
    sizes = WheelValues.zeros(count)
    soils = SoilValues.zeros(count * (1 + len(config.soils)))
    for size in {wheel.size for wheel in mechanism.wheels}:
        alike = np.flatnonzero([wheel.size == size for wheel in mechanism.wheels])
        sizes[alike] = pack_wheel(size, config.model)
        for row, soil in enumerate(config.soils, 1):
            soils[count * row + alike] = pack_soil(soil, size, config.gravity, config.model)
    chassis = Chassis.zeros(1)
    chassis[0].leaves_ruts = config.terrain.ruts
    chassis[0].reach = geometry.reach
    chassis[0].wheel_load = mechanism.mass * config.gravity / count
    chassis[0].gravity = config.gravity
    chassis[0].twist_scale = 1.0
    chassis[0].stride = mechanism.wheel.radius / 2
    chassis[0].hitch = mechanism.hubs.mean(axis=0)
    chassis[0].longest_step = 0.0 if config.step else LONGEST_STEP
    hubs = geometry.hubs.copy()
    hubs["usual_load"] = chassis[0].wheel_load
    return DriveState(
        chassis=chassis,
        servos=geometry.servos.copy(),
        hubs=hubs,
        sizes=sizes,
        contact_states=ContactState.zeros(count),
        soils=soils,
        soil_values=as_matrix(soils),
        joints=_joints(geometry),
        tool=tool_record(mechanism, config.soil.density),
    )


def _tick_within(longest: float) -> float:
    return next((step for step in _STEPS if step <= longest), _STEPS[-1])


def _usual_step(geometry: _Geometry, drive: DriveState) -> float:
    """Return the longest usual tick that resolves the springs, and keeps hard contacts hard."""
    masses = geometry.collider_masses[: len(drive.hubs)]
    softest = max(drive.chassis[0].wheel_load, 1e-9) / (_SAG * drive.sizes["radius"])
    # A hard contact is in series with a spring, and only a short step makes it much the stiffer.
    springing = min(geometry.spring_time / 2, max(geometry.spring_time / 12, 0.001))
    longest = min(np.sqrt(_STIFFNESS * masses / softest).min(), springing)
    return _tick_within(longest)


def _step_for_wheels(geometry: _Geometry, drive: DriveState) -> float:
    """Return the longest tick that bears the stiffness which is stated for the wheels."""
    masses = geometry.collider_masses[: len(drive.hubs)]
    return _tick_within(np.sqrt(_STIFFNESS * masses / (drive.sizes["stiffness"] + 1e-9)).min())


def _set_contacts(
    collision: CollisionState, masses: Array, drive: DriveState, usual: float, step: float
) -> None:
    """Give each collider the stiffness that is stated for it, as far as the step bears.

    The others have what the `usual` tick bears, so that a shorter step solves the same rover.
    """
    colliders = collision.colliders
    wanted = _STIFFNESS * masses / usual**2
    stated = np.flatnonzero(drive.sizes["stiffness"])
    wanted[stated] = drive.sizes["stiffness"][stated]
    for tool in drive.tool:
        wanted[colliders["body"] == tool.body] = tool.stiffness
    colliders["stiffness"] = np.minimum(wanted, _STIFFNESS * masses / step**2)
    colliders["damping"] = _DAMPING * np.sqrt(colliders["stiffness"] * masses / _STIFFNESS)
    for tool in drive.tool:
        own = colliders["body"] == tool.body
        tool.stiffness = colliders["stiffness"][own].min()
        tool.damping = min(_TOOL_LAG * tool.stiffness, _DAMPING * masses[own].min() / step)
        colliders["stiffness"][own], colliders["damping"][own] = tool.stiffness, tool.damping
        colliders["end_face"][own] = colliders["first_face"][own]  # in soil it has its own law


def compile_model(config: RoverConfig, mechanism: Mechanism) -> RoverModel:
    """Return the model of a mechanism on a world's soils, under its gravity."""
    geometry = _geometry(mechanism)
    drive = _drive(config, mechanism, geometry)
    usual = _usual_step(geometry, drive)
    step = config.step or min(usual, _step_for_wheels(geometry, drive))
    collision = geometry.collision._replace(colliders=geometry.collision.colliders.copy())
    _set_contacts(collision, geometry.collider_masses, drive, usual, step)
    for name, gains in config.rover.gains.items():
        try:
            for joint in mechanism.find_motors(name):
                servo = drive.servos[list(mechanism.motors).index(joint)]
                set_servo_gains(servo, joint, gains.stiffness, gains.damping)
        except InputError as error:
            raise InputError(f"rover.gains: {error}") from None

    dofs = np.array([dof_of(mechanism, joint) for joint in mechanism.joint_names])
    for array in arrays_in((dofs, drive, collision)):
        array.flags.writeable = False
    return RoverModel(mechanism, config.gravity, step, geometry.multibody, dofs, drive, collision)
