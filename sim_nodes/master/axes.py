"""Until a person has confirmed a device's axes, it gets only a small force."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import LinkError, RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.master.device import Device
from sim_nodes.master.profile import Profile
from sim_nodes.master.safety import ACTIVE, REASONS, Guard

GENTLE_FORCE = 1.0  # N
GENTLE_TORQUE = 0.02  # N m
_WAYS = ("away from you", "to your left", "up")
_TURNS = ("tip it to the right", "tip its nose down", "turn it to the left")
_PUSH_TIME = 1.5  # s
_LEAST_MOVE = 0.005  # m


def _record(profile: Profile) -> Path:
    keys = {"protocol", "axes", "drive_axes", "pose_topic", "force_topic"}
    text = f"{profile.model_dump_json(include=keys)} {profile.max_torque > 0}"
    if profile.options:  # they may change what the axes mean
        text += json.dumps(profile.options, sort_keys=True)
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return home / "sim_nodes" / f"axes_{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def gentle(profile: Profile) -> Profile:
    force = min(profile.max_force, GENTLE_FORCE)
    torque = min(profile.max_torque, GENTLE_TORQUE)
    return profile.replace(max_force=force, max_torque=torque)


def is_confirmed(profile: Profile) -> bool:
    return profile.axes_confirmed or _record(profile).exists()


def _push(device: Device, profile: Profile, wrench: Array, seconds: float) -> Array:
    """Apply a force and a torque in the scene's axes, through a guard. Return the position."""
    guard = Guard(gentle(profile))
    to_scene = profile.to_scene()
    start = time.monotonic()
    try:
        while (now := time.monotonic()) < start + seconds:
            if reading := device.read(now):
                guard.observe(now, to_scene @ np.subtract(reading.position, profile.home))
            guard.limit(now, wrench[:3], False, False, wrench[3:])
            device.write(now, profile.to_device(guard.force, guard.torque))
            time.sleep(0.001)
    finally:
        for _ in range(50):
            device.read(now := time.monotonic())
            device.write(now, profile.to_device(np.zeros(3), np.zeros(3)))
            time.sleep(0.002)
    if guard.state != ACTIVE:
        raise LinkError(device.problem or REASONS[guard.state])
    return guard.position


def confirm_axes(
    device: Device, profile: Profile, wait: Callable[[str], object], ask: Callable[[str], bool]
) -> Path:
    """Have the user move the handle along each axis, and then feel a push along it.

    Returns:
        The file that records it.

    Raises:
        RefusedError: If an axis is wrong.
    """
    still = np.zeros(6)
    planar = profile.protocol in ("haply_2diy_v2", "haply_2diy_v3")
    key = "drive_axes" if planar and profile.drive_axes else "axes"
    to_use = profile.replace(axes=getattr(profile, key))
    for axis in np.flatnonzero(to_use.to_scene()[:, : 3 - planar].any(axis=1)).tolist():
        wait("Hold the handle lightly, in the middle")
        middle = _push(device, to_use, still, 0.3)
        wait(f"Move it a few centimetres {_WAYS[axis]}, and hold it there")
        moved = _push(device, to_use, still, 0.3) - middle
        if moved[axis] < max(_LEAST_MOVE, abs(moved).max()):
            raise RefusedError(
                f"that should be +{'xyz'[axis]}, but it moved by {moved.round(3)} m: mend `{key}`"
            )
        _push(device, to_use, GENTLE_FORCE * np.eye(6)[axis], _PUSH_TIME)
        if not ask(f"Did it push your hand {_WAYS[axis]}?"):
            raise RefusedError(f"the force along {'xyz'[axis]} is wrong: check the motors' wiring")
    for axis in range(3 if profile.max_torque else 0):
        _push(device, profile, GENTLE_TORQUE * np.eye(6)[3 + axis], _PUSH_TIME)
        if not ask(f"Did it try to {_TURNS[axis]}?"):
            raise RefusedError(f"the torque about {'xyz'[axis]} is wrong: set `max_torque` to 0")
    (path := _record(profile)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(profile.model_dump_json(), encoding="utf-8")
    return path
