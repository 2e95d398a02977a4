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
from sim_nodes.haptics.rendering.coupling import VirtualCoupling
from sim_nodes.haptics.rendering.slave import Slave, SlaveConfig, Target, Wall
from sim_nodes.master.profile import Profile, Ratings
from sim_nodes.master.safety import ACTIVE, REASONS, WAITING, Guard
from sim_nodes.master.simulated import Hand, SimulatedMaster
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario, Summary, log_ticks
from sim_nodes.teleop.link import DelayedLink, LinkConfig

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("t", "virtual_force", "master_force", "slave_force", "master_z", "slave_z"),
    *("wall_height", "wall_mass", "wall_damping", "wall_stiffness"),
)
_HOVER = 0.008  # m above the modelled wall
_ESTIMATE_EVERY = 50  # ticks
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

    def _virtual_wall(self, start: Array) -> VirtualCoupling:
        slab = SceneObject(
            box=Box(size=(0.2, 0.2, 0.1)),
            position=(0, 0, -0.05),
            resolution=0.01,
            material=self.material,
        )
        ratings = self.master.stiffness, self.master.damping
        coupling = VirtualCoupling(pack_scene([slab]), polyhedra([]), *ratings)
        coupling.put(start)
        return coupling

    def run(self) -> Result:
        model, real = self._walls()
        predicting = self.feedback == "virtual"
        start = np.array([0, 0, _HOVER])
        coupling = self._virtual_wall(start)
        master = SimulatedMaster(self.hand, self.master.max_force, start.tolist())
        device = {"protocol": "sim_nodes", "reach": 2, "resolution": self.hand.encoder_step}
        guard = Guard(Profile.parse(device | self.master.model_dump()))
        slave = Slave(self.slave, real, model, start, self.seed)
        link: DelayedLink[Target, tuple[float, Wall]] = DelayedLink(self)
        logged = set(log_ticks(self.seconds, self.log_every, TICK))
        log = Log(COLUMNS)
        reported = 0.0
        known = model
        estimate = model
        tick_forces = np.zeros((max(logged) + 1, 2))
        cut = ""
        with log.until_stopped():
            for tick in range(max(logged) + 1):
                t = tick / round(1 / TICK)
                guard.observe(t, master.encoders())
                master.target[2] = self._aim(t)
                master.tick()  # with the last force, as a device does while the host computes
                if predicting and self.slave.estimate:
                    coupling.follow_wall(*known.row())
                felt = coupling.tick(guard.position, guard.velocity)
                hold = coupling.hold
                virtual = float(hold["force"][2])
                if predicting:
                    link.outward.send(
                        t, Target(hold["position"].copy(), hold["velocity"].copy(), virtual)
                    )
                else:
                    link.outward.send(t, Target(guard.position.copy(), guard.velocity.copy(), None))
                    felt = np.array([0, 0, reported])
                master.set_force(guard.limit(t, felt, coupling.touching, False))

                for target in link.outward.receive(t):
                    slave.command(target)
                slave.tick()
                estimate = slave.estimator.wall if tick % _ESTIMATE_EVERY == 0 else estimate
                link.back.send(t, (slave.force, estimate))
                reported, known = (link.back.receive(t) or [(reported, known)])[-1]
                tick_forces[tick] = master.force[2], slave.force
                if guard.state not in (ACTIVE, WAITING) and not cut:
                    cut = f"the safety layer cut the force at {t:g} s ({REASONS[guard.state]})"
                if tick in logged:
                    forces = virtual, master.force[2], slave.force
                    log.add((t, *forces, master.position[2], slave.position[2], *estimate.row()))
        result = Result(log.close(), {})
        errors = [log.error, cut]
        if not slave.estimator.has_met_wall:
            errors.append("the slave never met the wall, so it has no estimates")
            for name in COLUMNS[6:]:
                result.log[name][:] = math.nan
        swing = max(chatter(forces, self.press_period) for forces in tick_forces.T)
        if swing:
            errors.append(f"the force chatters by up to {swing:.3g} N")
        summary = self._summary(result) | {"chatter": swing} | link.figures()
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
