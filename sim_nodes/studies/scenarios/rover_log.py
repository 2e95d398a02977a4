"""What is logged, summed up and plotted of the rovers in a world, whatever drives them."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.model import compile_model
from sim_nodes.rover.readings import Pose, Wheels
from sim_nodes.soil.cautions import band_sentence, speed_cautions
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.reports.labels import rover_label, soil_label
from sim_nodes.studies.reports.plots import curves, track_map
from sim_nodes.studies.reports.trench import trench_map
from sim_nodes.studies.results import Result, Summary
from sim_nodes.studies.runner import Scenario
from sim_nodes.thermal.ground import GroundTemperature, has_temperature

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOOL = [*(f"tool_{part}" for part in ("x", "y", "z", "fx", "fy", "fz")), "scooped_mass"]
_DIGGING = ("seconds", "max_tool_depth", "peak_tool_force", "scooped_mass")
JUDGED_BY = (
    "By its true state, no rover overturned, stuck, ran away, slid 1 m, spun out or ran flat."
)

_PARKED = 0.1  # m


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


class RoverLog:
    """One rover's part of the log and the summary."""

    def __init__(self, rover: Rover) -> None:
        self.rover = rover
        self.prefix = f"{rover.name}/" if rover.world.config.rovers else ""
        self.step = 0
        self._sky = rover.world.sky
        self.least_scale = 1.0
        self.ground = GroundTemperature(self._sky) if has_temperature(self._sky) else None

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
        if self.ground:
            names += ["ground_temperature"]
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
            parts += [tool.position, tool.force, [tool.scooped_mass]]
        if self._sky.moves:
            sun = self._sky.sun(rover.time)
            parts.append(np.degrees([sun.azimuth, sun.elevation]))
        if self.ground:
            x, y = np.nan_to_num(rover.pose[:2]).tolist()
            parts.append([self.ground.at(x, y, rover.time)])
        return np.concatenate(parts)

    def figures(self) -> dict[str, float | None]:
        rover = self.rover
        pose = rover.pose
        totals = rover.totals
        figures: dict[str, float | None] = {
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
            "max_sideslip_deg": math.degrees(totals.max_sideslip),
            "least_twist_scale": self.least_scale,
            "energy_per_metre": rover.energy / totals.distance if totals.distance > 0.1 else None,
            "peak_torque": totals.peak_torque,
            "drift": math.dist(rover.odometry[:2], pose[:2]),
        }
        if power := rover.power:
            figures |= {
                "battery_charge": power.charge,
                "least_charge": power.least_charge,
                "motor_losses": power.losses,
                "solar_energy": power.sunlight,
            }
        if rover.mechanism.arm:
            figures["scooped_mass"] = rover.tool.scooped_mass
            figures["max_tool_depth"] = totals.max_tool_depth
            figures["peak_tool_force"] = totals.peak_tool_force
        return {self.prefix + name: value for name, value in figures.items()}


class WorldEpisode(Episode):
    """The rovers of a world, whatever commands them. Each is judged at every time step."""

    def __init__(self, config: RoverConfig) -> None:
        self.executor = executor = CommandExecutor(config)
        executor.start_judging()
        self.world = executor.world
        self.tick = executor.world.step
        self.rovers = [RoverLog(rover) for rover in executor.world.rovers.values()]
        self.columns = ["t", *(name for rover in self.rovers for name in rover.columns)]

    @property
    def time(self) -> float:
        return self.executor.time

    def row(self) -> Array | None:
        row = np.concatenate([[self.time], *(rover.row() for rover in self.rovers)])
        return row if np.isfinite(row).all() else None

    def figures(self) -> dict[str, float | None]:
        figures: dict[str, float | None] = {"seconds": self.time}
        for log, judge in zip(self.rovers, self.executor.judges.values(), strict=True):
            figures |= log.figures()
            for name in ("stopping_distance", "goal_error"):
                if (value := getattr(judge.progress, name)) is not None:
                    figures[log.prefix + name] = value
        return figures

    def findings(self, finished: bool) -> list[Finding]:
        return self.executor.findings()

    def extras(self) -> dict[str, object]:
        armed = [log.rover for log in self.rovers if log.rover.mechanism.arm]
        if not armed:
            return {}
        return {"ground": np.vstack([armed[0].ruts(), armed[0].heaps() * (1, 1, -1)])}


class WorldScenario(Scenario, RoverConfig):
    """The base of the kinds that log whole rovers."""

    log_every: float = number(0.1, 1e-4, 1e6, "between the log's rows, s")

    HEADLINES: ClassVar[tuple[str, ...]] = (
        *("seconds", "distance", "mean_slip", "max_sinkage", "max_tilt_deg", "energy_per_metre"),
        *("peak_torque", "drift", "battery_charge", "stopping_distance", "goal_error"),
    )
    BAG: ClassVar[str | None] = "always"

    def headlines(self, result: Result) -> Summary:
        """A rover that dug and never drove has only its tool's figures."""
        summary = result.figures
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

    def success(self, result: Result) -> tuple[str, str]:
        return "Reached its goal" if self.goal_points else "Finished", JUDGED_BY

    def notes(self, result: Result) -> list[str]:
        members = [member.rover for member in self.rovers.values()] or [self.rover]
        models = [compile_model(self, load_mechanism(rover)) for rover in members]
        assumed = [note for model in models for note in (*model.mechanism.notes, *model.notes)]
        scaled = [
            f"A twist was too fast for the motors, and was scaled to {share:.0%}."
            for name, share in result.figures.items()
            if name.endswith("least_twist_scale") and float(share or 0) < 0.99
        ]
        speeds = [float(v or 0) for name, v in result.figures.items() if name.endswith("top_speed")]
        fast = speed_cautions(max(speeds, default=0.0))
        band = band_sentence(self.band(max(speeds, default=0.0)), self.model)
        return list(dict.fromkeys([band, *assumed, *self.cautions, *fast, *scaled]))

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
