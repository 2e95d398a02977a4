"""Bags, as another library reads them, and live runs that are done again."""

import json
import random

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from rosbags.highlevel import AnyReader
from transforms3d.quaternions import quat2mat

from sim_nodes.cli import cli
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.commands import Mode, PlaceRover, Reset, Timeout, Twist
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.control.history import History
from sim_nodes.rover.control.recording import Recorder
from sim_nodes.studies import load_scenario

SCENARIO = """
kind: rover
terrain: {slope_deg: 9}
start: {yaw_deg: 40}
rover:
  battery: {capacity_wh: 10}
  sensors:
    - {type: depth_camera, name: depth, link: mast_tilt_link, position: [0.3, 0, 0], rate: 2,
       rpy_deg: [5, 35, 0], size: [32, 24], fov_deg: 40, range: [0.1, 9]}
    - {type: lidar, name: scan, rate: 3, range: [1.5, 5]}
    - {type: imu, name: imu}
steps:
  - {do: move_joints, positions: {mast_pan: 0.2}, seconds: 0}
  - {do: drive, vx: 0.2, wz: 0.1, seconds: 1}
"""


def matrix(transform):
    turn, shift, pose = transform.rotation, transform.translation, np.eye(4)
    pose[:3] = np.column_stack(
        [quat2mat([turn.w, turn.x, turn.y, turn.z]), [shift.x, shift.y, shift.z]]
    )
    return pose


@pytest.mark.slow
@pytest.mark.rays
def test_a_bags_depths_land_on_the_ground_through_its_own_tf(tmp_path):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/old.mcap").touch()
    words = ["run", str(tmp_path / "s.yaml"), "--out", str(tmp_path), "--bag", "--overwrite"]
    CliRunner().invoke(cli, words, catch_exceptions=False)
    assert sorted(path.name for path in (tmp_path / "bag").iterdir()) == [
        "bag.mcap",
        "metadata.yaml",
    ]
    last, stamps = {}, {}
    with AnyReader([tmp_path / "bag"]) as bag:
        for connection, stamp, data in bag.messages():
            last[connection.topic] = bag.deserialize(data, connection.msgtype)
            stamps.setdefault(connection.topic, []).append(stamp / 1e9)
    assert stamps["/scan"] == approx([0, 0.335, 0.665, 1]) and len(stamps["/imu"]) == 101
    assert last["/battery_state"].percentage < 1 and last["/odom"].pose.covariance[0] > 0

    image, links = last["/depth"], {}
    for each in (*last["/tf"].transforms, *last["/tf_static"].transforms):
        links[each.child_frame_id] = each.header.frame_id, matrix(each.transform)
    frame, pose = image.header.frame_id, np.eye(4)
    while frame != "map":
        frame, pose = links[frame][0], links[frame][1] @ pose
    rows, columns = np.indices((image.height, image.width)).reshape(2, -1)
    k = last["/depth/camera_info"].k.reshape(3, 3)
    seen = np.linalg.solve(k, [columns, rows, rows**0]) * image.data.view(np.float32)
    x, _, z = pose[:3, :3] @ seen + pose[:3, 3:]
    assert z == approx(x * np.tan(np.radians(9)), abs=1e-3)
    assert "base_footprint" in links


def drive_live(path, world, script):
    """The clock is cut up at random, as a real one is."""
    executor, clock = CommandExecutor(RoverConfig.parse(world)), random.Random(1)
    recorder = Recorder(executor, path)
    for command, seconds in script:
        executor.apply(command)
        end = executor.time + seconds
        while executor.time < end and not executor.fault:
            executor.advance(clock.uniform(0, 0.07))
        recorder.check()
    recorder.close()
    return executor


def test_a_recorded_minute_replays_bit_for_bit(tmp_path):
    weave = [(Twist(vx=0.2, wz=0.2 * np.sin(k)), 0.3 + k % 3 * 0.2) for k in range(40)]
    lift = Mode(step="{do: lift_body, height: 0.05}"), 12
    script = [
        *weave,
        lift,
        (Reset(), 1),
        (Timeout(seconds=3), 0),
        (PlaceRover(x=1, y=2), 1),
        *weave,
        lift,
    ]
    world = {"soil": "dry_sand", "rover": {"battery": {"capacity_wh": 9}}}
    live = drive_live(path := tmp_path / "run.jsonl", world, script)
    result, pose = load_scenario(path).run(), live.arbiter().rover.pose
    assert live.time > 60 and result.error is None and result.summary["checks_passed"] > 80
    assert tuple(result.log[name][-1] for name in pose._fields) == pose

    lines = path.read_text().splitlines()
    path.write_text("\n".join(lines)[:-20])
    assert load_scenario(path).run().error is None
    lines[1] = json.dumps(json.loads(lines[1]) | {"vx": 0.2001})
    path.write_text("\n".join(lines))
    assert load_scenario(path).run().outcome.reason == "replay_differs"


def test_a_failure_and_the_reset_after_it_replay(tmp_path, shared):
    world = {"terrain": {"file": shared / "data/terrain/mars_gale.tif"}}
    edge = RoverConfig.parse(world).make_terrain().extent[2]
    script = [(Timeout(), 0), (PlaceRover(x=edge - 1.5, y=0), 1), (Twist(vx=0.3), 30), (Reset(), 1)]
    drive_live(path := tmp_path / "run.jsonl", world, script)
    result = load_scenario(path).run()
    assert "map's edge" in result.error and "recorded" not in result.error
    assert result.summary["checks_passed"] == 4


def test_a_recording_is_never_overwritten(tmp_path):
    (path := tmp_path / "run.jsonl").write_text("precious")
    with pytest.raises(ValueError, match="File exists"):
        drive_live(path, {}, [])
    assert path.read_text() == "precious"


def test_the_history_starts_afresh_when_a_named_reset_resets_the_world(tmp_path):
    live = CommandExecutor(RoverConfig.parse({"rovers": {"a": {}}}))
    history = History(live)
    for command in (commands.Twist(vx=0.1), commands.Reset(rover="a"), commands.Twist(wz=0.1)):
        live.advance(1)
        live.apply(command)
    (tmp_path / "saved.yaml").write_text(history.scenario())
    summary = load_scenario(tmp_path / "saved.yaml").run().summary
    assert summary["seconds"] == 1 and summary["a/x"] == live.arbiter("a").rover.pose.x
