"""How fast a rover goes on each slope and soil, and what it draws, from trials of that rover."""

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.rover.navigation.planner import steepest_slopes
from sim_nodes.rover.trials import drive_on_slope, trial_speed
from sim_nodes.studies.traverse.mission import Mission

_SHARES = np.linspace(-1, 1, 9)  # of the steepest slope
_MARGIN = 0.9  # of the local planner's steepest slope, so that it finds a way beside the plan


class Going:
    """Slopes are along the way, and positive uphill, rad. A soil is an index into `soils`."""

    def __init__(self, mission: Mission) -> None:
        mechanism = mission.mechanism
        battery = mechanism.battery
        self.rim_speed = min(mission.speed, mechanism.top_speed)
        self.steepest = _MARGIN * steepest_slopes(mission, mission.max_slip)
        self._tables = []
        for index, soil in enumerate(mission.soils):
            slopes = _SHARES * max(self.steepest[index], 1e-3)
            runs = [
                drive_on_slope(mission.replace(soil=soil), s) for s in np.degrees(slopes).tolist()
            ]
            slips, work, windings = np.array([(r.slip, r.energy, r.windings) for r in runs]).T
            drawn = work
            if battery:  # the windings' heat goes with time, and so not with the way
                slower = trial_speed(mechanism) / self.rim_speed
                drawn = battery.motor_draw(work, windings * slower)
            sound = (abs(slips) <= mission.max_slip) & np.isfinite(drawn)
            if not sound.all():
                gentler = abs(slopes) < abs(slopes[~sound]).min()
                self.steepest[index] = abs(slopes[gentler]).max(initial=-1.0)
            self._tables.append((slopes, slips.clip(-1, 0.99), np.nan_to_num(drawn)))

    def _look_up(self, column: int, slopes: Array, soils: Array) -> Array:
        found = np.zeros(slopes.shape)
        for index, table in enumerate(self._tables):
            found = np.where(soils == index, np.interp(slopes, table[0], table[column]), found)
        return found

    def slip(self, slopes: Array, soils: Array) -> Array:
        return self._look_up(1, slopes, soils)

    def pace(self, slopes: Array, soils: Array) -> Array:
        """Return the time for a level metre, s."""
        return np.asarray(1 / (self.rim_speed * (1 - self.slip(slopes, soils)) * np.cos(slopes)))

    def energy(self, slopes: Array, soils: Array) -> Array:
        """Return what the motors draw for a level metre, J."""
        return np.asarray(self._look_up(2, slopes, soils) / np.cos(slopes))
