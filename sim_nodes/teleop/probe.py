"""The ground beside the rover, as a scene for the master to touch."""

import math

import numpy as np

from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.haptics.geometry.sources import Ball, HeightMap
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.rover import Pose
from sim_nodes.terrain.terrain import around

_REACH = 2.5  # m around the master's centre
_SCALE = 30.0
_HOVER = 0.5  # m of the master's centre above the ground
# At the handle, these are 600 and 3000 N/m.
_SOIL = Material(mass=0, damping=2, stiffness=20, friction=0.4)
_ROCK = Material(mass=0, damping=2, stiffness=100, friction=0.4)


def probe_scene(world: RoverConfig, pose: Pose) -> SceneFile:
    """Return soft ground and hard rocks, in the map's frame, with the master ahead of the rover."""
    ahead = world.rover.reach + 0.5
    terrain = world.make_terrain()
    x = pose.x + ahead * math.cos(pose.yaw)
    y = pose.y + ahead * math.sin(pose.yaw)
    patch = HeightMap(size=(2 * _REACH, 2 * _REACH, 0.2), terrain=world.terrain, centre=(x, y))
    rocks = [
        SceneObject(
            sphere=Ball(radius=radius), position=(rx, ry, rz), resolution=0.04, material=_ROCK
        )
        for rx, ry, rz, radius, _ in terrain.rocks(around(x, y, _REACH)).tolist()
    ]
    ground = SceneObject(heightmap=patch, resolution=0.1, material=_SOIL)
    height = float(np.nan_to_num(terrain.height(x, y), nan=pose.z))
    return SceneFile(
        scene=(ground, *rocks), origin=(x, y, height + _HOVER), scale=_SCALE, frame="map"
    )
