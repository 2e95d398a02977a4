"""Sensors at their places in a world. Ray casting is built, and imported, on first use."""

import itertools
import zlib
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.errors import unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.rover.data import RoverData, WorldData
from sim_nodes.sensors import FrameMotion, Sensor, SensorContext, power

if TYPE_CHECKING:
    from sim_nodes.terrain.embree import RayMesh
    from sim_nodes.terrain.scenery import RayScene, Scenery

_MAP_HORIZON = 3000.0  # m to what may shade panels on a height map
_HILL_HORIZON = 100.0  # and on other ground
_PANEL_POINTS = np.array([(x, y, 0) for x, y in itertools.product((-3, -1, 1, 3), repeat=2)]) / 8


class Sensing:
    """Keeps the meshes that rays are cast against, and answers for every sensor of a world."""

    def __init__(self, world: WorldData) -> None:
        self.world = world
        self._scenery: Scenery | None = None
        self._scenes: dict[tuple[RoverData, str, float], RayScene] = {}

    def release(self) -> None:
        """Free the meshes now. They are large, and the garbage collector does not know it."""
        if self._scenery:
            self._scenery.clear()
        self._scenery = None
        self._scenes = {}

    def scene(self, rover: RoverData, eye: str, origin: Array, reach: float) -> "RayScene":
        """Return what is in reach of a sensor's link `eye` or, with no `eye`, of a rover's panels.

        The panels are shaded by neither ruts nor their own rover.
        """
        from sim_nodes.terrain.scenery import RayScene, Scenery

        if not self._scenery or self._scenery.terrain is not self.world.terrain:
            self.release()
            self._scenery = Scenery(self.world.terrain)
        key = rover, eye, reach
        if key not in self._scenes:
            self._scenes[key] = RayScene(self._scenery, reach)
        ruts = self.world.memory if eye else None
        self._scenes[key].update(origin, ruts, self._visible_bodies(rover, eye))
        return self._scenes[key]

    def _visible_bodies(self, own: RoverData, eye: str) -> list[tuple["RayMesh", Array]]:
        from sim_nodes.rover.visuals import body_models

        placed = []
        for rover in self.world.rovers.values():
            if eye or rover is not own:
                poses = rover.kinematics.body_poses()
                meshes = body_models(rover.mechanism, eye if rover is own else "")
                placed += [(mesh, poses[body]) for body, mesh in meshes.items()]
        return placed

    def read(self, rover: str, name: str) -> object:
        sensors = self.world.rovers[rover].mechanism.sensors
        if name not in sensors:
            raise unknown_name("sensor", name, sensors or ["none on this rover"])
        return sensors[name].measure(_Context(self, rover, sensors[name]))

    def _irradiance(self, rover: RoverData, area: float) -> float:
        """Return the mean flux on a square of panels on top of the body, W/m²."""
        pose = rover.kinematics.body_poses()[0]
        low, high = rover.mechanism.chassis_bounds
        sun = rover.model.sun.direction
        flux = rover.model.sun.flux(rover.model.gravity) * max(pose[:, 2] @ sun, 0.0)
        if not (flux and area):
            return 0.0
        points = _PANEL_POINTS * area**0.5 + (*(low + high)[:2] / 2, high[2])
        horizon = _MAP_HORIZON if self.world.terrain.config.file else _HILL_HORIZON
        scene = self.scene(rover, "", pose[:, 3], horizon)
        return flux * (1 - scene.hidden(points @ pose[:, :3].T + pose[:, 3], sun).mean())

    def update_battery(self, rover: RoverData) -> None:
        """Bring a battery's accounts up to now, and cut the motors if it is flat."""
        if battery := rover.mechanism.battery:
            light = self._irradiance(rover, battery.panel_area)
            ledger = rover.ledger[0]
            power.settle(battery, ledger, self.world.time, *rover.motor_totals(), light)
            rover.drive.servos["unpowered"] = ledger.empty


class _Context(SensorContext):
    def __init__(self, sensing: Sensing, rover: str, sensor: Sensor) -> None:
        world = sensing.world
        self._sensing = sensing
        self._rover = world.rovers[rover]
        self._sensor = sensor
        self.time = world.time
        self.steps = world.steps
        self.pose = self._rover.kinematics.link_pose(sensor.reading_frame)
        self.sample_rate = min(sensor.rate, 1 / world.step)
        self.terrain = world.terrain
        self.sun = self._rover.model.sun
        own = zlib.crc32(f"{rover}/{sensor.name}".encode())
        self.seed = sensor.seed, world.terrain.config.seed, own

    def motion(self) -> FrameMotion:
        return self._rover.kinematics.motion(self._sensor.reading_frame)

    def joint(self, name: str) -> tuple[float, float, float]:
        names = self._rover.mechanism.joint_names
        dof = self._rover.model.dofs[names.index(self._rover.mechanism.find_joint(name, names))]
        bodies = self._rover.bodies
        return bodies.qpos.item(dof + 1), bodies.qvel.item(dof), bodies.qfrc_applied.item(dof)

    def scene(self, reach: float) -> "RayScene":
        return self._sensing.scene(self._rover, self._sensor.frame, self.pose[:3, 3], reach)

    @property
    def palette(self) -> Array:
        from sim_nodes.rover.visuals import PALETTE

        return PALETTE
