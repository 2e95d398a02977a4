"""Arms as their URDFs have them."""

import pytest
from pytest import approx
from support.trials import lead, stepped, trial

from sim_nodes import InputError
from sim_nodes.studies import load_scenario


def gantry(folder, speed=1.0, drop=0.3):
    """Three slides, whose last link points down."""
    links = "".join(f'<link name="l{i}"/>' for i in range(5))
    joints = "".join(
        f'<joint name="j{i}" type="prismatic"><parent link="l{i}"/><child link="l{i + 1}"/>'
        f'<axis xyz="{axis}"/><limit lower="{-drop}" upper="0.5" velocity="{speed}"/></joint>'
        for i, axis in enumerate(("1 0 0", "0 1 0", "0 0 1"))
    )
    flip = '<parent link="l3"/><child link="l4"/><origin rpy="3.14159265 0 0"/>'
    text = f'<robot name="g">{links}{joints}<joint name="f" type="fixed">{flip}</joint></robot>'
    (folder / "gantry.urdf").write_text(text)
    return {"urdf": folder / "gantry.urdf", "link": "l4", "position": [0, 0, 0.11]}


def test_an_arm_from_a_urdf_keeps_to_its_joints_speeds_and_limits(tmp_path):
    remote = stepped(arm=gantry(tmp_path, speed=0.02, drop=0.03), controller="none")
    lead(remote, (0, 0, 0))
    for expected in (-0.02, -0.03):
        for _ in range(1000):
            lead(remote, (-0.05, 0, 0))
        assert remote.screen.tool[0] == approx(expected, abs=1e-3)


def test_an_arm_that_cannot_reach_or_a_wrong_link_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold its tool"):
        trial(arm={"position": [-3, 0, 0]}).run()
    with pytest.raises(InputError, match="unknown link 'l9'"):
        trial(arm=gantry(tmp_path) | {"link": "l9"}).run()


@pytest.mark.parametrize(("drop", "reason"), [(0.02, "joint_limit"), (0.06, None)])
def test_at_a_joints_limit_the_arm_stops_and_names_it(drop, reason, tmp_path):
    result = trial(arm=gantry(tmp_path, drop=drop), task="probing").run()
    assert result.outcome.reason == reason and ("`j2`" in str(result.error)) == bool(reason)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason"),
    [("gripper_along_x", None), ("numbered", None), ("short_reach", "joint_limit")],
)
def test_the_shared_arms_give_what_they_state(name, reason, shared):
    result = load_scenario(shared / f"cases/arms/{name}.yaml").run()
    assert result.outcome.reason == reason and result.summary["peak_force"] < 30
