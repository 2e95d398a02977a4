"""Sensors at their places in a world. Nothing is built, or even imported, before it is needed."""

import itertools
import zlib
from typing import TYPE_CHECKING

import numpy as np
from transforms3d.quaternions import mat2quat

from sim_nodes.core.errors import unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.equipment import Camera, DepthCamera, Imu, Lidar, Sensor
from sim_nodes.rover.plant.plant import Plant
from sim_nodes.sensors import cameras, lidar, power
from sim_nodes.sensors.imu import Inertial, imu_errors

if TYPE_CHECKING:
    from sim_nodes.rover.simulation import Simulation
    from sim_nodes.terrain.embree import Model
    from sim_nodes.terrain.scenery import Scenery, View

Reading = lidar.Scan | cameras.Picture | Inertial
_HORIZON = {True: 3000.0, False: 100.0}  # m to what may shade panels, on a height map or not
_PANEL_POINTS = np.array([(x, y, 0) for x, y in itertools.product((-3, -1, 1, 3), repeat=2)]) / 8


class Sensing:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self._scenery: Scenery | None = None
        self._views: dict[tuple[Plant, Sensor | None], View] = {}

    def _view(self, plant: Plant, sensor: Sensor | None, reach: float) -> "View":
        from sim_nodes.terrain.scenery import Scenery, View

        if not self._scenery or self._scenery.terrain is not self._simulation.terrain:
            self.release()
            self._scenery = Scenery(self._simulation.terrain)
        if (plant, sensor) not in self._views:
            self._views[plant, sensor] = View(self._scenery, reach)
        return self._views[plant, sensor]

    def release(self) -> None:
        """Free the models now. They are large, and the collector does not know it."""
        if self._scenery:
            self._scenery.clear()
        self._scenery, self._views = None, {}

    def _rovers(self, own: Plant, eye: str | None) -> list[tuple["Model", Array]]:
        """Return the bodies that are seen from a rover's link or, with none, the other rovers'."""
        from sim_nodes.sensors.bodies import body_models

        placed = []
        for plant in self._simulation.plants.values():
            if eye or plant is not own:
                poses = plant.kinematics.body_poses()
                models = body_models(plant.mechanism, eye if plant is own and eye else "")
                placed += [(model, poses[body]) for body, model in models.items()]
        return placed

    def read(self, rover: str, name: str) -> Reading:
        simulation, plant = self._simulation, self._simulation.plants[rover]
        if (sensor := plant.mechanism.sensors.get(name)) is None:
            raise unknown_name("sensor", name, plant.mechanism.sensors or ["none on this rover"])
        seed = (sensor.seed, simulation.terrain.config.seed, zlib.crc32(f"{rover}/{name}".encode()))
        time = simulation.time
        if isinstance(sensor, Imu):
            pose, motion = plant.kinematics.inertial(sensor.frame)
            motion += imu_errors(sensor, seed, min(sensor.rate, 1 / simulation.step), time)
            return Inertial(time, motion[:3], motion[3:], mat2quat(pose[:3, :3]))
        assert isinstance(sensor, Lidar | DepthCamera | Camera)
        if isinstance(sensor, Lidar):
            pose, reach = plant.kinematics.link_pose(sensor.frame), sensor.range[1]
        else:
            pose, (focal, *centre) = (
                plant.kinematics.link_pose(sensor.optical_frame),
                sensor.intrinsics,
            )
            reach = sensor.range[1] * float(np.linalg.norm([focal, *centre])) / focal
        view, random = (
            self._view(plant, sensor, reach),
            np.random.default_rng([*seed, simulation.steps]),
        )
        view.update(pose[:3, 3], simulation.memory, self._rovers(plant, sensor.frame))
        if isinstance(sensor, Lidar):
            return lidar.scan(sensor, view, pose, random, time)
        if isinstance(sensor, DepthCamera):
            return cameras.depth(sensor, view, pose, random, time)
        from sim_nodes.sensors.bodies import PALETTE

        return cameras.photograph(sensor, view, pose, random, time, plant.sun, PALETTE)

    def _light(self, plant: Plant, area: float) -> float:
        """Return the mean flux on a square of panels on top of the body, W/m²."""
        pose, (low, high) = plant.kinematics.body_poses()[0], plant.mechanism.chassis_bounds
        sun = plant.sun.direction
        flux = plant.sun.flux(-plant.model.opt.gravity[2]) * max(pose[:, 2] @ sun, 0.0)
        if not (flux and area):
            return 0.0
        points = _PANEL_POINTS * area**0.5 + (*(low + high)[:2] / 2, high[2])
        view = self._view(plant, None, _HORIZON[bool(self._simulation.terrain.config.file)])
        view.update(pose[:, 3], None, self._rovers(plant, None))
        return flux * (1 - view.hidden(points @ pose[:, :3].T + pose[:, 3], sun).mean())

    def settle_power(self, plant: Plant) -> None:
        """Bring a battery's accounts up to now, and cut the motors if it is flat."""
        if battery := plant.mechanism.battery:
            light = self._light(plant, battery.panel_area)
            power.settle(
                battery, plant.ledger[0], self._simulation.time, *plant.motor_totals(), light
            )
            plant.drive.servos["unpowered"] = plant.ledger[0].empty
