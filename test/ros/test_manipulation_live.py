"""A user's controller leads the fixed arm live. Whatever goes wrong in it, the force ends."""

import contextlib
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
from support.graph import running

# isort: split
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Joy, JoyFeedback
from support import ROOT
from support.emulators import Ours
from support.waiting import wait_until

from sim_nodes.master.profile import load_profile
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.supervisor import Nodes

pytestmark = pytest.mark.xdist_group("processes")
FAULTY = """
import time
import numpy as np
from my_parts.controller import Filtered

class Faulty(Filtered):
    def master(self, motion, received):
        if abs(motion.position[2] - 0.01) > 0.005:
            %s
        return np.array([0, 0, 10.0]), None
"""


@pytest.fixture(autouse=True)
def importable(tmp_path, monkeypatch):
    for folder in (ROOT / "examples/my_parts", tmp_path):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def test_a_gamepad_leads_the_arm_through_the_example_controller(tmp_path):
    task = "{kind: manipulation, controller: 'my_parts.controller:Filtered', delay: 0.05}"
    (tmp_path / "task.yaml").write_text(task)
    with running({"haptic_bridge": {"task": str(tmp_path / "task.yaml")}}) as graph:

        def tip():
            return messages.xyz(graph.newest(Odometry, "haptic/tool").pose.pose.position)

        graph.bridge_is("active")
        graph.watch(JoyFeedback, "haptic/joy/set_feedback")
        down = Joy(axes=[0.0, 0.0, 0.0, 0.0, -0.5])
        graph.insist("haptic/joy", down, lambda: tip()[2] < -0.019, "the hole's bottom")
        graph.insist("haptic/joy", down, lambda: graph.force[2] > 1, "its force")
        graph.insist(
            "haptic/joy", down, lambda: graph.latest.get("haptic/joy/set_feedback"), "rumble"
        )
        graph.call("haptic/emergency_stop")
        graph.until(lambda: not graph.force.any(), "zero force")


@pytest.mark.parametrize(
    "fault", ["raise KeyError", "time.sleep(1e3)", "return np.full(3, np.nan), None"]
)
def test_a_faulty_controller_leaves_zero_force(fault, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY % fault)
    (tmp_path / "task.yaml").write_text("{kind: manipulation, controller: 'faulty:Faulty'}")
    profile = load_profile("serial").replace(stale_after=0.2, max_speed=10)
    (tmp_path / "profile.yaml").write_text(profile.model_dump_json())
    with contextlib.ExitStack() as stack:
        stack.callback((device := Ours(tmp_path / "port")).unplug)
        bridge = {"master": "serial", "port": str(device.link)}
        bridge |= {name: str(tmp_path / f"{name}.yaml") for name in ("task", "profile")}
        with Nodes({"haptic_bridge": bridge}) as nodes:
            wait_until(lambda: device.forces and np.any(device.forces[-1]))
            device.move(device.pressed)
            wait_until(lambda: nodes.processes["haptic_bridge"].poll() is not None)
        assert not np.any(device.forces[-1])


def test_a_full_disk_ends_a_live_trial_with_a_message(tmp_path):
    (tmp_path / "peg.yaml").write_text("{kind: manipulation, seconds: 3600}")
    (tmp_path / "study.yaml").write_text("{scenario: peg.yaml, conditions: {a: {}}}")
    words = ["study", "study.yaml", "--participant", "P1", "--master", "simulated", "--out", "out"]
    ended = subprocess.run(
        [sys.executable, "-m", "sim_nodes", *words],
        cwd=tmp_path,
        input="\n",
        text=True,
        capture_output=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000,) * 2),
    )
    assert ended.returncode == 1 and "P1_001.csv cannot be written" in ended.stderr
    assert not (tmp_path / "out/table.csv").exists()
