"""Checks of the running system, shared by the tests with and without launch_testing."""

import math
from xml.etree.ElementTree import fromstring

import numpy as np
from nav_msgs.msg import Odometry
from pytest import approx
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from visualization_msgs.srv import GetInteractiveMarkers

from sim_nodes.core.config import read_yaml
from sim_nodes.core.share import config_folder
from sim_nodes.ros.common import messages
from support.graph import observer


def rover_drives_and_stops_by_itself(graph):
    start = graph.pose

    def cruising():
        speed = graph.truth.twist.twist.linear.x
        return math.dist(start[:2], graph.pose[:2]) > 0.3 and speed == approx(0.1, rel=0.15)

    graph.insist("cmd_vel", messages.twist((0.1, 0, 0)), cruising, "driving")
    graph.wheel_stops()
    graph.wait(2)
    odometry = messages.xyz(graph.fresh(Odometry, "odom").pose.pose.position)
    assert 0 < math.dist(odometry[:2], graph.pose[:2]) < 0.3
    assert sum(graph.fresh(Float64MultiArray, "rover/load").data) == approx(240 * 3.71, rel=0.02)
    felt = messages.xyz(graph.fresh(Imu, "imu/data").linear_acceleration)
    assert np.linalg.norm(felt) == approx(3.71, rel=0.02)
    graph.until(
        lambda: abs(messages.from_stamp(graph.fresh(Clock, "/clock").clock) - graph.now) < 1,
        "the clock to agree with the stamps",
    )


def pendulum_swings_and_keeps_its_energy(graph):
    def angles():
        return np.array(graph.newest(JointState, "pendulum/joint_states").position)

    start, energy = angles(), graph.fresh(Float64, "pendulum/energy").data
    graph.until(lambda: abs(angles() - start).max() > 1, "a swing")
    assert graph.fresh(Float64, "pendulum/energy").data == approx(energy, abs=1e-6)


def master_feels_the_floor(graph):
    """The hand, the coupling and the material are three springs in series."""
    graph.bridge_is("active")
    graph.hand(0, 0, -0.04)
    expected = approx([0, 0, 0.01 / (1 / 400 + 1 / 300 + 1 / 1225)], abs=0.04)
    graph.settles(lambda: graph.force == expected, "the floor's force")
    graph.hand(0, 0, 0)
    graph.until(lambda: not graph.force.any(), "no force")


def rviz_layout_is_served(graph):
    displays = read_yaml(config_folder() / "sim_nodes.rviz")["Visualization Manager"]["Displays"]
    topics = [
        display[key]
        for display in displays
        for key in ("Topic", "Description Topic")
        if key in display
    ]
    topics = [topic for topic in topics if topic["Value"] != "arm/markers"]  # it has no scoop
    assert len(topics) == 9
    for topic in topics:
        name = graph.node.resolve_topic_name(topic["Value"])
        (info, *_) = graph.until(
            lambda name=name: graph.node.get_publishers_info_by_topic(name), name
        )
        latched = topic["Durability Policy"] == "Transient Local"
        assert info.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        assert (info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL) == latched
        package, _, kind = info.topic_type.split("/")
        graph.newest(getattr(__import__(f"{package}.msg").msg, kind), topic["Value"], latched)
    handle = graph.reply(
        lambda: graph._ask(GetInteractiveMarkers, "haptic/handle/get_interactive_markers")
    )
    assert len(handle.markers[0].controls) == 3


def tf_agrees_with_the_urdf(graph):
    from tf2_msgs.msg import TFMessage

    frames = {}
    graph.watch(
        TFMessage,
        "/tf",
        lambda message: frames.update({t.child_frame_id: t for t in message.transforms}),
    )
    arc = messages.twist((0.1, 0.05, 0.05))
    graph.insist("cmd_vel", arc, lambda: graph.joints()["front_left_steer"] > 0.5, "an arc")
    graph.reply(lambda: graph.pause(True))
    graph.standstill()
    graph.until(lambda: {"odom", "pendulum_link3", "haptic_base"} <= set(frames), "/tf")
    graph.until(lambda: frames["odom"].header.stamp == graph.truth.header.stamp, "the last /tf")
    graph.fresh(JointState, "joint_states")

    def placement(frame):
        transform = frames[frame].transform
        return messages.xyz(transform.translation), Rotation.from_quat(
            np.roll(messages.turn(transform.rotation), -1)
        )

    joints = fromstring(graph.newest(String, "robot_description", True).data).findall("joint")
    joints, angles = [joint for joint in joints if joint.get("type") != "fixed"], graph.joints()
    assert {joint.get("name") for joint in joints} == set(angles)
    assert abs(angles["front_left_steer"]) > 0.3
    for joint in joints:
        child = joint.find("child").get("link")
        origin, axis = (
            np.array(joint.find(tag).get("xyz").split(), float) for tag in ("origin", "axis")
        )
        position, turn = placement(child)
        assert frames[child].header.frame_id == joint.find("parent").get("link")
        assert position == approx(origin)
        assert (turn * Rotation.from_rotvec(-axis * angles[joint.get("name")])).magnitude() < 1e-9
    (drift, drift_turn), (believed, believed_turn) = placement("odom"), placement("base_link")
    assert [
        *drift + drift_turn.apply(believed),
        *(drift_turn * believed_turn).as_euler("xyz"),
    ] == approx(graph.pose)
    graph.reply(lambda: graph.pause(False))

    assert graph.set("rover", publish_map_tf=False).successful
    graph.until(
        lambda: frames["base_link"].header.stamp.sec > frames["odom"].header.stamp.sec + 1,
        "odom to base_link without map to odom",
    )
    graph.set("rover", publish_map_tf=True)


if __name__ == "__main__":
    with observer() as graph:
        tf_agrees_with_the_urdf(graph)
