"""`sim-nodes characterise`: what a controller lets the hand feel, and a device's stable walls."""

from pathlib import Path

import numpy as np

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.tables import write_table
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.profile import Ratings
from sim_nodes.studies.reports.page import Folded, Part, write_report
from sim_nodes.studies.reports.plots import panels
from sim_nodes.teleop.controllers.names import controller_name
from sim_nodes.teleop.manipulation import ManipulationConfig
from sim_nodes.teleop.measures import respond, stiffest_passive_walls, stiffest_walls

FILES = ("impedance.csv", "stability.csv", "report.html")
FREQUENCIES = (0.3, 0.7, 1.3, 2.3, 4.7, 9.7, 19.7)  # Hz, unlike the echoes of a round delay
_RESPONSE = ("hertz", "touching", "impedance", "phase_deg", "master_energy", "slave_energy")
_TITLES = ("Hz", "touching", "impedance, N s/m", "phase, °", "work on the hand, J", "on the arm, J")


class Characteristics:
    """`mass` and `friction` are the device's own, in kg and N s/m, as `measured` or given."""

    def __init__(
        self,
        config: ManipulationConfig,
        master: Ratings,
        mass: float,
        friction: float,
        measured: bool,
    ) -> None:
        if friction <= 0:
            raise RefusedError("no friction could be measured, so no wall is known to be passive")
        self._about = (
            f"The controller {controller_name(config.controller)} through {config.delay:g} s of "
            "delay, and a "
            f"device {'measured' if measured else 'taken'} to have {mass:.3g} kg and "
            f"{friction:.3g} N s/m of friction"
        )
        self.responses: list[tuple[float, ...]] = []
        for touching in (False, True):
            for hertz in FREQUENCIES:
                impedance, *energies = respond(config, master, hertz, touching)
                phase = float(np.angle(impedance, deg=True))
                self.responses.append((hertz, int(touching), abs(impedance), phase, *energies))
        dampings = np.linspace(0, friction, 11)
        found = stiffest_walls(mass, friction, dampings.tolist())
        passive = stiffest_passive_walls(friction, dampings.tolist())
        self.walls = np.column_stack([dampings, found, passive, 2 * (friction - dampings) / TICK])

    def save(self, folder: Path, title: str) -> None:
        write_table(folder / "impedance.csv", _RESPONSE, self.responses)
        columns = ("damping", "stable_with_a_spring", "passive", "colgate_bound")
        write_table(folder / "stability.csv", columns, self.walls.tolist())
        figure, (felt, stable) = panels(1, 2, height=3.2)
        rows = np.array(self.responses)
        for touching, name in enumerate(("in free space", "on a rigid surface")):
            own = rows[rows[:, 1] == touching]
            felt.loglog(own[:, 0], np.maximum(own[:, 2], 1e-3), "o-", label=name)
        felt.set(xlabel="frequency, Hz", ylabel="transmitted impedance, N s/m")
        damping, found, passive, bound = self.walls.T
        stable.fill_between(damping, found, alpha=0.3, label="stable with a springy grip")
        stable.fill_between(damping, passive, alpha=0.3, label="passive: stable with any")
        stable.plot(damping, bound, "k--", label="Colgate's b > KT/2 + B")
        stable.set(xlabel="wall's damping B, N s/m", ylabel="its stiffness K, N/m")
        for axis in (felt, stable):
            axis.legend(frameon=False)
        made = (rows[:, 4] + rows[:, 5]).max()
        parts: list[Part] = [
            figure,
            "Forces and energies are at the tool's scale. A transparent link has a low impedance "
            "in free space, and a high one on the surface.",
            f"It gave out up to {made:.3g} J more than it took."
            if made > 0
            else "In every trial it gave out less energy than it took.",
            Folded("Each trial", [_TITLES, *self.responses]),
        ]
        write_report(folder / "report.html", title, parts, self._about)
