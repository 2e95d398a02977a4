"""The page's panel: its tabs, and what goes for all of them."""

from functools import partial

import numpy as np
import viser

from sim_nodes.console import gate
from sim_nodes.console.building import Building
from sim_nodes.console.downlink import Downlink
from sim_nodes.console.driving import Driving
from sim_nodes.console.panel import Event, Panel
from sim_nodes.console.pictures import Pictures
from sim_nodes.console.playback import Playback
from sim_nodes.console.readouts import Readouts
from sim_nodes.console.task import TaskBanner
from sim_nodes.console.touching import Touching
from sim_nodes.console.view import LOOKS, SceneView
from sim_nodes.pendulum.integrators import INTEGRATORS
from sim_nodes.ros.common.client import RosClient
from sim_nodes.rover import RoverConfig

_HELP = """
**Drive** with W A S D or the arrows, crab with Q and E, or use a gamepad's sticks. Letting go stops
the rover. A slider holds its speed. *Cancel goal*, or driving by hand, cancels a goal.

**Look** around by dragging, and zoom with the wheel.

**World** changes the rover and the ground, and each change starts the run afresh. *Save as a
scenario* keeps the set-up and all that was done since then, or since Reset.

**Touch** moves the simulated hand. To dig, start with `sim-nodes up dig`, then lower the hand to
-70 mm, draw it back, and raise it. Pitch it to -60° to pour. In a task, the blue tool is
the one that you lead, and the orange one is the far tool as last seen. Contacts are magenta.

**See** shows a sensor. **Runs** plays a finished run back.

**Stop** brakes the rover and its arm, cancels goals and modes, drops what is in the delay line, and
cuts the force on the hand. It holds until you press **Release** or **Reset**. A force that you cut
under Touch stays off until you press **Restore**.
"""
# Stop is the page's only red button. It leaves the panel, so that it never scrolls away.
_PINNED = """<style>button[style*="--mantine-color-red-filled"] {
  position: fixed; left: 12px; bottom: 12px; z-index: 1000;
  width: 140px !important; height: 48px !important; font-size: 20px }
@media (max-width: 600px) { button[style*="--mantine-color-red-filled"] { top: 12px } }</style>"""


class Controls:
    def __init__(
        self, server: viser.ViserServer, client: RosClient, downlink: Downlink, view: SceneView
    ) -> None:
        self._client = client
        self._view = view
        self.panel = panel = Panel(gui := server.gui, client, downlink)
        gui.add_html(gate.EMBED)
        stop = gui.add_button("Stop", color="red")
        stop.on_click(panel.later(lambda _: self._stop()))
        gui.add_html(_PINNED)
        self._stopped_here = False
        running = {"Pause": lambda: client.pause(True), "Resume": lambda: client.pause(False)}
        panel.buttons("Run", running | {"Release": self._release, "Reset": self._reset})
        looks = {what: partial(self._look_at, what) for what in LOOKS}
        panel.buttons("Look at", looks | {"Help": self._help})
        delay = gui.add_slider("Delay, s", 0.0, 10.0, 0.5, 0.0, hint="One way, of every link")
        self._delay = delay
        self._delayed: list[str] = []  # the nodes that have a link
        panel.mirror(delay, self._delayed, "delay")
        self._task = TaskBanner(panel)
        self.driving = Driving(panel)
        tabs = gui.add_tab_group()
        with tabs.add_tab("Drive"):
            self.driving.add_drive_tab()
        with tabs.add_tab("Modes"):
            self.driving.add_modes_tab()
        with tabs.add_tab("World"):
            self._building = Building(panel)
        with tabs.add_tab("Touch"):
            self._touching = Touching(panel, view)
        with tabs.add_tab("See"):
            self._pictures = Pictures(panel)
        with tabs.add_tab("Swing"):
            self._add_pendulum_tab()
        with tabs.add_tab("Runs"):
            self._playback = Playback(panel, view)
        self.readouts = Readouts(panel)
        view.on_world = self._suit_world
        server.scene.on_click()(panel.later(self._click))
        server.on_client_disconnect(
            lambda page: panel.post(lambda: self._page_closed(page.client_id))
        )

    def _look_at(self, what: str) -> None:
        self._view.look_at(self.panel.page.camera, what)

    def _suit_world(self, world: RoverConfig) -> None:
        self.driving.suit(world.mechanism)
        self._pictures.suit(world.mechanism)
        self._building.show(world)
        self.readouts.status.site = world.site
        self.readouts.name_wheels(world.mechanism.wheel_names)

    def _add_pendulum_tab(self) -> None:
        panel = self.panel
        gui = self.panel.gui
        panel.mirror(
            gui.add_dropdown("Integrator", INTEGRATORS, initial_value="gauss"),
            ("pendulum",),
            "integrator",
        )
        for label, name in (
            ("Traces", "trace"),
            ("On the mast", "on_rover"),
            ("Touchable", "touch"),
        ):
            panel.mirror(gui.add_checkbox(label, name == "trace"), ("pendulum",), name)
        panel.buttons("Pendulum", {"Restart": lambda: self._client.trigger("pendulum/reset")})

    def _help(self) -> None:
        gui = self.panel.page.gui
        with gui.add_modal("Help") as modal:
            gui.add_markdown(_HELP)
            gui.add_button("Close").on_click(lambda _: modal.close())

    def _click(self, event: Event) -> None:
        if action := self.panel.on_click:
            point = self._view.ground_under(
                np.array(event.ray_origin), np.array(event.ray_direction)
            )
            self.panel.ask_for_no_click()
            action(point.tolist())

    def _let_go(self) -> None:
        self.driving.let_go()
        self._touching.let_go()
        self.panel.ask_for_no_click()

    def _stop(self) -> None:
        self._stopped_here = True
        self._client.emergency_stop()
        self._touching.cut()
        self._let_go()

    def _release(self) -> None:
        if (self._client.stopped or self._stopped_here) and not self._touching.kept_cut:
            self._client.trigger_if_there("haptic/release")
        self._stopped_here = False
        self._client.release()

    def _reset(self) -> None:
        self._let_go()
        self._touching.open_gripper()
        for service in (
            "teleop/stop",
            "navigator/cancel",
            "rover/reset",
            "pendulum/reset",
            "haptic/reset",
        ):
            self._client.trigger_if_there(service)
        self.panel.downlink.flush()
        self._release()

    def _page_closed(self, page: int) -> None:
        self.driving.page_closed(page)
        if page == self._touching.holder:
            self._touching.let_go()

    def act(self) -> None:
        """Run the page's events, and repeat the commands that must be held."""
        self.panel.run_events()
        task = ["haptic_bridge"] if self._client.value("haptic_bridge", "task") else []
        self._delayed[:] = *task, "slave", "teleop"
        self._delay.visible = not self._delay.disabled
        if self._task.show():
            self._touching.let_go()
            self._touching.open_gripper()
        self.driving.act()
        self._building.act()
        self._touching.act()
        self._playback.act()
