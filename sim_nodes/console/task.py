"""The banner that says what a task asks, and how it stands."""

import html

from sim_nodes.console.panel import Panel

_BRIDGE = "haptic_bridge"
_COLOURS = {
    "ready": "#ffd43b",
    "idle": "#ffd43b",
    "waiting": "#69db7c",
    "running": "#e9ecef",
    "ended": "#4dabf7",
}


class TaskBanner:
    def __init__(self, panel: Panel) -> None:
        self._client = panel.client
        self._html = panel.gui.add_html("")

    def show(self) -> bool:
        """Bring it up to date, and tell whether a study's trial wants the hand let go."""
        client = self._client
        stage = client.value(_BRIDGE, "task_stage")
        if not stage:
            self._html.content = ""
            return False
        seconds, force = (float(client.value(_BRIDGE, f"task_{n}")) for n in ("seconds", "force"))
        figures = f"{seconds:.0f} s · {force:.1f} N on the tool"
        if client.is_silent(_BRIDGE):
            figures = "Wait for the next trial."
        self._html.content = (
            f'<div id="task" style="padding:4px 12px;color:{_COLOURS.get(stage)}">'
            f"<b>{html.escape(client.value(_BRIDGE, 'task_text'))}</b><br>{figures}</div>"
        )
        return stage == "ready" or client.is_silent(_BRIDGE)
