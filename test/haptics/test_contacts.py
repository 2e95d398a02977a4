"""Contacts against closed forms, conservation laws and the `coal` library."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial import ConvexHull
from support.touching import K, box, floor, press, quaternion, sweep
from transforms3d.euler import euler2mat, euler2quat
from transforms3d.quaternions import quat2mat

from sim_nodes import InputError
from sim_nodes.haptics import Environment, SceneObject, Tool

SPRING = {"mass": 0, "damping": 0, "stiffness": K}
CUBE = Tool.parse({"box": {"size": [0.02] * 3}})
CORNER_DOWN = (45, np.degrees(np.arctan(0.5**0.5)), 0)


def kinds(environment):
    return sorted(contact.kind for contact in environment.contacts)


def test_vertex_on_face():
    turn = quaternion((30, 20, 0))
    corners = CUBE.build().vertices @ quat2mat(turn).T
    tip = corners[corners[:, 2].argmin()]
    environment, wrench = press([floor()], CUBE, [0, 0, -tip[2] - 0.001], turn)
    (contact,) = environment.contacts
    assert (contact.kind, contact.depth) == ("fv", approx(0.001))
    assert contact.point == approx([tip[0], tip[1], 0], abs=1e-7)
    assert wrench == approx([0, 0, K * 0.001, *np.cross(tip, [0, 0, K * 0.001])], abs=1e-5)


def test_face_on_vertex():
    spike = box([0.02] * 3, [0.003, 0.002, -0.01 * 3**0.5], rpy_deg=CORNER_DOWN)
    environment, wrench = press([spike], CUBE, [0, 0, 0.009])
    (contact,) = environment.contacts
    assert contact.kind == "fv"
    assert contact.point == approx([0.003, 0.002, 0], abs=1e-7)
    assert wrench == approx(K * 0.001 * np.array([0, 0, 1, 0.002, -0.003, 0]), abs=1e-5)


def test_crossed_edges():
    ridge = box([0.1, 0.02, 0.02], [0, 0.004, -0.01 * 2**0.5], rpy_deg=(45, 0, 0))
    environment, wrench = press(
        [ridge], CUBE, [0, 0, 0.01 * 2**0.5 - 0.001], quaternion((0, 45, 0))
    )
    (contact,) = environment.contacts
    assert (contact.kind, contact.depth) == ("ee", approx(0.001, rel=1e-4))
    assert wrench == approx(K * 0.001 * np.array([0, 0, 1, 0.004, 0, 0]), abs=1e-4)


def test_edge_on_face():
    environment, wrench = press(
        [floor()], CUBE, [0, 0, 0.01 * 2**0.5 - 0.001], quaternion((45, 0, 0))
    )
    assert kinds(environment) == ["fv"] * 2
    assert wrench == approx([0, 0, K * 0.001, 0, 0, 0], rel=0.01, abs=1e-6)


def test_face_on_face_shares_one_force_between_four_corners():
    environment, wrench = press([floor()], CUBE, [0, 0, 0.009])
    assert kinds(environment) == ["fv"] * 4
    assert [contact.force for contact in environment.contacts] == approx([wrench[2] / 4] * 4)
    assert wrench == approx([0, 0, K * 0.001, 0, 0, 0], rel=0.01, abs=1e-6)


def test_overhanging_face_is_carried_by_the_part_that_is_supported():
    environment, wrench = press([floor()], CUBE, [0.104, 0, 0.009])
    assert kinds(environment) == ["ee", "ee", "fv", "fv"]
    assert wrench[4] == approx(0.007 * wrench[2], rel=0.01)


def test_walls_at_right_angles_add():
    wall = box([0.1, 0.2, 0.2], [0.06, 0, 0])
    environment = Environment([floor(), wall])
    sweep(environment, [0, 0, 0.01], [0.012, 0, -0.003], 100)
    assert sweep(environment, [0.012, 0, -0.003], [0.012, 0, -0.003], 3)[-1, :3] == approx(
        [-K * 0.002, 0, K * 0.003]
    )


def test_a_tool_of_two_parts_stands_on_both():
    legs = Tool.parse([{"box": {"size": [0.01] * 3}, "position": [x, 0, 0]} for x in (-0.02, 0.02)])
    environment, wrench = press([floor()], legs, [0, 0, 0.004])
    assert {np.sign(contact.point[0]) for contact in environment.contacts} == {-1, 1}
    assert wrench == approx([0, 0, K * 0.001, 0, 0, 0], rel=0.011, abs=1e-6)


def test_a_tool_that_starts_inside_feels_the_nearest_face():
    assert Environment([floor()]).move([0.01, 0, -0.004]).force == approx([0, 0, K * 0.004])


def tiled_floor(resolution):
    places = [(x, y, -0.01) for x in np.arange(-2, 3) * 0.03 for y in (-0.015, 0.015)]
    return [box([0.03, 0.03, 0.02], place, resolution=resolution) for place in places], np.eye(3)


def ramp(resolution):
    turn = euler2mat(0, np.radians(20), 0.3)
    rpy = (0, 20, np.degrees(0.3))
    return [
        box([0.2, 0.1, 0.04], list(turn @ [0, 0, -0.02]), rpy_deg=rpy, resolution=resolution)
    ], turn


@pytest.mark.parametrize("surface", [tiled_floor, ramp])
@pytest.mark.parametrize("tool", [Tool(), CUBE], ids=["point", "box"])
def test_sliding_is_smooth_at_any_resolution(surface, tool):
    sizes = []
    for resolution in (0.004, 0.002):
        scene, axes = surface(resolution)
        height = -(tool.build().vertices @ axes[:, 2]).min() - 0.002
        start, end = axes @ [-0.04, -0.008, height], axes @ [0.04, 0.008, height]
        environment = Environment(scene, tool)
        sweep(environment, start + 0.01 * axes[:, 2], start, 50)
        forces = sweep(environment, start, end, 800)[3:, :3]
        size = np.linalg.norm(forces, axis=1)
        assert np.degrees(np.arccos(np.clip(forces @ axes[:, 2] / size, -1, 1))).max() < 0.1
        assert np.ptp(size) / size.mean() < 0.01
        sizes.append(size.mean())
    assert sizes == approx([K * 0.002] * 2, rel=0.011)


@pytest.mark.parametrize(("thickness", "speed"), [(0.004, 0.01), (0.002, 1.0), (0.002, 5.0)])
@pytest.mark.parametrize(("tool", "half"), [(Tool(), 0.0), (CUBE, 0.01)], ids=["point", "box"])
def test_a_deep_fast_press_stays_on_its_side_of_a_thin_wall(thickness, speed, tool, half):
    environment = Environment([box([0.1, 0.1, thickness], [0, 0, -thickness / 2])], tool)
    end = [0, 0, half - 0.02]
    sweep(environment, [0, 0, half + 0.0203], end, round(0.04 / speed * 1000))
    assert sweep(environment, end, end, 3)[-1, :3] == approx([0, 0, K * 0.02], rel=0.01, abs=1e-6)


def loop(seed, ticks=1500):
    """A smooth closed path of poses that starts in the air and rubs over the rock."""
    random = np.random.default_rng(seed)
    phase = np.linspace(0, 2 * np.pi, ticks)[:, None]
    waves = sum(random.normal(size=6) * np.sin(k * phase) / k for k in (1, 2, 3))
    positions = (
        waves[:, :3] * [0.012, 0.012, 0] + [0, 0, 0.05] - [0, 0, 0.041] * np.sin(phase / 2) ** 0.5
    )
    return positions, [euler2quat(*angles) for angles in 0.25 * waves[:, 3:]]


ROCKS = [
    floor(material=SPRING).build(),
    SceneObject.parse({"rock": {"size": [0.05, 0.04, 0.024]}, "material": SPRING}).build(),
]


@given(st.integers(0, 10_000), st.sampled_from([Tool(), CUBE]))
@pytest.mark.slow
def test_forces_are_mutual_never_pull_and_make_no_energy(seed, tool):
    environment = Environment(ROCKS, tool)
    positions, turns = loop(seed)
    wrenches = []
    for position, turn in zip(positions, turns, strict=True):
        wrenches.append(np.r_[environment.move(position, turn)])
        assert abs(environment.reactions.sum(axis=0) + wrenches[-1][:3]).max() < 1e-9
        assert all(contact.force >= 0 for contact in environment.contacts)
    frames = np.array([quat2mat(turn) for turn in turns])
    spins = frames[1:] @ frames[:-1].transpose(0, 2, 1)
    steps = np.column_stack(
        [np.diff(positions, axis=0), spins[:, 2, 1], spins[:, 0, 2], spins[:, 1, 0]]
    )
    work = ((np.array(wrenches[1:]) + wrenches[:-1]) / 2 * steps).sum(axis=1)
    assert work.sum() <= 0.01 * abs(work).sum()


def test_a_damped_surface_does_not_pull_a_retreating_tool():
    environment, _ = press([floor()], Tool(), [0, 0, -0.005])
    assert sweep(environment, [0, 0, -0.0049], [0, 0, 0.001], 60)[:, 2].tolist() == [0] * 60


@pytest.mark.parametrize("seed", range(25))
def test_depth_and_normal_agree_with_coal(seed, tmp_path):
    coal = pytest.importorskip("coal")
    random, shapes = np.random.default_rng(seed), []
    for name in ("tool", "rock"):
        points = random.normal(size=(14, 3)) * 0.012
        points = points[ConvexHull(points).vertices].astype(np.float32).astype(float)
        hull = trimesh.convex.convex_hull(points)
        hull.export(tmp_path / f"{name}.stl")
        vertices, faces = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
        vertices.extend(list(np.array(hull.vertices)))
        faces.extend([coal.Triangle(*map(int, face)) for face in hull.faces])
        shapes.append(coal.Convex(vertices, faces))

    def query(position):
        result, request = coal.DistanceResult(), coal.DistanceRequest()
        request.gjk_tolerance = request.epa_tolerance = 1e-10
        pose = coal.Transform3s(np.eye(3), position)
        return coal.distance(
            shapes[1], coal.Transform3s(), shapes[0], pose, request, result
        ), result

    way = random.normal(size=3)
    position = start = 0.1 * way / np.linalg.norm(way)
    while (distance := query(position)[0]) > -3e-4:
        position = position - start * max(distance, 1e-4) / 0.1
    distance, theirs = query(position)
    rock = SceneObject.parse({"mesh": {"file": tmp_path / "rock.stl"}, "material": SPRING})
    environment = Environment([rock], Tool.parse({"mesh": {"file": tmp_path / "tool.stl"}}))
    force = sweep(environment, start, position, 300)[-1, :3]
    assert np.linalg.norm(force) / K == approx(-distance, rel=0.01)
    assert force / np.linalg.norm(force) == approx(theirs.normal, abs=0.01)


def test_friction_opposes_sliding_at_coulombs_limit():
    environment, _ = press([floor(material={"friction": 0.4})], CUBE, [0, 0, 0.008])
    force = sweep(environment, [0, 0, 0.008], [0.003, 0.004, 0.008], 200)[-1, :3]
    assert force[:2] == approx(-0.4 * force[2] * np.array([0.6, 0.8]), rel=1e-3)


def test_each_region_has_its_own_material():
    stiff = {"size": [0.1, 0.3, 0.3], "position": [0.05, 0, 0], "material": {"stiffness": 5000}}
    forces = [press([floor(regions=[stiff])], Tool(), [x, 0, -0.002])[1][2] for x in (-0.03, 0.03)]
    assert forces == approx([K * 0.002, 5000 * 0.002])


def test_a_movable_object_yields_as_two_springs_in_series():
    movable = {"mass": 0.2, "damping": 20, "stiffness": 400}
    environment, _ = press([box([0.04] * 3, [0, 0, -0.02], movable=movable)], Tool(), [0, 0, -0.01])
    force = sweep(environment, [0, 0, -0.01], [0, 0, -0.01], 3000)[-1, 2]
    assert force == approx(0.01 / (1 / K + 1 / 400), rel=0.01)
    assert environment.shifts[0] == approx([0, 0, -force / 400], abs=1e-5)
    sweep(environment, [0, 0, -0.01], [0, 0, 0.02], 2000)
    assert environment.shifts[0] == approx([0, 0, 0], abs=1e-5)


def test_a_pose_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="finite"):
        Environment([floor()]).move([0, np.nan, 0])
