"""What the page's tabs share. Its events arrive on viser's threads, and run later on the node's."""

import time
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any

import viser

from sim_nodes.core.errors import SimNodesError
from sim_nodes.ros.common.client import RosClient

Event = Any
"""One of viser's events, whose kinds have no common base. Each has `client` and `client_id`."""
Widget = Any
"""One of its inputs, likewise. Each has `value` and `on_update`."""
_NOTICE_TIME = 12.0  # s


class Panel:
    def __init__(self, gui: Any, client: RosClient) -> None:
        self.gui = gui
        self.client = client
        self.page: viser.ClientHandle
        """The one whose event is being run."""
        self.on_click: Callable[[list[float]], None] | None = None
        """Gets the point of the ground that is clicked next."""
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._mirrors: list[tuple[Widget, str, str]] = []
        self._notice = "", 0.0

    def say(self, text: str) -> None:
        self._notice = text, time.monotonic()

    @property
    def notice(self) -> str:
        return self._notice[0] if time.monotonic() - self._notice[1] < _NOTICE_TIME else ""

    def post(self, action: Callable[[], object]) -> None:
        self._events.put(action)

    def later(self, action: Callable[[Event], object]) -> Callable[[Event], None]:
        def run(event: Event) -> None:
            self.page = event.client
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
        self.say(f"Click the ground for {what}.")

    def set(self, node: str, name: str, value: object) -> None:
        """Set a parameter, and show any refusal."""
        if future := self.client.set_parameters(node, **{name: value}):
            future.add_done_callback(lambda done: self.say(done.result().result.reason))
        else:
            self.say(f"The {node} node is not running.")

    def mirror(self, widget: Widget, node: str, name: str) -> None:
        """Tie a widget to a parameter, in both directions."""
        widget.on_update(self.later(lambda _: self.set(node, name, widget.value)))
        self._mirrors.append((widget, node, name))

    def read_back(self) -> None:
        """Show the parameters as they are, whoever has changed them."""
        running = set(self.client.node.get_node_names())
        for widget, node, name in self._mirrors:
            widget.disabled = node not in running
            if node in running:
                stamp = widget.update_timestamp

                def show(value: object, widget: Widget = widget, stamp: float = stamp) -> None:
                    if widget.update_timestamp == stamp and self._events.empty():
                        widget.value = value

                self.client.get_parameter(node, name, show)
