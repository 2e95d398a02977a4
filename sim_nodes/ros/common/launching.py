"""What the launch files share. It needs ROS's `launch` and `launch_ros`, and no node imports it."""

from collections.abc import Callable, Mapping, Sequence

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from sim_nodes.core.errors import InputError
from sim_nodes.master.names import MASTERS
from sim_nodes.ros.common.context import NETWORK, loopback_environment
from sim_nodes.ros.common.rviz import layout_file
from sim_nodes.ros.common.supervisor import clock_parameters, digging, namespace_of, rovers_in

Settings = Mapping[str, Mapping[str, object]]
Start = Callable[..., Node]
Stack = Callable[[Mapping[str, str], Start], list[Node]]
"""Is given the launch arguments and what starts a node, and returns others' nodes."""
_CHOICES = ["true", "false", "True", "False"]
_UNMODELLED = ("direct", "force_feedback", "wave", "passivity", "none")
_SWITCHES = {
    "rviz": "Open RViz",
    "console": "Serve the browser console",
    "network": "Reach other machines, as your ROS variables say",
}
_COMMON = {
    "namespace": "For every node",
    "params_file": "A ROS parameter file, such as config/params.yaml",
}
# Launch arguments that set the parameter of the same name, unless they are left empty.
_SHORTCUTS = {
    "rover": {
        "world": "A world file",
        "soil": "A soil preset or file",
        "seed": "Of the hills and the rocks",
        "real_time_factor": "Simulated seconds for each real one",
        "urdf": "Your rover's URDF or xacro file",
        "description_topic": "A topic to take its URDF from instead",
        "frame_prefix": "Goes before the rover's frames",
        "record": "A new file for the commands, for `sim-nodes replay`",
        "publish_map_tf": "false if your localisation gives map to odom",
        "publish_clock": "false for the second of two worlds in one graph",
    },
    "haptic_bridge": {
        "master": f"One of {', '.join(MASTERS)}",
        "port": "The master's serial port",
        "profile": "A device profile's name or file",
        "scene": "A scene file",
        "task": "A scenario of `kind: manipulation`, whose arm takes the slave's place",
        "delay": "One way, s",
    },
    "teleop": {"delay": "One way, s"},
    "slave": {
        "delay": "One way, s",
        "feedback": "virtual, direct or none",
        "controller": "A bilateral controller, in place of `feedback`",
        "remote": "wall, or arm to dig with the rover",
    },
}


def _parameters(name: str, own: Mapping[str, object], given: Mapping[str, str]) -> list[object]:
    """Return a node's sources of parameters, of which a later one wins."""
    unmodelled = (
        given.get("feedback") in ("direct", "none") or given.get("controller") in _UNMODELLED
    )
    if name == "haptic_bridge" and (unmodelled or given["task"]):
        own = {**own, "scene": "empty"}  # the operator is to feel the slave alone
    shortcuts = {
        key: ParameterValue(given[key], value_type=str)
        for key in _SHORTCUTS.get(name, ())
        if given[key]
    }
    return [source for source in (own, given["params_file"], shortcuts) if source]


def _actions(
    context: LaunchContext, nodes: Sequence[str], settings: Settings, stack: Stack | None
) -> list[Action]:
    given = context.launch_configurations
    if given.get("remote") == "arm":
        nodes = ["rover", *nodes]
        settings = digging()
    if given.get("task"):
        if unused := [key for key in ("feedback", "controller", "remote") if given.get(key)]:
            raise InputError(f"{unused[0]}: a `task` has its own controller and arm, in its file")
        nodes = [name for name in nodes if name != "slave"]
    if given.get("remote") == "arm" and given.get("scene"):
        raise InputError("scene: with `remote:=arm`, the hand touches the ground that is seen")
    rovers = rovers_in(given.get("world")) if "rover" in nodes else []

    def start(name: str, **options: object) -> Node:
        namespace = "/".join(
            filter(None, (given["namespace"].rstrip("/"), namespace_of(name, rovers)))
        )
        network = given["network"].lower() == "true"
        variables = {} if network else loopback_environment()
        if network and options.get("package") == "sim_nodes":
            options["arguments"] = [NETWORK]
        return Node(
            executable=name,
            namespace=namespace,
            output="screen",
            additional_env=variables,
            **options,
        )

    names = [name for name in nodes if name != "navigator" or given[name].lower() == "true"]
    if given["console"].lower() == "true":
        names.append("console")
    actions = []
    # RViz comes first: if it is missing, launch gives up without ending what it has started.
    if given["rviz"].lower() == "true":
        layout = [
            "-d",
            str(layout_file(given["namespace"], given.get("frame_prefix", ""), rovers, nodes)),
        ]
        clock = [{"use_sim_time": "rover" in nodes}]
        actions.append(start("rviz2", package="rviz2", arguments=layout, parameters=clock))
    actions += stack(given, start) if stack else []
    for name in names:
        own = clock_parameters(name, nodes) | dict(settings.get(name, {}))
        ending = None if name == "console" else Shutdown()
        parameters = _parameters(name, own, given)
        actions.append(start(name, package="sim_nodes", parameters=parameters, on_exit=ending))
    return actions


def describe(
    nodes: Sequence[str],
    settings: Settings | None = None,
    stack: Stack | None = None,
    own_arguments: Mapping[str, str] | None = None,
) -> LaunchDescription:
    """Launch these nodes, with some parameters set for each.

    When one but the console ends, all do.
    """
    possible = ["rover", *nodes] if "slave" in nodes else nodes
    texts = _COMMON | {k: text for name in possible for k, text in _SHORTCUTS.get(name, {}).items()}
    texts |= own_arguments or {}
    arguments = [
        DeclareLaunchArgument(key, default_value="false", choices=_CHOICES, description=text)
        for key, text in _SWITCHES.items()
    ]
    if "navigator" in nodes:
        text = "false beside Nav2, or a navigator of your own"
        arguments.append(
            DeclareLaunchArgument(
                "navigator", default_value="true", choices=_CHOICES, description=text
            )
        )
    arguments += [
        DeclareLaunchArgument(key, default_value="", description=text)
        for key, text in texts.items()
    ]
    start = OpaqueFunction(function=_actions, args=[nodes, settings or {}, stack])
    return LaunchDescription([*arguments, start])
