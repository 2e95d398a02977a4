import numpy as np
import pytest
import trimesh
from pytest import approx
from support.touching import K, box, press, sweep

from sim_nodes import InputError
from sim_nodes.haptics import Environment, Material, SceneObject, Tool
from sim_nodes.haptics.geometry.octomap import read_octomap
from sim_nodes.haptics.geometry.scene import cloud_octree


def ball(radius, position=(0, 0, 0), **more):
    return SceneObject.parse({"sphere": {"radius": radius}, "position": position} | more).build()


def test_uniform_regions_are_merged():
    assert len(box([0.128] * 3, [0.064] * 3, resolution=0.002).build().leaves().sides) == 1
    leaves = ball(0.05).leaves()
    assert len(leaves.sides) < 0.2 * (leaves.sides**3).sum() / 0.002**3


def test_mass_properties_of_a_turned_box():
    solid = box(
        [0.1, 0.06, 0.04],
        [0.01, 0.02, 0.03],
        rpy_deg=(10, 20, 30),
        resolution=0.001,
        material={"density": 2000},
    )
    volume, mass, centre, inertia = solid.build().mass_properties()
    assert (volume, mass) == approx((2.4e-4, 0.48), rel=0.002)
    assert centre == approx([0.01, 0.02, 0.03], abs=2e-5)
    principal = np.diag([0.06**2 + 0.04**2, 0.1**2 + 0.04**2, 0.1**2 + 0.06**2]) * 0.48 / 12
    assert inertia == approx(solid.rotation() @ principal @ solid.rotation().T, abs=2e-6)


@pytest.mark.slow
def test_set_operations_agree_with_their_operands_at_every_point():
    a, b = box([0.06, 0.05, 0.04], rpy_deg=(5, 10, 15)).build(), ball(0.025, (0.02, 0, 0.01))
    points = np.random.default_rng(0).uniform(-0.05, 0.05, (20_000, 3))
    in_a, in_b = a.contains(points), b.contains(points)
    for solid, expected in ((a | b, in_a | in_b), (a & b, in_a & in_b), (a - b, in_a & ~in_b)):
        assert (solid.contains(points) == expected).all()
        assert solid.mass_properties().volume == approx(expected.mean() * 1e-3, rel=0.08)


def test_set_operations_on_shared_faces_keep_each_ones_material():
    a = box([0.08] * 3, material={"density": 1000}).build()
    b = box([0.08] * 3, [0.04, 0, 0], material={"density": 3000}).build()
    masses = [solid.mass_properties().mass for solid in (a | b, a & b, a - b, a - a)]
    assert masses == approx([0.512 + 0.768, 0.256, 0.256, 0])


def test_a_socket_that_was_cut_out_can_be_entered():
    cutter = {"box": {"size": [0.021, 0.021, 0.02]}, "rpy_deg": [0, 0, 0]}
    block = box([0.06, 0.06, 0.04], [0, 0, -0.02], subtract=[cutter])
    _, wrench = press([block], Tool.parse({"box": {"size": [0.02] * 3}}), [0, 0, -0.001])
    assert wrench[:3] == approx([0, 0, K * 0.001], rel=0.01, abs=1e-6)


def test_least_distance():
    a = box([0.1] * 3).build()
    assert a.distance([0.08, 0.09, 0]) == approx(0.05)
    assert a.distance(box([0.02] * 3, [0.1, 0, 0], rpy_deg=(0, 0, 45)).build()) == approx(
        0.05 - 0.01 * 2**0.5
    )
    assert a.distance([0, 0, 0]) == a.distance(ball(0.01)) == ball(0.01).distance(a) == 0


def test_a_sheet_of_points_feels_flat():
    x, y = np.mgrid[-0.05:0.05:0.001, -0.05:0.05:0.001].reshape(2, -1)
    sheet = cloud_octree(np.column_stack([x, y, x * 0 - 0.001]), 0.002, Material())
    forces = sweep(Environment([sheet]), [-0.03, -0.02, -0.0005], [0.03, 0.02, -0.0005], 500)[
        3:, :3
    ]
    assert forces == approx(np.tile([0, 0, K * 0.0005], (497, 1)), abs=1e-6)


def test_a_height_map_pushes_along_its_normal():
    patch = SceneObject.parse(
        {"heightmap": {"size": [0.2, 0.2, 0.02], "terrain": {"slope_deg": 20}}, "resolution": 0.01}
    )
    tilt = np.radians(20)
    assert press([patch], Tool(), [0, 0.003, -0.002])[1][:3] == approx(
        K * 0.002 * np.cos(tilt) * np.array([-np.sin(tilt), 0, np.cos(tilt)]), abs=1e-6
    )


@pytest.mark.slow
def test_a_scanned_corridor_loads_and_can_be_touched(shared):
    path = shared / "data/geometry/geb079.bt"
    scan = read_octomap(path)
    assert (scan.nodes, len(scan.occupied), len(scan.cells()), scan.free_leaves) == (
        532_566,
        143_729,
        185_673,
        284_415,
    )
    solid = SceneObject.parse({"octomap": {"file": path}}).build()
    assert len(solid.leaves().sides) == 143_729
    top = (scan.cells()[scan.cells()[:, 2].argmax()] + [0.5, 0.5, 1]) * 0.08
    assert press([solid], Tool(), top - [0, 0, 0.004])[1][:3] == approx([0, 0, K * 0.004])


def test_meshes_and_clouds_are_read_with_a_scale(tmp_path):
    inside_out = trimesh.creation.box([40, 40, 40])
    inside_out.invert()
    inside_out.export(tmp_path / "cube.stl")
    (tmp_path / "cloud.xyz").write_text("1 1 1\n3 1 1\n3.5 1.5 1\n")
    for source, name, volume in (
        ("mesh", "cube.stl", 0.04**3),
        ("points", "cloud.xyz", 2 * 0.002**3),
    ):
        solid = SceneObject.parse({source: {"file": tmp_path / name, "scale": 0.001}}).build()
        assert solid.mass_properties().volume == approx(volume)


def test_what_cannot_be_built_is_refused(tmp_path):
    cube = trimesh.creation.box([0.04] * 3)
    trimesh.Trimesh(cube.vertices, [cube.faces[0, ::-1], *cube.faces[1:]]).export(
        tmp_path / "open.stl"
    )
    trimesh.creation.annulus(0.01, 0.02, 0.01).export(tmp_path / "ring.stl")
    (tmp_path / "cut.bt").write_bytes(b"# Octomap OcTree binary file\nres 0.1\ndata\n\xff\xff")
    with pytest.raises(InputError, match="both in and out"):
        SceneObject.parse({"mesh": {"file": tmp_path / "open.stl"}}).build()
    with pytest.raises(InputError, match="must be convex"):
        Tool.parse({"mesh": {"file": tmp_path / "ring.stl"}}).build()
    with pytest.raises(InputError, match="cut short"):
        SceneObject.parse({"octomap": {"file": tmp_path / "cut.bt"}}).build()
    with pytest.raises(InputError, match=r"0\.0013 m would fit"):
        box([1, 1, 1], resolution=1e-4).build()
