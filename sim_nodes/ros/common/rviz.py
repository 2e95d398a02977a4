"""The RViz layout, suited to rovers whose frames have a prefix."""

import atexit
import copy
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from sim_nodes.core.config import read_yaml
from sim_nodes.core.share import config_folder


def layout_file(namespace: str, frame_prefix: str, rovers: Sequence[str]) -> Path:
    """Return the shipped layout or, for prefixed frames, a changed copy that lasts until exit."""
    shipped = config_folder() / "sim_nodes.rviz"
    if not (rovers or frame_prefix):
        return shipped
    layout = read_yaml(shipped)
    manager = layout["Visualization Manager"]
    model, *others = manager["Displays"]
    models = []
    for name in rovers or [""]:
        models.append(own := copy.deepcopy(model))
        own["Name"] = name or model["Name"]
        own["TF Prefix"] = "/".join(filter(None, (frame_prefix.strip("/"), name)))
        own["Description Topic"]["Value"] = str(Path("/", namespace, name, "robot_description"))
    manager["Displays"] = models + others
    for view in manager["Views"]["Saved"]:
        if view["Target Frame"] == "base_link":
            view["Target Frame"] = f"{models[0]['TF Prefix']}/base_link"
    with tempfile.NamedTemporaryFile(suffix=".rviz", delete=False) as file:
        YAML().dump(layout, file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
