"""The Drive and Modes tabs, and the keys and the gamepad."""

import json
import math
import time

from geometry_msgs.msg import PointStamped
from std_msgs.msg import String

from sim_nodes.console.panel import Event, Panel
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.fields import MAP
from sim_nodes.mechanism import Mechanism
from sim_nodes.ros.common import messages
from sim_nodes.rover import WHEELS

_FULL = 0.2  # m/s and rad/s
_KEY_PATIENCE = 0.5  # s


class Driving:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._client = panel.client
        self._gui = panel.gui
        self._driver: int | None = None  # the page that last moved a slider
        self._keys = [0.0] * 3
        self._keys_at = -math.inf
        self._count = 0
        self._sending = self._locked = False
        self._client.prepare_driving()
        self._client.advertise(PointStamped, "goal_point")

    def add_drive_tab(self) -> None:
        labels = ("Forward, m/s", "Crab, m/s", "Turn, rad/s")
        self._twist = [self._gui.add_slider(label, -_FULL, _FULL, 0.01, 0.0) for label in labels]
        for slider in self._twist:
            slider.on_update(self._panel.later(self._slid))
        self._panel.mirror(self._gui.add_slider("Delay, s", 0.0, 10.0, 0.5, 0.0), "teleop", "delay")
        self._panel.buttons(
            "Navigate", {"Click a goal": lambda: self._panel.ask_for_click("a goal", self._go)}
        )

    def add_modes_tab(self) -> None:
        height = self._gui.add_slider("Height, m", -0.09, 0.25, 0.01, 0.15)
        body = {
            "Lift body": lambda: self._mode("lift_body", height=height.value),
            "Nominal": lambda: self._mode("lift_body", height=0),
        }
        self._panel.buttons("Body", body)
        self._wheel = wheel = self._gui.add_dropdown("Wheel", WHEELS, initial_value="middle_left")
        lifts = {
            "Lift wheel": lambda: self._mode("lift_wheel", wheel=wheel.value),
            "Lower it": lambda: self._mode("lower_wheel"),
        }
        self._panel.buttons("", lifts)
        creeps = {
            "Ahead": lambda: self._mode("creep", cycles=2),
            "Back": lambda: self._mode("creep", cycles=-2),
        }
        self._panel.buttons("Creep", creeps)

    def suit(self, mechanism: Mechanism) -> None:
        self._wheel.options = mechanism.wheel_names
        self._twist[1].disabled = mechanism.steering != "all"
        self._centre()

    @property
    def _paused(self) -> bool:
        return self._client.value("rover", "paused") == "True"

    def _refuse_if_paused(self) -> None:
        if self._paused:
            self._centre()
            raise RefusedError("The rover is paused: press Resume first.")

    def _slid(self, event: Event) -> None:
        self._refuse_if_paused()
        self._driver = event.client_id

    def page_closed(self, page: int) -> None:
        """Its sliders are let go. A goal or a mode needs no page, and goes on."""
        if page == self._driver:
            self._centre()

    def _mode(self, do: str, **values: object) -> None:
        self._refuse_if_paused()
        self._centre()
        self._client.send("rover/mode/command", String(data=json.dumps({"do": do, **values})))

    def _go(self, point: list[float]) -> None:
        if not self._client.advertise(PointStamped, "goal_point").get_subscription_count():
            raise RefusedError("The navigator is not running.")
        self._refuse_if_paused()
        self._centre()
        self._sending = False
        goal = PointStamped()
        goal.header.frame_id = MAP
        messages.set_xyz(goal.point, point)
        self._client.send("goal_point", goal)

    def on_keys(self, query: dict[str, str]) -> None:
        """Take what the page's script sent. A request that another has overtaken is dropped."""
        try:
            shares = [float(query[key]) for key in ("ahead", "left", "turn")]
            count = int(query["count"])
        except (KeyError, ValueError):
            return
        now = time.monotonic()
        if all(map(math.isfinite, shares)) and (
            count > self._count or now - self._keys_at > _KEY_PATIENCE
        ):
            self._keys = [_FULL * min(max(share, -1), 1) for share in shares]
            self._keys_at = now
            self._count = count

    def _centre(self) -> None:
        for slider in self._twist:
            slider.value = 0.0

    def stop(self) -> None:
        """A key that is held drives again only once it has been let go."""
        self._centre()
        self._locked = True
        self._client.stop_rover()

    def act(self) -> None:
        """Repeat the twist that is wanted, and send one zero when there is none."""
        pressed = any(self._keys) and time.monotonic() - self._keys_at < _KEY_PATIENCE
        self._locked = self._locked and pressed
        if pressed and self._paused:
            self._panel.say("The rover is paused: press Resume first.")
        if self._paused or (pressed and not self._locked):
            self._centre()
        twist = [slider.value for slider in self._twist]
        if pressed and not (self._locked or self._paused):
            twist = [
                self._keys[0],
                0.0 if self._twist[1].disabled else self._keys[1],
                self._keys[2],
            ]
        if any(twist) and not self._sending:
            self._client.trigger_if_there("navigator/cancel")
        if any(twist) or self._sending:
            self._client.drive(twist)
        self._sending = any(twist)
