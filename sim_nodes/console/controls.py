"""What the page can do. Its events arrive on viser's threads, and run later on the node's."""

import json
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool, String

from sim_nodes.console.readouts import Readouts
from sim_nodes.console.view import BENCH_ZOOM, View
from sim_nodes.mechanism import Mechanism
from sim_nodes.pendulum.integrators import INTEGRATORS
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import Client
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.rover import WHEELS


class Controls:
    def __init__(self, server: Any, client: Client, view: View) -> None:
        self._gui = server.gui
        self._client = client
        self._view = view
        self._events: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._drivers: set[int] = set()  # the pages that have set the rover going
        self._driving = False
        self._mirrors: list[tuple[Any, str, str]] = []
        client.prepare_driving()
        for kind, topic in (
            (PoseStamped, "goal_pose"),
            (PoseStamped, "haptic/hand"),
            (Bool, "haptic/button"),
        ):
            client.advertise(kind, topic)

        self.readouts = Readouts(self._gui, client)
        self._gui.add_button("Stop", color="red").on_click(self._later(lambda _: self._stop()))
        self._group(
            "Run",
            {
                "Pause": lambda: client.pause(True),
                "Resume": lambda: client.pause(False),
                "Reset": self._reset,
            },
        )
        looks = self._gui.add_button_group("Look at", ("Rover", "Haptics", "Pendulum"))
        looks.on_click(self._later(lambda event: view.look_at(event.client.camera, looks.value)))
        tabs = self._gui.add_tab_group()
        for title, fill in (
            ("Drive", self._drive_tab),
            ("Modes", self._modes_tab),
            ("Master", self._master_tab),
            ("Swing", self._pendulum_tab),
        ):
            with tabs.add_tab(title):
                fill()
        self.readouts.add_plots()
        view.on_rover = self._suit_rover
        server.scene.on_click()(self._later(self._click, drives=True))
        view.handle.on_update(
            self._later(lambda _: self._move_hand(view.handle.position / BENCH_ZOOM))
        )
        server.on_client_disconnect(
            lambda page: self._events.put(lambda: self._page_closed(page.client_id))
        )

    def _suit_rover(self, mechanism: Mechanism) -> None:
        self._wheel.options = mechanism.wheel_names
        self._twist[1].disabled = mechanism.steering != "all"
        self.readouts.name_wheels(mechanism.wheel_names)

    def _later(
        self, action: Callable[[Any], object], drives: bool = False
    ) -> Callable[[Any], None]:
        def run(event: Any) -> None:
            if drives:
                self._drivers.add(event.client_id)
            action(event)

        # An event without a page is the echo of a change made here.
        return lambda event: (
            self._events.put(lambda: run(event)) if event.client_id is not None else None
        )

    def _group(
        self, label: str, actions: Mapping[str, Callable[[], object]], drives: bool = False
    ) -> None:
        group = self._gui.add_button_group(label, tuple(actions))
        group.on_click(self._later(lambda _: actions[group.value](), drives))

    def _mirror(self, widget: Any, node: str, name: str) -> None:
        """Tie a widget to a parameter, in both directions."""

        def refused(done: Any) -> None:
            self.readouts.notice = done.result().result.reason

        def change(_: Any) -> None:
            if future := self._client.set_parameters(node, **{name: widget.value}):
                future.add_done_callback(refused)
            else:
                self.readouts.notice = f"the {node} node is not running"

        widget.on_update(self._later(change))
        self._mirrors.append((widget, node, name))

    def _mode(self, do: str, **values: object) -> None:
        self._centre_sliders()
        self._client.send("rover/mode/command", String(data=json.dumps({"do": do, **values})))

    def _drive_tab(self) -> None:
        labels = ("Forward, m/s", "Crab, m/s", "Turn, rad/s")
        self._twist = [self._gui.add_slider(label, -0.2, 0.2, 0.01, 0.0) for label in labels]
        for slider in self._twist:
            slider.on_update(self._later(lambda _: None, drives=True))
        self._mirror(self._gui.add_slider("Delay, s", 0.0, 10.0, 0.5, 0.0), "teleop", "delay")
        self._clicks_go = self._gui.add_checkbox(
            "Click a goal", False, hint="The next click on the ground is a goal"
        )

    def _modes_tab(self) -> None:
        height = self._gui.add_slider("Height, m", -0.09, 0.25, 0.01, 0.15)
        body = {
            "Lift body": lambda: self._mode("lift_body", height=height.value),
            "Nominal": lambda: self._mode("lift_body", height=0),
        }
        self._group("Body", body, drives=True)
        self._wheel = wheel = self._gui.add_dropdown("Wheel", WHEELS, initial_value="middle_left")
        lifts = {
            "Lift wheel": lambda: self._mode("lift_wheel", wheel=wheel.value),
            "Lower it": lambda: self._mode("lower_wheel"),
        }
        self._group("", lifts, drives=True)
        self._group(
            "Creep",
            {
                "Ahead": lambda: self._mode("creep", cycles=2),
                "Back": lambda: self._mode("creep", cycles=-2),
            },
            drives=True,
        )

    def _master_tab(self) -> None:
        self._mirror(
            self._gui.add_dropdown("Acts as", ("touch", "drive", "probe")), "haptic_bridge", "mode"
        )
        self._hand = self._gui.add_vector3(
            "Hand, mm", (0.0, 0.0, 0.0), min=(-100,) * 3, max=(100,) * 3, step=1.0
        )
        self._hand.on_update(
            self._later(lambda _: self._move_hand(np.array(self._hand.value) / 1e3))
        )
        self._button = self._gui.add_checkbox(
            "Hold button", False, hint="The dead-man control in drive mode, else indexing"
        )
        self._button.on_update(self._later(lambda _: None, drives=True))
        switches = {
            "Cut": lambda: self._client.trigger("haptic/emergency_stop"),
            "Restore": lambda: self._client.trigger("haptic/release"),
        }
        self._group("Force", switches)

    def _pendulum_tab(self) -> None:
        self._mirror(
            self._gui.add_dropdown("Integrator", INTEGRATORS, initial_value="gauss"),
            "pendulum",
            "integrator",
        )
        for label, name in (
            ("Traces", "trace"),
            ("On the mast", "on_rover"),
            ("Touchable", "touch"),
        ):
            self._mirror(self._gui.add_checkbox(label, name == "trace"), "pendulum", name)
        self._group("Pendulum", {"Restart": lambda: self._client.trigger("pendulum/reset")})

    def _move_hand(self, position: Any) -> None:
        self._view.handle.position = position * BENCH_ZOOM
        self._hand.value = tuple((1e3 * position).round().tolist())
        self._client.send("haptic/hand", messages.pose(messages.to_stamp(0), FRAME, position))

    def _click(self, event: Any) -> None:
        goal = self._view.ground_under(np.array(event.ray_origin), np.array(event.ray_direction))
        if self._clicks_go.value and goal is not None:
            self._clicks_go.value = False
            self._centre_sliders()
            self._client.send("goal_pose", messages.pose(messages.to_stamp(0), messages.MAP, goal))

    def _centre_sliders(self) -> None:
        self._button.value = False
        for slider in self._twist:
            slider.value = 0.0

    def _stop(self) -> None:
        self._centre_sliders()
        self._drivers.clear()
        self._client.stop_rover()

    def _reset(self) -> None:
        self._stop()
        self._client.trigger("rover/reset")
        self._client.trigger("pendulum/reset")

    def _page_closed(self, page: int) -> None:
        if page in self._drivers:
            self._stop()

    def act(self) -> None:
        """Run the page's events, and repeat the commands that must be held."""
        while not self._events.empty():
            self._events.get()()
        twist = [slider.value for slider in self._twist]
        if any(twist) or self._driving:
            self._client.drive(twist)
        self._driving = any(twist)
        if self._button.value:
            self._client.send("haptic/button", Bool(data=True))

    def read_back(self) -> None:
        """Show the parameters as they are, whoever has changed them."""
        running = set(self._client.node.get_node_names())
        for widget, node, name in self._mirrors:
            if node in running:
                stamp = widget.update_timestamp

                def show(value: Any, widget: Any = widget, stamp: float = stamp) -> None:
                    if widget.update_timestamp == stamp and self._events.empty():
                        widget.value = value

                self._client.get_parameter(node, name, show)
