"""Migrates the soils that earlier releases stored. Each says, in `migrated`, what became of it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sim_nodes.core.config import canonical, read_yaml

_UNSTATED = {"density": 1500.0, "repose_deg": None, "a1": 0.0, "v0": 0.001, "confirm_units": False}
_MEASURED = {"n", "kc", "kphi", "cohesion", "friction_deg", "shear_modulus"}
_RETIRED = {"exit_ratio", "slip_sinkage", "skid_sinkage", "side_sinkage", "smooth_loss"}
_RETIRED |= {"side_loss", "grouser_shear", "grouser_dig", "rim_dig", "backfill", "bulldozing"}
_MERGED = {"grc1_loose": "grc1"}
_REFIT = "If they were fitted to a wheel's runs, fit them again."
_Values = Mapping[str, Any]


@cache
def _released() -> list[tuple[str, _Values]]:
    releases = read_yaml(Path(__file__).with_name("stored_presets.yaml"))["releases"]
    return [(name, _UNSTATED | values) for soils in releases for name, values in soils.items()]


def _stored_preset(data: _Values, in_file: bool) -> _Values | None:
    """Return a preset that was written out in full by its name, with what the user had changed.

    One with `measured_at` is known by its six values. An older one is known by its constants, and
    is the nearest of those that share them. In a soil file, a changed value was fitted.
    """
    known_by = _MEASURED if "measured_at" in data else _RETIRED
    changes = [
        (name, {key: value for key, value in data.items() if value != old.get(key, 0.0)})
        for name, old in _released()
        if data.keys() >= _MEASURED
        and ("measured_at" in data) == ("measured_at" in old)
        and all(data.get(key, 0.0) == old.get(key, 0.0) for key in known_by)
    ]
    if not changes:
        return None
    name, changed = min(changes, key=lambda found: len(found[1]))
    if in_file and changed.keys() & _MEASURED:
        return None
    changed.pop("uncertainty", None)
    note = f"The soil is an earlier release's `{name}`, so today's preset takes its place."
    return {**changed, "preset": name, "migrated": note}


def _without_retired(uncertainty: Any) -> Any:
    if not isinstance(uncertainty, Mapping) or not isinstance(uncertainty.get("relative"), Mapping):
        return uncertainty
    relative, rows = uncertainty["relative"], uncertainty.get("correlation") or ()
    if not relative.keys() & _RETIRED:
        return uncertainty
    kept = [index for index, name in enumerate(relative) if name not in _RETIRED]
    return {
        "relative": {name: error for name, error in relative.items() if name not in _RETIRED},
        "correlation": [[rows[i][j] for j in kept] for i in kept if rows],
    }


def upgrade(given: _Values, in_file: bool) -> _Values:
    """Return a soil's keys in today's form. Today's presets and fits have a `traction_factor`.

    Args:
        given: A soil's keys.
        in_file: Whether they are a soil file's.
    """
    data = {canonical(key): value for key, value in given.items()}
    if len(data) < len(given):  # a key is given twice, which the soil will refuse
        return given
    earlier = not data.keys() & {"traction_factor", "migrated", "preset"}
    if earlier:
        data = dict(_stored_preset(data, in_file) or data)
    notes = [data["migrated"]] if data.get("migrated") else []
    if (name := canonical(data.get("preset"))) in _MERGED:
        data["preset"] = _MERGED[name]
        notes.append(f"The preset `{name}` is now `{_MERGED[name]}`.")
    if dropped := [key for key in sorted(_RETIRED) if data.pop(key, None)]:
        notes.append(f"Today's law has no {', '.join(dropped)}, so the soil's are unused. {_REFIT}")
    elif earlier and not notes and data.get("measured_at") and data.keys() >= _MEASURED:
        notes.append(f"Releases up to 0.3 took the soil's six values through another law. {_REFIT}")
    if "uncertainty" in data:
        data["uncertainty"] = _without_retired(data["uncertainty"])
    return data | {"migrated": " ".join(notes)} if notes else data
