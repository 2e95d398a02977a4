"""Scenario files, of every kind."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim_nodes.core.config import by_tag, canonical, read_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.rover.recording import is_recording, read_recording
from sim_nodes.studies.climb import ClimbScenario
from sim_nodes.studies.pendulum import PendulumScenario
from sim_nodes.studies.probing import ProbingScenario
from sim_nodes.studies.remote_drive import RemoteDriveScenario
from sim_nodes.studies.replay import ReplayScenario
from sim_nodes.studies.results import Scenario
from sim_nodes.studies.rover import RoverScenario
from sim_nodes.studies.teleop import TeleopScenario
from sim_nodes.studies.touch import TouchScenario
from sim_nodes.studies.wheel import WheelScenario

KINDS: dict[str, type[Scenario]] = {
    "rover": RoverScenario,
    "wheel": WheelScenario,
    "mobility": ClimbScenario,
    "pendulum": PendulumScenario,
    "touch": TouchScenario,
    "teleop": TeleopScenario,
    "remote_drive": RemoteDriveScenario,
    "probing": ProbingScenario,
    "replay": ReplayScenario,
}


def parse_scenario(data: Any, source: Path | str = "scenario") -> Scenario:
    try:
        kind = by_tag("kind", KINDS, data)
    except InputError as error:
        if isinstance(data, Mapping) and "scenario" in map(canonical, data):
            raise InputError(f"{source}: is a sweep file, for `sim-nodes sweep`") from None
        raise InputError(f"{source}: {error}") from None
    return kind.parse(data, source)


def load_scenario(path: Path | str) -> Scenario:
    """Read and check a scenario file, or a recording. Its `run` method returns a `Result`."""
    path = Path(path)
    return parse_scenario(
        (read_recording if path.is_file() and is_recording(path) else read_yaml)(path), path
    )
