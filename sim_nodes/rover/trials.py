"""Field trials of a whole simulated rover, as a mobility engineer would run them.

At their pace the soil's inertia is negligible, so a trial is set by how far the rims roll.
"""

import math
import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism import Mechanism
from sim_nodes.planning.ability import Ability
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.rover import Rover
from sim_nodes.soil import Soil

RUN_IN = MEASURED = 10.0  # wheel radii of rim travel, before and during a measurement
_PACE = 0.6  # rad/s
_GENTLY = 0.05  # of gravity, with which it gathers speed
_STRAIGHT = 0.002  # rad of error in heading that is not steered against
_CHECKS = 10  # in each of those stretches
_Case = TypeVar("_Case")
_Result = TypeVar("_Result")


class Run(NamedTuple):
    """A straight drive, over its measured stretch.

    A rover that slid away has NaN for all but slip.
    """

    slip: float  # 1 − distance ahead / rim travel; at most 2
    drift: float  # distance to the side / rim travel, positive to the left
    sinkage: float  # mean of the wheels, m
    energy: float  # of the motors, for a metre ahead, J
    torque: float  # the greatest on a wheel, N m
    windings: float = math.nan  # as in a battery's `Ledger`, for a metre ahead, J


def in_parallel(trial: Callable[[_Case], _Result], cases: Iterable[_Case]) -> list[_Result]:
    """Run trials on every core. The compiled loop lets go of Python's lock."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(trial, cases))


def _on_plane(
    config: RoverConfig, slope_deg: float = 0.0, yaw_deg: float = 0.0, **terrain: object
) -> Rover:
    ground = {"slope_deg": slope_deg, "ruts": config.terrain.ruts, **terrain}
    own = {key: getattr(config, key) for key in ("gravity", "soil", "model", "rover", "step")}
    return Rover(RoverConfig.parse(own | {"terrain": ground, "start": {"yaw_deg": yaw_deg}}))


def trial_speed(mechanism: Mechanism) -> float:
    """Return the rim speed at which trials are driven, m/s."""
    return min(_PACE * mechanism.wheel.radius, 0.9 * mechanism.top_speed)


def _hold_heading(rover: Rover, yaw: float, speed: float, seconds: float) -> None:
    """Drive on, steering back to `yaw` as a driver would."""
    reach = rover.mechanism.reach
    pieces = math.ceil(8 * speed * seconds / reach)
    for _ in range(pieces):
        error = math.remainder(yaw - rover.pose.yaw, math.tau)
        turn = 0.0 if abs(error) < _STRAIGHT else float(np.clip(4 * error, -0.5, 0.5))
        rover.drive(speed, 0, turn * speed / reach)
        rover.advance(seconds / pieces)


def _drive_straight(rover: Rover) -> Run:
    speed = trial_speed(rover.mechanism)
    data = rover.world.stepper.data.rovers[rover.name]
    radius = rover.mechanism.wheel.radius
    yaw = rover.pose.yaw
    travel = np.zeros(2)
    sinkages = list[float]()
    torque = 0.0
    spent = data.motor_totals()
    for check in range(2 * _CHECKS):
        if check == _CHECKS:
            travel = np.zeros(2)
            sinkages = []
            torque = 0.0
            spent = data.motor_totals()
        before = rover.link_pose(rover.mechanism.base)
        stretch = (RUN_IN if check < _CHECKS else MEASURED) * radius
        _hold_heading(rover, yaw, speed, stretch / speed / _CHECKS)
        after = rover.link_pose(rover.mechanism.base)
        travel += (after[:3, 3] - before[:3, 3]) @ (before[:3, :2] + after[:3, :2]) / 2
        sinkages.append(rover.wheels.sinkage.mean())
        torque = max(torque, float(abs(rover.wheels.torque).max()))
        if rover.trouble == "overturned" or np.linalg.norm(rover.twist[:3]) > 20 * speed:
            return Run(2.0 if rover.twist[0] < speed else -1.0, *[math.nan] * 4)
    ahead, aside = travel / (MEASURED * radius)
    energy, windings = np.subtract(data.motor_totals(), spent) / (
        travel[0] if travel[0] > 0 else math.nan
    )
    slip = float(np.clip(1 - ahead, -1, 2))
    return Run(slip, aside, float(np.mean(sinkages)), float(energy), torque, float(windings))


def drive_on_slope(config: RoverConfig, slope_deg: float, heading_deg: float = 90.0) -> Run:
    """Drive straight on a plane. A heading of 90° is uphill, 0° across and -90° downhill."""
    return _drive_straight(_on_plane(config, slope_deg, 90 - heading_deg))


@lru_cache(256)
def _table(rover: Mechanism, soil: Soil, keys: Hashable) -> dict[tuple[float, float], Run]:
    """Return the runs so far, by slope and heading, of all worlds that have these in common."""
    return {}


def slope_trials(config: RoverConfig, soil: Soil) -> Callable[..., Run]:
    """Return `drive_on_slope` for a world's rover on a soil. Each trial is run only once."""
    world = config.world
    if config.rover.battery:  # which could run flat in a trial
        world = world.replace(rover=config.rover.replace(battery=None))
    keys = config.gravity, config.model, config.step, config.terrain.ruts
    table = _table(world.mechanism, soil, keys)
    world = world.model_copy(update={"soil": soil})

    def trial(slope_deg: float, heading_deg: float) -> Run:
        case = slope_deg, heading_deg if slope_deg else 90.0
        if case not in table:
            table[case] = drive_on_slope(world, *case)
        return table[case]

    return trial


def ability_on(config: RoverConfig, soil: Soil, max_slip: float) -> Ability:
    trial = slope_trials(config, soil)

    def effort(slope_deg: float, heading_deg: float) -> tuple[float, ...]:
        run = trial(slope_deg, heading_deg)
        return run.slip, abs(run.drift), run.energy, run.windings

    return Ability(effort, max_slip)


def abilities(config: RoverConfig, max_slip: float) -> list[Ability]:
    """Return what this rover can do on each of its world's soils."""
    return [ability_on(config, soil, max_slip) for soil in config.soils]


class Cruise(NamedTuple):
    """A drive on the level at a speed, and a stop from it."""

    speed: float  # that it reached over the ground, m/s
    energy: float  # of the motors, for a metre, J
    stopping_distance: float  # from the command to brake, m


def cruise(config: RoverConfig, speed: float) -> Cruise:
    """Gather speed gently, hold it over a measured stretch, and brake."""
    rover = _on_plane(config)
    stretch = max(MEASURED * rover.mechanism.wheel.radius / speed, 3.0)
    for share in np.linspace(0.1, 1, 10):
        _hold_heading(rover, 0.0, share * speed, speed / (_GENTLY * config.gravity) / 10)
    _hold_heading(rover, 0.0, speed, stretch)
    before, energy = rover.pose, rover.energy
    _hold_heading(rover, 0.0, speed, stretch)
    way = math.dist(before[:2], rover.pose[:2])
    before, energy = rover.pose, rover.energy - energy
    rover.stop()
    deadline = rover.time + 10 * speed / (_GENTLY * config.gravity) + 5
    while rover.twist[0] > 1e-3 * speed and rover.time < deadline:
        rover.advance(0.05)
    return Cruise(way / stretch, energy / max(way, 1e-9), math.dist(before[:2], rover.pose[:2]))


def roll_over_angle(config: RoverConfig, sinkage_factor: float = 1.0) -> float:
    """Return the side slope on which its centre of mass passes over its lower wheels, rad.

    Those then carry twice their load, and tilt it further as they sink and flex. Springs are
    taken as rigid. `sinkage_factor` scales the sinkage.
    """
    rover = _on_plane(config)
    data = rover.world.stepper.data.rovers[rover.name]
    wheel = rover.mechanism.wheel
    sides = rover.hubs[:, 1]
    _, across, height = data.bodies.subtree_com[1]
    sunk = float(rover.wheels.sinkage.mean())
    given = sinkage_factor * sunk * 2 ** (2 / (2 * config.soil.n + 1))
    given += 2 * config.wheel_load / (wheel.stiffness or math.inf)
    upright = math.atan2(min(sides.max() - across, across - sides.min()), height + sunk)
    return upright - math.atan2(given, np.ptp(sides))


def drive_against_pull(config: RoverConfig, share: float) -> Run:
    """Drive on the level, held back at axle height by this share of the weight."""
    rover = _on_plane(config)
    rover.tow((-share * rover.mechanism.mass * config.gravity, 0, 0))
    return _drive_straight(rover)


def turn_in_place(config: RoverConfig) -> tuple[float, float]:
    """Return the yaw rate over the commanded one, and the motors' work for a whole turn, J."""
    rover = _on_plane(config)
    rate = trial_speed(rover.mechanism) / rover.mechanism.reach
    turned = 0.0
    rover.drive(wz=rate)
    rover.advance(5.0)
    energy = rover.energy
    for _ in range(20):
        before = rover.pose.yaw
        rover.advance(math.tau / 20 / rate)
        turned += math.remainder(rover.pose.yaw - before, math.tau)
    return turned / math.tau, (rover.energy - energy) * math.tau / max(turned, 1e-9)


def crosses_rock(config: RoverConfig, height: float) -> bool:
    """Tell whether the left wheels all get over a rock, in twice the time that they would need.

    The rock has upright faces, and is a wheel's diameter long. A rounded one would be a ramp,
    which gets no harder as it grows.

    Args:
        config: The rover, its soil and its gravity.
        height: Of the rock, m.
    """
    mechanism = config.mechanism
    wheel = mechanism.wheel
    behind, ahead, _ = mechanism.footprint
    middle = ahead + wheel.radius + 0.05
    size = (2 * wheel.radius, 2 * wheel.width)
    block = {"x": middle, "y": mechanism.hubs[0, 1], "size": size, "height": height}
    left = mechanism.hubs[:, 1] > 0
    try:
        rover = _on_plane(config, steps=[block])
        goal = middle + wheel.radius + behind
        speed = trial_speed(rover.mechanism)
        highest = rover.hubs[left, 2]
        while rover.pose.x < goal and rover.time < 2 * (goal + 2 * height * left.sum()) / speed:
            _hold_heading(rover, 0.0, speed, 0.2)
            highest = np.maximum(highest, rover.hubs[left, 2])
    except InputError:
        return False
    went_over = highest.min() > height + 0.8 * wheel.radius
    return bool(rover.pose.x >= goal and went_over and not rover.trouble)
