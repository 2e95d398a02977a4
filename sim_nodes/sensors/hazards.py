"""A lidar that gives only rocks, holes and drops, as a costmap needs on uneven terrain."""

import math

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.lidar import Lidar, Scan, beam_directions
from sim_nodes.sensors.rays import turned

_CELLS = 15  # across the window
_WIDEST = 1000  # cells


def heights_above_ground(points: Array, window: float) -> Array:
    """Return each point's height above the ground that the points themselves show, m.

    That ground is the morphological opening of the lowest return in each cell (Zhang et al.,
    2003). It follows any plane, and passes under whatever is narrower than `window`. The points'
    z is up.
    """
    from scipy.ndimage import grey_dilation, grey_erosion

    if len(points) < 3:
        return np.zeros(len(points))
    # Without their mean slope, a cell's own fall does not count as height.
    terms = np.column_stack([points[:, :2], np.ones(len(points))])
    plane = np.linalg.solve(terms.T @ terms + 1e-9 * np.eye(3), terms.T @ points[:, 2])
    heights = points[:, 2] - terms @ plane
    cell = max(window / _CELLS, np.ptp(points[:, :2], axis=0).max() / _WIDEST)
    cells = ((points[:, :2] - points[:, :2].min(axis=0)) / cell).astype(int) + _CELLS
    lowest = np.full(cells.max(axis=0) + _CELLS, np.inf)
    np.minimum.at(lowest, tuple(cells.T), heights)
    eroded = grey_erosion(lowest, _CELLS)
    ground = grey_dilation(np.where(np.isfinite(eroded), eroded, -np.inf), _CELLS)
    return np.asarray(heights - ground[tuple(cells.T)])


def edges_of_drops(ends: Array, least_fall: float, steepest: float) -> Array:
    """Return which returns are the last before the ground falls away.

    The next ring then ends lower by more than `least_fall`, and more steeply than `steepest`, rad.
    `ends` is where each ray ends, by ring from the lowest and then by beam, with z up.
    """
    strides = np.diff(ends, axis=0, append=ends[-1:])
    falls = -strides[..., 2]
    runs = np.hypot(strides[..., 0], strides[..., 1])
    return np.asarray((falls > least_fall) & (falls > math.tan(steepest) * runs))


class HazardLidar(Lidar):
    """It keeps the returns from rocks, from holes and from the edges of drops, and no others.

    It goes by its returns and its tilt alone. A drop shows once the lidar looks down on its edge
    more steeply than `steepest_deg`: from farther off, it cannot be told from the crest of a hill.
    """

    range: tuple[float, float] = Field((0.1, 6.0), description="nearest and farthest seen, m")
    rings: int = number(48, 2, 256, "spread evenly over `elevation_deg`")
    elevation_deg: tuple[float, float] | None = Field(
        (-60.0, 0.0), description="lowest and highest ring"
    )
    rate: float = number(2.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    least_height: float = number(0.08, 0.005, 5, "above or below the ground around, m")
    window: float = number(1.5, 0.1, 20, "wider than the widest rock or hole, m")
    steepest_deg: float = number(
        20.0, 1, 89, "beyond which a fall of twice `least_height` is a drop"
    )

    def measure(self, context: SensorContext) -> Scan:
        directions = beam_directions(self)
        rays = turned(directions.reshape(-1, 3), context.pose)
        scene = context.scene(self.range[1])
        hits = scene.cast(context.pose[:3, 3].copy(), rays, self.range[1])
        foreign = scene.instances(hits) != context.instance
        seen = np.flatnonzero(
            np.isfinite(hits.distance) & (hits.distance >= self.range[0]) & foreign
        )
        distances = np.where(foreign | np.isinf(hits.distance), self.range[1], np.nan)
        distances[seen] = hits.distance[seen] + context.random.normal(0, self.noise, len(seen))
        ends = rays * distances[:, None]
        marked = np.zeros(len(rays), bool)
        marked[seen] = heights_above_ground(ends[seen], self.window) > self.least_height
        ground = seen[~marked[seen]]
        depths = heights_above_ground(ends[ground] * (1, 1, -1), self.window)
        marked[ground] = depths > self.least_height
        edges = edges_of_drops(
            ends.reshape(directions.shape), 2 * self.least_height, math.radians(self.steepest_deg)
        )
        marked[seen] |= edges.ravel()[seen]
        ranges = np.where(marked, distances, math.inf)
        return Scan(context.time, ranges.reshape(directions.shape[:2]), directions)
