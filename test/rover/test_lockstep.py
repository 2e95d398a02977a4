import math
import random
import shutil
import subprocess
import sys
import time

import pytest
from support import ROOT
from support.lockstep import dynamics

from sim_nodes import InputError
from sim_nodes.core.errors import LinkError
from sim_nodes.rover import Rover
from sim_nodes.rover.lockstep import Client


@pytest.mark.slow
def test_a_controller_that_sleeps_at_random_gets_identical_results(tmp_path):
    runs, naps = [], random.Random(0)
    with dynamics(tmp_path / "block") as process:
        with Client(tmp_path / "block") as link:
            for longest_nap in (0, 0.02):
                state, states = link.reset(), []
                for _ in range(50):
                    time.sleep(naps.uniform(0, longest_nap))
                    state = link.step(
                        wheels=[0.5] * 6, steering=[0.3 * math.sin(state["time"])] * 6, mast=[1, 0]
                    )
                    states.append(state.tobytes())
                runs.append(states)
            with pytest.raises(InputError, match="finite"):
                link.step(wheels=[math.nan] * 6)
            assert link.state["time"] == 10
        assert process.wait(10) == 0
    assert runs[0] == runs[1]
    assert state["pose"][0] > 0.5
    assert not (tmp_path / "block").exists()


def test_a_c_controller_sees_what_the_library_computes(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    source = ROOT / "examples/lockstep_controller.c"
    subprocess.run(
        ["cc", "-Wall", "-Werror", f"-I{ROOT}/include", source, "-o", tmp_path / "c"], check=True
    )
    with dynamics(tmp_path / "block") as process:
        words = subprocess.check_output([tmp_path / "c", tmp_path / "block"], text=True).split()
        assert process.wait(10) == 0
    rover = Rover()
    holding = [
        joint
        for group in ("steering", "adjusters", "mast")
        for joint in rover.mechanism.groups[group]
    ]
    rover.command(
        velocities=dict.fromkeys(rover.mechanism.groups["wheels"], 0.4),
        positions=dict.fromkeys(holding, 0),
    )
    while rover.pose.x < 0.5:
        rover.advance(0.2)
    assert [*map(float, words[1::2])] == [rover.time, rover.pose.x, rover.wheels.torque[5]]


@pytest.mark.slow
def test_each_side_notices_the_others_death(tmp_path):
    with dynamics(tmp_path / "block") as process:
        link = Client(tmp_path / "block")
        with pytest.raises(LinkError, match="in use"):
            Client(tmp_path / "block")
        process.kill()
        with pytest.raises(LinkError, match="dynamics has gone"):
            link.step()
        link._end.close()
    with dynamics(tmp_path / "block") as process:
        dying = "import os, sys; from sim_nodes.rover.lockstep import Client\n"
        dying += "c = Client(sys.argv[1]); c.step(); os._exit(1)"
        subprocess.run([sys.executable, "-c", dying, tmp_path / "block"], check=False)
        assert process.wait(10) == 1
        assert "controller has gone" in process.stderr.read()


ANY_ROVER = """#include "sim_nodes_lockstep.h"
#include <stdio.h>
int main(int argc, char **argv) {
  sn_link link;
  while (sn_attach(&link, argv[argc - 1]) != SN_OK) usleep(50000);
  for (unsigned i = 0; i < link.block->wheel_count; i++) link.block->command.wheels[i] = 0.5;
  for (int turn = 0; turn < 25; turn++) sn_exchange(&link, SN_STEP);
  printf("%s %.17g", link.block->wheel_names[7], link.block->state.slip[7]);
  sn_stop(&link);
}
"""


@pytest.mark.slow
def test_any_rover_is_stepped_from_python_and_from_c(tmp_path):
    (world := tmp_path / "world.yaml").write_text(
        "rover: {suspension: rocker_bogie, axles: 4, steering: corners}"
    )
    with dynamics(tmp_path / "block", world), Client(tmp_path / "block") as link:
        with pytest.raises(InputError, match="second_left does not steer"):
            link.step(steering=[0.1] * 8)
        link.reset()
        for _ in range(25):
            state = link.step(wheels=[0.5] * 8)
        assert state["pose"][0] == pytest.approx(0.5 * 0.15 * 5, rel=0.15)
        for _ in range(10):
            turned = link.step(joints={"mast_pan": 0.4})["joint_position"]
        assert turned[link.joint_names.index("mast_pan")] == pytest.approx(0.4, abs=0.01)
    if shutil.which("cc"):
        (tmp_path / "c.c").write_text(ANY_ROVER)
        subprocess.run(
            ["cc", f"-I{ROOT}/include", tmp_path / "c.c", "-o", tmp_path / "c"], check=True
        )
        with dynamics(tmp_path / "block", world):
            name, slip = subprocess.check_output(
                [tmp_path / "c", tmp_path / "block"], text=True
            ).split()
        assert (name, float(slip)) == ("rear_right", state["slip"][7])


def test_a_torque_overrides_a_wheels_speed_until_it_is_taken_away(tmp_path):
    with dynamics(tmp_path / "block"), Client(tmp_path / "block") as link:
        state = link.step(wheels=[0.5] * 6, torques={"rear_left_wheel": 2.5})
        assert state["torque"][4] == link.step()["torque"][4] == 2.5
        with pytest.raises(InputError, match="left_rocker"):
            link.step(torques={"left_rocker": 1.0})
        link.step(torques={})
        assert link.step()["joint_velocity"][4] == pytest.approx(0.5, rel=0.05)
