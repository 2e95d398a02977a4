"""The console in a real browser, with each effect seen on the topics."""

import socket

import numpy as np
import pytest
from graph import running

# isort: split
from browser import inputs, open_page, pixel, press
from diagnostic_msgs.msg import DiagnosticStatus

from sim_nodes.console.view import BENCH_ZOOM, LOOKS


def test_the_page_drives_lifts_touches_and_switches(tmp_path):
    pytest.importorskip("viser")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    nodes = {
        "rover": {"rock_density": 0},
        "navigator": {},
        "pendulum": {},
        "haptic_bridge": {"publish_rate": 30},
        "teleop": {},
    }
    with running(nodes | {"console": {"http_port": port, "shadows": False}}) as graph:
        graph.bridge_is("active")
        graph.until(
            lambda: (
                "console" in graph.node.get_node_names()
                and socket.socket().connect_ex(("127.0.0.1", port)) == 0
            ),
            "the page",
        )

        def rolling():
            return abs(graph.joints("velocity")["rear_left_wheel"]) > 0.1

        with open_page(f"http://127.0.0.1:{port}", 760, 560) as page:
            inputs(page, "Forward, m/s").fill("0.1")
            graph.until(lambda: graph.pose.x > 0.1, "driving")
            press(page, "button", "Stop")
            graph.until(lambda: not rolling(), "the stop")

            press(page, "tab", "Modes")
            press(page, "button", "Lift body")
            graph.state_is("rover/mode/status", "done")
            assert graph.joints()["left_adjuster"] > 0.2

            def drag(hand, arrow, metres):
                """Take one of the handle's arrows, and move the hand along it."""
                grip = BENCH_ZOOM * np.array(hand) + 0.27 * np.array(arrow)
                page.mouse.move(*pixel(page, grip, LOOKS["Haptics"]))
                page.mouse.down()
                page.mouse.move(
                    *pixel(page, grip + BENCH_ZOOM * metres * np.array(arrow), LOOKS["Haptics"]),
                    steps=3,
                )
                page.mouse.up()

            press(page, "button", "Haptics")
            graph.spin(3)
            page.screenshot(path=tmp_path / "before.png")  # which waits for the camera's frame
            drag((0, 0, 0), (1, 0, 0), 0.045)
            graph.until(lambda: graph.master_position()[0] > 0.035, "the hand over the rock")
            graph.spin(3)
            drag(graph.master_position(), (0, 0, 1), -0.016)
            graph.until(lambda: graph.force[2] > 0.5, "the rock's force")

            press(page, "tab", "Swing")
            inputs(page, "Integrator").first.dispatch_event("click")
            press(page, "option", "heun")
            graph.until(
                lambda: graph.integrator == "heun",
                "Heun",
            )
            page.screenshot(path=tmp_path / "console.png")

            press(page, "tab", "Drive")
            press(page, "button", "Rover")
            graph.newest(DiagnosticStatus, "navigator/status", latched=True)

            def routed():
                if not inputs(page, "Click a goal").is_checked():
                    inputs(page, "Click a goal").dispatch_event("click")
                graph.spin(2)
                page.mouse.click(300, 480)  # open ground
                graph.spin(3)
                return graph.latest["navigator/status"].message == "driving"

            graph.until(routed, "a route", 120)
            graph.until(rolling, "driving")
            assert all(
                url.startswith((f"http://127.0.0.1:{port}", "blob:", "data:"))
                for url in page.requested
            )
        graph.state_is("navigator/status", "cancelled")
        graph.until(lambda: not rolling(), "the stop after closing the page")
