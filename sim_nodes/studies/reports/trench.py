"""What an arm has dug: the ground from above, and its section along the tool's path."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.studies.reports.plots import panels
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.memory import RUT_CELL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARGIN = 0.4  # m around the tool's path
_MOST_CELLS = 600  # along a side of the map


def trench_map(terrain: Terrain, ground: Array, log: Mapping[str, Array]) -> "Figure":
    """Draw rows of (x, y, depth) around the tool's path in a log. A heap's depth is negative."""
    path = np.column_stack([log["tool_x"], log["tool_y"]])
    cell = RUT_CELL * np.ceil((np.ptp(path, axis=0).max() + 2 * _MARGIN) / _MOST_CELLS / RUT_CELL)
    corner = np.floor((path.min(axis=0) - _MARGIN) / cell) * cell
    shape = np.ceil((path.max(axis=0) + _MARGIN - corner) / cell).astype(int)
    cells = np.floor((ground[:, :2] - corner) / cell).astype(int)
    inside = ((cells >= 0) & (cells < shape)).all(axis=1)
    rise = np.zeros(shape)
    np.add.at(rise, tuple(cells[inside].T), -1e3 * ground[inside, 2] * (RUT_CELL / cell) ** 2)

    figure, (plan, section) = panels(2, height=3.0)
    most = max(abs(rise).max(), 1.0)
    (west, south), (east, north) = corner, corner + shape * cell
    image = plan.imshow(
        rise.T, "BrBG", vmin=-most, vmax=most, origin="lower", extent=(west, east, south, north)
    )
    figure.colorbar(image, label="change in height, mm", shrink=0.9)
    plan.plot(*path.T, "k", linewidth=1, marker="o", markevery=[0], markersize=4)
    plan.set(xlabel="east, m", ylabel="north, m", title="The ground, and the tool's path")
    plan.grid(False)

    along = int(np.ptp(path, axis=0).argmax())
    height = 1e3 * (log["tool_z"] - terrain.height(*path.T))
    deepest = np.floor((path[height.argmin()] - corner) / cell).astype(int)
    profile = rise.take(deepest[1 - along], axis=1 - along)
    edges = corner[along] + cell * np.arange(shape[along] + 1)
    floor = 1.3 * min(profile.min(), height.min(), -10.0)
    section.stairs(
        profile, edges, baseline=floor, fill=True, color="#d2a679", label="soil, at the end"
    )
    section.plot(path[:, along], height, "k", linewidth=1, label="the tool's tip")
    section.set(xlabel=("east, m", "north, m")[along], ylabel="above the first surface, mm")
    section.legend(fontsize="small")
    return figure
