"""The rover's model: all that its description, soil and gravity fix for a whole run."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import mujoco
import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.records import Rows
from sim_nodes.core.views import arrays_in
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover.arm_control import tool_record
from sim_nodes.rover.colliders import build_colliders, reach_and_levers
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.kernels.motors import HEALTHY, MotorState, default_gains
from sim_nodes.rover.kernels.state import NONE, ArmTool, Chassis, CollisionState, DriveState, Hub
from sim_nodes.rover.multibody import ApparentMass, build_model, dof_of
from sim_nodes.soil.sinking import static_sinkage
from sim_nodes.soil.soil import pack_soil, pack_wheel
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues

_STEPS = (0.005, 0.0025, 0.001, 0.0005, 0.00025, 0.0001)
_UNSPRUNG = 0.3  # of the mass on a wheel: the most that its contact is taken to accelerate
# A hard contact is as stiff and as damped as an explicit step bears, with room for several at once.
_STIFFNESS = 0.25  # times m / dt²
_DAMPING = 0.35  # times m / dt
_UNLOADING = (2.0, 5.0)  # the range of the soil's stiffness on unloading, over that on loading
_TOOL_LAG = 0.01  # s: its damping over its stiffness
_STIFFEST_SERVO = 3.0  # (k dt² + 2 c dt) / I. An explicit step is unstable from 4


@dataclass(frozen=True, eq=False)
class RoverModel:
    """What never changes. Its arrays are read-only: `RoverData` copies those that a step writes."""

    mechanism: Mechanism
    gravity: float  # m/s²
    step: float  # the longest that is stable, s
    multibody: mujoco.MjModel  # without gravity
    dofs: Array  # of `mechanism.joint_names`, among MuJoCo's velocities
    drive: DriveState  # as at the start
    collision: CollisionState  # likewise


class _Geometry(NamedTuple):
    """The part of a model that depends on the mechanism alone, and is slow to work out."""

    multibody: mujoco.MjModel
    collision: CollisionState
    collider_masses: Array
    wheel_masses: Array  # apparent, at the foot of each
    reach: float
    levers: Array
    spring_time: float  # the shortest √(I / k) of its springs, s


@lru_cache(32)
def _geometry(mechanism: Mechanism) -> _Geometry:
    multibody = build_model(mechanism, 0.0)
    apparent = ApparentMass(mechanism, multibody)
    collision, masses = build_colliders(mechanism, apparent)
    wheel_masses = []
    for wheel in mechanism.wheels:
        foot = wheel.hub - (0, 0, wheel.size.radius)
        wheel_masses.append(apparent.at(mechanism.body_of(wheel.joint), np.array([foot])))
    reach, levers = reach_and_levers(mechanism, collision)
    springs = [
        math.sqrt(apparent.of_joint(dof_of(mechanism, joint)) / passive.stiffness)
        for joint, passive in mechanism.passives.items()
        if passive.stiffness
    ]
    shortest = min(springs, default=math.inf)
    return _Geometry(multibody, collision, masses, np.array(wheel_masses), reach, levers, shortest)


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
    servo: MotorState, joint: str, stiffness: float | None, damping: float | None, step: float
) -> None:
    """Change a servo's gains, or raise InputError if a time step of `step` cannot bear them."""
    stiffness = float(servo.stiffness) if stiffness is None else stiffness
    damping = float(servo.damping) if damping is None else damping
    if not (0 <= stiffness < math.inf and 0 <= damping < math.inf):
        raise InputError(f"{joint}: gains must be finite and not negative")
    excess = (stiffness * step**2 + 2 * damping * step) / (_STIFFEST_SERVO * servo.inertia)
    if excess > 1:
        raise InputError(
            f"{joint}: a stiffness of {stiffness:g} and a damping of {damping:g} are {excess:.2g} "
            f"times what a step of {step:g} s bears: lower them, or shorten `step`"
        )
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


def as_matrix(soils: Rows[SoilValues]) -> Array:
    """Return the same memory with a column for each value, so that soils can be blended."""
    return np.asarray(soils).view(float).reshape(len(soils), -1)


def _drive(config: RoverConfig, mechanism: Mechanism, geometry: _Geometry) -> DriveState:
    count = len(mechanism.wheels)
    sizes = WheelValues.zeros(count)
    soils = SoilValues.zeros(count * (1 + len(config.soils)))
    for i, wheel in enumerate(mechanism.wheels):
        sizes[i] = pack_wheel(wheel.size, config.model)[0]
        for row, soil in enumerate(config.soils, 1):
            soils[count * row + i] = pack_soil(soil, wheel.size, config.gravity, config.model)[0]
    chassis = Chassis.zeros(1)
    chassis[0].leaves_ruts = config.terrain.ruts
    chassis[0].reach = geometry.reach
    chassis[0].wheel_load = mechanism.mass * config.gravity / count
    chassis[0].gravity = config.gravity
    chassis[0].twist_scale = 1.0
    chassis[0].stride = mechanism.wheel.radius / 2
    chassis[0].hitch = mechanism.hubs.mean(axis=0)
    return DriveState(
        chassis=chassis,
        servos=_servos(mechanism),
        hubs=_hubs(mechanism),
        sizes=sizes,
        contact_states=ContactState.zeros(count),
        soils=soils,
        soil_values=as_matrix(soils),
        levers=geometry.levers,
        tool=tool_record(mechanism, config.soil.density),
    )


def _soil_rates(drive: DriveState, mass: float) -> Array:
    """Return the stiffness, and the shear's and the normal damping, by soil and wheel."""
    count = len(drive.hubs)
    load = max(drive.chassis[0].wheel_load, mass / 240)
    rates = []
    for row in range(count, len(drive.soils)):
        soil = drive.soils[row]
        wheel = drive.sizes[row % count]
        sinkage = static_sinkage(soil, wheel, load)
        area = wheel.width * math.sqrt(2 * wheel.radius * sinkage)
        strength = load * soil.tan_friction + area * soil.cohesion
        stiffness = 3 * (soil.n + 0.5) * load / sinkage  # a rut is firmer than fresh soil
        shearing = 5 / 3 * soil.shear_damping * strength / soil.shear_modulus
        rates.append((stiffness, shearing, 4 * load))
    return np.array(rates).T.reshape(3, -1, count)


def _stable_step(geometry: _Geometry, mass: float, soil_rates: Array) -> float:
    """Return the longest usual step that resolves the springs, and the wheels' bounce and shear."""
    wheel_masses = geometry.wheel_masses
    masses = np.minimum(2 * wheel_masses, _UNSPRUNG * mass / len(wheel_masses))
    bounce, *damping = masses / soil_rates
    # A hard contact is in series with a spring, and only a short step makes it much the stiffer.
    springing = min(geometry.spring_time / 2, max(geometry.spring_time / 12, 0.001))
    longest = min(np.min([np.sqrt(bounce), *damping]), springing)
    return next((step for step in _STEPS if step <= longest), _STEPS[-1])


def _soften_tool(tool: ArmTool, collision: CollisionState, stiffness: float) -> None:
    """Make the tool as soft as its wrist. In soil it has its own law, and so needs no faces."""
    colliders = collision.colliders
    own = colliders["body"] == tool.body
    tool.stiffness = min(stiffness, colliders["stiffness"][own].min())
    tool.damping = min(_TOOL_LAG * tool.stiffness, colliders["damping"][own].min())
    colliders["stiffness"][own] = tool.stiffness
    colliders["damping"][own] = tool.damping
    colliders["end_face"][own] = colliders["first_face"][own]


def compile_model(config: RoverConfig, mechanism: Mechanism) -> RoverModel:
    """Return the model of a mechanism on a world's soils, under its gravity."""
    geometry = _geometry(mechanism)
    drive = _drive(config, mechanism, geometry)
    rates = _soil_rates(drive, mechanism.mass)
    step = config.step or _stable_step(geometry, mechanism.mass, rates)

    drive.sizes["most_damping"] = geometry.wheel_masses / step
    bearable = 1.5 * geometry.wheel_masses / step**2
    drive.sizes["unloading"] = np.clip(bearable / rates[0].max(axis=0), *_UNLOADING)
    collision = geometry.collision._replace(colliders=geometry.collision.colliders.copy())
    collision.colliders["stiffness"] = _STIFFNESS * geometry.collider_masses / step**2
    collision.colliders["damping"] = _DAMPING * geometry.collider_masses / step
    if mechanism.arm:
        _soften_tool(drive.tool[0], collision, mechanism.arm.stiffness)
    for name, gains in config.rover.gains.items():
        try:
            for joint in mechanism.find_motors(name):
                servo = drive.servos[list(mechanism.motors).index(joint)]
                set_servo_gains(servo, joint, gains.stiffness, gains.damping, step)
        except InputError as error:
            raise InputError(f"rover.gains: {error}") from None

    dofs = np.array([dof_of(mechanism, joint) for joint in mechanism.joint_names])
    for array in arrays_in((dofs, drive, collision)):
        array.flags.writeable = False
    return RoverModel(mechanism, config.gravity, step, geometry.multibody, dofs, drive, collision)
