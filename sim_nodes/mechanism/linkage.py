"""The suspension seen from the side: what an adjuster angle does, and how near it is to tipping.

Points are complex numbers x + iz from the rocker pivot. Raising the body is a positive angle.
"""

import cmath
import math
from typing import NamedTuple

from scipy.optimize import brentq

from sim_nodes.mechanism.description import Description

FRONT, MIDDLE, REAR = range(3)


class Stance(NamedTuple):
    """On flat rigid ground, with x along it and z up from the line of the loaded wheels' hubs."""

    hubs: tuple[complex, complex, complex]
    bogie: complex
    height: float  # of the rocker pivot, which is at x = 0


def _arms(d: Description, angle: float) -> tuple[complex, complex]:
    front = complex(d.wheelbase / 2, -d.wheel_drop) * cmath.exp(-1j * angle)
    return front, complex(-d.wheelbase / 4, -d.bogie_drop) * cmath.exp(1j * d.arm_ratio * angle)


def _level(d: Description, angle: float) -> complex:
    """Return the side's turn that puts a free bogie and the front wheel on the ground."""
    front, bogie = _arms(d, angle)
    span, leg = front - bogie, d.wheel_drop - d.bogie_drop
    return cmath.exp(-1j * (cmath.phase(span) + math.asin(leg / abs(span))))


def stance(d: Description, angle: float, locked_at: float | None = None, up: int = 0) -> Stance:
    """Stand one side on the ground. With its clutch closed at `locked_at`, wheel `up` is free."""
    front, bogie = _arms(d, angle)
    turn = _level(d, angle if locked_at is None else locked_at)
    swing = 0.0 if locked_at is None else d.arm_ratio * (angle - locked_at)
    leg = d.bogie_drop - d.wheel_drop
    middle, rear = (
        bogie + complex(side * d.wheelbase / 4, leg) * cmath.exp(1j * swing) / turn
        for side in (1, -1)
    )
    ahead, behind = (hub for i, hub in enumerate((front, middle, rear)) if i != up)
    turn = abs(ahead - behind) / (ahead - behind)
    lift = -1j * (behind * turn).imag
    hubs = (front * turn + lift, middle * turn + lift, rear * turn + lift)
    return Stance(hubs, bogie * turn + lift, lift.imag)


def body_lift(d: Description, angle: float) -> float:
    """Return the body's height above its nominal one, m."""
    return stance(d, angle).height - d.wheel_drop


def adjuster_angle(d: Description, lift: float) -> float:
    """Invert `body_lift`, within the adjuster's range."""
    return float(brentq(lambda angle: body_lift(d, angle) - lift, *d.adjuster_range))


def wheelbase(d: Description, angle: float) -> float:
    hubs = stance(d, angle).hubs
    return (hubs[FRONT] - hubs[REAR]).real


def tipping_margin(
    d: Description, side: Stance, roll: float, pitch: float, up: int | None
) -> float:
    """Return how far the weight's line is inside its support, m; `up` is a lifted wheel.

    A free bogie takes no moment, so the rear support is its pivot and not the rear wheel.
    """
    mass_height = side.height + d.body_centre / 2
    ground = -1j * d.wheel_radius
    if up is None:
        ahead, behind = side.hubs[FRONT] + ground, side.bogie
    else:
        ahead, behind = (hub + ground for i, hub in enumerate(side.hubs) if i != up)
    lean = math.tan(pitch)
    return min(
        ahead.real - (mass_height - ahead.imag) * lean,
        (mass_height - behind.imag) * lean - behind.real,
        d.track / 2 - (mass_height + d.wheel_radius) * abs(math.tan(roll)),
    )
