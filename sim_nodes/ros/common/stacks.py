"""What Nav2 and ros2_control need to know of a rover, worked out from its mechanism."""

import math
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from sim_nodes.core.config import parse_number
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover.navigation.planner import tallest_drivable_rock

HAZARDS = "hazards"
INTERFACES = ("position", "velocity", "effort")
_SYSTEM = "joint_state_topic_hardware_interface/JointStateTopicSystem"
_SYSTEM_KEYS = {
    "joint_commands_topic": "robot_joint_commands",
    "joint_states_topic": "robot_joint_states",
    "trigger_joint_command_threshold": "-1",  # or a rover at rest might never be sent anything
}
_CRUISE = 0.2  # m/s
_LEAST_HAZARD = 0.035  # m, below which ripples in the ground would count
Settings = dict[str, dict[str, object]]


def hazard_lidar(mechanism: Mechanism) -> dict[str, object]:
    """Return the keys of a sensor above the rover's nose, for the rocks that it cannot cross."""
    reach = mechanism.reach
    top = mechanism.chassis_bounds[1, 2]
    height = top + mechanism.standing_height + reach / 4
    far = float(np.clip(5 * reach, 3, 10))
    return {
        "type": "hazard_lidar",
        "name": HAZARDS,
        "position": [mechanism.footprint[1], 0.0, float(top + reach / 4)],
        "elevation_deg": [-70, 8 - math.degrees(math.atan2(height, far))],
        "rings": 96,
        "range": [0.05, far],
        "least_height": max(0.6 * tallest_drivable_rock(mechanism), _LEAST_HAZARD),
        "window": float(np.clip(reach, 0.6, 1.2)),
    }


def nav2_settings(mechanism: Mechanism) -> Settings:
    """Return the parameters that depend on the rover's size and speed, by node."""
    behind, ahead, aside = mechanism.footprint
    radius = math.hypot(max(behind, ahead), aside)
    speed = min(_CRUISE, 0.7 * mechanism.top_speed)
    turn_rate = min(speed / radius, 0.5)
    cell = float(np.clip(round(radius / 10, 2), 0.05, 0.15))

    def costmap(margin: float) -> dict[str, object]:
        return {
            "resolution": cell,
            "robot_radius": radius + margin,
            "inflation_layer.inflation_radius": 1.5 * radius + margin + 0.4,
        }

    return {
        "controller_server": {
            "FollowPath.desired_linear_vel": speed,
            "FollowPath.regulated_linear_scaling_min_speed": speed / 2,
            "FollowPath.rotate_to_heading_angular_vel": turn_rate,
            "FollowPath.lookahead_dist": 0.4 + radius / 2,
        },
        "behavior_server": {"max_rotational_vel": turn_rate, "min_rotational_vel": turn_rate / 2},
        "local_costmap/local_costmap": costmap(0.0),
        "global_costmap/global_costmap": costmap(0.1 + cell),
    }


def declared_interfaces(urdf: str, kind: str) -> dict[str, set[str]]:
    """Return each joint's `command_interface` or `state_interface` names, in `<ros2_control>`."""
    return {
        joint.get("name", ""): {each.get("name", "") for each in joint.findall(kind)}
        for joint in fromstring(urdf).findall("ros2_control/joint")
    }


def mimics(mechanism: Mechanism) -> dict[str, tuple[str, float, float]]:
    """Return the leader, multiplier and offset of each motor that the URDF has follow another."""
    robot = fromstring(mechanism.urdf)
    stated = {
        joint.get("name", ""): mimic.attrib
        for joint in robot.findall("joint")
        for mimic in joint.findall("mimic")
    }
    for joint in robot.findall("ros2_control/joint"):
        name = joint.get("name", "")
        keys = {each.get("name", ""): (each.text or "").strip() for each in joint.findall("param")}
        if "mimic" in keys:
            stated[name] = keys | {"joint": keys["mimic"]}
        elif joint.get("mimic") == "false" or joint.findall("command_interface"):
            stated.pop(name, None)
    return {
        name: (
            keys["joint"],
            parse_number(keys.get("multiplier", 1), -1e6, 1e6),
            parse_number(keys.get("offset", 0), -1e6, 1e6),
        )
        for name, keys in stated.items()
        if name in mechanism.motors and keys.get("joint") in mechanism.motors
    }


def command_interfaces(mechanism: Mechanism) -> dict[str, set[str]]:
    """Return the URDF's, else velocity for a wheel and position for the rest. Mimics get none."""
    wheels = mechanism.groups["wheels"]
    usual = {joint: {"velocity" if joint in wheels else "position"} for joint in mechanism.motors}
    followers = {joint: set[str]() for joint in mimics(mechanism)}
    return usual | declared_interfaces(mechanism.urdf, "command_interface") | followers


def with_topic_system(mechanism: Mechanism, urdf: str) -> str:
    """Return a URDF whose only `<ros2_control>` element has every motor, over our topics."""
    robot = fromstring(urdf)
    for own in robot.findall("ros2_control"):
        robot.remove(own)
    system = SubElement(robot, "ros2_control", name="sim_nodes", type="system")
    hardware = SubElement(system, "hardware")
    SubElement(hardware, "plugin").text = _SYSTEM
    for name, value in _SYSTEM_KEYS.items():
        SubElement(hardware, "param", name=name).text = value
    commands = command_interfaces(mechanism)
    for joint in robot.findall("joint"):
        if motor := mechanism.motors.get(name := joint.get("name", "")):
            entry = SubElement(system, "joint", name=name)
            if commands[name] and joint.findall("mimic"):  # or ros2_control would refuse it
                entry.set("mimic", "false")
            entry.extend(
                Element("command_interface", name=k) for k in INTERFACES if k in commands[name]
            )
            entry.extend(Element("state_interface", name=kind) for kind in INTERFACES)
            if joint.find("limit") is None:  # on which joint_trajectory_controller crashes
                SubElement(joint, "limit", effort=str(motor.torque), velocity=str(motor.speed))
    return tostring(robot, encoding="unicode")


def controller_settings(mechanism: Mechanism) -> Settings:
    """Return, by node, a differential drive, and a trajectory controller for an arm or a mast."""
    commands = command_interfaces(mechanism)
    wheels = [w for w in mechanism.wheels if w.driven and "velocity" in commands[w.joint]]
    left, right = ([w for w in wheels if w.name.endswith(side)] for side in ("left", "right"))
    found: Settings = {}
    senses = [{mechanism.sense(wheel.joint) for wheel in side} for side in (left, right)]
    if len(left) == len(right) and all(len(each) == 1 for each in senses):
        found["diff_drive_controller"] = {
            "left_wheel_names": [wheel.joint for wheel in left],
            "right_wheel_names": [wheel.joint for wheel in right],
            "wheel_separation": float(left[0].hub[1] - right[0].hub[1]),
            "wheel_radius": mechanism.wheel.radius,
            "left_wheel_radius_multiplier": float(*senses[0]),
            "right_wheel_radius_multiplier": float(*senses[1]),
            "base_frame_id": mechanism.base,
            "enable_odom_tf": False,  # the rover gives it
        }
    groups = mechanism.groups
    others = [j for j in mechanism.motors if j not in {*mechanism.drivetrain, *groups["adjusters"]}]
    if joints := [joint for joint in groups["arm"] or others if "position" in commands[joint]]:
        found["joint_trajectory_controller"] = {
            "joints": joints,
            "command_interfaces": ["position"],
            "state_interfaces": ["position", "velocity"],
        }
    types = {f"{name}.type": f"{name}/{name.title().replace('_', '')}" for name in found}
    return {"controller_manager": {"update_rate": 50, **types}, **found}
