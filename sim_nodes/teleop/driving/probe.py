"""The ground beside the rover, as a scene for the master to touch."""

import math

import numpy as np

from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.haptics.geometry.sources import HeightMap, Polyhedron
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.readings import Pose
from sim_nodes.terrain.terrain import around

_REACH = 2.5  # m around the master's centre
_SCALE = 30.0
_HOVER = 0.5  # m of the master's centre above the ground
# At the handle, these are 600 and 3000 N/m.
_SOIL = Material(mass=0, damping=2, stiffness=20, friction=0.4)
_ROCK = Material(mass=0, damping=2, stiffness=100, friction=0.4)


def probe_scene(world: RoverConfig, pose: Pose) -> SceneFile:
    """Return soft ground and hard rocks, in the map's frame, with the master ahead of the rover."""
    ahead = world.mechanism.reach + 0.5
    terrain = world.make_terrain()
    x = pose.x + ahead * math.cos(pose.yaw)
    y = pose.y + ahead * math.sin(pose.yaw)
    patch = HeightMap(size=(2 * _REACH, 2 * _REACH, 0.2), terrain=world.terrain, centre=(x, y))
    near = around(x, y, _REACH)
    hulls = [*terrain.rock_shapes(near), *(s.surface for s in terrain.structures if s.convex)]
    solids = [
        SceneObject(hull=Polyhedron(points=hull.points.tolist()), resolution=cell, material=_ROCK)
        for hull in hulls
        if (hull.points[:, :2].max(axis=0) > near[:2]).all()
        and (hull.points[:, :2].min(axis=0) < near[2:]).all()
        for cell in [max(0.04, np.ptp(hull.points, axis=0).max() / 50)]
    ]
    ground = SceneObject(heightmap=patch, resolution=0.1, material=_SOIL)
    height = float(np.nan_to_num(terrain.height(x, y), nan=pose.z))
    return SceneFile(
        scene=(ground, *solids), origin=(x, y, height + _HOVER), scale=_SCALE, frame="map"
    )
