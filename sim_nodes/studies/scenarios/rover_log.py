"""What is logged, summed up and plotted of the rovers in a world, whatever drives them."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover import Rover, RoverConfig, World
from sim_nodes.rover.readings import Pose, Wheels
from sim_nodes.soil.cautions import speed_cautions
from sim_nodes.studies.reports.labels import rover_label, soil_label
from sim_nodes.studies.reports.page import Verdict
from sim_nodes.studies.reports.plots import curves, track_map
from sim_nodes.studies.reports.trench import trench_map
from sim_nodes.studies.scenarios.results import Result, Scenario, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Watch = Callable[[World, Callable[[], float]], None]
"""Is given a run's world before it starts, and its clock."""
_TOOL = [*(f"tool_{part}" for part in ("x", "y", "z", "fx", "fy", "fz")), "scooped_mass"]
_DIGGING = ("seconds", "max_tool_depth", "peak_tool_force", "scooped_mass")
_PARKED = 0.1  # m
_SLID = 1.0  # m that a rover may slide before its run counts as failed


def by_wheel(log: Mapping[str, Array], quantity: str, factor: float = 1.0) -> dict[str, Array]:
    prefix = f"{quantity}_"
    return {
        name.removeprefix(prefix): log[name] * factor for name in log if name.startswith(prefix)
    }


def describe_world(world: RoverConfig) -> str:
    """Return a world's rovers, soil, gravity and ground, in a line."""
    rovers = [member.rover for member in world.rovers.values()] or [world.rover]
    names = (f"{rover_label(each)} of {load_mechanism(each).mass:.3g} kg" for each in rovers)
    soil = soil_label(world.soil)
    terrain = world.terrain
    ground = terrain.file.name if terrain.file else f"hills of seed {terrain.seed}"
    if terrain.slope_deg is not None:
        ground = f"a slope of {terrain.slope_deg:g}°" if terrain.slope_deg else "level ground"
    return f"{', '.join(names)}, on {soil}, at {world.gravity:g} m/s², over {ground}"


def dug_ground(world: World) -> Array | None:
    """Return rows of (x, y, depth) for the soil that has been moved, if a rover has an arm."""
    armed = [rover for rover in world.rovers.values() if rover.mechanism.arm]
    return np.vstack([armed[0].ruts(), armed[0].heaps() * (1, 1, -1)]) if armed else None


class RoverLog:
    """One rover's part of the log and the summary."""

    def __init__(self, rover: Rover) -> None:
        self.rover = rover
        self.prefix = f"{rover.name}/" if rover.world.config.rovers else ""
        self.step = 0
        self._sky = rover.world.sky
        self.least_scale = 1.0
        self._deepest_tool = self._peak_tool_force = 0.0  # among the logged rows

    @property
    def columns(self) -> list[str]:
        rover = self.rover
        wheels = (f"{name}_{wheel}" for name in Wheels._fields for wheel in rover.wheel_names)
        names = ["step", *Pose._fields, *wheels, "energy", "belly_force"]
        if rover.mechanism.battery:
            names += ["battery_energy", "solar_power", "drawn_power"]
        if rover.mechanism.arm:
            names += _TOOL
        if self._sky.moves:
            names += ["sun_azimuth_deg", "sun_elevation_deg"]
        return [self.prefix + name for name in names]

    def row(self) -> Array:
        rover = self.rover
        parts: list[ArrayLike] = [
            (self.step, *rover.pose),
            *rover.wheels,
            (rover.energy, rover.belly_force),
        ]
        if power := rover.power:
            parts.append((power.stored, power.solar_power, power.drawn_power))
        if rover.mechanism.arm:
            tool = rover.tool
            depth = float(rover.terrain.height(*tool.position[:2])) - tool.position[2]
            self._deepest_tool = max(self._deepest_tool, depth)
            self._peak_tool_force = max(self._peak_tool_force, math.hypot(*tool.force))
            parts += [tool.position, tool.force, [tool.scooped_mass]]
        if self._sky.moves:
            sun = self._sky.sun(rover.time)
            parts.append(np.degrees([sun.azimuth, sun.elevation]))
        return np.concatenate(parts)

    def summary(self) -> Summary:
        rover = self.rover
        pose = rover.pose
        totals = rover.totals
        figures: Summary = {
            "x": pose.x,
            "y": pose.y,
            "yaw": pose.yaw,
            "distance": totals.distance,
            "last_step_speed": totals.ahead / rover.time if rover.time else 0.0,
            "mean_slip": totals.mean_slip,
            "max_sinkage": totals.max_sinkage,
            "max_tilt_deg": math.degrees(totals.max_tilt),
            "energy": rover.energy,
            "slid": totals.slid,
            "top_speed": totals.top_speed,
            "least_twist_scale": self.least_scale,
            "energy_per_metre": rover.energy / totals.distance if totals.distance > 0.1 else None,
            "peak_torque": totals.peak_torque,
            "drift": math.dist(rover.odometry[:2], pose[:2]),
        }
        if power := rover.power:
            figures |= {
                "battery_charge": power.charge,
                "motor_losses": power.losses,
                "solar_energy": power.sunlight,
            }
        if rover.mechanism.arm:
            figures["scooped_mass"] = rover.tool.scooped_mass
            figures["max_tool_depth"] = self._deepest_tool
            figures["peak_tool_force"] = self._peak_tool_force
        return {self.prefix + name: value for name, value in figures.items()}

    def mishap(self) -> str | None:
        who = self.prefix.rstrip("/") or "the rover"
        if (trouble := self.rover.trouble) and trouble != "sliding":
            return f"{who} ended {trouble}"
        if (slid := self.rover.totals.slid) > _SLID:
            return f"{who} slid {slid:.3g} m, with no wheel rolling that way"
        return None


class WorldScenario(Scenario, RoverConfig):
    """The base of the kinds that log whole rovers."""

    log_every: float = number(0.1, 1e-4, 1e6, "between the log's rows, s")

    HEADLINES: ClassVar[tuple[str, ...]] = (
        *("seconds", "distance", "mean_slip", "max_sinkage", "max_tilt_deg", "energy_per_metre"),
        *("peak_torque", "drift", "battery_charge"),
    )

    def headlines(self, result: Result) -> Summary:
        """A rover that dug and never drove has only its tool's figures."""
        summary = result.summary
        driving = any(
            key.endswith("energy_per_metre") and summary[key] is not None for key in summary
        )
        digging = any(key.endswith("peak_tool_force") for key in summary)
        names = (*_DIGGING, *(self.HEADLINES if driving or not digging else ("battery_charge",)))
        return {key: value for key, value in summary.items() if key.rpartition("/")[2] in names}

    @property
    def goal_points(self) -> list[tuple[float, float]]:
        return []

    def describe(self) -> str:
        return describe_world(self)

    def verdict(self, result: Result) -> Verdict:
        if result.error:
            return super().verdict(result)
        return Verdict("Reached its goal" if self.goal_points else "Finished", "", True)

    BAGS_AT_REST: ClassVar[bool] = True

    def run(self, watch: Watch | None = None) -> Result:
        raise NotImplementedError

    def run_into_bag(self, folder: Path) -> Result:
        from sim_nodes.telemetry.bag import Bag

        with Bag(folder, self.BAGS_AT_REST) as bag:
            return self.run(bag.watch)

    def notes(self, result: Result) -> list[str]:
        members = [member.rover for member in self.rovers.values()] or [self.rover]
        assumed = [note for rover in members for note in load_mechanism(rover).notes]
        scaled = [
            f"A twist was too fast for the motors, and was scaled to {share:.0%}."
            for name, share in result.summary.items()
            if name.endswith("least_twist_scale") and float(share or 0) < 0.99
        ]
        speeds = [float(v or 0) for name, v in result.summary.items() if name.endswith("top_speed")]
        fast = speed_cautions(max(speeds, default=0.0))
        return list(dict.fromkeys([*assumed, *self.cautions, *fast, *scaled]))

    def plots(self, result: Result) -> list["Figure"]:
        terrain = self.make_terrain()
        logs = {"track": result.log}
        if self.rovers:
            logs = {
                name: {
                    k.partition("/")[2]: v
                    for k, v in result.log.items()
                    if k.startswith(f"{name}/")
                }
                for name in self.rovers
            }
        tracks = {name: np.column_stack([log["x"], log["y"]]) for name, log in logs.items()}
        parked = all(np.ptp(track, axis=0).max() < _PARKED for track in tracks.values())
        figures = [
            trench_map(terrain, result.ground, log)
            for log in logs.values()
            if "tool_x" in log and result.ground is not None
        ]
        if not (figures and parked):
            figures.append(track_map(terrain, tracks, self.goal_points))
        for name, log in logs.items():
            groups = {
                "slip": by_wheel(log, "slip"),
                "sinkage, mm": by_wheel(log, "sinkage", 1e3),
                "load, N": by_wheel(log, "load"),
                "attitude, °": {angle: np.degrees(log[angle]) for angle in ("roll", "pitch")},
                "body above ground, m": {"": log["z"] - terrain.height(log["x"], log["y"])},
                "motors' work, J": {"": log["energy"]},
            }
            if "tool_x" in log:
                ground = terrain.height(log["tool_x"], log["tool_y"])
                groups = {
                    "tool's depth, mm": {"": 1e3 * (ground - log["tool_z"])},
                    "force on the tool, N": {axis: log[f"tool_f{axis}"] for axis in "xyz"},
                    "in the scoop, kg": {"": log["scooped_mass"]},
                } | ({} if parked else groups)
            if "battery_energy" in log:
                groups["power, W"] = {kind: log[f"{kind}_power"] for kind in ("solar", "drawn")}
                groups["battery, W h"] = {"": log["battery_energy"] / 3600}
            figures.append(curves(result.log["t"], groups))
            figures[-1].suptitle(name if self.rovers else "")
        return figures
