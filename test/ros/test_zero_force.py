"""However the bridge ends, the last force that each device gets is zero."""

import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest
from support.graph import running

# isort: split
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Float64MultiArray
from support.drivers import DRIVERS
from support.emulators import Emulator
from support.processes import alive, children

from sim_nodes.master.profile import load_profile
from sim_nodes.ros.common import messages

ROS_DRIVERS = {"crtk": "ros", "forcedimension": "forcedimension"}
QUEUE = 1000  # forces


class RosDriver(Emulator):
    def __init__(self, profile):
        self.pressed = tuple(profile.to_scene().T @ self.pressed)
        self.position, self.forces, self._plugged, self._ending = self.rest, [], True, False
        self.stamp = lambda: messages.to_stamp(time.time())
        node = self._node = Node("driver")
        self.buttons = node.create_publisher(
            Bool if profile.protocol == "ros_array" else Joy, profile.button_topic, 1
        )
        poses = node.create_publisher(PoseStamped, profile.pose_topic, 1)
        node.create_timer(
            0.004,
            lambda: self._plugged and poses.publish(messages.pose(self.stamp(), "", self.position)),
        )
        if profile.protocol == "ros_array":
            node.create_subscription(
                Float64MultiArray,
                profile.force_topic,
                lambda m: self.forces.append(np.array(m.data)),
                QUEUE,
            )
        else:
            node.create_subscription(
                WrenchStamped,
                profile.force_topic,
                lambda m: self.forces.append(
                    np.append(messages.xyz(m.wrench.force), messages.xyz(m.wrench.torque))
                ),
                QUEUE,
            )
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        while not self._ending:
            executor.spin_once(0.05)

    def plug(self):
        self._plugged = True

    def unplug(self):
        """On a busy machine, a whole queue of older forces may still be on its way."""
        self._plugged = False
        deadline, drained = time.monotonic() + 30, len(self.forces) + QUEUE + 100
        while len(self.forces) < drained or np.any(self.forces[-100:]):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def close(self):
        self._ending = True
        self._thread.join()
        self._node.destroy_node()


@contextlib.contextmanager
def bridged(driver, folder):
    kind, master, name = DRIVERS.get(driver) or (None, "ros", ROS_DRIVERS[driver])
    # An emulator in a busy test process is no real-time device.
    profile = load_profile(master, name).replace(stale_after=0.2, max_speed=10, axes_confirmed=True)
    if driver == "crtk":
        profile = profile.replace(orientation=True, max_torque=0.1)
    (folder / "profile.yaml").write_text(profile.model_dump_json())
    settings = {
        "master": master,
        "profile": str(folder / "profile.yaml"),
        "port": str(folder / "port"),
        "publish_rate": 20,
    }
    with contextlib.ExitStack() as stack:
        if kind:
            stack.callback((device := kind(folder / "port")).unplug)
        graph = stack.enter_context(running({"haptic_bridge": settings}))
        if not kind:
            stack.callback((device := RosDriver(profile)).close)
        graph.until(lambda: len(device.forces) > 10, "the servo", 180)
        yield graph, device


def press(graph, device):
    def pushing():
        device.move(device.rest, 0.1)
        device.move(device.pressed, 0.2)
        time.sleep(0.2)
        return np.linalg.norm(device.forces[-1]) > 0.02

    graph.until(pushing, "a force")


def ends_at_zero(graph, device):
    def drained():
        count = len(device.forces)
        time.sleep(0.3)
        return len(device.forces) == count and not device.forces[-1].any()

    graph.until(drained, "a zero, with nothing after it", 15)


def force_returns_by_a_ramp_after_replugging(graph, device):
    device.unplug()
    time.sleep(0.5)
    device.forces.clear()
    device.plug()
    graph.bridge_is("until the tool is out of contact")
    assert not np.any(device.forces)

    push = messages.wrench(messages.to_stamp(0), "test", (1, 0, 0))
    graph.tell("haptic/external_force", push)
    for position in np.linspace(device.pressed, device.rest, 10):
        device.position = position
        graph.send("haptic/external_force", push)
        graph.spin(0.05)

    def whole():  # the emulator may be many messages behind the bridge
        last = np.linalg.norm(device.forces[-30:], axis=1) if device.forces else np.zeros(1)
        return graph.force[0] > 0.999 and last.min() > 0.99 * last.max()

    graph.insist("haptic/external_force", push, whole, "the whole force")
    sizes = np.linalg.norm(device.forces, axis=1)
    rising = sizes[np.flatnonzero(sizes)[0] :]
    # A ROS driver is sent only the newest force, so on a busy machine it may miss the first ones.
    assert isinstance(device, RosDriver) or rising[0] < 0.1 * rising.max()
    assert (rising < 0.9 * rising.max()).sum() > 20


ENDS = {
    "replug, then SIGINT": ("node", signal.SIGINT, [*DRIVERS, *ROS_DRIVERS]),
    "SIGTERM": ("node", signal.SIGTERM, ["serial"]),  # it takes the way of SIGINT
    "SIGKILL node": ("node", signal.SIGKILL, ["serial", "inverse3", "2diy_v3", "crtk"]),
    "SIGKILL servo": ("servo", signal.SIGKILL, ["serial", "inverse3", "2diy_v2", *ROS_DRIVERS]),
}


@pytest.mark.parametrize(
    ("driver", "victim", "number"),
    [
        pytest.param(driver, victim, number, id=f"{end}-{driver}")
        for end, (victim, number, drivers) in ENDS.items()
        for driver in drivers
    ],
)
def test_the_last_force_is_zero(driver, victim, number, tmp_path):
    with bridged(driver, tmp_path) as (graph, device):
        node = graph.processes["haptic_bridge"]
        (servo,) = children(node.pid)
        press(graph, device)
        if number == signal.SIGINT:  # shares a start-up, which is most of each test's time
            force_returns_by_a_ramp_after_replugging(graph, device)
            press(graph, device)
        os.kill(node.pid if victim == "node" else servo, number)
        graph.until(lambda: node.poll() is not None and not alive(servo), "both processes to end")
        ends_at_zero(graph, device)


def test_a_frozen_servo_is_ended_and_the_force_zeroed(tmp_path):
    with bridged("2diy_v3", tmp_path) as (graph, device):
        press(graph, device)
        node = graph.processes["haptic_bridge"]
        os.kill(children(node.pid)[0], signal.SIGSTOP)
        graph.until(lambda: node.poll() is not None, "the node to end")
        ends_at_zero(graph, device)


@pytest.mark.parametrize("driver", ROS_DRIVERS)
def test_a_ros_devices_button_is_read_and_an_invalid_pose_is_stale(driver, tmp_path):
    with bridged(driver, tmp_path) as (graph, device):
        press(graph, device)
        device.buttons.publish(Joy(buttons=[1]) if driver == "crtk" else Bool(data=True))
        graph.settles(lambda: not graph.force.any(), "indexing, which gives no force")
        device.stamp = lambda: messages.to_stamp(0)
        graph.bridge_is("no valid pose")
