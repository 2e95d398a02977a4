"""Users' own parts, in six axes, judged on the true poses."""

import manifold3d
import numpy as np
import pytest
import trimesh
from support import ROOT
from support.trials import lead, stepped, trial

from sim_nodes import InputError
from sim_nodes.studies import load_scenario

BLOCK = {"box": {"size": [0.08, 0.08, 0.04]}, "position": [0, 0, -0.02]}


def key_and_slot(folder, yaw_deg):
    """An L-shaped key, from a mesh, and a slot for it that is turned by 40°."""
    bars = [((0.03, 0.01), (0, 0)), ((0.01, 0.02), (0.01, 0.005))]
    solid = manifold3d.Manifold()
    for size, centre in bars:
        solid += manifold3d.Manifold.cube((*size, 0.04), True).translate((*centre, 0.02))
    mesh = solid.to_mesh()
    trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(folder / "key.stl")
    turn = np.exp(1j * np.radians(40))
    cuts = [
        {
            "box": {"size": [*np.add(size, 0.002).tolist(), 0.03]},
            "position": [(complex(*centre) * turn).real, (complex(*centre) * turn).imag, 0],
            "rpy_deg": [0, 0, 40],
        }
        for size, centre in bars
    ]
    path = [{"t": 0, "position": [0, 0, 0.01]}]
    for t, z in ((2, 0.005), (5, -0.015)):
        path.append({"t": t, "position": [0, 0, z], "rpy_deg": [0, 0, yaw_deg]})
    goal = {"position": [0, 0, -0.015], "rpy_deg": [0, 0, 40], "tolerance": 0.002}
    task = {"tool": {"mesh": {"file": folder / "key.stl"}}, "scene": [BLOCK | {"subtract": cuts}]}
    return task | {"path": path, "goal": goal, "model_error": 5e-4, "tilt_deg": 0.5}


@pytest.mark.slow
@pytest.mark.parametrize(("yaw_deg", "reason"), [(40, None), (0, "missed_goal")])
def test_a_key_that_is_not_convex_goes_in_only_if_it_is_turned(yaw_deg, reason, tmp_path):
    result = trial(task=key_and_slot(tmp_path, yaw_deg), delay=0.5).run()
    assert result.outcome.reason == reason, result.error
    assert (result.log["tool_z"].min() > -0.002) == bool(reason)


@pytest.mark.slow
def test_the_shared_square_peg_goes_in_only_if_it_is_turned(shared):
    scenario = load_scenario(shared / "scenarios/square_peg.yaml").replace(delay=0.2)
    assert scenario.run().outcome.passed
    upright = [point.replace(rpy_deg=(0, 0, 0)) for point in scenario.task.path]
    result = scenario.replace(task=scenario.task.replace(path=upright)).run()
    assert result.outcome.reason == "missed_goal"


def test_the_hand_feels_a_scan_and_the_arm_meets_the_truth(tmp_path):
    x, y = np.mgrid[-0.02:0.02:0.001, -0.02:0.02:0.001].reshape(2, -1)
    trimesh.PointCloud(np.column_stack([x, y, 0 * x + 0.005])).export(tmp_path / "scan.ply")
    path = [{"t": 0, "position": [0, 0, 0.02]}, {"t": 1, "position": [0, 0, 0]}]
    task = {"tool": {"box": {"size": [0.01] * 3}}, "scene": [BLOCK], "path": path}
    task |= {
        "model": [{"points": {"file": tmp_path / "scan.ply"}, "resolution": 0.002}],
        "model_error": 0,
    }
    remote = stepped(task=task | {"goal": {"position": [0, 0, 0.005]}, "tilt_deg": 0}, delay=2)
    felt = [lead(remote, (0, 0, -2e-5 * tick))[2] for tick in range(700)]
    height = 0.02 - 2e-5 * np.flatnonzero(felt)[0] - 0.005  # of the tool's underside
    assert 0.005 <= height <= 0.0071


def test_a_task_without_a_path_is_refused():
    with pytest.raises(InputError, match="path: is missing"):
        trial(task={"tool": "point", "scene": [BLOCK]})


@pytest.mark.slow
def test_a_rover_picks_a_tube_off_the_soil_and_seats_it():
    result = load_scenario(ROOT / "config/scenarios/sample_tube.yaml").run()
    assert result.outcome.passed, result.error
    ends = [result.log[f"tube/{axis}"][-1] - result.summary[f"goal_{axis}"] for axis in "xyz"]
    assert np.linalg.norm(ends) == pytest.approx(result.summary["goal_error"], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controller", "reason"), [("model_mediated", None), ("none", "too_much_force")]
)
def test_the_fragile_part_needs_feedback(controller, reason):
    scenario = load_scenario(ROOT / "config/scenarios/fragile_part.yaml")
    assert scenario.replace(controller=controller).run().outcome.reason == reason


CUBE = {"box": {"size": [0.01] * 3}}
DOWN = [{"t": 0, "position": [0, 0, 0.02]}, {"t": 1, "position": [0, 0, 0.005]}]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"goal": {"position": [0, 0, 0.02]}}, "is met at the start"),
        ({"path": [{"t": 0, "position": [0, 0, 0.002]}]}, "the tool starts 3 mm inside the solids"),
        (
            {"loose": {"nut": CUBE | {"position": [0.03, 0, 0]}}},
            "`nut` starts 5 mm inside the solids",
        ),
        ({"tool": {"box": {"size": [10, 10, 30]}}}, "tool: is 30 m across.*scale: 0.001"),
        ({"scene": [{"box": {"size": [80, 80, 40]}}]}, "is 80 m across"),
        ({"path": [{"t": 0, "position": [0, 0, 20]}]}, "positions are in metres"),
    ],
)
def test_a_task_that_could_show_nothing_is_refused(keys, message):
    task = {"tool": CUBE, "scene": [BLOCK], "path": DOWN, "goal": {"position": [0, 0, 0.005]}}
    with pytest.raises(InputError, match=message):
        trial(task=task | keys).run()
