"""Springs, casters, waists and the other things that makers' files have."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import curve_fit
from support import robots
from support.rovers import angle, driven, rover_on

from sim_nodes import InputError
from sim_nodes.mechanism import Description, load_mechanism

FLOOR = {"steps": [{"x": 0, "y": 0, "size": [30, 30], "height": 0.1}]}


def on_floor(text, **keys):
    return rover_on(terrain=FLOOR, gravity="earth", rover={"robot_description": text} | keys)


def imported(text, **keys):
    return load_mechanism(Description.parse({"robot_description": text} | keys))


def struts(stiffness, dynamics):
    parts = []
    for name, xy in robots.CORNERS.items():
        more = f'<limit lower="-0.2" upper="0.2" effort="900"/><dynamics {dynamics}/>'
        parts += [
            robots.link(f"s{name}_link", 0.2),
            robots.joint(f"s{name}", "base_link", (*xy, -0.2), "0 0 1", "prismatic", more),
            f'<gazebo reference="s{name}"><springStiffness>{stiffness}</springStiffness></gazebo>',
            robots.wheel(name, f"s{name}_link", (0, 0, 0)),
        ]
    return robots.robot(*parts, mass=16)


def ride(rover, joint, mass):
    """Return the natural frequency and the damping ratio of its bounce, once a load is let go."""
    rover.tow((0, 0, -0.2 * mass * rover.config.gravity))
    rover.advance(4)
    rover.tow((0, 0, 0))
    times = np.arange(1, 151) / 100
    heights = [rover.advance(0.01) or angle(rover, joint) for _ in times]

    def decay(t, rate, ratio, size, phase, rest):
        return rest + size * np.exp(-ratio * rate * t) * np.cos(
            rate * (1 - ratio**2) ** 0.5 * t + phase
        )

    return curve_fit(decay, times, heights, (13, 0.2, np.ptp(heights) / 2, 0, heights[-1]))[0][:2]


def test_a_sprung_rover_sags_and_bounces_as_its_springs_and_dampers_say():
    rover = on_floor(struts(600, 'damping="20"'))
    rover.advance(3)
    assert "sa" not in rover.mechanism.motors and angle(rover, "sa") == approx(
        4 * 9.81 / 600, rel=0.02
    )
    assert ride(rover, "sa", 16) == approx(((600 / 4) ** 0.5, 20 / (2 * 2400**0.5)), rel=0.05)


def test_the_sprung_layout_takes_springs_by_joint():
    spring = {"stiffness": 5000, "damping": 200}
    springs = {
        f"{end} {side} strut": spring for end in ("Front", "Rear") for side in ("left", "right")
    }
    rover = rover_on(terrain=FLOOR, rover={"suspension": "sprung", "axles": 2, "springs": springs})
    mass = 240 * (1 - 4 * (0.022 + 2 * 0.008)) / 4
    expected = (5000 / mass) ** 0.5, 200 / (2 * (5000 * mass) ** 0.5)
    assert ride(rover, "front_left_strut", 240) == approx(expected, rel=0.05)


def test_dry_friction_holds_a_strut_and_loads_a_motor():
    assert abs(angle(on_floor(struts(600, 'friction="60"')), "sa")) < 0.004
    text = robots.cart().replace("</joint>", '<dynamics damping="0.1" friction="0.3"/></joint>')
    dragged, free = (
        driven(on_floor(each), 3, 0.2).wheels.torque.mean() for each in (text, robots.cart())
    )
    assert dragged - free == approx(0.3 + 0.1 * 2, rel=0.03)


AXLE = [robots.wheel(n, "base_link", (0.1, y, -0.1)) for n, y in (("a", 0.25), ("b", -0.25))]
BALL = robots.link("ball_link", 0.1, '<geometry><sphere radius="0.04"/></geometry>')
BALL += robots.joint("ball", "base_link", (-0.2, 0, -0.16), kind="fixed")
SWIVEL = robots.link("post_link", 0.5) + robots.joint("post", "base_link", (-0.2, 0, -0.1), "0 0 1")
SWIVEL += robots.wheel("c", "post_link", (-0.04, 0, -0.04), radius=0.06)
WAIST = robots.hinged("waist", "base_link", (-0.2, 0, 0), "0 0 1", mass=8)
WAIST += "".join(
    robots.wheel(n, "waist_link", (-0.4, y, -0.1)) for n, y in (("c", 0.25), ("d", -0.25))
)


@pytest.mark.parametrize(
    ("rest", "motors"), [(BALL, 2), (SWIVEL, 2), (WAIST, 5)], ids=["ball", "swivel", "waist"]
)
def test_on_a_floor_it_follows_a_twist_without_skidding(rest, motors):
    rover = driven(on_floor(robots.robot(*AXLE, rest)), 6, 0.3, 0, 0.2)
    assert len(rover.mechanism.motors) == motors and not rover.trouble and not rover.belly_force
    assert rover.twist[[0, 5]] == approx([0.3, 0.2], rel=0.05)
    assert rover.odometry_twist[[0, 2]] == approx([0.3, 0.2], rel=0.05)


def test_wheels_that_ros2_control_leaves_out_roll_freely_and_still_steer():
    listed = "".join(
        f'<joint name="rear_{s}"><command_interface name="velocity"/></joint>' for s in "lr"
    )
    text = robots.tractor().replace("</robot>", f"<ros2_control>{listed}</ros2_control></robot>")
    rover = driven(on_floor(text), 5, 0.3, 0, 0.2)
    assert rover.mechanism.groups["wheels"] == ("rear_l", "rear_r")
    assert rover.twist[[0, 5]] == approx([0.3, 0.2], rel=0.05)


def test_a_body_below_its_wheels_means_that_z_points_down_unless_up_says_otherwise():
    text = robots.cart().replace(' -0.1"', ' 0.3"')
    assert imported(text).hubs[:, 2] == approx([-0.3] * 4)
    assert imported(text, up="z").hubs[:, 2] == approx([0.3] * 4)


def test_a_continuous_joint_ignores_leftover_bounds():
    turret = robots.hinged("turret", "base_link", (0, 0, 0.1), "0 0 1", 0.2)
    rover = on_floor(
        robots.cart().replace("</robot>", turret.replace("revolute", "continuous") + "</robot>")
    )
    rover.command(positions={"turret": 2})
    rover.advance(4)
    assert angle(rover, "turret") == approx(2, abs=0.01)


def with_gazebo(text):
    return imported(
        robots.cart().replace("</robot>", f'<gazebo reference="base_link">{text}</gazebo></robot>')
    )


def topics(mechanism):
    sensors = [*mechanism.sensors.values()]
    return {t.name: t.frame or s.frame_id for s in sensors for t in s.topics(sensors)}


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (
            '<sensor type="rgbd_camera"><topic>d</topic><gz_frame_id>eye</gz_frame_id>'
            "<camera><optical_frame_id>opt</optical_frame_id></camera></sensor>",
            {"d/image": "opt", "d/depth_image": "opt", "d/camera_info": "opt", "d/points": "eye"},
        ),
        (
            '<sensor type="gpu_lidar"><topic>/l</topic><gz_frame_id>top</gz_frame_id><lidar><scan>'
            "<vertical><samples>16</samples></vertical></scan></lidar></sensor>",
            {"l/points": "top"},
        ),
        (
            '<sensor type="camera" name="s"><plugin name="p"><camera_name>nav-cam</camera_name>'
            "<ros><namespace>r</namespace><remapping>nav-cam/image_raw:=rgb</remapping></ros>"
            "</plugin></sensor>",
            {"r/rgb": "base_link", "r/nav_cam/camera_info": "base_link"},
        ),
        (
            '<sensor type="multicamera" name="m"><camera name="left"/><camera name="right">'
            "<pose>0 -0.1 0 0 0 0</pose></camera>"
            "<plugin><frame_name>f</frame_name></plugin></sensor>",
            {
                f"m/{side}/{t}": "f"
                for side in ("left", "right")
                for t in ("image_raw", "camera_info")
            },
        ),
        (
            '<sensor type="imu"><topic>__default_topic__</topic><plugin><topicName>imu/data'
            "</topicName><frameName>chip</frameName></plugin></sensor>",
            {"imu/data": "chip"},
        ),
    ],
    ids=["rgbd", "lidar", "classic", "stereo", "ros1"],
)
def test_sensors_have_the_topics_and_frames_that_gazebo_gives(sensor, expected):
    mechanism = with_gazebo(sensor)
    assert topics(mechanism) == expected and {*expected.values()} <= {*mechanism.frames}


def test_a_sensors_lens_and_axes_are_read_and_what_is_not_is_listed():
    mechanism = with_gazebo(
        '<kp>1e6</kp><material>Gazebo/Red</material><sensor type="imu" name="i"><imu>'
        "<angular_velocity><z><noise><stddev>0.2</stddev></noise></z></angular_velocity></imu>"
        '<update_rate>100</update_rate></sensor><sensor type="camera"><topic>c</topic><camera>'
        "<distortion><k1>-0.1</k1><k3>0.01</k3></distortion><lens><type>fisheye</type></lens>"
        "</camera></sensor>"
    )
    assert mechanism.sensors["i"].gyro_noise == approx((0, 0, 0.02))
    assert mechanism.sensors["c"].distortion == (-0.1, 0, 0, 0, 0.01)
    assert mechanism.unused == ("gazebo/kp (1×)", "gazebo/sensor/camera/lens/type (1×)")


def test_every_shared_case_gives_the_result_that_it_states(shared):
    def case(name):
        return load_mechanism(Description.parse(shared / f"cases/robots/{name}.urdf"))

    assert case("articulated").steering == "articulated"
    assert any(collider.glides for collider in case("ball_caster").colliders)
    assert case("fbx_visual").mass == approx(20.1) and case("floating_root").mass == approx(20)
    assert "cover_joint" in case("floating_part").notes[0]
    assert [*case("imu_default_topic").sensors, *case("lidar_remap_argument").sensors] == [
        "imu/data",
        "scan",
    ]
    assert case("lens_intrinsics").sensors["c"].matrix[:2].tolist() == [[30, 0, 20], [0, 40, 24]]
    assert case("names_disagree").wheels[0].joint == "front_joint"
    knuckled = case("speck_on_knuckle")
    assert (knuckled.steering, knuckled.wheel.radius, len(knuckled.wheels)) == ("all", 0.085, 4)
    assert [*case("swivel_caster").motors] == ["left_joint", "right_joint"]
    turned = case("z_down")
    assert turned.wheels[0].joint == "front_left_joint" and turned.centre_of_mass[2] > 0.2
    with pytest.raises(InputError, match="are upright"):
        case("upright_axles")
    sprung = rover_on(gravity="earth", rover=shared / "cases/robots/sprung_struts.urdf")
    assert angle(sprung, "front_left_shock") == approx(0.0196, rel=0.03)
    assert math.isclose(sprung.mechanism.passives["front_left_shock"].damping, 100)


def test_a_trailer_swings_freely_behind_a_rover_that_stands_without_it():
    hitch = robots.link("hitch_link", 4) + robots.joint("hitch", "base_link", (-0.6, 0, 0), "0 0 1")
    sides = (("e", 0.25), ("f", -0.25))
    axle = "".join(robots.wheel(name, "hitch_link", (-0.6, y, -0.1)) for name, y in sides)
    mechanism = imported(robots.cart().replace("</robot>", f"{hitch}{axle}</robot>"))
    assert mechanism.steering == "skid" and len(mechanism.motors) == 4


def test_z_points_down_if_only_that_keeps_a_thin_body_off_the_ground():
    thin = robots.cart().replace(' -0.1"', ' 0.07"')
    assert imported(thin).hubs[:, 2] == approx([-0.07] * 4)


def test_gazebos_imu_bias_keeps_its_mean_and_drifts_only_with_a_correlation_time():
    noise = (
        "<noise><bias_mean>0.1</bias_mean><dynamic_bias_stddev>0.01</dynamic_bias_stddev>{}</noise>"
    )
    time = "<dynamic_bias_correlation_time>300</dynamic_bias_correlation_time>"
    axes = f"<x>{noise.format('')}</x><y>{noise.format(time)}</y>"
    rates = f"<angular_velocity>{axes}</angular_velocity>"
    imu = with_gazebo(f'<sensor type="imu" name="i"><imu>{rates}</imu></sensor>').sensors["i"]
    assert (imu.gyro_bias_mean, imu.gyro_bias) == ((0.1, 0.1, 0), (0, 0, 0))
    assert (imu.gyro_walk, imu.gyro_correlation_time) == ((0, 0.01, 0), (0, 300, 0))


def test_a_shapeless_hinge_is_no_wheel_and_a_whole_xacro_argument_stays_whole(tmp_path):
    pins = [
        robots.link(f"pin{y}_link") + robots.joint(f"pin{y}", "base_link", (0, y, 0))
        for y in (-1, 1)
    ]
    extra = "".join(pins) + '<link name="arm$(arg dof)"/>'
    extra += '<joint name="j" type="fixed"><parent link="base_link"/><child link="arm7"/></joint>'
    text = robots.cart().replace("</robot>", f"{extra}</robot>")
    (path := tmp_path / "r.urdf.xacro").write_text(text)
    mechanism = load_mechanism(Description.parse({"urdf": path, "xacro_args": {"dof": 7}}))
    assert len(mechanism.wheels) == 4 and "arm7" in mechanism.frames
