"""The built-in rovers' figures, and the sizes that suit a layout given by a few numbers."""

from collections.abc import Mapping
from typing import Any

from sim_nodes.core.config import canonical

AXLES = {"active": (3,), "rocker_bogie": (3, 4), "rocker": (2,), "rigid": (2, 3, 4)}
AXLES["sprung"] = AXLES["rigid"]
"""How many each suspension may have, the usual number first."""

# docs/mechanism.md gives each figure's source.
PRESETS: dict[str, dict[str, object]] = {
    "zhurong": {},
    "scarecrow": {
        "suspension": "rocker_bogie",
        "steering": "corners",
        "mass": 340.0,
        "wheelbase": 2.24,
        "track": 2.12,
        "wheel_radius": 0.25,
        "wheel_width": 0.40,
        "wheel_drop": 0.64,
        "bogie_drop": 0.23,
        "belly_drop": 0.25,
        "body": (1.5, 1.1, 0.35),
        "grousers": 24,
        "grouser_height": 0.0075,
    },
    "scarab": {
        "suspension": "rocker",
        "steering": "skid",
        "mass": 400.0,
        "wheelbase": 1.2,
        "track": 1.4,
        "wheel_radius": 0.355,
        "wheel_width": 0.18,
        "wheel_drop": 0.3,
        "belly_drop": 0.25,
        "body": (1.4, 0.9, 0.6),
        "grousers": 0,
        "grouser_height": 0.0,
    },
}
_UNSCALED = (10.0, 2000.0)  # kg: without `suspension`, such a rover keeps every default


def sizes_to_suit(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, object]:
    """Return defaults for a layout: the `usual` rover, scaled to what is `given`.

    Lengths go with the cube root of mass, until a given length says otherwise. Torques go with
    weight times wheel radius. A value that is no number is passed over, to be refused later.
    """

    def figure(key: str, otherwise: float) -> float:
        try:
            return value if 0 < (value := float(given[key])) < 1e4 else otherwise
        except (KeyError, TypeError, ValueError):
            return otherwise

    mass = min(max(figure("mass", usual["mass"]), 1.0), 3000.0)
    if "suspension" not in given and _UNSCALED[0] <= mass <= _UNSCALED[1]:
        return {}
    axles = figure("axles", AXLES.get(canonical(given.get("suspension")), (3,))[0])
    scale = (mass / usual["mass"]) ** (1 / 3)
    least_base = 2.4 * (axles - 1) * figure("wheel_radius", 0.0)
    wheelbase = figure("wheelbase", min(max(usual["wheelbase"] * scale, least_base), 4.0))
    length = wheelbase / usual["wheelbase"]
    skids = canonical(given.get("steering")) == "skid"  # and so must be wide to turn
    track = figure("track", min(max(wheelbase if skids else usual["track"] * length, 0.1), 3.5))
    radius = min(usual["wheel_radius"] * scale, wheelbase / (2.4 * max(axles - 1, 1)))
    radius = figure("wheel_radius", max(radius, 0.015))
    wheel = radius / usual["wheel_radius"]
    drop = figure("wheel_drop", usual["wheel_drop"] * wheel)
    effort = mass / usual["mass"] * wheel * 3 / axles
    long, wide, high = usual["body"]
    return {
        "axles": int(axles),
        "wheelbase": wheelbase,
        "track": track,
        "wheel_radius": radius,
        "wheel_width": min(usual["wheel_width"] * wheel, track / 3, 0.6),
        "wheel_drop": drop,
        "bogie_drop": usual["bogie_drop"] * drop / usual["wheel_drop"],
        "belly_drop": usual["belly_drop"] * drop / usual["wheel_drop"],
        "body": (long * length, wide * track / usual["track"], high * length),
        "grouser_height": usual["grouser_height"] * wheel,
        "mast_height": min(usual["mast_height"] * length, 2.0),
        "wheel_torque": 1.5 * usual["wheel_torque"] * effort,
        "steer_torque": 1.5 * usual["steer_torque"] * effort,
        "adjuster_torque": usual["adjuster_torque"] * mass / usual["mass"] * length,
        "wheel_speed": usual["wheel_speed"] / min(wheel, 1.0),
    }
