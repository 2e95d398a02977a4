"""One rover's multibody model and arrays."""

import contextlib
import copy
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import mujoco
import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.records import Rows
from sim_nodes.core.views import addresses
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.physics.motors import HEALTHY, Servo
from sim_nodes.rover.physics.state import NONE, Chassis, Drive, Hub, Multibody, Shell
from sim_nodes.rover.physics.vehicle import Vehicle
from sim_nodes.rover.plant.arm import ArmControl, tool_record
from sim_nodes.rover.plant.kinematics import Kinematics
from sim_nodes.rover.plant.multibody import ApparentMass, build_model, dof_of
from sim_nodes.rover.plant.shell import build_shell, reach_and_levers
from sim_nodes.sensors.power import Ledger
from sim_nodes.soil.sinking import static_sinkage
from sim_nodes.soil.soil import pack_soil, pack_wheel
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.terrain.memory import TILE, Ruts, SoilMemory
from sim_nodes.terrain.window import Window

_STEPS = (0.005, 0.0025, 0.001, 0.0005, 0.00025, 0.0001)
_UNSPRUNG = 0.3  # of the mass on a wheel: the most that its contact is taken to accelerate
# A hard contact is as stiff and as damped as an explicit step bears, with room for several at once.
_STIFFNESS, _DAMPING = 0.25, 0.35  # times m / dt² and m / dt
_UNLOADING = (2.0, 5.0)  # the range of the soil's stiffness on unloading, over that on loading
_TOOL_LAG = 0.01  # s: its damping over its stiffness
_DERIVED = ("qacc", "qacc_warmstart", "eq_active")


class _Blueprint(NamedTuple):
    model: mujoco.MjModel
    shell: Shell
    collider_masses: Array
    wheel_masses: Array  # apparent, at the foot of each
    reach: float
    levers: Array


@lru_cache(32)
def _blueprint(mechanism: Mechanism) -> _Blueprint:
    model = build_model(mechanism, 0.0)
    apparent = ApparentMass(mechanism, model)
    shell, masses = build_shell(mechanism, apparent)
    feet = [
        apparent.at(
            mechanism.body_of(wheel.joint), np.array([wheel.hub - (0, 0, wheel.size.radius)])
        )
        for wheel in mechanism.wheels
    ]
    return _Blueprint(model, shell, masses, np.array(feet), *reach_and_levers(mechanism, shell))


def _servos(mechanism: Mechanism) -> Rows[Servo]:
    servos = Servo.zeros(len(mechanism.motors))
    for servo, (joint, motor) in zip(servos, mechanism.motors.items(), strict=True):
        servo.fault, servo.dof = HEALTHY, dof_of(mechanism, joint)
        servo.max_torque, servo.max_speed, servo.acceleration, servo.inertia = motor
        servo.low, servo.high = mechanism.bodies[mechanism.body_of(joint)].limits or (-1e12, 1e12)
        servo.reference = min(max(0.0, servo.low), servo.high)
    return servos


def _hubs(mechanism: Mechanism) -> Rows[Hub]:
    hubs, motors = Hub.zeros(len(mechanism.wheels)), list(mechanism.motors)
    for hub, wheel in zip(hubs, mechanism.wheels, strict=True):
        body = mechanism.body_of(wheel.joint)
        hub.body, hub.dof = body + 1, dof_of(mechanism, wheel.joint)
        hub.drive = NONE if wheel.caster else motors.index(wheel.joint)
        hub.steer = motors.index(wheel.steer) if wheel.steer else NONE
        hub.drive_sense, hub.steer_sense = map(
            mechanism.sense, (wheel.joint, wheel.steer or wheel.joint)
        )
        hub.toe, hub.axle, hub.place = wheel.toe, wheel.axle, wheel.hub[:2]
    return hubs


class PlantState(NamedTuple):
    """All of a plant that changes."""

    arrays: tuple[Array, ...]
    window: Window


class Plant:
    """A mechanism with its soil values, apart from any place. `Rover` is its public face."""

    window: Window

    def __init__(self, config: RoverConfig, mechanism: Mechanism) -> None:
        self.mechanism = mechanism
        plan = _blueprint(mechanism)
        self.model = copy.copy(plan.model)
        self.model.opt.gravity[2] = -config.gravity
        self.data = mujoco.MjData(self.model)
        self.bodies = Multibody(*(getattr(self.data, name) for name in Multibody._fields))
        self.kinematics, self.sun = Kinematics(mechanism, self.model, self.data), config.sun
        self.ledger = Ledger.zeros(1)
        if battery := mechanism.battery:
            self.ledger["stored"] = 3600 * battery.capacity_wh * battery.charge
        self.dofs = np.array([dof_of(mechanism, joint) for joint in mechanism.joint_names])
        self.shell = plan.shell._replace(
            colliders=plan.shell.colliders.copy(),
            faces=plan.shell.faces.copy(),
            contacts=plan.shell.contacts.copy(),
        )
        count = len(mechanism.wheels)
        sizes, soils = WheelValues.zeros(count), SoilValues.zeros(count * (1 + len(config.soils)))
        for i, wheel in enumerate(mechanism.wheels):
            sizes[i] = pack_wheel(wheel.size, config.model)[0]
            for region, soil in enumerate(config.soils, 1):
                soils[count * region + i] = pack_soil(
                    soil, wheel.size, config.gravity, config.model
                )[0]
        arrays = _servos(mechanism), _hubs(mechanism), sizes, ContactState.zeros(count), soils
        matrix = np.asarray(soils).view(float).reshape(len(soils), -1)
        self.drive = Drive(
            Chassis.zeros(1),
            *arrays,
            matrix,
            plan.levers,
            tool_record(mechanism, config.soil.density),
        )
        self.chassis = self.drive.chassis[0]
        self.chassis.leaves_ruts, self.chassis.reach = config.terrain.ruts, plan.reach
        self.chassis.wheel_load = mechanism.mass * config.gravity / count
        self.chassis.twist_scale, self.chassis.hitch = 1.0, mechanism.hubs.mean(axis=0)
        self.clutched_at = np.full(len(mechanism.clutches), np.nan)
        """The adjuster's angle when each clutch was closed, or NaN while it is open."""

        self.step = config.step or self._stable_step(plan.wheel_masses)
        sizes["most_damping"] = plan.wheel_masses / self.step
        bearable = 1.5 * plan.wheel_masses / self.step**2
        sizes["unloading"] = np.clip(bearable / self._soil_rates()[0].max(axis=0), *_UNLOADING)
        self.shell.colliders["stiffness"] = _STIFFNESS * plan.collider_masses / self.step**2
        self.shell.colliders["damping"] = _DAMPING * plan.collider_masses / self.step
        self.arm = self._fit_tool(mechanism.arm.stiffness) if mechanism.arm else None
        self.data.qpos[self.drive.servos["dof"] + 1] = self.drive.servos["reference"]
        for leader, follower, ratio, offset in mechanism.gears:
            angle = ratio * self.data.qpos[dof_of(mechanism, leader) + 1] + offset
            self.data.qpos[dof_of(mechanism, follower) + 1] = angle
        changing: tuple[object, ...] = (
            *self.drive[:3],
            *self.drive[4:6],
            self.shell.colliders,
            self.shell.faces,
            self.shell.contacts,
        )
        changing += (self.drive.tool, self.arm.course) if self.arm else ()
        derived = (getattr(self.data, name) for name in _DERIVED)
        every = (
            *self.bodies,
            *derived,
            self.model.eq_data,
            self.clutched_at,
            self.ledger,
            *changing,
        )
        self._arrays = [np.asarray(array).reshape(-1).view(np.uint8) for array in every]
        self._new = [array.copy() for array in self._arrays]

    def _fit_tool(self, stiffness: float) -> ArmControl:
        """The tool is as soft as its wrist, and has a law of its own in the soil."""
        colliders, tool = self.shell.colliders, self.drive.tool[0]
        own = colliders["body"] == tool.body
        tool.stiffness = min(stiffness, colliders["stiffness"][own].min())
        tool.damping = min(_TOOL_LAG * tool.stiffness, colliders["damping"][own].min())
        colliders["stiffness"][own], colliders["damping"][own] = tool.stiffness, tool.damping
        colliders["end_face"][own] = colliders["first_face"][own]
        return ArmControl(self.mechanism, self.kinematics, self.drive.servos, self.drive.tool)

    def _soil_rates(self) -> Array:
        """Return the stiffness, and the shear's and the normal damping, by soil and wheel."""
        count, rates = len(self.drive.hubs), []
        load = max(self.chassis.wheel_load, self.mechanism.mass / 240)
        for row in range(count, len(self.drive.soils)):
            soil, wheel = self.drive.soils[row], self.drive.sizes[row % count]
            sinkage = static_sinkage(soil, wheel, load)
            area = wheel.width * math.sqrt(2 * wheel.radius * sinkage)
            strength = load * soil.tan_friction + area * soil.cohesion
            stiffness = 3 * (soil.n + 0.5) * load / sinkage  # a rut is firmer than fresh soil
            shearing = 5 / 3 * soil.shear_damping * strength / soil.shear_modulus
            rates.append((stiffness, shearing, 4 * load))
        return np.array(rates).T.reshape(3, -1, count)

    def _stable_step(self, masses: Array) -> float:
        """Return the longest usual step that resolves each wheel's bounce and shear."""
        masses = np.minimum(2 * masses, _UNSPRUNG * self.mechanism.mass / len(masses))
        bounce, *damping = masses / self._soil_rates()
        longest = np.min([np.sqrt(bounce), *damping])
        return next((step for step in _STEPS if step <= longest), _STEPS[-1])

    @contextlib.contextmanager
    def settling(self) -> Iterator[None]:
        """Within this the soil is elastic and keeps no marks, as if the rover were
        lowered gently.
        """
        sizes, chassis = self.drive.sizes, self.chassis
        before = sizes["unloading"].copy(), chassis.leaves_ruts
        sizes["unloading"], chassis.leaves_ruts = 1.0, False
        try:
            yield
        finally:
            sizes["unloading"], chassis.leaves_ruts = before
        self.drive.contact_states["pressed"] = self.drive.hubs["sinkage"]
        self.drive.hubs["marked_depth"] = self.drive.hubs["sinkage"]

    def motor_totals(self) -> tuple[float, float]:
        """Return the motors' work, and the `windings` of a `Ledger`, J."""
        servos = self.drive.servos
        windings = servos["heating"] @ (servos["max_speed"] / servos["max_torque"])
        return float(servos["energy"].sum()), float(windings)

    def look_through(self, window: Window) -> None:
        """Take a new window. The indices of its solids are new, so contacts start afresh."""
        self.window = window
        self.chassis.centre = np.array(window.tile) * TILE
        self.wake()

    def wake(self) -> None:
        """Forget what it touches, and how clear of everything it was."""
        self.shell.contacts["age"] = 2
        self.shell.colliders["solids_at"] = self.shell.colliders["soil_at"] = 0.0
        self.shell.faces["soil_at"] = self.chassis.look_at = self.chassis.meet_at = 0.0

    def addresses(self, slots: Array, memory: SoilMemory) -> list[int]:
        """Return its row for the loop, which is good while `window` and these arrays stay."""
        solids, ground = self.window.solids, self.window.ground
        own = self.model._address, self.data._address, self.bodies, self.drive, self.shell
        return [
            *addresses(
                Vehicle(*own, solids, ground, Ruts(*ground[:2], slots, memory.pool, memory.waiting))
            )
        ]

    def save(self) -> PlantState:
        return PlantState(tuple(array.copy() for array in self._arrays), self.window)

    def fits(self, state: PlantState) -> bool:
        return [*map(len, state.arrays)] == [*map(len, self._arrays)]

    def load(self, state: PlantState) -> None:
        for mine, saved in zip(self._arrays, state.arrays, strict=True):
            mine[:] = saved
        self.window = state.window

    def renew(self) -> None:
        """Become as it was made: joints at zero, brakes on, and no faults."""
        for mine, new in zip(self._arrays, self._new, strict=True):
            mine[:] = new
