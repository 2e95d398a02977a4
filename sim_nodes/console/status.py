"""The lines of text that say how things are."""

import html
import math
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float64

from sim_nodes.console.panel import Panel
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.rover_messages import read_pose
from sim_nodes.sky import Site

_LEVELS = {messages.OK: "#69db7c", messages.WARN: "#ffd43b"}
_NODES = {
    "Rover": "rover",
    "Link": "teleop",
    "Master": "haptic_bridge",
    "Slave": "slave",
    "Pendulum": "pendulum",
}
_LATCHED = {"Mode": ("rover/mode/status", "rover"), "Navigator": ("navigator/status", "navigator")}


def _line(label: str, level: bytes, text: str) -> str:
    colour = _LEVELS.get(level, "#ff6b6b")
    return f'<span style="color:{colour}">●</span> <b>{label}</b> {html.escape(text)}'


def _titled(title: str, text: str) -> str:
    return f"{title}: {text}" if title else text


class StatusLines:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._client = client = panel.client
        self._downlink = downlink = panel.downlink
        self.site: Site | None = None
        self._last_report: DiagnosticStatus | None = None  # of the rover
        self._arrived: dict[str, DiagnosticStatus] = {}
        for topic, _ in _LATCHED.values():
            client.watch(DiagnosticStatus, topic, latched=True, through=downlink.carry)
        client.watch(BatteryState, "battery_state", through=downlink.carry)
        client.watch(Float64, "arm/scooped_mass", through=downlink.carry)
        client.watch(WrenchStamped, "haptic/force")

    def _lines(self) -> Iterator[str]:
        client = self._client
        running = self._client.node.get_node_names()
        if (rover := client.diagnostics.get("rover")) and rover is not self._last_report:
            self._last_report = rover
            self._downlink.carry("rover", partial(self._arrived.update, rover=rover))
        paused = client.value("rover", "paused") == "True"  # which the operator has done
        statuses = client.diagnostics | ({} if paused else self._arrived)
        for label, node in _NODES.items():
            if node == "rover" and self._panel.building:
                yield _line(label, messages.WARN, "is building the new world…")
            elif client.is_silent(node):
                yield _line(label, messages.ERROR, "is not running")
            elif status := statuses.get(node):
                detail = client.value(node, "master") or client.value(node, "integrator")
                yield _line(label, status.level, _titled(detail, status.message))
                if refusal := client.value(node, "refused"):
                    yield _line("Refused", messages.WARN, refusal)
        for label, (topic, node) in _LATCHED.items():
            if self._panel.building:
                break
            if (status := client.latest.get(topic)) and (
                client.is_silent(node) or node not in running
            ):
                yield _line(label, messages.ERROR, "is not running")
            elif status:
                values = messages.read_values(status)
                name = status.name if label == "Mode" else ""
                share = (
                    f" {float(values['progress']):.0%}"
                    if name and values["state"] == "running"
                    else ""
                )
                yield _line(label, status.level, _titled(name, status.message + share))

    def _figures(self) -> Iterator[str]:
        client = self._client
        latest = self._client.latest
        if (truth := latest.get("rover/ground_truth")) and not client.is_silent("rover"):
            pose = read_pose(truth.pose.pose)
            tilt = math.degrees(math.acos(math.cos(pose.roll) * math.cos(pose.pitch)))
            yield f"at {round(pose.x, 2) + 0:.2f}, {round(pose.y, 2) + 0:.2f} m"
            if (site := self.site) and site.start:
                now = site.start + timedelta(seconds=float(client.value("rover", "time") or 0))
                yield f"{site.body.capitalize()}, {now:%Y-%m-%d %H:%M} UTC"
            yield f"heading {round(math.degrees(pose.yaw))}°"
            yield f"tilt {tilt:.1f}°"
            told = messages.read_values(self._arrived["rover"]) if self._arrived else {}
            yield f"motors {float(told.get('power') or 0):.1f} W"
            if battery := latest.get("battery_state"):
                watts = battery.current * battery.voltage
                yield f"battery {battery.percentage:.0%}, {watts:+.0f} W"
            if scooped := latest.get("arm/scooped_mass"):
                yield f"scoop {scooped.data:.2f} kg"
        if (force := latest.get("haptic/force")) and not client.is_silent("haptic_bridge"):
            yield f"on the hand {math.hypot(*messages.xyz(force.wrench.force)):.2f} N"

    def _wheels(self, initials: Sequence[str]) -> str:
        rows = {"": list(initials)}
        for label, topic, factor in (
            ("slip, %", "slip", 100),
            ("load, N", "load", 1),
            ("sunk, mm", "sinkage", 1000),
        ):
            values = getattr(self._client.latest.get(f"rover/{topic}"), "data", ())
            rows[label] = [str(round(factor * value)) for value in values]
        cells = (
            f'<tr><td align="left">{label}</td><td>{"</td><td>".join(row)}</td></tr>'
            for label, row in rows.items()
        )
        shown = rows["load, N"] and not self._client.is_silent("rover")
        return (
            f'<table style="width:100%;text-align:right">{"".join(cells)}</table>' if shown else ""
        )

    def as_html(self, initials: Sequence[str], notices: Sequence[str]) -> str:
        live = not self._panel.playback
        parts = [
            *(
                f'<b style="color:#ffd43b">{html.escape(notice)}</b>'
                for notice in dict.fromkeys(filter(None, notices))
            ),
            *(self._lines() if live else ()),
        ]
        figures = " · ".join(
            f'<span style="white-space:nowrap">{each}</span>'
            for each in (self._figures() if live else self._panel.played)
        )
        text = "<br>".join(filter(None, [*parts, figures])) + self._wheels(initials) * live
        style = "font-size:12px;padding:0 12px;font-variant-numeric:tabular-nums"
        return f'<div id="status" style="{style}">{text}</div>'
