"""The rover's node as users' own nodes and tests meet it."""

import contextlib
import runpy
import subprocess
import sys
import time

import numpy as np
import pytest
from pytest import approx
from support import ROOT

pytest.importorskip("rclpy")

from geometry_msgs.msg import Twist
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan, PointCloud2
from std_msgs.msg import String

from sim_nodes import InputError, LinkError
from sim_nodes.ros.common import messages, stacks
from sim_nodes.ros.common.node import LATCHED
from sim_nodes.sensors.kinds import SENSORS
from sim_nodes.studies import load_scenario
from sim_nodes.testing import Simulator

CONTROLLER = ROOT / "examples/ros_controller.py"


@pytest.mark.parametrize("broken", [False, True])
def test_the_example_test_passes_unless_its_controller_is_broken(monkeypatch, broken):
    monkeypatch.syspath_prepend(ROOT / "examples")
    test = runpy.run_path(str(ROOT / "examples/test_controller.py"))[
        "test_it_stops_at_its_goal_on_a_slope"
    ]
    if broken:
        monkeypatch.setattr("ros_controller.GOAL", 1.2)
    with pytest.raises(AssertionError) if broken else contextlib.nullcontext():
        test()


def test_a_node_in_another_process_is_waited_for_and_the_run_replays(tmp_path):
    with Simulator(external=True, record=str(tmp_path / "run")) as sim:
        node = subprocess.Popen([sys.executable, CONTROLLER])
        try:
            assert sim.run(10, until=lambda: sim.rover.pose.x > 0.97)
        finally:
            node.kill()
            node.wait()
        x = sim.rover.pose.x
    assert load_scenario(tmp_path / "run").run().summary["x"] == x
    with pytest.raises(LinkError, match="a command"), Simulator(external=True, patience=0.2) as sim:
        sim.run(1)


def test_sensors_on_ros_are_those_of_the_library():
    near = {"position": [1, 0, 0.5], "rpy_deg": [0, 30, 0], "range": [0.1, 6], "noise": 0.01}
    sensors = [
        {"type": "lidar", "name": "scan"} | near,
        {"type": "lidar", "name": "points", "rings": 4} | near,
        {"type": "camera", "name": "eye/image_raw", "rate": 5} | near,
        {"type": "imu", "name": "imu", "rate": 50, "gyro_noise": 0.01},
    ]
    kinds = {"scan": LaserScan, "points": PointCloud2, "imu": Imu}
    kinds |= {"eye/image_raw": Image, "eye/camera_info": CameraInfo}
    with Simulator({"rover": {"sensors": sensors}}) as sim:
        node, heard = Node("eyes"), {topic: [] for topic in kinds}
        for topic, kind in kinds.items():
            node.create_subscription(kind, topic, heard[topic].append, qos_profile_sensor_data)
        sim.add(node)
        sim.run(0.4)
        assert [len(each) for each in heard.values()] == [4, 4, 20, 2, 2]
        scan, cloud, imu, image, info = (each[-1] for each in heard.values())
        sense = sim.rover.sense
        assert scan.ranges == approx(sense("scan").ranges[0], rel=1e-6)
        assert messages.read_cloud(cloud) == approx(sense("points").points, abs=1e-6)
        assert bytes(image.data) == sense("eye/image_raw").pixels.tobytes()
        assert np.array_equal(messages.xyz(imu.angular_velocity), sense("imu").angular_velocity)
        assert info.header == image.header and messages.from_stamp(info.header.stamp) == 0.4


def test_ros2_controls_topics():
    with Simulator() as sim:
        node, states, wheels = Node("control"), [], sim.rover.mechanism.groups["wheels"]
        out = node.create_publisher(JointState, "robot_joint_commands", 1)
        node.create_subscription(
            JointState, "robot_joint_states", states.append, qos_profile_sensor_data
        )
        sim.add(node)
        out.publish(JointState(name=["mast_pan", *wheels], position=[0.3], velocity=[1.0] * 6))
        sim.run(3)
        assert states[-1].velocity[:6] == approx([1] * 6, rel=0.02)
        assert np.isnan(states[-1].effort).all()  # which the system throws at, unless declared


def test_the_description_for_ros2_control_declares_all_that_is_sent():
    with Simulator({"rover": {"arm": {}}}, ros2_control=True) as sim:
        node, heard = Node("control"), {}
        for kind, topic, qos in (
            (String, "robot_description", LATCHED),
            (JointState, "robot_joint_states", 1),
        ):
            node.create_subscription(kind, topic, lambda m: heard.update({type(m): m}), qos)
        sim.add(node)
        assert sim.run(5, until=lambda: len(heard) == 2)
        declared, state = (
            stacks.declared_interfaces(heard[String].data, "state_interface"),
            heard[JointState],
        )
        sent = {
            name
            for name, effort in zip(state.name, state.effort, strict=True)
            if np.isfinite(effort)
        }
        assert sent == {*declared} == {*sim.rover.mechanism.motors}
        settings = stacks.controller_settings(sim.rover.mechanism)
        assert settings["diff_drive_controller"]["wheel_separation"] == approx(1.304)
        assert len(settings["joint_trajectory_controller"]["joints"]) == 6


def test_a_subscriber_with_default_qos_hears_every_sensor():
    sensors = [{"type": kind, "name": kind} for kind in SENSORS]
    with Simulator({"terrain": {"slope_deg": 0}, "rover": {"sensors": sensors}}) as sim:
        node, heard, own = Node("ears"), set(), [*sim.rover.mechanism.sensors.values()]
        topics = {t.name: t.message_type.partition("/")[2] for s in own for t in s.topics(own)}
        for name, kind in topics.items():
            for qos in (10, qos_profile_sensor_data):
                key = name, qos == 10
                node.create_subscription(globals()[kind], name, lambda _, k=key: heard.add(k), qos)
        sim.add(node)
        assert sim.run(2, until=lambda: len(heard) == 2 * len(topics))


def test_simulation_interfaces():
    srv = pytest.importorskip("simulation_interfaces.srv")
    with Simulator() as sim:
        node = sim.add(Node("client"))

        def call(kind, name, **fields):
            (client := node.create_client(kind, name)).wait_for_service(10)
            future, end = client.call_async(kind.Request(**fields)), time.monotonic() + 10
            while not future.done() and time.monotonic() < end:
                sim._drain()
            return future.result()

        assert 26 in call(srv.GetSimulatorFeatures, "get_simulator_features").features.features
        assert call(srv.GetEntities, "get_entities").entities == ["rover"]
        assert call(srv.StepSimulation, "step_simulation", steps=20).result.result == 1
        assert sim.world.time == approx(0.1)
        state = call(srv.GetEntityState, "get_entity_state", entity="rover").state
        state = type(state)(pose=state.pose)

        def place(**flags):
            known = {k: v for k, v in flags.items() if hasattr(srv.SetEntityState.Request, k)}
            answer = call(
                srv.SetEntityState, "set_entity_state", entity="rover", state=state, **known
            )
            return answer.result.result

        state.pose.position.x = 3.0
        if hasattr(srv.SetEntityState.Request, "set_pose"):
            assert place(set_twist=True) == 1 and abs(sim.rover.pose.x) < 0.01
        assert place(set_pose=True) == 1
        assert call(srv.GetEntitiesStates, "get_entities_states").states[0].pose.position.x == 3
        state.pose.position.z = -2.0
        assert place(set_pose=True) == 101
        assert call(srv.GetEntityState, "get_entity_state", entity="lander").result.result == 2
        assert call(srv.ResetSimulation, "reset_simulation").result.result == 1
        assert sim.rover.pose.x == approx(0, abs=0.01)
        mode = call(srv.GetSimulationState, "get_simulation_state").state
        assert call(srv.SetSimulationState, "set_simulation_state", state=mode).result.result == 101
        for mode.state in (0, 2, 1):
            assert (
                call(srv.SetSimulationState, "set_simulation_state", state=mode).result.result == 1
            )
            assert call(srv.GetSimulationState, "get_simulation_state").state == mode
        assert call(srv.StepSimulation, "step_simulation").result.result == 4


def test_navigate_to_pose():
    action = pytest.importorskip("nav2_msgs.action").NavigateToPose
    from rclpy.action import ActionClient

    from sim_nodes.ros.navigator.node import NavigatorNode

    with Simulator({"terrain": {"slope_deg": 0, "rocks": [{"x": 9, "y": 0, "height": 1}]}}) as sim:
        sim.add(NavigatorNode())
        client, feedback = ActionClient(sim.add(Node("client")), action, "navigate_to_pose"), []
        assert client.wait_for_server(10)

        def done(future):
            assert sim.run(3000, until=future.done)
            return future.result()

        def send(x):
            goal = action.Goal(pose=messages.pose(messages.to_stamp(0), "map", (x, 0, 0)))
            return done(client.send_goal_async(goal, feedback.append))

        sim.run(1)
        refused = done(send(9).get_result_async())
        assert refused.status == 6 and "rock" in refused.result.error_msg
        replaced, far = send(-300), send(-200)
        assert done(replaced.get_result_async()).status == 6
        assert sim.run(3000, until=lambda: feedback)
        assert 100 < feedback[-1].feedback.distance_remaining < 300
        far.cancel_goal_async()
        assert done(far.get_result_async()).status == 5
        goal = sim.rover.pose.x + 1
        assert done(send(goal).get_result_async()).status == 4
        assert sim.rover.pose.x == approx(goal, abs=0.1)


def test_a_fast_sensor_loses_no_sample_and_a_short_run_is_taken():
    with Simulator({"rover": {"sensors": [{"type": "imu", "name": "imu", "rate": 100}]}}) as sim:
        node, heard = Node("ears"), []
        node.create_subscription(Imu, "imu", heard.append, qos_profile_sensor_data)
        sim.add(node)
        for seconds in (0.02, 0.25):
            sim.run(seconds)
        assert len(heard) == 27 and sim.world.time == approx(0.27)
    with pytest.raises(InputError, match="soil: describe that in `world`"):
        Simulator(soil="lunar")


def test_time_passes_while_a_nodes_coroutine_waits():
    with Simulator() as sim:
        node, gate, woke = sim.add(Node("sleeper")), Future(), []

        async def wait():
            woke.append(await gate)

        node.executor.create_task(wait)
        sim.run(0.3)
        gate.set_result(sim.world.time)
        assert sim.run(1, until=lambda: woke) and woke == [approx(0.3)]


def test_the_bench_gives_the_outcome_of_what_a_node_drove():
    wall = {"slope_deg": 0, "steps": [{"x": 2, "y": 0, "size": [1, 6], "height": 2}]}
    with Simulator({"terrain": wall}) as sim:
        driver = sim.add(Node("driver"))
        publisher = driver.create_publisher(Twist, "cmd_vel", 1)
        driver.create_timer(0.1, lambda: publisher.publish(messages.twist((0.2, 0, 0))))
        sim.run(2)
        assert sim.outcome.passed
        sim.run(15)
        assert sim.outcome.reason == "stuck" and 2 < sim.outcome.failed_at < 17
