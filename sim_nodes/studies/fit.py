"""The files that `sim-nodes fit` leaves: a soil, and a report of how well it does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from ruamel.yaml import YAML

from sim_nodes.core.jit import Array
from sim_nodes.soil import Soil
from sim_nodes.soil.fitting import Fit, rms_by_regime
from sim_nodes.soil.measurements import Measurements
from sim_nodes.studies.report import Part, Table, panels, plain, write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("soil.yaml", "report.html")
_MOST_LOADS = 5
UNITS = {
    "drawbar": "of load",
    "side_force": "of load",
    "sinkage": "m",
    "torque": "of load × radius",
    "slip": "",
}


def error_table(data: Sequence[Measurements], fit: Fit) -> Table:
    rows: list[Sequence[object]] = [
        ("file", "motion", "RMS error of", "textbook", "fitted", "left out")
    ]
    for part, fitted, left_out in zip(data, fit.fitted_errors, fit.left_out_errors, strict=True):
        columns = [
            rms_by_regime(part, e) for e in (part.errors(fit.start.textbook()), fitted, left_out)
        ]
        rows += [
            (
                part.name,
                regime,
                f"{name}, {UNITS[name]}".rstrip(", "),
                *(float(f"{c[regime, name]:.2g}") for c in columns),
            )
            for regime, name in columns[0]
            if (regime, name) != ("straight", "side_force")
        ]
    return rows


def _series(data: Measurements) -> dict[str, Array]:
    """Label the rows of each slip angle and, if the runs used a few set loads, of each load."""
    few_loads = 1 < len(set(data.loads)) <= _MOST_LOADS
    angled = any(round(trial.slip_angle_deg) for trial in data.trials)
    keys = [(round(t.slip_angle_deg), t.load if few_loads else 0) for t in data.trials]
    series = {}
    for angle, load in sorted(set(keys)):
        label = "measured" + (f" at {angle}°" if angled else "")
        label += f", {load:g} N" if few_loads else ""
        series[label] = np.flatnonzero([key == (angle, load) for key in keys])
    return series


def compare(data: Measurements, soils: Mapping[str, Soil]) -> "Figure":
    """Plot measurements as dots and each soil's prediction as lines."""
    figure, axes = panels(1, len(data.measured), height=3.3)
    slips = np.array([trial.overall_slip() for trial in data.trials])
    x = slips if data.slopes is None else np.degrees(data.slopes)
    predictions = {label: data.predict(soil) for label, soil in soils.items()}
    for axis, (name, measured) in zip(axes, data.measured.items(), strict=True):
        forces = name in ("drawbar", "side_force")
        unit = data.loads if forces else 1.0
        for index, (label, members) in enumerate(_series(data).items()):
            rows, colour = members[np.argsort(x[members])], f"C{index}"
            axis.plot(
                x[rows], (measured / unit)[rows], "o", color=colour, markersize=4, label=label
            )
            for (label, predicted), style in zip(predictions.items(), ("-", ":"), strict=False):
                axis.plot(
                    x[rows],
                    (predicted[name] / unit)[rows],
                    style,
                    color=colour,
                    label=None if index else label,
                )
        suffix = {"sinkage": ", m", "torque": ", N m"}.get(name, " / load" * forces)
        axis.set_ylabel(name.replace("_", " ") + suffix)
        axis.set_xlabel("slope, °" if data.slopes is not None else "slip, from rim and hub speed")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        frameon=False,
        fontsize="small",
    )
    figure.suptitle(plain(data.name))
    return figure


def save_fit(folder: Path, data: Sequence[Measurements], fit: Fit) -> None:
    with (folder / "soil.yaml").open("w", encoding="utf-8") as file:
        file.write(
            f"# Fitted: {', '.join(fit.spreads)}. The other values are the starting soil's.\n"
        )
        YAML().dump(fit.soil.model_dump(exclude_defaults=True), file)
    values = [
        (name, getattr(fit.start, name), getattr(fit.soil, name), e)
        for name, e in fit.spreads.items()
    ]
    soils = {"fitted": fit.soil, "textbook": fit.start.textbook()}
    table: Table = [("value", "start", "fitted", "standard error"), *values]
    parts: list[Part] = [
        *fit.warnings,
        table,
        error_table(data, fit),
        *(compare(part, soils) for part in data),
    ]
    write_report(folder / "report.html", "Soil fit", parts)
