"""Recognise the presets that earlier releases wrote out in full, in results and recordings."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from sim_nodes.core.config import canonical, read_yaml
from sim_nodes.soil.effects import OWN_CONSTANTS

_UNSTATED = {"density": 1500.0, "repose_deg": None, "a1": 0.0, "v0": 0.001, "confirm_units": False}
_MEASURED = ("n", "kc", "kphi", "cohesion", "friction_deg", "shear_modulus")
_Values = Mapping[str, object]


@cache
def _released() -> list[tuple[str, _Values]]:
    releases = read_yaml(Path(__file__).with_name("stored_presets.yaml"))["releases"]
    return [(name, _UNSTATED | values) for soils in releases for name, values in soils.items()]


def upgrade(data: _Values, in_file: bool) -> _Values:
    """Return a stored preset by its name, with what the user had changed, and any other soil as is.

    A preset is known by its constants. Where several share those, it is the nearest one.

    Args:
        data: A soil's keys.
        in_file: Whether they are a soil file's. A changed value there was fitted along with the
            constants beside it, so that soil keeps them.
    """
    keys = {canonical(key) for key in data}
    if keys & {"preset", "measured_at"} or not keys & set(OWN_CONSTANTS):
        return data
    changes = [
        (name, {key: value for key, value in data.items() if value != old.get(key, 0.0)})
        for name, old in _released()
        if data.keys() >= set(_MEASURED)
        and all(data.get(key, 0.0) == old.get(key, 0.0) for key in OWN_CONSTANTS)
    ]
    if not changes:
        return data
    name, changed = min(changes, key=lambda found: len(found[1]))
    if in_file and changed.keys() & set(_MEASURED):
        return {**data, "measured_at": None}
    return {"preset": name, **changed}
