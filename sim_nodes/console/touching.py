"""The Touch tab. The page holds the simulated hand only for as long as it keeps saying so."""

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool
from transforms3d.euler import euler2quat

from sim_nodes.console.panel import Panel
from sim_nodes.console.view import BENCH_ZOOM, SceneView
from sim_nodes.core.jit import Array
from sim_nodes.ros.common import messages
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.ros.slave.arm import HAND_VALUES


class Touching:
    def __init__(self, panel: Panel, view: SceneView) -> None:
        self._panel = panel
        self._client = panel.client
        self._handle = view.handle
        self.holder: int | None = None
        """The page that has the hand."""
        self.kept_cut = False
        """Whether Cut was pressed, which only Restore undoes."""
        self._resting: list[int] | None = None  # what the sliders were last set to
        self._client.advertise(PoseStamped, "haptic/hold")
        self._client.advertise(Bool, "haptic/button")
        self._client.advertise(Bool, "haptic/grip")
        gui = panel.gui
        later = panel.later
        panel.mirror(
            gui.add_dropdown("Acts as", ("touch", "drive", "probe", "arm")),
            ("haptic_bridge",),
            "mode",
        )
        ways = ("Hand ahead, mm", "Hand left, mm", "Hand up, mm")
        self._hand = [gui.add_slider(label, -100, 100, 1, 0) for label in ways]
        self._tilt = gui.add_slider("Hand pitch, °", -120, 120, 1, 0)
        self._roll = gui.add_slider("Hand roll, °", -120, 120, 1, 0)
        self._yaw = gui.add_slider("Hand yaw, °", -180, 180, 1, 0)
        self._grip = gui.add_checkbox("Close gripper", False)
        self._grip.on_update(later(lambda _: self._send_grip()))
        self._button = gui.add_checkbox(
            "Hold button", False, hint="The dead-man control in drive mode, else indexing"
        )
        for widget in (*self._hand, self._tilt, self._roll, self._yaw, self._button):
            widget.on_update(later(lambda _: self._take_hold()))
        self._handle.on_update(later(self._dragged))
        switches = {"Cut": self._cut_until_restored, "Restore": self._restore}
        panel.buttons("Force", switches)

    def _dragged(self, _: object) -> None:
        for slider, value in zip(self._hand, 1e3 * self._handle.position / BENCH_ZOOM, strict=True):
            slider.value = round(min(max(value, -100), 100))
        self._take_hold()

    def _refuse_if_hindered(self) -> None:
        if self._panel.hindrance:
            self.let_go()
        self._panel.refuse_while(lambda: self._panel.hindrance)

    def _restore(self) -> None:
        self._refuse_if_hindered()
        self.kept_cut = False
        self._client.trigger("haptic/release")

    def _cut_until_restored(self) -> None:
        self.kept_cut = True
        self.cut()

    def _take_hold(self) -> None:
        self._refuse_if_hindered()
        self.holder = self._panel.page.client_id
        self._handle.position = self._position * BENCH_ZOOM

    @property
    def _position(self) -> Array:
        return np.array([slider.value for slider in self._hand]) / 1e3

    def _send_grip(self) -> None:
        self._client.send("haptic/grip", Bool(data=self._grip.value))

    def open_gripper(self) -> None:
        self._grip.value = False
        self._send_grip()

    def cut(self) -> None:
        self._client.trigger_if_there("haptic/emergency_stop")

    def let_go(self) -> None:
        self.holder = None
        self._button.value = False
        self._roll.value = self._yaw.value = 0
        self._handle.position = (0.0, 0.0, 0.0)
        self._resting = None
        self._rest()

    def _rest(self) -> None:
        """With nobody holding the hand, the sliders show where an arm is, so that it is found."""
        said = [float(self._client.value("slave", key) or 0) for key in HAND_VALUES]
        resting = [*(1e3 * np.array(said[:3])).clip(-100, 100), np.degrees(said[3]).clip(-80, 80)]
        rounded = [round(value) for value in resting]
        if rounded != self._resting:
            self._resting = rounded
            for slider, value in zip((*self._hand, self._tilt), rounded, strict=True):
                slider.value = value

    def act(self) -> None:
        if self.holder is not None and self._panel.hindrance:
            self.let_go()
        if self.holder is None:
            self._rest()
        else:
            turn = euler2quat(*np.radians([self._roll.value, self._tilt.value, self._yaw.value]))
            self._client.send(
                "haptic/hold", messages.pose(messages.to_stamp(0), FRAME, self._position, turn)
            )
        if self._button.value:
            self._client.send("haptic/button", Bool(data=True))
