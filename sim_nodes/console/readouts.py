"""The status and the live plots."""

import html
import itertools
import time
from collections import deque
from collections.abc import Sequence

import numpy as np
import viser
from std_msgs.msg import Float64, Float64MultiArray

from sim_nodes.console.panel import Panel
from sim_nodes.console.status import StatusLines
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.rover_messages import read_wheels
from sim_nodes.rover import WHEELS

_SAMPLES = 120
_SOFT = {"pad": 0.1, "mode": 1}  # the axis spans at least its soft limits
_ENERGIES = {
    "kinetic": "pendulum/kinetic_energy",
    "potential": "pendulum/potential_energy",
    "total less that at the start": "pendulum/energy_error",
}
_ERROR_PLOT = "Pendulum's energy error, J"
# Each plot's node, and why it would show only zeros.
_SOURCES = {
    "Wheel slip": ("rover", "the wheels are at rest"),
    "Force on the hand, N": ("haptic_bridge", "nothing is being touched"),
    "Pendulum energy, J": ("pendulum", "it is at rest"),
    _ERROR_PLOT: ("pendulum", "there is none"),
}
_COLOURS = ("#4dabf7", "#ffa94d", "#69db7c", "#ff8787", "#b197fc", "#e9ecef", "#f783ac", "#63e6be")


def _initials(wheels: Sequence[str]) -> list[str]:
    return ["".join(word[0] for word in wheel.split("_")).upper() for wheel in wheels]


def _caption(title: str, names: Sequence[str], why_empty: str) -> str:
    colours = zip(names, itertools.cycle(_COLOURS), strict=False)
    legend = " ".join(f'<span style="color:{c}">{html.escape(n)}</span>' for n, c in colours)
    return f'<div style="font-size:12px;padding:0 12px">{title}: {why_empty or legend}</div>'


class Readouts:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._gui = panel.gui
        self._client = (client := panel.client)
        self.status = StatusLines(panel)
        self._text = panel.gui.add_html("")
        self._history: deque[list[float]] = deque(maxlen=_SAMPLES)
        self._plots: list[viser.GuiUplotHandle] = []
        self._captions: list[viser.GuiHtmlHandle] = []
        self._initials = _initials(WHEELS)
        for name in ("slip", "load", "sinkage"):
            client.watch(
                Float64MultiArray, f"rover/{name}", read_wheels, through=panel.downlink.carry
            )
        for topic in _ENERGIES.values():
            client.watch(Float64, topic)
        self.add_plots()

    @property
    def _titles(self) -> dict[str, list[str]]:
        return {
            "Wheel slip": self._initials,
            "Force on the hand, N": ["x", "y", "z"],
            "Pendulum energy, J": list(_ENERGIES)[:2],
            _ERROR_PLOT: list(_ENERGIES)[2:],
        }

    def name_wheels(self, wheels: Sequence[str]) -> None:
        if _initials(wheels) != self._initials:
            self._initials = _initials(wheels)
            for handle in (*self._plots, *self._captions):
                handle.remove()
            self._plots = []
            self._captions = []
            self._history.clear()
            self.add_plots()

    def add_plots(self) -> None:
        axis = {"stroke": "#adb5bd", "grid": {"stroke": "#ffffff18"}}
        for title, names in self._titles.items():
            lines = (
                {"label": n, "stroke": c, "width": 1.5, "points": {"show": False}}
                for n, c in zip(names, itertools.cycle(_COLOURS), strict=False)
            )
            caption = self._gui.add_html("")
            top = 0.01 if title == _ERROR_PLOT else 0.2
            plot = self._gui.add_uplot(
                tuple(np.zeros((len(names) + 1, 2))),
                ({"label": "s"}, *lines),
                scales={
                    "x": {"time": False},
                    "y": {"range": {"min": _SOFT | {"soft": 0}, "max": _SOFT | {"soft": top}}},
                },
                axes=(axis | {"size": 25}, axis | {"space": 14}),
                legend={"show": False},
                height=70,
                padding=(8, 8, 0, 0),
            )
            self._plots.append(plot)
            self._captions.append(caption)

    def _data(self, topic: str, otherwise: float) -> float:
        return getattr(self._client.latest.get(topic), "data", otherwise)

    def _why_empty(self, title: str, has_values: bool) -> str:
        node, at_rest = _SOURCES[title]
        if self._panel.playback:
            return "not shown in a playback"
        if node == "rover" and self._panel.building:
            return "the world is being built"
        if not self._client.condition(node) or self._client.is_silent(node):
            return f"the {node} node is not running"
        return "" if has_values else at_rest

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
        for plot, caption, (title, names) in zip(
            self._plots, self._captions, self._titles.items(), strict=True
        ):
            own, columns = columns[: len(names)], columns[len(names) :]
            empty = self._why_empty(title, bool(np.any(own)))
            caption.content = _caption(title, names, empty)
            plot.visible = not empty
            if not empty:
                plot.data = (times - times[-1], *own)
        notices = self._panel.hindrance, self._panel.notice
        self._text.content = self.status.as_html(self._initials, notices)
