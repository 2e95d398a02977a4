"""`kind: teleop`: Chen and Huang's experiment: an operator presses a wall through a delay."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.sources import Box
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.haptics.rendering.slave import Slave, SlaveConfig, Wall
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import Profile, Ratings
from sim_nodes.master.safety import ACTIVE, REASONS, WAITING
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.episode import Episode, TickedEpisode
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.teleop.link import LinkConfig
from sim_nodes.teleop.wall import WallScheme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("t", "virtual_force", "master_force", "slave_force", "master_z", "slave_z"),
    *("wall_height", "wall_mass", "wall_damping", "wall_stiffness"),
)
_HOVER = 0.008  # m above the modelled wall
_LEAST_SWING = 0.3  # N: less is the force sensor's noise


def chatter(forces: Array, press_period: float) -> tuple[float, float]:
    """Return the greatest swing of a force that is given at each tick, N, and when it first shook.

    A press has one peak, and its impact may add another. More than that is chatter. Peaks that
    stand out by under a tenth of the greatest do not count. A steady force gives (0, infinity).
    """
    from scipy.signal import find_peaks

    peaks, found = find_peaks(forces, prominence=max(0.1 * forces.max(), _LEAST_SWING))
    presses = peaks // round(press_period / TICK)
    shaking = [presses == press for press in np.unique(presses) if (presses == press).sum() > 2]
    swing = max((np.sort(found["prominences"][press])[-2] for press in shaking), default=0.0)
    return float(swing), float(peaks[shaking[0]][0] * TICK) if shaking else math.inf


class _Presses(TickedEpisode):
    columns = COLUMNS

    def __init__(self, scenario: "TeleopScenario") -> None:
        super().__init__(TICK, scenario.seconds)
        self._scenario = scenario
        model, real = scenario.walls()
        self._predicting = predicting = scenario.feedback == "virtual"
        start = (0.0, 0.0, _HOVER)
        self._desk = scenario.desk(start, predicting)
        # What the model would give is logged even where the hand does not feel it.
        self._unfelt = None if predicting else scenario.desk(start, True).servo
        if self._unfelt:
            self._unfelt.coupling.put(np.array(start))
        self._slave = Slave(scenario.slave, real, model, start, scenario.seed)
        self._scheme = WallScheme(scenario, self._slave, predicting, -TICK)
        self._history = np.zeros((round(scenario.seconds / TICK) + 1, 3))
        self._cuts: list[Finding] = []
        self._run_tick(0)

    def _run_tick(self, tick: int) -> None:
        t = tick / round(1 / TICK)
        desk = self._desk
        scheme = self._scheme
        guard = desk.servo.guard
        hold = desk.servo.coupling.hold
        desk.master.target[2] = self._scenario.aim(t)
        desk.tick(t)
        if self._unfelt:
            self._unfelt.coupling.tick(guard.position, guard.velocity)
        virtual = float((self._unfelt or desk.servo).tool_force[2])
        if guard.state == ACTIVE:
            scheme.order(t, hold.position, hold.velocity, virtual)
        scheme.advance_to(t)
        if report := scheme.newest_report(t):
            if not self._predicting:
                desk.outside_force[2] = report.force
            elif self._scenario.slave.estimate:
                desk.wall[:] = report.wall.row()
        self._history[tick] = virtual, desk.master.force[2], self._slave.force
        if guard.state not in (ACTIVE, WAITING) and not self._cuts:
            message = f"the safety layer cut the force at {t:g} s ({REASONS[guard.state]})"
            self._cuts.append(Finding(Reason.FORCE_CUT, message, t, tuple(desk.master.position)))

    def step(self) -> bool:
        self._run_tick(self.ticks + 1)
        return True

    def row(self) -> list[float]:
        heights = self._desk.master.position[2], self._slave.position[2]
        return [self.time, *self._history[self.ticks], *heights, *self._scheme.estimate.row()]

    def _chatter(self) -> tuple[float, float]:
        period = self._scenario.press_period
        swings, onsets = np.transpose([chatter(f, period) for f in self._forces[1:]])
        return swings.max(), onsets.min()

    @property
    def _forces(self) -> Array:
        """The model's, the master's and the slave's, at every tick so far."""
        return self._history[: self.ticks + 1].T

    def figures(self) -> dict[str, float | None]:
        virtual, master, slave = self._forces
        lag = round(self._scenario.mean_delay / TICK)
        gaps = {"master": master - virtual, "slave": slave[lag:] - virtual[: len(slave[lag:])]}
        peak = max(virtual.max(), 1e-9)
        figures: dict[str, float | None] = {
            f"peak_{name}": forces.max()
            for name, forces in zip(COLUMNS[1:4], self._forces, strict=True)
        }
        for name, gap in gaps.items():
            figures[f"{name}_rms_share"] = np.sqrt(np.mean(gap**2)) / peak if gap.size else None
        met = self._slave.estimator.has_met_wall
        for name, value in zip(COLUMNS[6:], self._scheme.estimate.row(), strict=True):
            figures[name] = value if met else None
        return figures | {"chatter": self._chatter()[0]} | self._scheme.link.figures()

    def findings(self, finished: bool) -> Iterator[Finding]:
        yield from self._cuts
        place = tuple(self._slave.position)
        swing, onset = self._chatter()
        if swing:
            yield Finding(Reason.CHATTER, f"the force chatters by up to {swing:.3g} N", onset)
        if finished and not self._slave.estimator.has_met_wall:
            message = "the slave never met the wall, so it has no estimates"
            yield Finding(Reason.NO_CONTACT, message, self.time, place)

    def unknown_columns(self) -> tuple[str, ...]:
        return () if self._slave.estimator.has_met_wall else COLUMNS[6:]


class TeleopScenario(Scenario, LinkConfig):
    """An operator presses a level wall, modelled at height 0, again and again."""

    feedback: Literal["virtual", "direct"] = Field(
        "virtual", description="the model's force at once, or the slave's a round trip late"
    )
    material: Material = Field(Material(), description="of the modelled wall")
    wall: Wall | None = Field(None, description="the real wall; what it leaves out is as modelled")
    master: Ratings = Field(
        Ratings(max_force=40, stiffness=8000, damping=30), description="its ratings"
    )
    hand: Hand = Field(
        Hand(stiffness=2000, damping=40, encoder_step=2e-6), description="the operator's"
    )
    slave: SlaveConfig = Field(SlaveConfig(), description="the remote arm")
    press_depth: float = number(0.015, 0, 0.1, "how far below the wall the hand aims, m")
    press_period: float = number(6.0, 0.5, 1e3, "from one press to the next, s")
    seconds: float = number(25.0, 0, 900, "of the run, s")
    log_every: float = number(0.01, TICK, 1e3, "between the log's rows, s")

    def walls(self) -> tuple[Wall, Wall]:
        model = Wall(**self.material.model_dump(include={"mass", "damping", "stiffness"}))
        return model, model.replace(
            **(self.wall.model_dump(exclude_unset=True) if self.wall else {})
        )

    def aim(self, t: float) -> float:
        return _HOVER - (_HOVER + self.press_depth) * math.sin(math.pi * t / self.press_period) ** 2

    def desk(self, start: tuple[float, float, float], modelled: bool) -> DirectMaster:
        slab = SceneObject(
            box=Box(size=(0.2, 0.2, 0.1)),
            position=(0, 0, -0.05),
            resolution=0.01,
            material=self.material,
        )
        device = {"protocol": "sim_nodes", "reach": 2, "resolution": self.hand.encoder_step}
        profile = Profile.parse(device | self.master.model_dump())
        scene = pack_scene([slab] if modelled else [])
        return DirectMaster(Setup(profile, None, polyhedra([]), self.hand), Stage(scene), start)

    def build(self) -> Episode:
        return _Presses(self)

    def success(self, result: Result) -> tuple[str, str]:
        return "Finished", "The slave met the wall, and no force chattered or was cut."

    def describe(self) -> str:
        return f"A wall is pressed through {self.delay:g} s of delay, with {self.feedback} feedback"

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        groups = {
            "force, N": {name: log[f"{name}_force"] for name in ("virtual", "master", "slave")},
            "height, mm": {
                name: 1e3 * log[name] for name in ("master_z", "slave_z", "wall_height")
            },
            "estimated stiffness, N/m": {"": log["wall_stiffness"]},
        }
        return [curves(log["t"], groups)]
