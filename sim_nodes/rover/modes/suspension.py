"""The active suspension's manoeuvres: lifting the body, lifting a wheel, and creeping."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import RefusedError, unknown_name
from sim_nodes.core.outcome import Reason
from sim_nodes.mechanism import linkage
from sim_nodes.mechanism.linkage import Linkage
from sim_nodes.rover.modes.mode import Mode, braking_after
from sim_nodes.rover.rover import Rover

CREEP_LOW = -0.08
CREEP_HIGH = 0.16
CREEP_SLIP = 0.2
_CREEP_WHEELBASE = 1.55  # m: of the rover that those heights suit
_Stage = partial[Iterator[None]]
_SAFE_MARGIN = 0.03  # of the wheelbase
_LIMIT_ROOM = 0.005  # rad kept from the adjuster's stops
_STALL = 3.0  # s without progress


def _geometry(rover: Rover) -> Linkage:
    if not rover.mechanism.linkage:
        raise RefusedError(
            "this rover has no active suspension: the mode needs the adjusters and clutches "
            "of the built-in `suspension: active`"
        )
    return rover.mechanism.linkage


def _angles(rover: Rover, joints: Sequence[str]) -> list[float]:
    position = rover.joints.position
    return [float(position[rover.joint_names.index(joint)]) for joint in joints]


def _adjuster(rover: Rover) -> float:
    return sum(_angles(rover, _geometry(rover).adjusters)) / 2


def _move(rover: Rover, joints: Sequence[str], target: float) -> Iterator[None]:
    rover.command(positions=dict.fromkeys(joints, target))
    best = math.inf
    since = rover.time
    while (error := max((abs(a - target) for a in _angles(rover, joints)), default=0)) > 2e-3:
        if error < best - 1e-4:
            best = error
            since = rover.time
        elif rover.time - since > _STALL:
            raise RefusedError(
                f"{', '.join(joints)} stalled {error:.3f} rad from the target", Reason.STUCK
            )
        yield


def _stroke(rover: Rover, target: float, front_rolls: bool, slip: float = 0.0) -> Iterator[None]:
    """Turn both adjusters while one group of wheels rolls with the wheelbase and the rest brake."""
    geometry = _geometry(rover)
    wheels = rover.mechanism.groups["wheels"]
    rolling, anchored = (wheels[:2], wheels[2:]) if front_rolls else (wheels[2:], wheels[:2])
    rover.command(brake=anchored)
    for _ in _move(rover, _geometry(rover).adjusters, target):
        angle = _adjuster(rover)
        rate = rover.joints.velocity[rover.joint_names.index(_geometry(rover).adjusters[0])]
        growth = (
            linkage.wheelbase(geometry, angle + 1e-4) - linkage.wheelbase(geometry, angle)
        ) / 1e-4
        # The front wheel's axle turns with its arm, which does some of the rolling.
        spin = (growth / geometry.wheel_radius - 1) * rate / (1 - slip)
        rover.command(velocities=dict.fromkeys(rolling, spin if front_rolls else -spin))
        yield
    rover.command(brake=rolling)
    for _ in range(4):
        yield


def _clutch(rover: Rover, joint: str, closed: bool) -> Iterator[None]:
    rover.set_clutch(joint, closed)
    yield


def _run(rover: Rover, stages: Sequence[_Stage]) -> Mode:
    straighten = partial(_move, rover, rover.mechanism.groups["steering"], 0.0)

    def progress() -> Iterator[float]:
        rover.stop()
        for done, stage in enumerate([straighten, *stages]):
            for _ in stage():
                yield done / (len(stages) + 1)

    return braking_after(rover, progress())


def _safe(rover: Rover, side: linkage.Stance, up: int | None = None) -> bool:
    geometry = _geometry(rover)
    pose = rover.pose
    return (
        linkage.tipping_margin(geometry, side, pose.roll, pose.pitch, up)
        > _SAFE_MARGIN * geometry.wheelbase
    )


def _angle_for(rover: Rover, height: float) -> float:
    """Return the adjuster angle for a body height, or refuse it."""
    geometry = _geometry(rover)
    low, high = (
        linkage.body_lift(geometry, end - math.copysign(_LIMIT_ROOM, end))
        for end in geometry.adjuster_range
    )
    if not low <= height <= high:
        raise RefusedError(
            f"a height of {height:g} m is past the adjusters' limits: {low:.3f} to {high:.3f} m"
        )
    angle = linkage.adjuster_angle(geometry, height)
    if angle > _adjuster(rover) and not _safe(rover, linkage.stance(geometry, angle)):
        raise RefusedError(f"at a height of {height:g} m the rover would tip on this slope")
    return angle


def _need_open_clutches(rover: Rover) -> None:
    _geometry(rover)
    if rover.clutched_at:
        raise RefusedError(
            f"the clutch of {', '.join(rover.clutched_at)} is closed: lower the wheel"
        )


def lift_body(rover: Rover, height: float) -> Mode:
    """Return a mode that raises or lowers the body.

    Args:
        rover: One with the active suspension.
        height: Above the nominal one, m.
    """
    _need_open_clutches(rover)
    return _run(rover, [partial(_stroke, rover, _angle_for(rover, height), True)])


def lift_wheel(rover: Rover, wheel: str, clearance: float = 0.02) -> Mode:
    """Return a mode that lifts one wheel off the soil, with the least change of height.

    Args:
        rover: One with the active suspension.
        wheel: By position, such as `middle_left`.
        clearance: About how far, m.
    """
    _need_open_clutches(rover)
    if canonical(wheel) not in rover.wheel_names:
        raise unknown_name("wheel", wheel, rover.wheel_names)
    geometry = _geometry(rover)
    now = _adjuster(rover)
    up, side = divmod(rover.wheel_names.index(canonical(wheel)), 2)
    # Its neighbours sink further as they take over its load.
    needed = clearance + 2 * float(rover.wheels.sinkage.max())
    angles = np.linspace(
        geometry.adjuster_range[0] + _LIMIT_ROOM, geometry.adjuster_range[1] - _LIMIT_ROOM, 111
    )
    reachable = False
    for lock in sorted([now, *angles], key=lambda angle: abs(angle - now)):
        for angle in angles[angles > lock] if up == linkage.MIDDLE else angles[angles < lock][::-1]:
            lifted = linkage.stance(geometry, angle, lock, up)
            if lifted.hubs[up].imag < needed:
                continue
            reachable = True
            if _safe(rover, lifted, up) and _safe(
                rover, linkage.stance(geometry, max(lock, angle))
            ):
                stages = [
                    partial(_stroke, rover, lock, True),
                    partial(_clutch, rover, rover.mechanism.clutches[side], True),
                    partial(_stroke, rover, angle, True),
                ]
                return _run(rover, stages)
            break
    if reachable:
        raise RefusedError(f"with {canonical(wheel)} lifted the rover would tip back onto it")
    raise RefusedError(
        f"lifting {canonical(wheel)} by {clearance:g} m is past the adjusters' limits"
    )


def lower_wheel(rover: Rover) -> Mode:
    """Return a mode that puts a lifted wheel down, and opens its clutch.

    Args:
        rover: One with the active suspension.
    """
    _geometry(rover)
    if not rover.clutched_at:
        raise RefusedError("no wheel is lifted")
    stages = []
    for joint, angle in rover.clutched_at.items():
        stages += [partial(_stroke, rover, angle, True), partial(_clutch, rover, joint, False)]
    return _run(rover, stages)


def creep(
    rover: Rover,
    cycles: int,
    low: float | None = None,
    high: float | None = None,
    slip: float = CREEP_SLIP,
) -> Mode:
    """Return a mode that inches along by raising and lowering the body, and ends at its height.

    Args:
        rover: One with the active suspension.
        cycles: How many; negative to go backwards.
        low: The body's lowest height, m: -0.08 on the default rover, and less on a smaller one.
        high: Its highest, m: 0.16 on the default rover.
        slip: At which the rolling wheels are driven.
    """
    _need_open_clutches(rover)
    size = min(_geometry(rover).wheelbase / _CREEP_WHEELBASE, 1.0)
    low = CREEP_LOW * size if low is None else low
    high = CREEP_HIGH * size if high is None else high
    if not (low < high and 0 <= slip < 1):
        raise RefusedError("creep needs low below high, and a slip from 0 to below 1")
    turns = [_angle_for(rover, high), _angle_for(rover, low)] * abs(cycles)
    angles = [_adjuster(rover), *turns, _adjuster(rover)]
    stages = [
        partial(_stroke, rover, end, (end < start) == (cycles > 0), slip)
        for start, end in pairwise(angles)
    ]
    return _run(rover, stages)
