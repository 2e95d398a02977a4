"""The ground of a traverse as a grid, and what it costs this rover to cross."""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.planning.ability import sines_of
from sim_nodes.planning.forecast import Move
from sim_nodes.planning.grid import DIRECTIONS, MOVES, move_costs
from sim_nodes.planning.sight import Skylines
from sim_nodes.rover.navigation.planner import tallest_drivable_rock
from sim_nodes.rover.trials import abilities, trial_speed
from sim_nodes.sky import Sky
from sim_nodes.studies.traverse.mission import Mission
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.procedural import Box

_CELLS = 128  # across a grid
_MOST_CELLS = 250_000
_FINEST = 1.0  # m
_ROOM = 0.5  # of the goals' span, that is first searched around them
_WIDER = 4.0  # times the room, in each later search
_MARGIN = math.radians(1)  # of slope, so that the navigator finds a way beside the plan


def windows(mission: Mission, terrain: Terrain) -> Iterator[Box]:
    """Yield the ground to search: near the goals, and then ever more, up to the whole map.

    Ground with no edge is searched once more, and no farther.
    """
    places = mission.places
    room = _ROOM * np.ptp(places, axis=0).max() + 20 * mission.mechanism.reach
    extent = np.reshape(terrain.extent, (2, 2))
    for _ in range(2 if np.isinf(extent).any() else 16):
        box = np.clip([places.min(axis=0) - room, places.max(axis=0) + room], *extent)
        whole = np.ptp(box, axis=0).prod() > np.ptp(extent, axis=0).prod() / 2
        west, south, east, north = (extent if whole else box).ravel().tolist()
        yield west, south, east, north
        if whole:
            return
        room *= _WIDER


def eye_height(mission: Mission) -> float:
    """Return that of the top of the rover's body, m."""
    return float(mission.mechanism.standing_height + mission.mechanism.chassis_bounds[1, 2])


def panel_tops(mission: Mission) -> Array:
    """Return how far each panel reaches above the top of the body, m."""
    battery = mission.mechanism.battery
    panels = battery.all_panels if battery else ()
    return np.array(
        [p.area**0.5 * math.hypot(*p.normal[:2]) / math.hypot(*p.normal) for p in panels]
    )


def gradients_at(terrain: Terrain, places: Array, reach: float) -> Array:
    """Return the ground's gradient across this far to each side, or NaN where that is unknown."""
    x, y = places[..., 0], places[..., 1]
    east = terrain.natural_height(x + reach, y) - terrain.natural_height(x - reach, y)
    north = terrain.natural_height(x, y + reach) - terrain.natural_height(x, y - reach)
    return np.stack([east, north], axis=-1) / (2 * reach)


class Survey:
    """A grid on one window. A place is a cell's flat index. The goals' cells are moved to them.

    Attributes:
        seconds: The `move_costs` of time.
        motors: Those of what the motors draw, J.
        slips: By move and cell.
    """

    def __init__(self, mission: Mission, sky: Sky, box: Box) -> None:
        self._mission = mission
        self.sky = sky
        terrain = sky.terrain
        low, high = np.reshape(box, (2, 2))
        self.cell = cell = mission.resolution or max(_FINEST, float((high - low).max()) / _CELLS)
        if (high - low).prod() / cell**2 > _MOST_CELLS:
            raise InputError(f"resolution: gives over {_MOST_CELLS} cells on the ground to search")
        first = low + (mission.places[0] - low) % cell
        self.x, self.y = (np.arange(first[i], high[i] + 1e-9, cell) for i in range(2))
        grid = np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1)
        self.places = grid.reshape(-1, 2)
        self.start, *self.goals = self.ends = [self.place_at(*each) for each in mission.places]
        self.places[self.ends[::-1]] = mission.places[::-1]
        reach = mission.mechanism.reach
        footprint = gradients_at(terrain, grid, reach)
        wide = gradients_at(terrain, grid, max(cell / 2, reach))
        heights = terrain.height(grid[..., 0], grid[..., 1])
        self.unknown = np.isnan(footprint).any(axis=-1) | np.isnan(heights)
        self.gradients = np.nan_to_num(np.where(np.isnan(wide), footprint, wide))
        self.slopes = np.arctan(np.linalg.norm(self.gradients, axis=-1))
        self._soils = terrain.region(grid[..., 0], grid[..., 1])
        self._blocked = self.unknown | self._ledges(grid)
        eyes = np.dstack([grid, np.nan_to_num(heights) + eye_height(mission)])
        self.skylines = Skylines(
            sky.horizon_over(box, cell / 2), eyes, panel_tops(mission).max(initial=0)
        )
        self.seconds, self.motors, self.slips = self.costs(mission)

    def place_at(self, x: float, y: float) -> int:
        return int(abs(self.x - x).argmin() * len(self.y) + abs(self.y - y).argmin())

    def _ledges(self, grid: Array) -> Array:
        terrain = self.sky.terrain
        mechanism = self._mission.mechanism
        if not terrain.structures:
            return np.zeros(grid.shape[:2], bool)
        x, y = grid[..., 0], grid[..., 1]
        relief = np.nan_to_num(terrain.top(x, y) - terrain.natural_height(x, y))
        highest = tallest_drivable_rock(mechanism) + min(self.cell, 1.0) * math.tan(
            math.radians(20)
        )
        ledges = scipy.ndimage.morphological_gradient(relief, 3) > highest
        near = scipy.ndimage.maximum_filter(ledges, 2 * round(mechanism.reach / self.cell) + 1)
        near.flat[self.ends] = False
        return np.asarray(near)

    def block(self, places: set[int], blocked: bool = True) -> None:
        """Bar cells that have turned out to be no way, or open them again."""
        self._blocked.flat[list(places)] = blocked
        self.seconds, self.motors, self.slips = self.costs(self._mission)

    def costs(self, mission: Mission) -> tuple[Array, Array, Array]:
        """Return `seconds`, `motors` and `slips`, under a mission's `max_slip` and `keep_out`."""
        mechanism = mission.mechanism
        speed = min(mission.speed, mechanism.top_speed)
        shape = (len(MOVES), *self.slopes.shape)
        sines = sines_of(self.gradients, DIRECTIONS[:, None, None])
        slopes = np.broadcast_to(self.slopes, shape)
        slips, paces, draws = np.zeros((3, *shape))
        drivable = np.zeros(shape, bool)
        for soil, ability in enumerate(abilities(mission, mission.max_slip)):
            on = np.broadcast_to((self._soils == soil) & ~self.unknown, shape)
            if not on.any():
                continue
            effort, drivable[on] = ability.effort(slopes[on], sines[on], _MARGIN)
            slips[on] = effort.slip
            paces[on] = 1 / (
                speed
                * (1 - effort.slip.clip(-1, 0.99))
                * np.sqrt(1 - effort.drift.clip(0, 0.99) ** 2)
            )
            draws[on] = effort.work
            if battery := mechanism.battery:  # the windings' heat goes with time, not with the way
                draws[on] = battery.motor_draw(
                    effort.work, effort.windings * trial_speed(mechanism) / speed
                )
        barred = ~drivable | self._blocked
        x, y = self.places.T.reshape(2, *self.slopes.shape)
        for area in mission.keep_out:
            barred |= area.covers(x, y, mechanism.reach + self.cell / 2)
        barred.reshape(len(MOVES), -1)[:, self.start] = False
        way = np.where(barred, np.inf, self.cell * np.hypot(1, np.tan(slopes) * sines))
        return move_costs(way * (paces + 1e-9)), move_costs(way * (draws + 1e-9)), slips

    def move(self, origin: int, target: int) -> Move:
        """Return the drive between two neighbouring places."""
        first, last = (divmod(place, len(self.y)) for place in (origin, target))
        step = last[0] - first[0], last[1] - first[1]
        if step not in MOVES:
            raise InputError(
                "plan: is not on this grid: keep its start, goals, map and `resolution`"
            )
        index = MOVES.index(step), *first
        slope = math.atan(self.gradients[last] @ DIRECTIONS[index[0]])
        heading = math.atan2(step[1], step[0])
        return Move(
            self.seconds[index], self.motors[index], heading, self.slips[index[0]][last], slope
        )
