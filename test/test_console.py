"""The console in a real browser, with each effect seen on the topics."""

import socket
import urllib.request

import numpy as np
import pytest
from graph import running

# isort: split
from browser import inputs, open_page, pixel, press, screenshot
from diagnostic_msgs.msg import DiagnosticStatus

from sim_nodes.console.view import BENCH_ZOOM, LOOKS

pytestmark = pytest.mark.xdist_group("processes")
NODES = {
    "rover": {"rock_density": 0, "command_timeout": 2},
    "navigator": {},
    "pendulum": {},
    "haptic_bridge": {"publish_rate": 30},
    "teleop": {},
}


def serves(address):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address):
            return True
    except OSError:
        return False


def rolling(graph):
    return abs(graph.joints("velocity")["rear_left_wheel"]) > 0.1


def drives_and_stops(graph, page):
    inputs(page, "Forward, m/s").fill("0.1")
    graph.until(lambda: graph.pose.x > 0.1, "driving")
    press(page, "button", "Stop")
    graph.until(lambda: not rolling(graph), "the stop")


def lifts_the_body(graph, page):
    press(page, "tab", "Modes")
    press(page, "button", "Lift body")
    graph.state_is("rover/mode/status", "done")
    graph.until(lambda: graph.joints()["left_adjuster"] > 0.2, "the lifted body")


def drags_the_master_into_the_rock(graph, page):
    def drag(axis, to):
        """Take one of the handle's arrows. It misses if the page has not caught up."""
        press(page, "button", "Haptics")
        graph.spin(1.5)
        hand, arrow = graph.master_position(), np.eye(3)[axis]
        grip = BENCH_ZOOM * hand + 0.27 * arrow
        release = grip + BENCH_ZOOM * (to - hand[axis]) * arrow
        page.mouse.move(*pixel(page, grip, LOOKS["Haptics"]))
        page.mouse.down()
        page.mouse.move(*pixel(page, release, LOOKS["Haptics"]), steps=3)
        page.mouse.up()
        graph.spin(1.5)
        return abs(graph.master_position()[axis] - to) < 0.008

    graph.until(lambda: drag(0, 0.045), "the hand over the rock")
    graph.until(lambda: drag(2, -0.014), "the hand in the rock")
    graph.until(lambda: graph.force[2] > 0.5, "the rock's force")


def changes_the_integrator(graph, page):
    press(page, "tab", "Swing")
    inputs(page, "Integrator").first.dispatch_event("click")
    press(page, "option", "heun")
    graph.until(lambda: graph.integrator == "heun", "Heun")


def clicks_a_goal(graph, page):
    press(page, "tab", "Drive")
    press(page, "button", "Rover")
    graph.newest(DiagnosticStatus, "navigator/status", latched=True)

    def routed():
        if not inputs(page, "Click a goal").is_checked():
            inputs(page, "Click a goal").dispatch_event("click")
        graph.spin(1.5)
        page.mouse.click(300, 480)  # open ground
        graph.spin(2)
        return graph.latest["navigator/status"].message == "driving"

    graph.until(routed, "a route")
    graph.until(lambda: rolling(graph), "driving")


def test_the_page_drives_lifts_touches_and_switches(tmp_path):
    pytest.importorskip("viser")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with running(NODES | {"console": {"http_port": port, "shadows": False}}) as graph:
        graph.bridge_is("active")
        graph.until(lambda: "console" in graph.node.get_node_names(), "the console")
        graph.until(lambda: serves(address), "the page")
        with open_page(address, 760, 560) as page:
            drives_and_stops(graph, page)
            lifts_the_body(graph, page)
            drags_the_master_into_the_rock(graph, page)
            changes_the_integrator(graph, page)
            screenshot(page, tmp_path / "console.png")
            clicks_a_goal(graph, page)
            assert all(url.startswith((address, "blob:", "data:")) for url in page.requested)
        graph.state_is("navigator/status", "cancelled")
        graph.until(lambda: not rolling(graph), "the stop after closing the page")
