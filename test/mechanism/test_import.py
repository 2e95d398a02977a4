"""What is understood of a URDF, what is mended, and what is refused."""

import json

import pytest
import trimesh
from click.testing import CliRunner
from pytest import approx
from support import robots
from support.rovers import angle, driven, rover_on

from sim_nodes import InputError
from sim_nodes.cli import cli
from sim_nodes.mechanism import Description, load_mechanism
from sim_nodes.rover import modes

MESH = '<geometry><mesh filename="package://kit/wheel.stl" scale="0.001 0.001 0.001"/></geometry>'


def imported(text, **keys):
    return load_mechanism(Description.parse({"robot_description": text} | keys))


@pytest.fixture
def package(tmp_path):
    """A ROS package, in a folder of another name, whose wheel is a mesh in millimetres."""
    (folder := tmp_path / "checkout/urdf").mkdir(parents=True)
    (folder.parent / "package.xml").write_text("<package><name>kit</name></package>")
    trimesh.creation.cylinder(120, segment=[(0, 10, 0), (0, 70, 0)]).export(
        folder.parent / "wheel.stl"
    )
    return folder


def test_a_wheel_is_measured_from_its_mesh(package):
    (package / "cart.urdf").write_text(robots.cart(MESH))
    mechanism = load_mechanism(Description.parse(package / "cart.urdf"))
    assert (mechanism.wheel.radius, mechanism.wheel.width) == approx((0.12, 0.06), rel=1e-3)
    assert mechanism.hubs[0] == approx([0.25, 0.29, -0.1], abs=1e-4)
    assert f"file://{package.parent}/wheel.stl" in mechanism.urdf


def test_xacro_finds_its_package_and_takes_arguments(package):
    top = '<robot name="x" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    parts = robots.cart(robots.CYLINDER.format("${$(arg size) / 2}")).replace(
        '<robot name="made_up">', top
    )
    (package / "parts.xacro").write_text(parts)
    include = '<xacro:arg name="size" default="0.2"/>'
    include += '<xacro:include filename="$(find kit)/urdf/parts.xacro"/>'
    (file := package / "cart.urdf.xacro").write_text(f"{top}{include}</robot>")
    radii = [
        load_mechanism(Description.parse({"urdf": file, "xacro_args": args})).wheel.radius
        for args in ({}, {"size": 0.3})
    ]
    assert radii == approx([0.1, 0.15])
    (lost := package.parent.parent / "lost.xacro").write_text(file.read_text())
    with pytest.raises(InputError, match=r"give `packages: \{kit: FOLDER\}`"):
        load_mechanism(Description.parse(lost))
    assert (
        load_mechanism(
            Description.parse({"urdf": lost, "packages": {"kit": str(package.parent)}})
        ).mass
        == 14
    )


def test_wheels_are_named_by_where_they_are_and_may_differ():
    wheels = imported(robots.tractor()).wheels
    assert [(w.name, w.joint, w.size.radius, w.steer) for w in wheels[1:3]] == [
        ("front_right", "front_r", 0.09, "knuckle_r"),
        ("rear_left", "rear_l", 0.14, None),
    ]


@pytest.mark.parametrize(
    ("mimic", "assumed"),
    [("", True), ('<mimic joint="left" multiplier="-1"/>', False), ('<mimic joint="left"/>', True)],
    ids=["missing", "given", "wrong"],
)
def test_rockers_get_a_differential(mimic, assumed):
    mechanism = imported(robots.rockers(mimic))
    assert [gear[:3] for gear in mechanism.gears] == [("left", "right", -1)]
    assert any("differential" in note for note in mechanism.notes) == assumed


def test_three_bogies_need_none_and_keep_every_wheel_down():
    rock = {"x": 0, "y": 0.25, "size": [0.1, 0.1], "height": 0.04}
    rover = rover_on(terrain={"steps": [rock]}, rover={"robot_description": robots.three_bogies()})
    assert not rover.mechanism.gears and len(rover.mechanism.pivots) == 3
    assert rover.wheels.load.min() > 0.7 * rover.wheels.load.mean()


def test_names_tell_which_way_is_forward():
    mechanism = imported(robots.sideways(["front_right", "back_right", "front_left", "back_left"]))
    assert mechanism.wheels[0].joint == "front_left"
    assert "Forward is y" in mechanism.notes[0]


def test_other_joints_are_held_and_take_commands_by_name():
    boom = robots.hinged("Boom", "base_link", (0.2, 0, 0.1), limit=1) + robots.link("ram_link", 1)
    ram = robots.joint(
        "ram", "Boom_link", (0.4, 0, 0), "1 0 0", "prismatic", '<limit lower="0.05" upper="0.3"/>'
    )
    rover = rover_on(
        rover={"robot_description": robots.cart().replace("</robot>", f"{boom}{ram}</robot>")}
    )
    driven(rover, 5, 0.1)
    assert (angle(rover, "Boom"), angle(rover, "ram")) == approx((0, 0.05), abs=0.005)
    rover.command(positions={"boom": -0.5, "ram": 9})
    rover.advance(5)
    assert (angle(rover, "Boom"), angle(rover, "ram")) == approx((-0.5, 0.3), abs=0.005)
    assert rover.pose.x > 0.9


def test_an_impossible_inertia_and_a_missing_mass_are_mended():
    text = (
        robots.cart()
        .replace('ixx="0.12"', 'ixx="9"')
        .replace('<mass value="0.5"/>', '<mass value="0"/>')
    )
    mechanism = imported(text)
    assert mechanism.mass == approx(12)
    assert "inertia of base_link" in mechanism.notes[0] and "had no mass" in mechanism.notes[1]
    assert driven(rover_on(rover={"robot_description": text}), 10, 0.1).pose.x == approx(
        0.95, abs=0.06
    )


def test_the_published_urdf_gives_the_same_rover_with_its_modes():
    built_in = rover_on()
    again = rover_on(rover={"robot_description": built_in.mechanism.urdf})
    for rover in (built_in, again):
        modes.perform(rover, modes.creep(rover, 1))
    assert again.pose == approx(built_in.pose, abs=1e-5)


SEESAW = robots.robot(
    robots.hinged("beam", "base_link", (0, 0, 0)),
    *(robots.wheel(name, "beam_link", (*xy, -0.1)) for name, xy in robots.CORNERS.items()),
)


@pytest.mark.parametrize(
    ("text", "message", "key"),
    [
        (
            robots.cart(MESH),
            "link 'a_link' is a wheel, but its mesh .* give `wheel_radius`",
            {"wheel_radius": 0.1},
        ),
        (
            robots.cart(mass=0),
            "link 'base_link' is the chassis, but has no mass: give `mass`",
            {"mass": 14},
        ),
        (robots.sideways("abcd"), "joint 'a' rolls along y.* give `forward: y`", {"forward": "+Y"}),
        (SEESAW, "the joints beam swing freely.* `held`", {"held": ["beam"]}),
        (
            robots.cart('<geometry><box size="0.3 0.05 0.1"/></geometry>'),
            "0 wheels were found.* under `wheels`.* a, b, c, d",
            {"wheels": list("abcd"), "wheel_radius": 0.1},
        ),
    ],
    ids=["mesh", "mass", "forward", "loose", "square"],
)
def test_what_is_unclear_is_refused_and_the_key_that_it_names_settles_it(text, message, key):
    with pytest.raises(InputError, match=message):
        imported(text)
    assert driven(rover_on(rover={"robot_description": text} | key), 10, 0.1).pose.x == approx(
        0.95, abs=0.06
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("</robot>", ""), "not valid XML"),
        (('xyz="0.25 0.25 -0.1"', 'xyz="0,25 0,25 -0,1"'), "joint 'a': .*decimal points"),
        (('xyz="0.25 0.25 -0.1"', 'xyz="nan 0 0"'), "joint 'a': .*finite"),
        (('<child link="b_link"/>', '<child link="a_link"/>'), "link 'a_link' has two parents"),
        (
            ('<parent link="base_link"/>', '<parent link="hull"/>'),
            "joint 'a': there is no link 'hull'",
        ),
        (('"continuous"', '"planar"'), "joint 'a': its type is 'planar'"),
        (("0.25", "250"), "a URDF is in metres"),
        (('radius="0.1"', ""), "link 'a_link': .*needs `radius`"),
    ],
)
def test_a_broken_file_names_the_place(change, message):
    with pytest.raises(InputError, match=message):
        imported(robots.cart().replace(*change))


def test_a_layouts_key_is_refused_beside_a_urdf():
    with pytest.raises(InputError, match="wheelbase: is for a built-in layout"):
        imported(robots.cart(), wheelbase=1)


def test_inspect_prints_and_draws(tmp_path):
    (file := tmp_path / "t.urdf").write_text(robots.tractor())
    found = json.loads(CliRunner().invoke(cli, ["inspect", str(file), "--json"]).output)
    assert found["mass"] == approx(15)
    assert [wheel["steered"] for wheel in found["wheels"]] == [True, True, False, False]
    text = CliRunner().invoke(cli, ["inspect", str(file), "--out", str(tmp_path)]).output
    assert "knuckle_l" in text and "Assumed: " in text
    assert (tmp_path / "t.png").stat().st_size > 10_000
