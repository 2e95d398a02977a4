"""Scenario files, of every kind."""

from collections.abc import Mapping
from pathlib import Path

from sim_nodes.core.config import by_tag, canonical, read_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.rover.control.recording import is_recording, read_recording
from sim_nodes.studies.runner import Scenario
from sim_nodes.studies.scenarios.climb import ClimbScenario
from sim_nodes.studies.scenarios.manipulation import ManipulationScenario
from sim_nodes.studies.scenarios.pendulum import PendulumScenario
from sim_nodes.studies.scenarios.remote_drive import RemoteDriveScenario
from sim_nodes.studies.scenarios.replay import ReplayScenario
from sim_nodes.studies.scenarios.rover import RoverScenario
from sim_nodes.studies.scenarios.stored import upgraded
from sim_nodes.studies.scenarios.teleop import TeleopScenario
from sim_nodes.studies.scenarios.touch import TouchScenario
from sim_nodes.studies.scenarios.traverse import TraverseScenario
from sim_nodes.studies.scenarios.wheel import WheelScenario

KINDS: dict[str, type[Scenario]] = {
    "rover": RoverScenario,
    "traverse": TraverseScenario,
    "wheel": WheelScenario,
    "mobility": ClimbScenario,
    "pendulum": PendulumScenario,
    "touch": TouchScenario,
    "teleop": TeleopScenario,
    "remote_drive": RemoteDriveScenario,
    "manipulation": ManipulationScenario,
    "replay": ReplayScenario,
}


def parse_scenario(data: object, source: Path | str = "scenario", **context: object) -> Scenario:
    try:
        data = upgraded(data)
        kind = by_tag("kind", KINDS, data, Scenario)
    except InputError as error:
        if isinstance(data, Mapping) and "scenario" in map(canonical, data):
            tool = "study" if "conditions" in map(canonical, data) else "sweep"
            raise InputError(f"{source}: is a {tool} file, for `sim-nodes {tool}`") from None
        raise InputError(f"{source}: {error}") from None
    return kind.parse(data, source, **context)


def load_scenario(path: Path | str) -> Scenario:
    """Read and check a scenario file, or a recording. Its `run` method returns a `Result`.

    Args:
        path: Of the file. Paths within it are relative to its folder.
    """
    path = Path(path)
    return parse_scenario(
        (read_recording if path.is_file() and is_recording(path) else read_yaml)(path), path
    )


def load_manipulation(path: Path) -> ManipulationScenario:
    """Read a scenario that must be of that kind."""
    scenario = load_scenario(path)
    if not isinstance(scenario, ManipulationScenario):
        raise InputError(f"{path}: must be of `kind: manipulation`")
    return scenario
