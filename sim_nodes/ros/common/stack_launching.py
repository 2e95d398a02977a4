"""Nav2's and ros2_control's nodes, for the launch files that run them beside the rover."""

import atexit
import tempfile
from collections.abc import Mapping
from pathlib import Path

from launch.actions import Shutdown
from launch_ros.actions import Node

from sim_nodes.core.config import find_file, read_yaml, write_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.core.share import config_folder
from sim_nodes.mechanism import Mechanism
from sim_nodes.ros.common.launching import Start
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.common.stacks import Settings, controller_settings, nav2_settings

_NAV2 = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
    "lifecycle_manager": "nav2_lifecycle_manager",
}
_SIMULATED_TIME = {"use_sim_time": True}


def _mechanism(given: Mapping[str, str]) -> Mechanism:
    world = RoverParameters.parse({k: given[k] for k in ("world", "urdf") if given[k]}).make_world()
    if world.rovers or any(
        given[key] for key in ("namespace", "frame_prefix", "description_topic")
    ):
        raise InputError(
            "this is for one rover, from `world` or `urdf`, with no namespace or prefix"
        )
    return world.mechanism


def _parameter_file(settings: Settings) -> str:
    """Only a file reaches the nodes that another node makes within its own process."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    path = Path(folder.name, "parameters.yaml")
    write_yaml(path, {f"/{node}": {"ros__parameters": own} for node, own in settings.items()})
    return str(path)


def nav2_nodes(given: Mapping[str, str], start: Start) -> list[Node]:
    """The user's file comes last, and so wins."""
    files = [
        str(config_folder() / "nav2_params.yaml"),
        _parameter_file(nav2_settings(_mechanism(given))),
    ]
    files += [str(find_file(given["nav2_params"]))] if given["nav2_params"] else []
    return [
        start(name, package=package, parameters=[*files, _SIMULATED_TIME], on_exit=Shutdown())
        for name, package in _NAV2.items()
    ]


def control_nodes(given: Mapping[str, str], start: Start) -> list[Node]:
    """Start every controller that the user's file has, or else ours."""
    usual = controller_settings(_mechanism(given))
    file = str(find_file(given["controllers"])) if given["controllers"] else _parameter_file(usual)
    nodes = {str(name).rpartition("/")[2] for name in read_yaml(Path(file))}
    names = sorted(nodes - {"controller_manager", "**"})
    if not names:
        raise InputError("there is no controller to start: give `controllers`")
    package = "controller_manager"
    parameters = [file, _SIMULATED_TIME]
    # Its controllers switch only once the rover's clock runs, which may first have to compile.
    patience = ["--switch-timeout", "600", "--service-call-timeout", "600"]
    return [
        start("ros2_control_node", package=package, parameters=parameters, on_exit=Shutdown()),
        start("spawner", package=package, arguments=[*names, *patience]),
    ]
