"""The multibody plant: builds the model, stands it on the ground and steps it."""

import math

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, records
from sim_nodes.mechanism.description import JOINTS, MOTORS, WHEELS
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.links import parts
from sim_nodes.rover.loop import DONE, LEFT_WINDOW, NO_GROUND, run_until
from sim_nodes.rover.models import mjcf, ratings
from sim_nodes.rover.motors import HEALTHY, MOTOR
from sim_nodes.rover.state import RIG, ROCK, TYRE, WHEEL_COUNT, Bodies, Machine
from sim_nodes.rover.tyres import static_sinkage
from sim_nodes.soil.kernel import SHEAR
from sim_nodes.soil.soil import pack_soil, pack_wheel
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.window import GroundWindow, region_at

_SETTLING = 4.0  # s on the brakes before time zero
_STEPS = (0.005, 0.0025, 0.001, 0.0005, 0.00025, 0.0001)
_UNSPRUNG = 0.05  # share of the rover's mass that a wheel's contact accelerates


def _stable_step(config: RoverConfig, soils: Array, wheel: Array) -> float:
    """Return the longest usual step that resolves a wheel's bounce and shear on every soil."""
    mass = _UNSPRUNG * config.rover.mass
    load = max(config.wheel_load, 1.0)
    longest = math.inf
    for soil in soils:
        sinkage = static_sinkage(soil, wheel[0], load)
        stiffness = 3 * (soil.n + 0.5) * load / sinkage  # a rut is firmer than fresh soil
        area = config.rover.wheel_width * math.sqrt(2 * config.rover.wheel_radius * sinkage)
        shear_damping = (
            0.05 * (load * soil.tan_friction + area * soil.cohesion) / soil.shear_modulus
        )
        longest = min(longest, math.sqrt(mass / stiffness), mass / shear_damping, mass / (4 * load))
    return next((step for step in _STEPS if step <= longest), _STEPS[-1])


class Plant:
    """The mechanism in its world. `Rover` is its public face."""

    def __init__(self, config: RoverConfig, terrain: Terrain) -> None:
        self.config = config
        d = config.rover
        wheel = pack_wheel(d.wheel, config.model)
        regions = [pack_soil(soil, d.wheel, config.gravity, config.model) for soil in config.soils]
        soils = records(WHEEL_COUNT + len(regions), regions[0].dtype)
        soils[WHEEL_COUNT:] = np.concatenate(regions)
        self.step = config.step or _stable_step(config, soils[WHEEL_COUNT:], wheel)
        self.model = mujoco.MjModel.from_xml_string(mjcf(d, config.gravity, self.step))
        self.data = mujoco.MjData(self.model)
        self.dofs = np.array([self.model.joint(name).dofadr[0] for name in JOINTS])
        views = {name: getattr(self.data, name) for name in Bodies._fields[2:]}
        self.bodies = Bodies(self.model._address, self.data._address, **views)
        self.machine = Machine(
            rig=self._rig(),
            motors=self._motors(),
            tyres=records(WHEEL_COUNT, TYRE),
            wheel=wheel,
            shear=records(WHEEL_COUNT, SHEAR),
            soils=soils,
            soil_values=soils.view(float).reshape(len(soils), -1),
            rocks=records(0, ROCK),
            near=np.zeros(0, np.int64),
        )
        self.machine.tyres["body"] = [self.model.body(f"{w}_wheel_link").id for w in WHEELS]
        self.rig = self.machine.rig[0]
        self.motors = self.machine.motors
        self.tyres = self.machine.tyres
        self.window = GroundWindow(terrain, config.start.x, config.start.y)
        self._load_rocks()
        self._stand()

    def _rig(self) -> Array:
        d, rig = self.config.rover, records(1, RIG)
        rig["step"] = self.step
        rig["mass"] = d.mass
        rig["ruts"] = self.config.terrain.ruts
        rig["wheel_load"] = self.config.wheel_load
        rig["half_body"] = np.array(d.body) / 2
        rig["body_centre"] = d.body_centre
        rig["reach"] = max(d.reach + d.wheel_width / 2, math.hypot(*d.body[:2]) / 2)
        return rig

    def _motors(self) -> Array:
        motors = records(len(MOTORS), MOTOR)
        rated = ratings(self.config.rover)
        limits = {part.name: part.limits or (-1e12, 1e12) for part in parts(self.config.rover)}
        motors["fault"] = HEALTHY
        motors["dof"] = self.dofs[: len(MOTORS)]
        for motor, name in zip(motors, MOTORS, strict=True):
            motor.max_torque, motor.max_speed, motor.inertia = rated[name]
            motor.low, motor.high = limits[name]
        return motors

    def _load_rocks(self) -> None:
        found = self.window.rocks
        rocks = records(len(found), ROCK)
        rocks["centre"] = found[:, :3]
        rocks["radius"] = found[:, 3]
        rocks["height"] = found[:, 4]
        self.machine = self.machine._replace(rocks=rocks, near=np.zeros(len(found), np.int64))
        self.rig.rock_count = len(found)
        self.rig.searched_at = math.inf

    def _stand(self) -> None:
        """Set the rover down on the plane through its wheels' ground, and let it settle."""
        start, d = self.config.start, self.config.rover
        mujoco.mj_kinematics(self.model, self.data)
        hubs = self.data.xpos[self.tyres["body"]].copy()
        yaw = math.radians(start.yaw_deg)
        heading = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
        feet = hubs[:, :2] @ heading
        heights = self.window.terrain.height(*np.add(feet, (start.x, start.y)).T)
        if np.isnan(heights).any():
            raise InputError(
                f"start: ({start.x:g}, {start.y:g}) is off the map, or on a hole in it"
            )
        plane = np.column_stack([feet, np.ones(WHEEL_COUNT)])
        east, north, _ = np.linalg.lstsq(plane, heights, rcond=None)[0]
        up = np.array([-east, -north, 1.0]) / math.hypot(east, north, 1)
        ahead = np.append(heading[0], heading[0] @ (east, north))
        ahead /= np.linalg.norm(ahead)
        turn = np.column_stack([ahead, np.cross(up, ahead), up])
        placed = hubs @ turn.T + (start.x, start.y, 0)
        clear = self.window.terrain.height(*placed[:, :2].T) + d.wheel_radius / up[2] - placed[:, 2]
        self.data.qpos[:7] = start.x, start.y, np.nan_to_num(clear).max(), *mat2quat(turn)
        self._refuse_rocks(np.vstack([placed, (start.x, start.y, 0)]))

        self.tyres["place"] = hubs[:, :2]
        self.tyres["trail"] = placed[:, :2]
        self.tyres["firmness"] = self.tyres["firmness_ahead"] = 1.0
        self.tyres["region"] = [region_at(self.window.ground, x, y) for x, y, _ in placed]
        self.machine.soils[:WHEEL_COUNT] = self.machine.soils[WHEEL_COUNT + self.tyres["region"]]
        self.rig.steps = -round(_SETTLING / self.step)
        self.run_until(0)
        self.rig.odometry = *self.data.qpos[:2], yaw

    def _refuse_rocks(self, places: Array) -> None:
        d = self.config.rover
        rooms = [d.wheel_radius] * WHEEL_COUNT + [math.hypot(*d.body[:2]) / 2]
        clearances = [0.0] * WHEEL_COUNT + [d.standing_height - d.belly_drop]
        for x, y, _, radius, height in self.window.rocks:
            for place, room, clearance in zip(places, rooms, clearances, strict=True):
                if height > clearance and math.dist(place[:2], (x, y)) < radius + room:
                    raise InputError(f"start: the rover would stand in the rock at ({x:g}, {y:g})")

    def copy_from(self, other: "Plant") -> None:
        """Take over the whole state of another plant of the same configuration."""
        mujoco.mj_copyData(self.data, self.model, other.data)
        self.model.eq_data[:] = other.model.eq_data
        for name in ("rig", "motors", "tyres", "shear", "soils"):
            getattr(self.machine, name)[:] = getattr(other.machine, name)
        self.machine = self.machine._replace(
            rocks=other.machine.rocks.copy(), near=other.machine.near.copy()
        )
        self.window.copy_from(other.window)

    def run_until(self, last: int) -> None:
        """Step until the count of steps since time zero is `last`."""
        while (outcome := run_until(self.bodies, self.machine, self.window.ground, last)) != DONE:
            x, y = self.data.qpos[:2]
            when = f"at t = {max(self.rig.steps, 0) * self.step:.2f} s"
            if outcome == LEFT_WINDOW:
                self.window.move_to(x, y)
                self._load_rocks()
            elif outcome == NO_GROUND:
                raise SimulationError(
                    f"the rover reached the map's edge, or a hole with no data, near "
                    f"({x:.1f}, {y:.1f}) {when}"
                )
            else:
                raise SimulationError(
                    f"the rover's simulation diverged {when}: check the soil's units, "
                    f"or use a step below {self.step:g} s"
                )
