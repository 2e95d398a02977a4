"""Brings the scenarios of earlier releases, and their `as_run.yaml`, to today's keys."""

from collections.abc import Mapping

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import unknown_name
from sim_nodes.teleop.controllers.names import BY_FEEDBACK, with_margin

_PROBING = {"force": 30.0, "scale": 3.0, "force_scale": 15.0, "force_limit": 100.0}
_PROBED = {"rock": "probing", "buried": "probing_buried"}


def _choice(key: str, value: object, choices: Mapping[str, str]) -> str:
    if canonical(value) not in choices:
        raise unknown_name(key, value, choices)
    return choices[canonical(value)]


def upgraded(data: object) -> object:
    """Up to 0.3.0, a rover's arm probed a rock in a kind of its own."""
    if not isinstance(data, Mapping):
        return data
    keys = {canonical(key): value for key, value in data.items()}
    if canonical(keys.get("kind")) != "probing":
        return data
    task = {
        "name": _choice("task", keys.pop("task", "rock"), _PROBED),
        "model_error": keys.pop("camera_error", 0.01),
    }
    controller = _choice("feedback", keys.pop("feedback", "virtual"), BY_FEEDBACK)
    own = {"task": task, "controller": with_margin(controller, keys.pop("force_margin", 10.0))}
    return {"rover": {}} | _PROBING | own | keys | {"kind": "manipulation"}
