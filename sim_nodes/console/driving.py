"""The Drive and Modes tabs, and the keys and the gamepad."""

import json

from geometry_msgs.msg import PointStamped
from std_msgs.msg import String

from sim_nodes.console.keys import Keys
from sim_nodes.console.panel import Event, Panel
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.fields import MAP
from sim_nodes.mechanism import Mechanism
from sim_nodes.ros.common import messages
from sim_nodes.rover import WHEELS

_FULL = 0.2  # m/s and rad/s
_PAUSED = "The rover is paused: press Resume first."


class Driving:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._client = panel.client
        self._gui = panel.gui
        self._driver: int | None = None  # the page that last moved a slider
        self.keys = Keys()
        self._sending = False
        self._client.prepare_driving()
        for topic in ("goal_point", "teleop/goal_point"):
            self._client.advertise(PointStamped, topic)
        self._client.advertise(String, "teleop/mode/command")

    def add_drive_tab(self) -> None:
        labels = ("Forward, m/s", "Crab, m/s", "Turn, rad/s")
        self._twist = [self._gui.add_slider(label, -_FULL, _FULL, 0.01, 0.0) for label in labels]
        for slider in self._twist:
            slider.on_update(self._panel.later(self._slid))
        goals = {
            "Click a goal": lambda: self._panel.ask_for_click("a goal", self._go),
            "Cancel goal": self._cancel,
        }
        self._panel.buttons("Navigate", goals)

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
        self._panel.buttons("", {"Cancel mode": self._cancel})

    def _cancel(self) -> None:
        """End any goal or mode, and drop one that is still on its way. The rover brakes."""
        self._panel.ask_for_no_click()
        self._centre()
        for service in ("teleop/stop", "navigator/cancel", "rover/stop"):
            self._client.trigger_if_there(service)

    def suit(self, mechanism: Mechanism) -> None:
        self._wheel.options = mechanism.wheel_names
        self._twist[1].disabled = mechanism.steering != "all"
        self._centre()

    @property
    def _hindrance(self) -> str:
        paused = self._client.value("rover", "paused") == "True"
        return self._panel.hindrance or (_PAUSED if paused else "")

    def _refuse_if_hindered(self) -> None:
        if self._hindrance:
            self._centre()
        self._panel.refuse_while(lambda: self._hindrance)

    def _slid(self, event: Event) -> None:
        self._refuse_if_hindered()
        self._driver = event.client_id

    def page_closed(self, page: int) -> None:
        """Its sliders are let go. A goal or a mode needs no page, and goes on."""
        if page == self._driver:
            self._centre()

    def _mode(self, do: str, **values: object) -> None:
        self._refuse_if_hindered()
        self._centre()
        command = String(data=json.dumps({"do": do, **values}))
        self._send("teleop/mode/command", "rover/mode/command", command)

    def _send(self, delayed: str, direct: str, message: object) -> None:
        """Send through the link, if there is one."""
        linked = self._client.advertise(type(message), delayed).get_subscription_count()
        self._client.send(delayed if linked else direct, message)

    def _go(self, point: list[float]) -> None:
        if not self._client.advertise(PointStamped, "goal_point").get_subscription_count():
            raise RefusedError("The navigator is not running.")
        self._refuse_if_hindered()
        self._centre()
        self._sending = False
        goal = PointStamped()
        goal.header.frame_id = MAP
        messages.set_xyz(goal.point, point)
        self._send("teleop/goal_point", "goal_point", goal)

    def _centre(self) -> None:
        for slider in self._twist:
            slider.value = 0.0

    def let_go(self) -> None:
        """A key that is held drives again only once it has been let go."""
        self._centre()
        self.keys.lock()

    def act(self) -> None:
        """Repeat the twist that is wanted, and send one zero when there is none."""
        if self._hindrance:
            self.let_go()
        shares = self.keys.shares
        if self.keys.pressed and not shares:
            text = self._hindrance or "Let go of the key or the stick to drive again."
            self._panel.say(text, lambda: self.keys.pressed and not self.keys.shares)
        twist = [slider.value for slider in self._twist]
        if shares:
            self._centre()
            twist = [_FULL * share for share in shares]
            if self._twist[1].disabled:
                twist[1] = 0.0
        if any(twist) and not self._sending:
            self._client.trigger_if_there("navigator/cancel")
        if any(twist) or self._sending:
            self._client.drive(twist)
        self._sending = any(twist)
