"""`kind: teleop`: Chen and Huang's experiment: an operator presses a wall through a delay."""

import math
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.haptics import Material, SceneObject
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.material import Wall
from sim_nodes.haptics.geometry.sources import Box
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master.profile import Profile, Ratings
from sim_nodes.master.simulated import Hand
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.studies.scenarios.bilateral import BilateralEpisode
from sim_nodes.teleop.controllers.names import (
    BY_FEEDBACK,
    CHOICES,
    DEFAULT,
    ControllerChoice,
    controller_name,
    with_margin,
)
from sim_nodes.teleop.link import LinkConfig
from sim_nodes.teleop.loop import BilateralLoop
from sim_nodes.teleop.models.octree import Model, OctreeModel, WallModel
from sim_nodes.teleop.remote import LoopRemote
from sim_nodes.teleop.slaves.wall import SlaveConfig, WallSlave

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


class _Presses(BilateralEpisode):
    columns = COLUMNS

    def __init__(self, scenario: "TeleopScenario") -> None:
        self._scenario = scenario
        believed, real = scenario.walls()
        device = {"protocol": "sim_nodes", "reach": 2, "resolution": scenario.hand.encoder_step}
        profile = Profile.parse(device | scenario.master.model_dump())
        slab = Box(size=(0.2, 0.2, 0.1))
        wall = SceneObject(
            box=slab, position=(0, 0, -0.05), resolution=0.01, material=scenario.material
        )

        def model() -> Model:
            kind = WallModel if scenario.slave.estimate else OctreeModel
            return kind(pack_scene([wall]), polyhedra([]), scenario.master)

        controller = with_margin(
            scenario.controller or BY_FEEDBACK[scenario.feedback], scenario.slave.force_margin
        )
        foreseen = controller_name(controller) == DEFAULT
        start = np.array([0.0, 0.0, _HOVER])
        self._wall = slave = WallSlave(
            scenario.slave, real, believed, start, scenario.seed, foreseen
        )
        limit = scenario.slave.force_limit
        loop = BilateralLoop(scenario, controller, slave, model, scenario.master, limit)
        super().__init__(LoopRemote(loop), profile, scenario.hand, TICK, scenario.seconds)
        # What the model would give is logged even where the hand does not feel it.
        self._unfelt = None if loop.master.models else model()
        if self._unfelt:
            self._unfelt.put(start)
        self._virtual: list[float] = []
        self.step_at(0.0)

    def step_at(self, t: float) -> None:
        desk = self.desk
        desk.master.target[2] = self._scenario.aim(t) - _HOVER
        self.run_tick()
        if self._unfelt:
            self._unfelt.step(self.remote.cursor[:3], desk.servo.guard.velocity)
        model = self._unfelt or self.remote.loop.master.models[0]
        assert isinstance(model, OctreeModel)
        self._virtual.append(float(model.coupling.hold.force[2]) * model.coupling.touching)

    def step(self) -> bool:
        self.step_at((self.ticks + 1) * TICK)
        return True

    def row(self) -> list[float]:
        forces = self._virtual[-1], self.felt[2], self.slave.force[2]
        heights = self.desk.master.position[2] + _HOVER, self.slave.pose[2]
        return [self.time, *forces, *heights, *self._wall.estimate]

    def _chatter(self) -> tuple[float, float]:
        period = self._scenario.press_period
        swings, onsets = np.transpose([chatter(f[:, 2], period) for f in self.forces])
        return swings.max(), onsets.min()

    def figures(self) -> dict[str, float | None]:
        master, slave = self.forces[..., 2]
        virtual = np.array(self._virtual[: len(master)])
        lag = round(self._scenario.mean_delay / TICK)
        gaps = {"master": master - virtual, "slave": slave[lag:] - virtual[: len(slave[lag:])]}
        peak = max(virtual.max(), 1e-9)
        figures: dict[str, float | None] = {
            f"peak_{name}": forces.max()
            for name, forces in zip(COLUMNS[1:4], (virtual, master, slave), strict=True)
        }
        for name, gap in gaps.items():
            figures[f"{name}_rms_share"] = np.sqrt(np.mean(gap**2)) / peak if gap.size else None
        met = self._wall.estimator.has_met_wall
        for name, value in zip(COLUMNS[6:], self._wall.estimate, strict=True):
            figures[name] = value if met else None
        return figures | {"chatter": self._chatter()[0]} | super().figures()

    def findings(self, finished: bool) -> list[Finding]:
        found = super().findings(finished)
        swing, onset = self._chatter()
        if swing:
            found.append(
                Finding(Reason.CHATTER, f"the force chatters by up to {swing:.3g} N", onset)
            )
        if finished and not self._wall.estimator.has_met_wall:
            message = "the slave never met the wall, so it has no estimates"
            found.append(Finding(Reason.NO_CONTACT, message, self.time, (*self.slave.pose[:3],)))
        return found

    def unknown_columns(self) -> tuple[str, ...]:
        return () if self._wall.estimator.has_met_wall else COLUMNS[6:]


class TeleopScenario(Scenario, LinkConfig):
    """An operator presses a level wall, modelled at height 0, again and again."""

    feedback: Literal["virtual", "direct"] = Field(
        "virtual", description="the model's force at once, or the slave's a round trip late"
    )
    controller: ControllerChoice | None = Field(None, description=f"in place of that: {CHOICES}")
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

    BAG: ClassVar[str | None] = "always"

    def walls(self) -> tuple[Wall, Wall]:
        model = Wall(**self.material.model_dump(include={"mass", "damping", "stiffness"}))
        return model, model.replace(
            **(self.wall.model_dump(exclude_unset=True) if self.wall else {})
        )

    def aim(self, t: float) -> float:
        return _HOVER - (_HOVER + self.press_depth) * math.sin(math.pi * t / self.press_period) ** 2

    def build(self) -> Episode:
        return _Presses(self)

    def success(self, result: Result) -> tuple[str, str]:
        return "Finished", "The slave met the wall, and no force chattered or was cut."

    def describe(self) -> str:
        how = controller_name(self.controller) if self.controller else f"{self.feedback} feedback"
        return f"A wall is pressed through {self.delay:g} s of delay, with {how}"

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
