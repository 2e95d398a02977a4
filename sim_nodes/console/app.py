"""The `console` node, which serves the page."""

import contextlib
import io
import sys
import traceback
from collections.abc import Callable
from importlib.util import find_spec
from queue import SimpleQueue

from sim_nodes.console.downlink import Downlink
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.node import SimNode, run_node
from sim_nodes.ros.common.parameters import ConsoleParameters


class ConsoleNode(SimNode[ConsoleParameters]):
    def __init__(self) -> None:
        if not find_spec("viser"):
            sys.exit("Error: the console needs viser: install the `console` extra")
        from sim_nodes.console.controls import Controls
        from sim_nodes.console.gate import start_server
        from sim_nodes.console.view import SceneView

        super().__init__("console", ConsoleParameters)
        self._keys: SimpleQueue[dict[str, str]] = SimpleQueue()
        self._server = server = start_server(
            self.params.host, self.params.http_port, self._keys.put
        )
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(440)
        self._client = RosClient(self)
        self._downlink = Downlink(self._client)
        self._view = SceneView(server, self._client, self._downlink, self.params.shadows)
        self._controls = Controls(server, self._client, self._downlink, self._view)
        self.every(0.05, self._surviving(self._act))
        for seconds, job in (
            (1 / 15, self._refresh),
            (0.25, self._controls.readouts.refresh),
            (2.0, self._controls.panel.read_back),
        ):
            self.every(seconds, self._surviving(job, only_if_seen=True))
        print(f"Console: http://{self.params.host}:{server.get_port()}", flush=True)

    def _surviving(self, job: Callable[[], None], only_if_seen: bool = False) -> Callable[[], None]:
        """viser's threads share its state with ours, and a rare clash costs no more than
        a frame.
        """

        def run() -> None:
            try:
                if not only_if_seen or self._server.get_clients():
                    job()
            except Exception:
                self.warn("page", traceback.format_exc(limit=-3))

        return run

    def _act(self) -> None:
        seen = bool(self._server.get_clients())
        self._client.follow_streams(seen)
        self._downlink.follow(seen)
        while not self._keys.empty():
            self._controls.driving.keys.take(self._keys.get())
        self._controls.act()

    def _refresh(self) -> None:
        with self._server.atomic():
            self._view.refresh()

    def destroy_node(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()
        super().destroy_node()


def main() -> None:
    run_node(ConsoleNode)


if __name__ == "__main__":
    main()
