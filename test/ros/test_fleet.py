"""A user's own rover, and several rovers, through topics."""

import math
from xml.etree.ElementTree import fromstring

import pytest
from support import robots
from support.graph import running

# isort: split
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from pytest import approx
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support import ROOT

from sim_nodes.core.config import read_yaml
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import LATCHED
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.common.rviz import layout_file
from sim_nodes.rover import RoverConfig
from sim_nodes.telemetry.colours import split_by_colour


def test_two_rovers_share_a_graph_with_no_remapping():
    rover = {
        "world": str(ROOT / "config/two_rovers.yaml"),
        "real_time_factor": 3,
        "command_timeout": 3,
    }
    with running({"rover": rover, "navigator": {"speed": 0.15, "tolerance": 0.2}}) as graph:

        def place(name):
            return messages.xyz(
                graph.newest(Odometry, f"{name}/rover/ground_truth").pose.pose.position
            )[:2]

        odometry = graph.newest(Odometry, "small/odom")
        assert (odometry.header.frame_id, odometry.child_frame_id) == (
            "small/odom",
            "small/base_link",
        )
        assert len(graph.newest(Float64MultiArray, "small/rover/load").data) == 4
        graph.insist(
            "big/cmd_vel", messages.twist((0.2, 0, 0)), lambda: place("big")[0] > 0.5, "driving"
        )
        assert place("small") == approx((1, 2.5), abs=0.02)
        graph.newest(DiagnosticStatus, "small/navigator/status", latched=True)
        graph.spin(1)
        graph.tell("small/goal_pose", messages.pose(messages.to_stamp(0), "map", (2.5, 2.5, 0)))
        graph.state_is("small/navigator/status", "arrived")
        assert graph.call("big/rover/reset").success
        graph.until(lambda: abs(place("big")[0]) < 0.02, "the reset")
        assert math.dist(place("small"), (2.5, 2.5)) < 0.5


def test_the_urdf_may_come_on_a_topic():
    with running(
        {
            "rover": {
                "description_topic": "robot_description",
                "slope_deg": 0,
                "frame_prefix": "cart",
            }
        }
    ) as graph:
        graph.node.create_publisher(String, "robot_description", LATCHED).publish(
            String(data=robots.tractor())
        )
        graph.insist(
            "cmd_vel", messages.twist((0.2, 0, 0.1)), lambda: graph.pose.yaw > 0.1, "a turn"
        )
        assert graph.truth.child_frame_id == "cart/base_link"
        graph.keep("rover/cmd/steering", JointState(name=["knuckle_l"], position=[-0.5]), 2)
        assert graph.joints()["knuckle_l"] == approx(-0.5, abs=0.02)
        graph.tell("rover/mode/command", String(data="{do: creep, cycles: 1}"))
        assert "no active suspension" in graph.state_is("rover/mode/status", "refused").message


@pytest.mark.parametrize("key", ["urdf", "robot_description"])
def test_the_urdf_may_be_a_parameter(key, tmp_path):
    (file := tmp_path / "cart.urdf").write_text(robots.cart())
    parameters = RoverParameters.parse({key: file if key == "urdf" else robots.cart()})
    assert parameters.make_world().mechanism.mass == 14


def test_rviz_gets_a_model_for_each_rover():
    first, second, *_ = read_yaml(layout_file("site", "", ["a", "b"], ["rover"]))[
        "Visualization Manager"
    ]["Displays"]
    assert (first["TF Prefix"], second["Description Topic"]["Value"]) == (
        "a",
        "/site/b/robot_description",
    )


def test_each_published_link_has_one_colour_and_the_rover_is_the_same(tmp_path):
    mechanism = RoverConfig().mechanism
    urdf, added = split_by_colour(mechanism.urdf)
    colours = [
        {material.get("name") for material in link.iter("material")}
        for link in fromstring(urdf).findall("link")
    ]
    assert added and max(map(len, colours)) == 1
    assert urdf.count("<visual") == mechanism.urdf.count("<visual")
    (path := tmp_path / "published.urdf").write_text(urdf)
    assert RoverConfig.parse({"rover": str(path)}).mechanism.mass == pytest.approx(mechanism.mass)
