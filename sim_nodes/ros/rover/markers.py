"""The rover's ground, ruts, wheel loads and ghost, as RViz shows them."""

import itertools
import math

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import PointCloud2
from transforms3d.euler import euler2quat
from transforms3d.quaternions import rotate_vector
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.core.fields import MAP
from sim_nodes.mechanism.arm import TOOL_LINK, Arm, arm_scale, tool_shape
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import LATCHED, AnyNode
from sim_nodes.rover import Rover
from sim_nodes.telemetry.state import Names
from sim_nodes.terrain.grid import grid_triangles
from sim_nodes.terrain.terrain import around

_TILE = 4.0  # m
_TILE_CELLS = 10
_TILES_AROUND = 3
_REACH = _TILE * _TILES_AROUND
_SCOOPED = (0.55, 0.36, 0.22)
_STRUCTURE = (0.62, 0.64, 0.68)
_GHOST = (0.4, 0.8, 1.0, 0.35)


def ghost_markers(ghost: Rover | None) -> MarkerArray:
    if not ghost:
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL)])
    mechanism = ghost.mechanism
    position, turn = ghost.placement
    low, high = mechanism.chassis_bounds
    body = messages.marker(MAP, ("ghost", 0), Marker.CUBE, high - low, _GHOST)
    messages.set_xyz(body.pose.position, position + rotate_vector((low + high) / 2, turn))
    messages.set_turn(body.pose.orientation, turn)
    size = [2 * mechanism.wheel.radius] * 3
    hubs = messages.marker(MAP, ("ghost", 1), Marker.SPHERE_LIST, size, _GHOST, ghost.hubs)
    return MarkerArray(markers=[body, hubs])


def _wheel_markers(rover: Rover, prefix: str) -> MarkerArray:
    """A bar over each wheel: as tall as its load, and redder the more it slips."""
    mechanism = rover.mechanism
    wheels = rover.wheels
    usual_load = max(rover.config.wheel_load, 1e-3)
    to_base = np.linalg.inv(rover.link_pose(mechanism.base))
    bars = []
    for index, (wheel, hub) in enumerate(zip(mechanism.wheels, rover.hubs, strict=True)):
        radius = wheel.size.radius
        heat = min(abs(wheels.slip[index]), 1)
        height = radius * (0.07 + min(max(wheels.load[index], 0) / usual_load, 10))
        rgb = (min(2 * heat, 1), min(2 - 2 * heat, 0.8), 0.25)
        size = (radius / 4, radius / 4, height)
        bar = messages.marker(prefix + mechanism.base, ("load", index), Marker.CUBE, size, rgb)
        outward = np.copysign(0.9 * wheel.size.width, wheel.hub[1])
        messages.set_xyz(
            bar.pose.position, np.add((to_base @ [*hub, 1])[:3], (0, outward, radius + height / 2))
        )
        bar.frame_locked = True  # it rides with the rover between messages
        bars.append(bar)
    return MarkerArray(markers=bars)


def _scoop_markers(rover: Rover, arm: Arm, prefix: str) -> MarkerArray:
    """The soil in a scoop, as a mound of its true volume."""
    shape = tool_shape(arm, arm_scale(rover.mechanism))
    volume = rover.tool.scooped_mass / rover.config.soil.density
    length = 0.75 * shape.length  # which keeps it clear of the tilted back plate
    height = volume / (math.pi / 6 * length * shape.width)
    size = (length, shape.width, max(height, 1e-4))
    mound = messages.marker(prefix + TOOL_LINK, ("soil", 0), Marker.SPHERE, size, _SCOOPED)
    back = -np.array(shape.edge)
    messages.set_xyz(mound.pose.position, back * shape.length / 2 + (0, 0, height / 2))
    messages.set_turn(mound.pose.orientation, euler2quat(0, -math.asin(back[2]), 0))
    mound.frame_locked = True
    mound.action = Marker.ADD if volume else Marker.DELETE
    return MarkerArray(markers=[mound])


class RoverMarkers:
    """Drawing holds up the clock, so it draws only what is watched, and each tile of soil once."""

    def __init__(self, node: AnyNode, rover: Rover, names: Names) -> None:
        self._rover = rover
        self._frame_prefix = names.frames
        self._out = node.advertise({"wheel_markers": MarkerArray}, f"{names.topics}rover/")
        self._out |= node.advertise(
            {"terrain": MarkerArray, "ruts": PointCloud2, "heaps": PointCloud2},
            f"{names.topics}rover/",
            LATCHED,
        )
        if rover.mechanism.arm and rover.mechanism.arm.tool == "scoop":
            self._out |= node.advertise({"markers": MarkerArray}, f"{names.topics}arm/")
        self._centre: tuple[int, int] | None = None
        self._tiles: dict[tuple[int, int], Marker] = {}

    def _tile(self, corner: tuple[int, int]) -> Marker:
        steps = np.linspace(0, _TILE, _TILE_CELLS + 1)
        east, north = np.meshgrid(*(_TILE * index + steps for index in corner), indexing="ij")
        grid = np.stack([east, north, self._rover.terrain.height(east, north)], axis=-1)
        triangles = grid_triangles(grid)
        points = triangles[np.isfinite(triangles).all(axis=(1, 2))].reshape(-1, 3).tolist()
        soil = self._rover.world.sky.planet.soil
        return messages.marker(MAP, ("ground", 0), Marker.TRIANGLE_LIST, (1, 1, 1), soil, points)

    def _ground(self, i: int, j: int) -> MarkerArray:
        span = range(-_TILES_AROUND, _TILES_AROUND)
        corners = [(i + di, j + dj) for di, dj in itertools.product(span, span)]
        self._tiles = {corner: self._tiles.get(corner) or self._tile(corner) for corner in corners}
        markers = [tile for tile in self._tiles.values() if tile.points]
        terrain = self._rover.terrain
        stone = [0.7 * share for share in self._rover.world.sky.planet.rock]
        box = around(i * _TILE, j * _TILE, _REACH)
        for name, colour, hulls in (
            ("rocks", stone, terrain.rock_shapes(box)),
            ("structures", _STRUCTURE, [structure.surface for structure in terrain.structures]),
        ):
            if points := [
                corner for hull in hulls for corner in hull.triangles.reshape(-1, 3).tolist()
            ]:
                markers.append(
                    messages.marker(MAP, (name, 0), Marker.TRIANGLE_LIST, (1, 1, 1), colour, points)
                )
        for index, marker in enumerate(markers):
            marker.id = index
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])

    def draw(self, stamp: Time) -> None:
        rover = self._rover
        out = self._out
        centre = (round(rover.pose.x / _TILE), round(rover.pose.y / _TILE))
        if out["terrain"].get_subscription_count() and centre != self._centre:
            self._centre = centre
            out["terrain"].publish(self._ground(*centre))
        for name, field, cells in (("heaps", "height", rover.heaps), ("ruts", "depth", rover.ruts)):
            if out[name].get_subscription_count():
                x, y, change = cells(_REACH).T
                rows = np.column_stack([x, y, rover.terrain.height(x, y), change])
                out[name].publish(messages.cloud(stamp, MAP, ("x", "y", "z", field), rows))
        arm = rover.mechanism.arm
        if arm and "markers" in out and out["markers"].get_subscription_count():
            out["markers"].publish(_scoop_markers(rover, arm, self._frame_prefix))
        if out["wheel_markers"].get_subscription_count():
            out["wheel_markers"].publish(_wheel_markers(rover, self._frame_prefix))
