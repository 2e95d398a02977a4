"""The `console` node, which serves the page."""

import contextlib
import io
import sys

from sim_nodes.ros.common.client import Client
from sim_nodes.ros.common.node import SimNode, run_node
from sim_nodes.ros.common.parameters import ConsoleParameters


class ConsoleNode(SimNode[ConsoleParameters]):
    def __init__(self) -> None:
        try:
            import viser
        except ImportError:
            sys.exit("Error: the console needs viser: install the `console` extra")
        from sim_nodes.console.controls import Controls
        from sim_nodes.console.view import View

        super().__init__("console", ConsoleParameters)
        with contextlib.redirect_stdout(io.StringIO()):
            self._server = server = viser.ViserServer(
                self.params.host, self.params.http_port, "sim_nodes", False
            )
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(360)
        client = Client(self)
        self._view = View(server, client, self.params.shadows)
        self._controls = Controls(server, client, self._view)
        self.every(0.05, self._controls.act)
        self.every(1 / 15, self.guarded("view", self._refresh))
        self.every(0.25, self.guarded("readouts", self._controls.readouts.refresh))
        self.every(2.0, self._controls.read_back)
        print(f"Console: http://{self.params.host}:{server.get_port()}", flush=True)

    def _refresh(self) -> None:
        if self._server.get_clients():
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
