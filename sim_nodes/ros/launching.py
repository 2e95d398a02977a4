"""What the launch files share. It needs ROS's `launch` and `launch_ros`, and no node imports it."""

from collections.abc import Mapping, Sequence
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from sim_nodes.share import config_folder

_SWITCHES = ["true", "false", "True", "False"]
# Launch arguments that set the parameter of the same name, unless they are left empty.
_SHORTCUTS = {
    "rover": {"world": "A world file", "soil": "A soil preset or file"},
    "haptic_bridge": {
        "master": "auto, serial, simulated, inverse3, haply_2diy or ros",
        "port": "The master's serial port",
        "profile": "A device profile's name or file",
        "scene": "A scene file",
    },
    "teleop": {"delay": "One way, s"},
    "slave": {"delay": "One way, s", "feedback": "virtual or direct"},
}


def _actions(
    context: Any, nodes: Sequence[str], settings: Mapping[str, Mapping[str, Any]]
) -> list[Any]:
    given = context.launch_configurations
    config = config_folder()
    common = {"namespace": given["namespace"], "output": "screen"}
    clock = {"use_sim_time": "rover" in nodes}
    actions = []
    for name in [*nodes, *["console"] * (given["console"].lower() == "true")]:
        own = dict(settings.get(name, {}))
        if name == "haptic_bridge" and given.get("feedback") == "direct":
            own["scene"] = "empty"  # the operator is to feel the slave alone
        shortcuts = {
            key: ParameterValue(given[key], value_type=str)
            for key in _SHORTCUTS.get(name, ())
            if given[key]
        }
        files = [given["params_file"]] * bool(given["params_file"])
        follows = {} if name in ("rover", "console") else clock
        parameters = [source for source in (follows | own, *files, shortcuts) if source]
        actions.append(
            Node(
                package="sim_nodes",
                executable=name,
                parameters=parameters,
                on_exit=Shutdown(),
                **common,
            )
        )
    if given["rviz"].lower() == "true":
        layout = ["-d", str(config / "sim_nodes.rviz")]
        actions.append(
            Node(
                package="rviz2", executable="rviz2", arguments=layout, parameters=[clock], **common
            )
        )
    return actions


def describe(nodes: Sequence[str], settings: Mapping[str, Mapping[str, Any]] | None = None) -> Any:
    """Launch these nodes, with some parameters set for each. When one ends, all do."""
    shortcuts = {key: text for name in nodes for key, text in _SHORTCUTS.get(name, {}).items()}
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "rviz", default_value="false", choices=_SWITCHES, description="Open RViz"
            ),
            DeclareLaunchArgument(
                "console",
                default_value="false",
                choices=_SWITCHES,
                description="Serve the browser console",
            ),
            DeclareLaunchArgument("namespace", default_value="", description="For every node"),
            DeclareLaunchArgument(
                "params_file",
                default_value="",
                description="A ROS parameter file, such as config/params.yaml",
            ),
            *(
                DeclareLaunchArgument(key, default_value="", description=text)
                for key, text in shortcuts.items()
            ),
            OpaqueFunction(function=_actions, args=[nodes, settings or {}]),
        ]
    )
