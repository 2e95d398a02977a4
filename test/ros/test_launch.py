"""The whole system under ROS's own launch_testing."""

import atexit
import os
import sys
import tempfile
import unittest
from pathlib import Path

import pytest

launch_testing = pytest.importorskip("launch_testing")

from ament_index_python import get_packages_with_prefixes  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402
from support import ROOT, checks  # noqa: E402
from support.graph import observer  # noqa: E402

from launch import LaunchDescription  # noqa: E402


def register_checkout():
    """Let ROS find this checkout's nodes, where colcon has not installed them."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    for place, target in (
        ("lib", "scripts"),
        ("share/ament_index/resource_index/packages", "resource/sim_nodes"),
    ):
        Path(folder.name, place).mkdir(parents=True)
        Path(folder.name, place, "sim_nodes").symlink_to(ROOT / target)
    os.environ["AMENT_PREFIX_PATH"] += f":{folder.name}"
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


@pytest.mark.launch_test
def generate_test_description():
    if "sim_nodes" not in get_packages_with_prefixes():
        register_checkout()
    arguments = {
        "namespace": "robot",
        "params_file": str(ROOT / "config/params.yaml"),
        "master": "simulated",
    }
    system = IncludeLaunchDescription(
        str(ROOT / "launch/all.launch.py"), launch_arguments=arguments.items()
    )
    return LaunchDescription([system, ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_system(self):
        with observer("robot") as graph:
            checks.rover_drives_and_stops_by_itself(graph)
            checks.pendulum_swings_and_keeps_its_energy(graph)
            checks.master_feels_the_floor(graph)
            checks.rviz_layout_is_served(graph)
            checks.tf_agrees_with_the_urdf(graph)


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        assertExitCodes(proc_info)
