"""The demo's page."""

import math
from collections.abc import Mapping

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.rover import WHEELS
from sim_nodes.studies.reports.page import Figures, Part, Verdict
from sim_nodes.studies.reports.plots import panels, track_map
from sim_nodes.terrain import Terrain

# Each panel's topics, with a name for each of their columns.
_PANELS: dict[str, dict[str, tuple[str, ...]]] = {
    "slip": {"rover/slip": WHEELS},
    "sinkage, mm": {"rover/sinkage": WHEELS},
    "contact force, N": {"haptic/force": ("x", "y", "z")},
    "pendulum energy, J": {
        "pendulum/kinetic_energy": ("kinetic",),
        "pendulum/potential_energy": ("potential",),
        "pendulum/energy": ("total",),
    },
}


def _curves(log: Mapping[str, Array]) -> Part:
    figure, axes = panels(len(_PANELS), sharex=True)
    for axis, (label, topics) in zip(axes, _PANELS.items(), strict=True):
        for topic, names in topics.items():
            for name, values in zip(names, log[topic][:, 1:].T, strict=True):
                axis.plot(log[topic][:, 0], values, label=name, linewidth=1.2)
        axis.set_ylabel(label)
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    axes[-1].set_xlabel("simulated time, s")
    return figure


def demo_report(log: Mapping[str, Array], terrain: Terrain, servo_rate: float) -> list[Part]:
    """Return the page's parts. `log` has rows for each topic: the time, and then its values."""
    values = {topic: rows[:, 1:] for topic, rows in log.items()}
    track = values["rover/ground_truth"]
    odometry = values["odom"]
    figures = [
        ("simulated time, s", log["rover/ground_truth"][-1, 0]),
        ("distance driven, m", np.hypot(*np.diff(track, axis=0).T).sum()),
        ("odometry's drift, m", math.dist(track[-1], odometry[-1])),
        ("greatest sinkage, mm", values["rover/sinkage"].max()),
        ("greatest contact force, N", np.linalg.norm(values["haptic/force"], axis=1).max()),
        ("servo rate, Hz", servo_rate),
        ("change of the pendulum's energy, J", np.ptp(values["pendulum/energy"])),
    ]
    return [
        Verdict("Finished", "", True),
        Figures(dict(figures)),
        track_map(terrain, {"true track": track, "odometry": odometry}),
        _curves(log),
    ]
