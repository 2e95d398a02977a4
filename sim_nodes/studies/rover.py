"""`kind: rover`: a list of steps for one rover, or for each of several."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError, RefusedError, SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover import Rover, RoverConfig, World, modes
from sim_nodes.rover.config import Member
from sim_nodes.rover.readings import Pose, Wheels
from sim_nodes.rover.steps import AnyStep, Step, Timed
from sim_nodes.studies.report import curves, track_map
from sim_nodes.studies.results import MAX_ROWS, Result, Scenario, Summary, limit_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SLID = 1.0  # m that a rover may slide before its run counts as failed


def by_wheel(log: Mapping[str, Array], quantity: str, factor: float = 1.0) -> dict[str, Array]:
    prefix = f"{quantity}_"
    return {
        name.removeprefix(prefix): log[name] * factor for name in log if name.startswith(prefix)
    }


class _Driver:
    """Takes one rover through its steps. `due` is when it next has something to do."""

    def __init__(self, rover: Rover, steps: Sequence[Step], prefix: str) -> None:
        self.rover, self.prefix, self._steps = rover, prefix, steps
        self.index, self.due, self._least_scale = 0, 0.0, 1.0
        self._began = rover.time, rover.pose
        self._waits = self._run()

    def _run(self) -> Iterator[float]:
        rover = self.rover
        for index, step in enumerate(self._steps):
            self.index, began = index, (rover.time, rover.pose)
            if isinstance(step, Timed):
                step.command(rover)
                self._began = began
                yield step.seconds
                step.finish(rover)
            else:
                for _ in step.start(rover):
                    self._began = began
                    yield modes.PERIOD
        if len(rover.world.rovers) > 1:
            rover.stop()

    def act(self) -> None:
        self._least_scale = min(self._least_scale, self.rover.twist_scale)
        self.due = self.rover.time + next(self._waits, math.inf)

    @property
    def place(self) -> str:
        return (
            f"{self.prefix}steps[{self.index}] ({self._steps[self.index].do})"
            if self._steps
            else self.prefix
        )

    @property
    def columns(self) -> list[str]:
        wheels = (
            f"{quantity}_{wheel}" for quantity in Wheels._fields for wheel in self.rover.wheel_names
        )
        return [
            self.prefix + name for name in ("step", *Pose._fields, *wheels, "energy", "belly_force")
        ]

    def row(self) -> Array:
        rover = self.rover
        return np.concatenate(
            [(self.index, *rover.pose), *rover.wheels, (rover.energy, rover.belly_force)]
        )

    def summary(self) -> Summary:
        rover, (began, before) = self.rover, self._began
        pose, totals = rover.pose, rover.totals
        advance = (pose.x - before.x) * math.cos(before.yaw) + (pose.y - before.y) * math.sin(
            before.yaw
        )
        figures: Summary = {
            "x": pose.x,
            "y": pose.y,
            "yaw": pose.yaw,
            "distance": totals.distance,
            "last_step_speed": advance / (rover.time - began) if rover.time > began else 0.0,
            "mean_slip": totals.mean_slip,
            "max_sinkage": totals.max_sinkage,
            "max_tilt_deg": math.degrees(totals.max_tilt),
            "energy": rover.energy,
            "slid": totals.slid,
            "least_twist_scale": self._least_scale,
        }
        return {self.prefix + name: value for name, value in figures.items()}

    def mishap(self) -> str | None:
        who = self.prefix.rstrip("/") or "the rover"
        if (trouble := self.rover.trouble) and trouble != "sliding":
            return f"{who} ended {trouble}"
        if (slid := self.rover.totals.slid) > _SLID:
            return f"{who} slid {slid:.3g} m, with no wheel rolling that way"
        return None


class DrivenMember(Member):
    """One of several rovers in a scenario. They all begin their steps at time zero."""

    steps: tuple[AnyStep, ...] = Field((), description="each names what to `do`; then it parks")


class RoverScenario(Scenario, RoverConfig):
    """A rover carries out steps, one after another."""

    steps: tuple[AnyStep, ...] = Field((), description="each names what to `do`")
    rovers: dict[str, DrivenMember] = Field(  # type: ignore[assignment]
        {}, description="several, by name, in place of `rover`, `start` and `steps`"
    )
    log_every: float = number(0.1, 1e-4, 1e6, "between the log's rows, s")

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        self.refuse_both_kinds()
        members: Mapping[str, DrivenMember | Self]
        members = {f"rovers.{name}.": member for name, member in self.rovers.items()} or {"": self}
        if not any(member.steps for member in members.values()):
            raise InputError("steps: is missing, or empty")
        for place, member in members.items():
            limit_rows(sum(s.seconds for s in member.steps if isinstance(s, Timed)), self.log_every)
            mechanism = load_mechanism(member.rover)
            for index, step in enumerate(member.steps):
                try:
                    step.check(mechanism)
                except InputError as error:
                    raise InputError(f"{place}steps[{index}]: {error}") from None
        return self

    def _drivers(self) -> list[_Driver]:
        config = RoverConfig.model_construct(
            self.model_fields_set & set(RoverConfig.model_fields),
            **{key: getattr(self, key) for key in RoverConfig.model_fields},
        )
        if not self.rovers:
            return [_Driver(Rover(config), self.steps, "")]
        rovers = World(config).rovers
        return [
            _Driver(rovers[name], member.steps, f"{name}/") for name, member in self.rovers.items()
        ]

    def run(self) -> Result:
        drivers, error = self._drivers(), None
        world, acting = drivers[0].rover.world, drivers[0]
        every, rows = max(self.log_every, world.step), list[Array]()

        def record() -> None:
            rows.append(np.concatenate([[world.time], *(driver.row() for driver in drivers)]))

        record()
        try:
            while (acting := min(drivers, key=lambda driver: driver.due)).due < math.inf:
                while (due := len(rows) * every) <= acting.due + 1e-9:
                    if len(rows) > MAX_ROWS:
                        raise RefusedError(f"the log has reached {MAX_ROWS} rows: raise log_every")
                    world.advance_to(due)
                    record()
                world.advance_to(acting.due)
                acting.act()
        except RefusedError as stop:
            error = f"{acting.place}: {stop}"
        except KeyboardInterrupt:
            error = f"interrupted at {world.time:g} s"
        except SimulationError as stop:
            error = str(stop) if self.rovers else f"{acting.place}: {stop}"
        sound = all(np.isfinite(driver.row()).all() for driver in drivers)
        if world.time > rows[-1][0] and sound:
            record()
        result = Result.of(["t", *(name for driver in drivers for name in driver.columns)], rows)
        summary: Summary = {"seconds": world.time}
        for driver in drivers:
            summary |= driver.summary()
        errors = filter(None, (error, *(driver.mishap() for driver in drivers if sound)))
        return result.ending(summary, "; ".join(errors) or None)

    def notes(self, result: Result) -> list[str]:
        members = [member.rover for member in self.rovers.values()] or [self.rover]
        assumed = [note for rover in members for note in load_mechanism(rover).notes]
        scaled = [
            f"A twist was too fast for the motors, and was scaled to {share:.0%}."
            for name, share in result.summary.items()
            if name.endswith("least_twist_scale") and float(share or 0) < 0.99
        ]
        return list(dict.fromkeys([*assumed, *self.cautions, *scaled]))

    def plots(self, result: Result) -> list["Figure"]:
        terrain, logs = self.make_terrain(), {"track": result.log}
        if self.rovers:
            logs = {
                name: {
                    k.partition("/")[2]: v
                    for k, v in result.log.items()
                    if k.startswith(f"{name}/")
                }
                for name in self.rovers
            }
        figures = [
            track_map(
                terrain, {name: np.column_stack([log["x"], log["y"]]) for name, log in logs.items()}
            )
        ]
        for name, log in logs.items():
            groups = {
                "slip": {
                    wheel: slip.clip(-1, 1.5) for wheel, slip in by_wheel(log, "slip").items()
                },
                "sinkage, mm": by_wheel(log, "sinkage", 1e3),
                "load, N": by_wheel(log, "load"),
                "attitude, °": {angle: np.degrees(log[angle]) for angle in ("roll", "pitch")},
                "body above ground, m": {"": log["z"] - terrain.height(log["x"], log["y"])},
                "motors' work, J": {"": log["energy"]},
            }
            figures.append(curves(result.log["t"], groups))
            figures[-1].suptitle(name if self.rovers else "")
        return figures
