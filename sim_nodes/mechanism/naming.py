"""Wheels are named by where they are. A file's own names can tell which way is forward."""

import re
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.jit import Array

_ORDINALS = ("second", "third", "fourth", "fifth", "sixth", "seventh")
_AHEAD = {"front": 1, "f": 1, "fl": 1, "fr": 1, "lf": 1, "rf": 1}
_AHEAD |= {"rear": -1, "back": -1, "b": -1, "rl": -1, "rr": -1, "lr": -1, "bl": -1, "br": -1}
_LEFT = {"left": 1, "l": 1, "fl": 1, "lf": 1, "bl": 1, "lb": 1, "ml": 1, "lm": 1}
_LEFT |= {"right": -1, "r": -1, "fr": -1, "rf": -1, "br": -1, "rb": -1, "mr": -1, "rm": -1}

# The default rover's, in the order of its arrays.
WHEELS = tuple(f"{a}_{side}" for a in ("front", "middle", "rear") for side in ("left", "right"))
JOINTS = (
    *(f"{wheel}_{part}" for part in ("wheel", "steer") for wheel in WHEELS),
    *("left_adjuster", "right_adjuster", "mast_pan", "mast_tilt"),
    *(f"{side}_{part}" for part in ("bogie", "rocker", "rear_arm") for side in ("left", "right")),
)


def axle_names(count: int) -> tuple[str, ...]:
    if count in (1, 3):
        return ("front", "middle", "rear") if count == 3 else ("middle",)
    return ("front", *_ORDINALS[: count - 2], "rear")[:count]


def name_wheels(hubs: Array) -> dict[int, str]:
    """Name each row of `hubs`. The result runs from front to rear, with left before right."""
    x = hubs[:, 0]
    y = hubs[:, 1] - (hubs[:, 1].max() + hubs[:, 1].min()) / 2
    sides = np.where(abs(y) < 0.1 * abs(y).max(), 0, np.sign(y))
    named = []
    for side, word in ((1, "left"), (0, "centre"), (-1, "right")):
        members = sorted(np.flatnonzero(sides == side), key=lambda i: -x[i])
        for index, axle in zip(members, axle_names(len(members)), strict=True):
            lone_end = len(members) == 1 and abs(x[index] - x.mean()) > 0.2 * np.ptp(x) + 1e-6
            where = ("front" if x[index] > x.mean() else "rear") if lone_end else axle
            rank = ("front", *_ORDINALS, "middle", "rear").index(where)
            named.append((rank, -side, int(index), f"{where}_{word}"))
    return {index: name for _, _, index, name in sorted(named)}


def _vote(meaning: dict[str, int], names: Sequence[str], places: Array, in_pairs: bool) -> int:
    """With `in_pairs`, a word counts only if its opposite is there too."""
    words = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name) for name in names)
    said = np.array([sum(meaning.get(word.lower(), 0) for word in each) for each in words])
    offsets = places - places.mean()
    told = (said != 0) & (abs(offsets) > 1e-3)
    votes = set(np.sign(said * offsets)[told])
    return (
        int(votes.pop()) if len(votes) == 1 and (said.min() < 0 < said.max() or not in_pairs) else 0
    )


def forward_by_names(names: Sequence[str], ahead: Array, left: Array) -> tuple[int, int]:
    """Return what the words for front and rear say, and what those for left and right do.

    Each is 1 if wheels so named lie as these coordinates say, -1 if reversed, and else 0.
    """
    by_sides = _vote(_LEFT, names, left, in_pairs=True)
    return _vote(_AHEAD, names, ahead, in_pairs=not by_sides), by_sides


def is_called_caster(*names: str | None) -> bool:
    return bool(re.search("cast[eo]r", " ".join(filter(None, names)).lower()))
