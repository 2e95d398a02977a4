"""`sim-nodes mobility`: what a rover can do on a soil, from trials of the whole rover."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from sim_nodes.planning.ability import MAX_SLIP
from sim_nodes.rover import RoverConfig, trials
from sim_nodes.rover.trials import in_parallel
from sim_nodes.soil.band import weak_and_strong
from sim_nodes.studies.climbing import (
    SLOPES,
    Series,
    climbing_figures,
    finite_figures,
    limit_of,
    until_failure,
)
from sim_nodes.studies.results import Summary

HEADINGS = {"up": 90.0, "up at 45°": 45.0, "across": 0.0, "down": -90.0}
_PULLS = np.arange(0, 1.21, 0.04)  # shares of the weight


def _tallest_rock(config: RoverConfig) -> float:
    """Try rocks a tenth of a radius apart, and return the last before the first failure, m."""
    heights = np.arange(1, 41) * config.mechanism.wheel.radius / 10
    tallest = 0.0
    for batch in np.array_split(heights[heights >= 0.01], 20):
        for height, crossed in zip(
            batch, in_parallel(partial(trials.crosses_rock, config), batch.tolist()), strict=True
        ):
            if not crossed:
                return tallest
            tallest = float(height)
    return tallest


@dataclass(frozen=True)
class TractionTrials:
    """The trials that the soil's strength decides."""

    config: RoverConfig
    up: Series
    pulls: Series

    @classmethod
    def measure(cls, config: RoverConfig) -> "TractionTrials":
        up = until_failure(partial(trials.drive_on_slope, config), SLOPES)
        return cls(config, up, until_failure(partial(trials.drive_against_pull, config), _PULLS))

    def summary(self) -> Summary:
        weight = self.config.mechanism.mass * self.config.gravity
        pulls = {
            f"drawbar_pull_at_{100 * slip:.0f}_slip": weight
            * limit_of(self.pulls["x"], self.pulls["slip"], slip)
            for slip in (0.2, MAX_SLIP)
        }
        return {**climbing_figures(self.up), **pulls}


@dataclass(frozen=True)
class Mobility:
    """Every trial of one rover on one soil."""

    config: RoverConfig
    traction: TractionTrials
    band: list[TractionTrials]  # on the weakest and the strongest likely soil, if that is known
    slopes: dict[str, Series]  # by heading
    turning: tuple[float, float]
    tallest_rock: float

    @classmethod
    def measure(cls, config: RoverConfig) -> "Mobility":
        traction = TractionTrials.measure(config)
        ends = weak_and_strong(
            config.soil, config.mechanism.wheel, config.wheel_load, config.gravity
        )
        band = [TractionTrials.measure(config.model_copy(update={"soil": soil})) for soil in ends]
        slopes = {"up": traction.up} | {
            name: until_failure(partial(trials.drive_on_slope, config, heading_deg=heading), SLOPES)
            for name, heading in HEADINGS.items()
            if name != "up"
        }
        turning = trials.turn_in_place(config)
        return cls(config, traction, band, slopes, turning, _tallest_rock(config))

    def slope_at(self, slip: float) -> float:
        """Return the slope, in degrees, that it climbs straight up at this slip."""
        return limit_of(self.slopes["up"]["x"], self.slopes["up"]["slip"], slip)

    def summary(self) -> Summary:
        across = self.slopes["across"]
        down = self.slopes["down"]
        drifts = abs(across["drift"]) / (1 - across["slip"])
        figures = finite_figures(
            {
                "steepest_descent_deg": limit_of(down["x"], -down["slip"], MAX_SLIP),
                "drift_across_10_deg": np.interp(10, across["x"], drifts, right=math.nan),
                "tallest_rock": self.tallest_rock,
                "turn_rate_share": self.turning[0],
                "energy_per_turn": self.turning[1],
            }
        )
        return {**self.traction.summary(), **figures}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Return the range of each figure of traction over the band, where it has one."""
        summaries = [each.summary() for each in (self.traction, *self.band)]
        values = {name: np.array([s[name] for s in summaries], float) for name in summaries[0]}
        return {
            name: (float(found.min()), float(found.max()))
            for name, found in values.items()
            if self.band and np.isfinite(found).all()
        }
