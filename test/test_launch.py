"""The whole system under ROS's own launch_testing, in a built and sourced workspace."""

import unittest

import pytest

launch_testing = pytest.importorskip("launch_testing")

import checks  # noqa: E402
from conftest import ROOT  # noqa: E402
from graph import observer  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402

from launch import LaunchDescription  # noqa: E402


@pytest.mark.launch_test
def generate_test_description():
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
