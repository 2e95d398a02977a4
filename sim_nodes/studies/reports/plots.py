"""The plots that reports share."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.terrain import Terrain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRACKS = ("#0b57d0", "w", "#0a8", "#d6336c", "#ffd43b")


def panels(
    rows: int, columns: int = 1, height: float = 2.3, width: float = 9.5, **options: Any
) -> tuple["Figure", list[Any]]:
    """Return a figure, as wide as a page unless told, and its axes in reading order."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height * rows + 0.5), dpi=100, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.tick_params(labelbottom=True)  # a shared axis may be screens away
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def curves(
    x: Array, groups: Mapping[str, Mapping[str, Array]], x_label: str = "time, s"
) -> "Figure":
    """Stack a panel for each group of named curves."""
    figure, axes = panels(len(groups), sharex=True)
    for axis, (label, lines) in zip(axes, groups.items(), strict=True):
        for name, values in lines.items():
            axis.plot(x, np.round(values, 12), label=name, linewidth=1.3)  # without rounding noise
        axis.set_ylabel(label)
        if 1 < len(lines) <= 8:
            axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    axes[-1].set_xlabel(x_label)
    return figure


def track_map(
    terrain: Terrain, tracks: Mapping[str, Array], goals: Sequence[tuple[float, float]] = ()
) -> "Figure":
    """Draw rows of (x, y) over the shaded ground and its rocks, with any goals."""
    from matplotlib.collections import PolyCollection

    points = np.vstack([*tracks.values(), *goals])
    centre = (points.max(axis=0) + points.min(axis=0)) / 2
    reach = np.array([1.7, 1]) * (max(np.ptp(points, axis=0) / (1.7, 1)) * 0.55 + 3)
    west, south = centre - reach
    east, north = centre + reach
    x = np.linspace(west, east, 340)
    y = np.linspace(south, north, 200)
    heights = terrain.top(x, y[:, None])
    figure, (axis,) = panels(1, height=4.7)
    frame = {"extent": (west, east, south, north), "origin": "lower"}
    image = axis.imshow(heights, cmap="copper", alpha=0.75, **frame)
    shade = -np.sum(np.gradient(heights, y, x), axis=0)  # lit from the north-east
    shade -= np.nanmean(shade)
    axis.imshow(shade, cmap="gray", alpha=0.35, vmin=-0.3, vmax=0.3, **frame)
    figure.colorbar(image, label="height, m", shrink=0.8)
    if reach[0] < 150:
        rocks = terrain.rock_shapes((west, south, east, north))
        facets = [facet for rock in rocks for facet in rock.triangles[..., :2]]
        axis.add_collection(PolyCollection(facets, color="#3a3532"), autolim=False)
    for (name, track), colour in zip(tracks.items(), itertools.cycle(_TRACKS), strict=False):
        axis.plot(*track.T, color=colour, label=name, marker="o", markevery=[0])
    if goals:
        axis.plot(*np.transpose(goals), "*", color="#2fbf4f", mec="k", markersize=15, label="goal")
    axis.set(xlabel="east, m", ylabel="north, m")
    axis.grid(False)
    axis.legend(facecolor="#ddd")
    return figure
