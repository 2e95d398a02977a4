"""The rover's ground, ruts, wheel loads and ghost, as RViz shows them."""

import itertools
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import MAP
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.rover import WHEELS, Rover, sensors
from sim_nodes.terrain.grid import grid_triangles
from sim_nodes.terrain.terrain import around

_TILE = 4.0  # m
_TILE_CELLS = 10
_TILES_AROUND = 3
_REACH = _TILE * _TILES_AROUND
_SAND = (0.72, 0.47, 0.3)
_STONE = (0.36, 0.29, 0.25)
_GHOST = (0.4, 0.8, 1.0, 0.35)


def ghost_markers(ghost: Rover | None) -> Any:
    if not ghost:
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL)])
    d = ghost.config.rover
    centre, turn = sensors.body_box(ghost)
    body = messages.marker(MAP, ("ghost", 0), Marker.CUBE, d.body, _GHOST)
    messages.set_xyz(body.pose.position, centre)
    messages.set_turn(body.pose.orientation, turn)
    size = [2 * d.wheel_radius] * 3
    hubs = messages.marker(MAP, ("ghost", 1), Marker.SPHERE_LIST, size, _GHOST, sensors.hubs(ghost))
    return MarkerArray(markers=[body, hubs])


def _wheel_markers(rover: Rover) -> Any:
    """A bar over each wheel: as tall as its load, and redder the more it slips."""
    d, wheels = rover.config.rover, rover.wheels
    usual_load = max(rover.config.wheel_load, 1)
    bars = []
    for index, wheel in enumerate(WHEELS):
        heat = min(abs(wheels.slip[index]), 1)
        height = 0.01 + d.wheel_radius * max(wheels.load[index], 0) / usual_load
        rgb = (min(2 * heat, 1), min(2 - 2 * heat, 0.8), 0.25)
        size = (0.04, 0.04, height)
        bar = messages.marker(f"{wheel}_steer_link", ("load", index), Marker.CUBE, size, rgb)
        outward = d.wheel_width * (0.9 if wheel.endswith("left") else -0.9)
        messages.set_xyz(bar.pose.position, (0, outward, d.wheel_radius + height / 2))
        bars.append(bar)
    return MarkerArray(markers=bars)


class RoverMarkers:
    """Drawing holds up the clock, so it draws only what is watched, and each tile of soil once."""

    def __init__(self, node: SimNode[Any], rover: Rover) -> None:
        self._rover = rover
        self._out = node.advertise({"wheel_markers": MarkerArray}, "rover/")
        self._out |= node.advertise(
            {"terrain": MarkerArray, "ruts": PointCloud2}, "rover/", LATCHED
        )
        self._centre: tuple[int, int] | None = None
        self._tiles: dict[tuple[int, int], Any] = {}

    def _tile(self, corner: tuple[int, int]) -> Any:
        steps = np.linspace(0, _TILE, _TILE_CELLS + 1)
        east, north = np.meshgrid(*(_TILE * index + steps for index in corner), indexing="ij")
        grid = np.stack([east, north, self._rover.terrain.height(east, north)], axis=-1)
        triangles = grid_triangles(grid)
        points = triangles[np.isfinite(triangles).all(axis=(1, 2))].reshape(-1, 3).tolist()
        return messages.marker(MAP, ("ground", 0), Marker.TRIANGLE_LIST, (1, 1, 1), _SAND, points)

    def _ground(self, i: int, j: int) -> Any:
        span = range(-_TILES_AROUND, _TILES_AROUND)
        corners = [(i + di, j + dj) for di, dj in itertools.product(span, span)]
        self._tiles = {corner: self._tiles.get(corner) or self._tile(corner) for corner in corners}
        markers = [tile for tile in self._tiles.values() if tile.points]
        for rock in self._rover.terrain.rocks(around(i * _TILE, j * _TILE, _REACH)):
            ball = messages.marker(MAP, ("rocks", 0), Marker.SPHERE, [2 * rock[3]] * 3, _STONE)
            messages.set_xyz(ball.pose.position, rock[:3])
            markers.append(ball)
        for index, marker in enumerate(markers):
            marker.id = index
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])

    def draw(self, stamp: Any) -> None:
        rover, out = self._rover, self._out
        centre = (round(rover.pose.x / _TILE), round(rover.pose.y / _TILE))
        if out["terrain"].get_subscription_count() and centre != self._centre:
            self._centre = centre
            out["terrain"].publish(self._ground(*centre))
        if out["ruts"].get_subscription_count():
            x, y, depth = rover.ruts(_REACH).T
            rows = np.column_stack([x, y, rover.terrain.height(x, y), depth])
            out["ruts"].publish(messages.cloud(stamp, MAP, ("x", "y", "z", "depth"), rows))
        if out["wheel_markers"].get_subscription_count():
            out["wheel_markers"].publish(_wheel_markers(rover))
