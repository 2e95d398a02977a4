"""`kind: teleop`: Chen and Huang's experiment: an operator presses a wall through a delay."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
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
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario, Summary, log_ticks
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


def chatter(forces: Array, press_period: float) -> float:
    """Return the greatest swing of a force that is given at each tick, N, or 0 if it is steady.

    A press has one peak, and its impact may add another. More than that is chatter. Peaks that
    stand out by under a tenth of the greatest do not count.
    """
    from scipy.signal import find_peaks

    peaks, found = find_peaks(forces, prominence=max(0.1 * forces.max(), _LEAST_SWING))
    presses = peaks // round(press_period / TICK)
    swings = [np.sort(found["prominences"][presses == press]) for press in np.unique(presses)]
    return float(max((each[-2] for each in swings if len(each) > 2), default=0.0))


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

    def _walls(self) -> tuple[Wall, Wall]:
        model = Wall(**self.material.model_dump(include={"mass", "damping", "stiffness"}))
        return model, model.replace(
            **(self.wall.model_dump(exclude_unset=True) if self.wall else {})
        )

    def _aim(self, t: float) -> float:
        return _HOVER - (_HOVER + self.press_depth) * math.sin(math.pi * t / self.press_period) ** 2

    def _desk(self, start: tuple[float, float, float], modelled: bool) -> DirectMaster:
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

    def run(self) -> Result:
        model, real = self._walls()
        predicting = self.feedback == "virtual"
        start = (0.0, 0.0, _HOVER)
        desk = self._desk(start, predicting)
        # What the model would give is logged even where the hand does not feel it.
        unfelt = None if predicting else self._desk(start, True).servo
        if unfelt:
            unfelt.coupling.put(np.array(start))
        master = desk.master
        guard = desk.servo.guard
        hold = desk.servo.coupling.hold
        slave = Slave(self.slave, real, model, start, self.seed)
        scheme = WallScheme(self, slave, predicting, -TICK)
        logged = set(log_ticks(self.seconds, self.log_every, TICK))
        log = Log(COLUMNS)
        tick_forces = np.zeros((max(logged) + 1, 2))
        cut = ""
        with log.until_stopped():
            for tick in range(max(logged) + 1):
                t = tick / round(1 / TICK)
                master.target[2] = self._aim(t)
                desk.tick(t)
                if unfelt:
                    unfelt.coupling.tick(guard.position, guard.velocity)
                virtual = float((unfelt or desk.servo).tool_force[2])
                if guard.state == ACTIVE:
                    scheme.order(t, hold.position, hold.velocity, virtual)
                scheme.advance_to(t)
                if report := scheme.newest_report(t):
                    if not predicting:
                        desk.outside_force[2] = report.force
                    elif self.slave.estimate:
                        desk.wall[:] = report.wall.row()
                tick_forces[tick] = master.force[2], slave.force
                if guard.state not in (ACTIVE, WAITING) and not cut:
                    cut = f"the safety layer cut the force at {t:g} s ({REASONS[guard.state]})"
                if tick in logged:
                    forces = virtual, master.force[2], slave.force
                    heights = master.position[2], slave.position[2]
                    log.add((t, *forces, *heights, *scheme.estimate.row()))
        result = Result(log.close(), {})
        errors = [log.error, cut]
        if not slave.estimator.has_met_wall:
            errors.append("the slave never met the wall, so it has no estimates")
            for name in COLUMNS[6:]:
                result.log[name][:] = math.nan
        swing = max(chatter(forces, self.press_period) for forces in tick_forces.T)
        if swing:
            errors.append(f"the force chatters by up to {swing:.3g} N")
        summary = self._summary(result) | {"chatter": swing} | scheme.link.figures()
        return result.ending(summary, "; ".join(filter(None, errors)) or None)

    def _summary(self, result: Result) -> Summary:
        log = result.log
        t = log["t"]
        virtual = log["virtual_force"]
        seen = t + self.mean_delay <= t[-1]
        peak = max(virtual.max(), 1e-9)
        gaps = {
            "master": log["master_force"] - virtual,
            "slave": (np.interp(t + self.mean_delay, t, log["slave_force"]) - virtual)[seen],
        }
        shares = {
            f"{name}_rms_share": np.sqrt(np.mean(g**2)) / peak if g.size else None
            for name, g in gaps.items()
        }
        peaks = {f"peak_{name}": log[name].max() for name in COLUMNS[1:4]}
        return peaks | shares | {name: log[name][-1] for name in COLUMNS[6:]}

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
