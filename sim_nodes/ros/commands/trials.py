"""A study's trials with a person: the console stays up, and each trial has a new bridge."""

import contextlib
import io
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from sim_nodes.core.config import write_yaml
from sim_nodes.ros.common.context import keep_to_loopback
from sim_nodes.ros.common.supervisor import Nodes, has_console
from sim_nodes.studies.participants.runner import RunTrial
from sim_nodes.studies.participants.scoring import trial_clock
from sim_nodes.studies.scenarios.manipulation import ManipulationScenario

_LOOK_EVERY = 0.5  # s
_SHOWN = 2.0  # s for which a trial goes on, once the page has told of its end


def _follow(scenario: ManipulationScenario, log: Path, bridge: Nodes) -> None:
    """Return once the end has been shown, and all that the hand did until then has arrived."""
    ticks = None
    header = b""
    read = 0
    while True:
        bridge.check()
        time.sleep(_LOOK_EVERY)
        with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
            header = file.readline()
            file.seek(read := max(read, len(header)))
            whole = file.read().rpartition(b"\n")[0]
            if whole:
                read += len(whole) + 1
                new = np.genfromtxt(io.BytesIO(header + whole), delimiter=",", names=True, ndmin=1)
                ticks = new if ticks is None else np.append(ticks, new)
        if ticks is not None:
            times = trial_clock(ticks)
            ended = (ticks["seen_progress"] > 0) | (times > scenario.time_limit)
            if ended.any() and times[-1] - times[ended.argmax()] > scenario.round_trip + _SHOWN:
                return


@contextlib.contextmanager
def live_trials(device: Mapping[str, str], wait: Callable[[str], None]) -> Iterator[RunTrial]:
    """Yield what runs one trial, with these parameters for the bridge."""
    keep_to_loopback()
    with Nodes({"console": {}} if has_console() else {}), tempfile.TemporaryDirectory() as folder:

        def run(scenario: ManipulationScenario, log: Path) -> None:
            task = Path(folder, "task.yaml")
            write_yaml(task, scenario.model_dump(mode="json", exclude_unset=True))
            wait("Hold the handle near its centre, then press Enter")
            parameters = {**device, "task": str(task), "tick_log": str(log), "blind": True}
            with Nodes({"haptic_bridge": parameters}) as bridge:
                _follow(scenario, log, bridge)

        yield run
