"""The RViz layout, suited to what is launched."""

import atexit
import copy
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sim_nodes.core.config import read_yaml
from sim_nodes.core.share import config_folder

_NEEDS = {"teleop/": "teleop", "pendulum/": "pendulum", "haptic/": "haptic_bridge"}
_VIEWS = {"rover": "Follow the rover", "pendulum": "Pendulum", "haptic_bridge": "Haptic scene"}


def _source(display: dict[str, Any]) -> str:
    """Return the node that a display shows."""
    topic = display.get("Topic", {}).get("Value") or display.get(
        "Interactive Markers Namespace", ""
    )
    return next((node for prefix, node in _NEEDS.items() if topic.startswith(prefix)), "rover")


def layout_file(
    namespace: str, frame_prefix: str, rovers: Sequence[str], nodes: Sequence[str]
) -> Path:
    """Return a copy of the shipped layout, which lasts until exit, that shows just these nodes."""
    layout = read_yaml(config_folder() / "sim_nodes.rviz")
    manager = layout["Visualization Manager"]
    model, *others = manager["Displays"]
    models = []
    for name in rovers or [""]:
        models.append(own := copy.deepcopy(model))
        own["Name"] = name or model["Name"]
        own["TF Prefix"] = "/".join(filter(None, (frame_prefix.strip("/"), name)))
        own["Description Topic"]["Value"] = str(Path("/", namespace, name, "robot_description"))
    manager["Displays"] = [display for display in models + others if _source(display) in nodes]
    for view in manager["Views"]["Saved"]:
        if view["Target Frame"] == "base_link":
            view["Target Frame"] = f"{models[0]['TF Prefix']}/base_link".lstrip("/")
    wanted = next(name for node, name in _VIEWS.items() if node in nodes)
    (view,) = (view for view in manager["Views"]["Saved"] if view["Name"] == wanted)
    manager["Views"]["Current"] = view | {"Name": "Current View"}
    with tempfile.NamedTemporaryFile(suffix=".rviz", delete=False) as file:
        YAML().dump(layout, file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
