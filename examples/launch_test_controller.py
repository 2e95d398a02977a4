"""Test a node in another process: `launch_test examples/launch_test_controller.py`."""

import sys
import unittest
from pathlib import Path

from launch.actions import ExecuteProcess
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription
from sim_nodes.testing import Simulator, isolate


def generate_test_description() -> LaunchDescription:
    isolate()
    node = ExecuteProcess(cmd=[sys.executable, str(Path(__file__).with_name("ros_controller.py"))])
    return LaunchDescription([node, ReadyToTest()])


class TestController(unittest.TestCase):
    def test_it_reaches_its_goal(self) -> None:
        with Simulator(external=True) as sim:
            sim.place(x=-1, y=0)
            assert sim.run(seconds=30, until=lambda: sim.rover.pose.x > 0.97)
