"""A single wheel on a carriage, and a vehicle of such wheels on a tilted bed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, number
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.soil.laws import advice_on
from sim_nodes.soil.packing import pack_soil, pack_wheel
from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.soil.steady import least_slip, settle

_USUAL_SPEED = 0.1  # m/s, for a trial that gives only its slip


class Trial(Config):
    """One run: a load, and either a slip or both speeds."""

    load: float = number(..., 0.01, 1e5, "that the wheel carries, N")
    slip: float | None = number(None, -1, 1, "(rω - v) / rω when driving, (rω - v) / v in skid")
    speed: float | None = number(None, 0, 10, "the hub's whole speed, m/s")
    rim_speed: float | None = number(None, 0, 10, "rω, m/s")
    slip_angle_deg: float = number(0.0, -90, 90, "from the heading to the hub's motion")

    @model_validator(mode="after")
    def _has_one_motion(self) -> Self:
        if self.slip is None and (self.speed is None or self.rim_speed is None):
            raise InputError("needs slip, or both speed and rim_speed")
        vx, vy, rim = self.velocities()
        if max(vx, abs(vy), rim) == 0:
            raise InputError("neither the hub nor the rim moves")
        if self.slip is not None and abs(self.slip - self.slip_ratio()) > 0.02:
            raise InputError(f"slip is {self.slip:g}, but the speeds give {self.slip_ratio():.3f}")
        return self

    def velocities(self) -> tuple[float, float, float]:
        """Return the hub's speed along and across the wheel, and the rim's speed."""
        angle = math.radians(self.slip_angle_deg)
        if self.speed is not None and self.rim_speed is not None:
            return self.speed * math.cos(angle), self.speed * math.sin(angle), self.rim_speed
        slip = self.slip or 0.0
        hub = min(1 - slip, 1) / math.cos(angle)
        rim = min(1 + slip, 1)
        if self.speed and hub:
            size = self.speed / hub
        elif self.rim_speed and rim:
            size = self.rim_speed / rim
        else:
            size = _USUAL_SPEED / max(hub, rim)
        return size * hub * math.cos(angle), size * hub * math.sin(angle), size * rim

    def slip_ratio(self) -> float:
        """Return the slip along the wheel's heading."""
        vx, _, rim = self.velocities()
        return (rim - vx) / max(rim, vx, 1e-12)

    def overall_slip(self) -> float:
        """Return the slip against the hub's whole speed, whatever its direction."""
        vx, vy, rim = self.velocities()
        hub = math.hypot(vx, vy)
        return (rim - hub) / max(rim, hub)


class SteadyState(NamedTuple):
    """Arrays with one value for each trial, which is NaN where the soil cannot carry the load.

    Attributes:
        sinkage: Of the rim's lowest point, m.
        drawbar: Thrust less motion resistance, N.
        side_force: Positive where it resists the sideways motion, N.
        torque: That drives the wheel, N m.
    """

    sinkage: Array
    drawbar: Array
    side_force: Array
    torque: Array


def run_trials(
    soil: Soil,
    wheel: Wheel,
    trials: Sequence[Trial],
    *,
    gravity: float = 9.81,
    model: str | None = None,
) -> SteadyState:
    """Run each trial to its steady state.

    Args:
        soil: A level bed of it, which no wheel has driven on.
        wheel: On a carriage that holds its speed, and leaves it free to sink.
        trials: A load and a motion each.
        gravity: m/s².
        model: The wheel-soil law, by a name that a file would give; else the soil's usual one.

    Raises:
        SimulationError: If the law raises, or gives a force that is not finite.
    """
    rows = np.array([(trial.load, *trial.velocities(), 0) for trial in trials]).reshape(-1, 5)
    rows[:, 3] /= wheel.slip_scale
    model = model or soil.usual_model
    out = np.empty((len(rows), 4))
    if not settle(*_packed(soil, wheel, gravity, model), rows, out):
        raise _not_finite(model)
    return SteadyState(out[:, 0], out[:, 1], -np.sign(rows[:, 2]) * out[:, 2] + 0.0, out[:, 3])


def slip_on_slopes(
    soil: Soil,
    wheel: Wheel,
    weight: float | Array,
    slopes: Array,
    *,
    gravity: float = 9.81,
    model: str | None = None,
) -> Array:
    """Return the least slip at which a wheel hauls its weight up each slope.

    It is 1 where no slip gives enough pull. Every wheel is taken to carry the same load on fresh
    soil, so this is an estimate for a vehicle.

    Args:
        soil: Of the slopes.
        wheel: One of the vehicle's.
        weight: On that wheel on level ground, N: one for all slopes, or one for each.
        slopes: Uphill, rad.
        gravity: m/s².
        model: The wheel-soil law, by a name that a file would give; else the soil's usual one.
    """
    model = model or soil.usual_model
    packed = _packed(soil, wheel, gravity, model)
    slips = []
    for load, slope in np.broadcast(weight, slopes):
        trial = np.array([load * math.cos(slope), 0, 0, 0, abs(math.tan(slope))])
        slips.append(least_slip(*packed, trial, load * math.sin(slope)))
        if math.isnan(slips[-1]):
            raise _not_finite(model)
    hub = np.minimum(1 - np.array(slips), 1)
    rim = np.minimum(1 + np.array(slips), 1) * wheel.slip_scale
    return np.asarray((rim - hub) / np.maximum(rim, hub))


def _not_finite(model: str) -> SimulationError:
    return SimulationError(f"the wheel's forces diverged: check the soil's units{advice_on(model)}")


def _packed(
    soil: Soil, wheel: Wheel, gravity: float, model: str
) -> tuple[SoilValues, WheelValues, ContactState]:
    values = pack_soil(soil, wheel, gravity, model)[0]
    return values, pack_wheel(wheel, model)[0], ContactState.zeros(1)[0]
