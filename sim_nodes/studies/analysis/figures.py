"""The result figures of the two papers, and the creep experiment, drawn from our own runs."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.share import config_folder
from sim_nodes.rover import Rover, RoverConfig, modes
from sim_nodes.studies.analysis.inspection import drawing
from sim_nodes.studies.reports.plots import panels
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.studies.scenarios.rover import RoverScenario
from sim_nodes.studies.scenarios.rover_log import by_wheel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FLAT = {"terrain": {"slope_deg": 0}}


def _rover_log(*steps: dict[str, object]) -> dict[str, Array]:
    rest = {"do": "park", "seconds": 2}
    padded = [rest, *(item for step in steps for item in (step, rest))]
    return parse_scenario({"kind": "rover", "steps": padded} | _FLAT).run().log


def _period_costs() -> list[float]:
    rover = Rover(RoverConfig.parse(_FLAT))
    costs: list[float] = []
    creep = modes.creep(rover, 3)
    while True:
        start = time.process_time()
        for _ in range(round(0.2 / modes.PERIOD)):
            if next(creep, None) is None:
                return costs
            rover.advance(modes.PERIOD)
        costs.append(1e3 * (time.process_time() - start))


def rover_modes() -> "Figure":
    figure, axes = panels(3, 2, height=2.5)
    log = _rover_log({"do": "lift_body", "height": 0.15}, {"do": "lift_body", "height": -0.08})
    axes[0].plot(log["t"], 1e3 * (log["z"] - log["z"][0]))
    axes[0].set(title="Body lift to +150 and -80 mm", ylabel="height, mm")
    log = _rover_log({"do": "lift_wheel", "wheel": "middle_left"}, {"do": "lower_wheel"})
    for wheel in ("middle_left", "front_left", "rear_left"):
        axes[1].plot(log["t"], by_wheel(log, "load")[wheel], label=wheel)
    axes[1].set(title="Wheel lift", ylabel="load, N")
    axes[1].legend(fontsize="small")
    log = _rover_log(
        {"do": "drive", "vy": 0.04, "seconds": 10}, {"do": "drive", "vx": 0.04, "seconds": 6}
    )
    axes[2].plot(log["t"], np.degrees(log["steer_front_left"]))
    axes[2].set(title="Crab, then straight: front left wheel", ylabel="steering, °")
    log = _rover_log({"do": "creep", "cycles": 3}, {"do": "creep", "cycles": -3})
    axes[3].plot(log["t"], log["x"])
    axes[3].set(title="Creep forward and back", ylabel="travel, m")
    axes[4].plot(log["t"], 1e3 * (log["z"] - log["z"][0]))
    axes[4].set(title="The body in that creep", ylabel="height, mm")
    costs = _period_costs()
    axes[5].plot(0.2 * np.arange(len(costs)), costs)
    axes[5].set(title="Cost of a 200 ms period of creep", ylabel="CPU, ms", ylim=(0, None))
    for axis in axes[-2:]:
        axis.set_xlabel("time, s")
    return figure


def suspension() -> "Figure":
    return drawing(RoverConfig().mechanism)


def teleop_forces() -> "Figure":
    figure, axes = panels(2, height=2.6, sharex=True)
    for axis, delay in zip(axes, (0, 4), strict=True):
        log = parse_scenario({"kind": "teleop", "delay": delay}).run().log
        for name, style, width in (
            ("virtual", "-", 3.5),
            ("master", "-", 1.0),
            ("slave", "--", 1.3),
        ):
            axis.plot(log["t"], log[f"{name}_force"], style, linewidth=width, label=name)
        axis.set(title=f"One-way delay of {delay} s", ylabel="force, N")
    axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes[1].set_xlabel("time, s")
    return figure


def climb(gait: str, slope_deg: float) -> float:
    """Return metres gained up the slope for each metre that the wheels roll, on average."""
    scenario = RoverScenario.from_file(config_folder() / "scenarios" / f"climb_{gait}.yaml")
    log = scenario.replace(terrain={"slope_deg": slope_deg}).run().log
    rows = log["step"] == log["step"][-1]
    rates = np.array([*by_wheel(log, "rate").values()])[:, rows]
    rolled = abs(rates).mean() * np.ptp(log["t"][rows])
    gained = (log["x"][rows][-1] - log["x"][rows][0]) / np.cos(np.radians(slope_deg))
    return float(gained / (rolled * scenario.rover.wheel_radius))


def creep_climb() -> "Figure":
    figure, (axis,) = panels(1, height=3.8)
    slopes = range(32)
    for gait in ("rolling", "creep"):
        axis.plot(slopes, [climb(gait, slope) for slope in slopes], "o-", markersize=4, label=gait)
    axis.axhline(0.1, color="gray", linestyle=":", label="90% slip")
    axis.set(
        xlabel="slope, °",
        ylabel="progress / rim travel",
        ylim=(-0.2, 1.1),
        title="Dry sand, Mars gravity",
    )
    axis.legend()
    return figure


FIGURES: dict[str, Callable[[], "Figure"]] = {
    "rover_modes.png": rover_modes,
    "suspension.png": suspension,
    "teleop_forces.png": teleop_forces,
    "creep_climb.png": creep_climb,
}
