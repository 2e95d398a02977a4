"""Status lines, the wheels' table and the live plots."""

import html
import itertools
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from std_msgs.msg import Float64, Float64MultiArray

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import Client
from sim_nodes.ros.common.rover_messages import read_wheels
from sim_nodes.rover import WHEELS

_SAMPLES = 120
_SOFT = {"pad": 0.1, "mode": 1}  # the axis spans at least its soft limits
_ENERGIES = {
    "kinetic": "pendulum/kinetic_energy",
    "potential": "pendulum/potential_energy",
    "total": "pendulum/energy",
}
_COLOURS = ("#4dabf7", "#ffa94d", "#69db7c", "#ff8787", "#b197fc", "#e9ecef", "#f783ac", "#63e6be")
_LEVELS = {messages.OK: "#69db7c", messages.WARN: "#ffd43b"}


def _initials(wheels: Sequence[str]) -> list[str]:
    return ["".join(word[0] for word in wheel.split("_")).upper() for wheel in wheels]


class Readouts:
    def __init__(self, gui: Any, client: Client) -> None:
        self._gui, self._client = gui, client
        self._text = gui.add_html("")
        self._history: deque[list[float]] = deque(maxlen=_SAMPLES)
        self._plots: list[Any] = []
        self._captions: list[Any] = []
        self._initials = _initials(WHEELS)
        self.notice = ""
        for name in ("slip", "load", "sinkage"):
            client.watch(Float64MultiArray, f"rover/{name}", read_wheels)
        for topic in _ENERGIES.values():
            client.watch(Float64, topic)
        client.watch(WrenchStamped, "haptic/force")
        for topic in ("rover/mode/status", "navigator/status"):
            client.watch(DiagnosticStatus, topic, latched=True)

    @property
    def _titles(self) -> dict[str, list[str]]:
        return {
            "Wheel slip": self._initials,
            "Force on the hand, N": ["x", "y", "z"],
            "Pendulum energy, J": list(_ENERGIES),
        }

    def name_wheels(self, wheels: Sequence[str]) -> None:
        if _initials(wheels) != self._initials:
            self._initials = _initials(wheels)
            for handle in (*self._plots, *self._captions):
                handle.remove()
            self._plots, self._captions = [], []
            self._history.clear()
            self.add_plots()

    def add_plots(self) -> None:
        axis = {"stroke": "#adb5bd", "grid": {"stroke": "#ffffff18"}}
        for title, names in self._titles.items():
            lines = (
                {"label": n, "stroke": c, "width": 1.5, "points": {"show": False}}
                for n, c in zip(names, itertools.cycle(_COLOURS), strict=False)
            )
            caption = self._gui.add_html(
                f'<div style="font-size:12px;padding:0 12px">{title}: '
                + " ".join(
                    f'<span style="color:{c}">{n}</span>'
                    for n, c in zip(names, itertools.cycle(_COLOURS), strict=False)
                )
                + "</div>"
            )
            plot = self._gui.add_uplot(
                tuple(np.zeros((len(names) + 1, 2))),
                ({"label": "s"}, *lines),
                scales={
                    "x": {"time": False},
                    "y": {"range": {"min": _SOFT | {"soft": 0}, "max": _SOFT | {"soft": 0.2}}},
                },
                axes=(axis | {"size": 25}, axis | {"space": 14}),
                legend={"show": False},
                height=84,
                padding=(8, 8, 0, 0),
            )
            self._plots.append(plot)
            self._captions.append(caption)

    def _data(self, topic: str, otherwise: Any) -> Any:
        return getattr(self._client.latest.get(topic), "data", otherwise)

    def _status_lines(self) -> str:
        latest = self._client.latest
        nodes = self._client.diagnostics
        entries = {
            "Rover": nodes.get("rover"),
            "Mode": latest.get("rover/mode/status"),
            "Navigator": latest.get("navigator/status"),
            "Master": nodes.get("haptic_bridge"),
            "Slave": nodes.get("slave"),
            "Pendulum": nodes.get("pendulum"),
        }
        lines = []
        for label, status in entries.items():
            if status:
                values = messages.read_values(status)
                detail = (
                    values.get("master")
                    or values.get("integrator")
                    or (label == "Mode" and status.name)
                )
                text = html.escape(f"{detail}: {status.message}" if detail else status.message)
                lines.append(
                    f'<span style="color:{_LEVELS.get(status.level, "#ff6b6b")}">●</span> '
                    f"<b>{label}</b> {text}"
                )
        return "<br>".join(filter(None, [*lines, html.escape(self.notice)]))

    def _wheel_table(self) -> str:
        rows = {"": self._initials}
        for label, topic, factor in (
            ("slip, %", "slip", 100),
            ("load, N", "load", 1),
            ("sunk, mm", "sinkage", 1000),
        ):
            rows[label] = [str(round(factor * value)) for value in self._data(f"rover/{topic}", ())]
        cells = (
            f'<tr><td align="left">{label}</td><td>{"</td><td>".join(row)}</td></tr>'
            for label, row in rows.items()
        )
        style = "width:100%;text-align:right;font-variant-numeric:tabular-nums"
        return f'<table style="{style}">{"".join(cells)}</table>'

    def refresh(self) -> None:
        force = self._client.latest.get("haptic/force")
        self._history.append(
            [
                time.monotonic(),
                *np.resize(self._data("rover/slip", 0.0), len(self._initials)),
                *(messages.xyz(force.wrench.force) if force else (0.0, 0.0, 0.0)),
                *(self._data(topic, 0.0) for topic in _ENERGIES.values()),
            ]
        )
        times, *columns = np.array(self._history).T
        for plot, names in zip(self._plots, self._titles.values(), strict=True):
            plot.data = (times - times[-1], *columns[: len(names)])
            columns = columns[len(names) :]
        table = self._wheel_table() if "rover/slip" in self._client.latest else ""
        self._text.content = (
            f'<div style="font-size:12px;padding:4px 12px">{self._status_lines()}{table}</div>'
        )
