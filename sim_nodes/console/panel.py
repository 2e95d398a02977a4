"""What the page's tabs share. Its events arrive on viser's threads, and run later on the node's."""

import time
from collections.abc import Callable, Mapping, Sequence
from queue import SimpleQueue
from typing import Any

import viser

from sim_nodes.console.downlink import Downlink
from sim_nodes.core.errors import RefusedError, SimNodesError
from sim_nodes.ros.common.client import RosClient

Event = Any
"""One of viser's events, whose kinds have no common base. Each has `client` and `client_id`."""
Widget = Any
"""One of its inputs, likewise. Each has `value` and `on_update`."""
_NOTICE_TIME = 12.0  # s


class Panel:
    def __init__(self, gui: Any, client: RosClient, downlink: Downlink) -> None:
        self.downlink = downlink
        self.gui = gui
        self.client = client
        self.page: viser.ClientHandle
        """The one whose event is being run."""
        self.on_click: Callable[[list[float]], None] | None = None
        """Gets the point of the ground that is clicked next."""
        self.playback = ""
        """The name of the finished run that is shown in place of the live one."""
        self.played: list[str] = []
        """What the status says of that run, at the moment that is shown."""
        self.building = False
        """Whether the rover's node is building a world that was asked for here."""
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._mirrors: list[tuple[Widget, Sequence[str], str]] = []
        self._notice: tuple[str, Callable[[], bool] | None, float] = "", None, 0.0

    def say(self, text: str, holds: Callable[[], bool] | None = None) -> None:
        """Show a notice for as long as it `holds`; else briefly, and only until the next action."""
        if holds or text != self.notice:
            self._notice = text, holds, time.monotonic()

    @property
    def notice(self) -> str:
        text, holds, since = self._notice
        return text if (holds() if holds else time.monotonic() - since < _NOTICE_TIME) else ""

    def refuse_while(self, reason: Callable[[], str]) -> None:
        """If there is a reason, raise it, and show it until it is gone."""
        if text := reason():
            self.say(text, lambda: reason() == text)
            raise RefusedError(text)

    @property
    def playback_notice(self) -> str:
        return self.playback and (
            f"This is a playback of {self.playback}, a finished run. The live one goes on "
            "unseen: press Back to live, under Runs."
        )

    @property
    def hindrance(self) -> str:
        """Why the page may move nothing now. It stays on show for as long as it is so."""
        if self.playback:
            return self.playback_notice
        return "Stopped. Nothing moves until you press Release." if self.client.stopped else ""

    def post(self, action: Callable[[], object]) -> None:
        self._events.put(action)

    def later(self, action: Callable[[Event], object]) -> Callable[[Event], None]:
        def run(event: Event) -> None:
            self.page = event.client
            if not self._notice[1]:
                self.say("")
            action(event)

        # An event without a page is the echo of a change made here.
        return lambda event: None if event.client_id is None else self.post(lambda: run(event))

    def run_events(self) -> None:
        while not self._events.empty():
            try:
                self._events.get()()
            except SimNodesError as error:
                self.say(str(error))

    def buttons(self, label: str, actions: Mapping[str, Callable[[], object]]) -> None:
        group = self.gui.add_button_group(label, tuple(actions))

        def pressed(event: Event) -> None:
            action = actions[group.value]
            self.later(lambda _: action())(event)

        group.on_click(pressed)

    def ask_for_click(self, what: str, then: Callable[[list[float]], None]) -> None:
        self.on_click = then
        self.say(f"Click the ground for {what}.", lambda: self.on_click is then)

    def ask_for_no_click(self) -> None:
        self.on_click = None
        self.say("")

    def set(self, node: str, name: str, value: object) -> None:
        """Set a parameter, and show any refusal."""
        if future := self.client.set_parameters(node, **{name: value}):
            future.add_done_callback(lambda done: self.say(done.result().result.reason))
        else:
            self.say(f"The {node} node is not running.")

    def mirror(self, widget: Widget, nodes: Sequence[str], name: str) -> None:
        """Tie a widget to a parameter. It sets that of each running node, and shows the first's."""

        def set_all(_: Event) -> None:
            for node in self._running(nodes) or nodes[:1]:
                self.set(node, name, widget.value)

        widget.on_update(self.later(set_all))
        self._mirrors.append((widget, nodes, name))

    def _running(self, nodes: Sequence[str]) -> list[str]:
        running = self.client.node.get_node_names()
        return [node for node in nodes if node in running]

    def read_back(self) -> None:
        """Show the parameters as they are, whoever has changed them."""
        for widget, nodes, name in self._mirrors:
            running = self._running(nodes)
            widget.disabled = not running
            if running:
                stamp = widget.update_timestamp

                def show(value: object, widget: Widget = widget, stamp: float = stamp) -> None:
                    if widget.update_timestamp == stamp and self._events.empty():
                        widget.value = value

                self.client.get_parameter(running[0], name, show)
