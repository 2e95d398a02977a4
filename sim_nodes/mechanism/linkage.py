"""The suspension seen from the side: what an adjuster angle does, and how near it is to tipping.

Points are complex numbers x + iz from the rocker pivot. Raising the body is a positive angle.
"""

import cmath
import math
from typing import NamedTuple

import scipy

FRONT, MIDDLE, REAR = range(3)


class Linkage(NamedTuple):
    """An active suspension, measured from the rocker pivot with the adjusters at zero, m."""

    adjusters: tuple[str, ...]  # left and right
    adjuster_range: tuple[float, float]  # rad
    arm_ratio: float  # turn of the rear arm for each turn of the front one
    wheelbase: float
    track: float
    wheel_drop: float
    bogie_drop: float
    wheel_radius: float
    centre_of_mass: tuple[float, float, float]


class Stance(NamedTuple):
    """On flat rigid ground, with x along it and z up from the line of the loaded wheels' hubs."""

    hubs: tuple[complex, complex, complex]
    bogie: complex
    height: float  # of the rocker pivot, which is at x = 0


def _arms(linkage: Linkage, angle: float) -> tuple[complex, complex]:
    front = complex(linkage.wheelbase / 2, -linkage.wheel_drop) * cmath.exp(-1j * angle)
    return front, complex(-linkage.wheelbase / 4, -linkage.bogie_drop) * cmath.exp(
        1j * linkage.arm_ratio * angle
    )


def _level(linkage: Linkage, angle: float) -> complex:
    """Return the side's turn that puts a free bogie and the front wheel on the ground."""
    front, bogie = _arms(linkage, angle)
    span = front - bogie
    leg = linkage.wheel_drop - linkage.bogie_drop
    return cmath.exp(-1j * (cmath.phase(span) + math.asin(leg / abs(span))))


def stance(linkage: Linkage, angle: float, locked_at: float | None = None, up: int = 0) -> Stance:
    """Stand one side on the ground. With its clutch closed at `locked_at`, wheel `up` is free."""
    front, bogie = _arms(linkage, angle)
    turn = _level(linkage, angle if locked_at is None else locked_at)
    swing = 0.0 if locked_at is None else linkage.arm_ratio * (angle - locked_at)
    leg = linkage.bogie_drop - linkage.wheel_drop
    middle, rear = (
        bogie + complex(side * linkage.wheelbase / 4, leg) * cmath.exp(1j * swing) / turn
        for side in (1, -1)
    )
    ahead, behind = (hub for i, hub in enumerate((front, middle, rear)) if i != up)
    turn = abs(ahead - behind) / (ahead - behind)
    lift = -1j * (behind * turn).imag
    hubs = (front * turn + lift, middle * turn + lift, rear * turn + lift)
    return Stance(hubs, bogie * turn + lift, lift.imag)


def body_lift(linkage: Linkage, angle: float) -> float:
    """Return the body's height above its nominal one, m."""
    return stance(linkage, angle).height - linkage.wheel_drop


def adjuster_angle(linkage: Linkage, lift: float) -> float:
    """Invert `body_lift`, within the adjuster's range."""
    return float(
        scipy.optimize.brentq(
            lambda angle: body_lift(linkage, angle) - lift, *linkage.adjuster_range
        )
    )


def wheelbase(linkage: Linkage, angle: float) -> float:
    hubs = stance(linkage, angle).hubs
    return (hubs[FRONT] - hubs[REAR]).real


def tipping_margin(
    linkage: Linkage, side: Stance, roll: float, pitch: float, up: int | None
) -> float:
    """Return how far the weight's line is inside its support, m; `up` is a lifted wheel.

    A free bogie takes no moment, so the rear support is its pivot and not the rear wheel.
    """
    forward, left, above = linkage.centre_of_mass
    mass_height = side.height + above
    ground = -1j * linkage.wheel_radius
    if up is None:
        ahead = side.hubs[FRONT] + ground
        behind = side.bogie
    else:
        ahead, behind = (hub + ground for i, hub in enumerate(side.hubs) if i != up)
    lean = math.tan(pitch)
    return min(
        ahead.real - forward - (mass_height - ahead.imag) * lean,
        (mass_height - behind.imag) * lean + forward - behind.real,
        linkage.track / 2 - abs(left - (mass_height + linkage.wheel_radius) * math.tan(roll)),
    )
