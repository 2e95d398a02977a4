"""What the page's tabs share. Its events arrive on viser's threads, and run later on the node's."""

import time
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any

from sim_nodes.core.errors import SimNodesError
from sim_nodes.ros.common.client import Client

_NOTICE_TIME = 12.0  # s


class Panel:
    def __init__(self, gui: Any, client: Client) -> None:
        self.gui, self.client = gui, client
        self.page: Any = None
        """The one whose event is being run."""
        self.on_click: Callable[[Any], None] | None = None
        """Gets the point of the ground that is clicked next."""
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._mirrors: list[tuple[Any, str, str]] = []
        self._notice = "", 0.0

    def say(self, text: str) -> None:
        self._notice = text, time.monotonic()

    @property
    def notice(self) -> str:
        return self._notice[0] * (time.monotonic() - self._notice[1] < _NOTICE_TIME)

    def post(self, action: Callable[[], object]) -> None:
        self._events.put(action)

    def later(self, action: Callable[[Any], object]) -> Callable[[Any], None]:
        def run(event: Any) -> None:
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

        def pressed(event: Any) -> None:
            action = actions[group.value]
            self.later(lambda _: action())(event)

        group.on_click(pressed)

    def ask_for_click(self, what: str, then: Callable[[Any], None]) -> None:
        self.on_click = then
        self.say(f"Click the ground for {what}.")

    def set(self, node: str, name: str, value: object) -> None:
        """Set a parameter, and show any refusal."""
        if future := self.client.set_parameters(node, **{name: value}):
            future.add_done_callback(lambda done: self.say(done.result().result.reason))
        else:
            self.say(f"The {node} node is not running.")

    def mirror(self, widget: Any, node: str, name: str) -> None:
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

                def show(value: Any, widget: Any = widget, stamp: float = stamp) -> None:
                    if widget.update_timestamp == stamp and self._events.empty():
                        widget.value = value

                self.client.get_parameter(node, name, show)
