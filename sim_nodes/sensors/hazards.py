"""A lidar that gives only what stands above the ground, as a costmap needs on uneven terrain."""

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


class HazardLidar(Lidar):
    """It keeps the returns that stand above the ground around them, and drops its own rover's.

    It goes by its returns and its tilt alone, and sees neither holes nor slopes.
    """

    range: tuple[float, float] = Field((0.1, 6.0), description="nearest and farthest seen, m")
    rings: int = number(48, 2, 256, "spread evenly over `elevation_deg`")
    elevation_deg: tuple[float, float] | None = Field(
        (-60.0, 0.0), description="lowest and highest ring"
    )
    rate: float = number(2.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    least_height: float = number(0.08, 0.005, 5, "above the ground, of a return that is kept, m")
    window: float = number(1.5, 0.1, 20, "wider than the widest rock, m")

    def measure(self, context: SensorContext) -> Scan:
        directions = beam_directions(self)
        rays = turned(directions.reshape(-1, 3), context.pose)
        scene = context.scene(self.range[1])
        hits = scene.cast(context.pose[:3, 3].copy(), rays, self.range[1])
        foreign = scene.instances(hits) != context.instance
        seen = np.flatnonzero(
            np.isfinite(hits.distance) & (hits.distance >= self.range[0]) & foreign
        )
        distances = hits.distance[seen] + context.random.normal(0, self.noise, len(seen))
        heights = heights_above_ground(rays[seen] * distances[:, None], self.window)
        ranges = np.full(len(rays), math.inf)
        ranges[seen] = np.where(heights > self.least_height, distances, math.inf)
        return Scan(context.time, ranges.reshape(directions.shape[:2]), directions)
