"""A battery's accounts.

A motor that does the work W, with none recovered, draws W / η + k τmax ωmax ∫(τ / τmax)² dt. The
second part is its windings' heat. A brake draws nothing. Panels give their efficiency times the
flux on their lit part. Light that a full battery cannot take is spilt.
"""

from typing import NamedTuple

from sim_nodes.core.config import Config, number
from sim_nodes.core.records import Record

PERIOD = 0.25  # s between looks at the sun, and at whether the battery is flat
_RESERVE = 0.01  # share of its capacity at which everything stops
_RECOVERED = 0.02  # and at which it starts again


class Battery(Config):
    """A battery, with panels on top of the body. When it is flat, the motors brake."""

    capacity_wh: float = number(..., 0.1, 1e6, "when full, W h")
    charge: float = number(1.0, 0, 1, "at the start, as a share of that")
    voltage: float = number(28.0, 1, 1000, "nominal, for the current that is reported, V")
    idle_power: float = number(0.0, 0, 1e4, "of all but the motors, W")
    efficiency: float = number(0.7, 0.05, 1, "of each motor's gears and drive electronics")
    winding_loss: float = number(
        0.25, 0, 10, "at full torque, as a share of full torque times full speed"
    )
    panel_area: float = number(0.0, 0, 100, "facing up from the body, m²")
    panel_efficiency: float = number(0.28, 0, 1, "share of the light on them that is stored")


class Ledger(Record):
    """As of the last look, J."""

    time: float
    work: float
    windings: float  # τmax ωmax ∫(τ / τmax)² dt, over all motors
    idle: float
    sunlight: float
    spilt: float
    stored: float
    solar_power: float  # W
    drawn_power: float  # W, over the last period
    empty: bool


class Power(NamedTuple):
    """A battery's state. Energies are in joules, and all but `stored` run from the start.

    Attributes:
        stored: What it holds.
        charge: That, as a share of its capacity.
        work: The motors' mechanical work.
        losses: In the motors' gears, drives and windings.
        idle: Drawn by all but the motors.
        sunlight: That the panels gave.
        spilt: The part of that which a full battery could not take.
        solar_power: From the panels now, W.
        drawn_power: Over the last quarter of a second, W.
        flat: Whether the motors are braked, until it has 2% again.
    """

    stored: float
    charge: float
    work: float
    losses: float
    idle: float
    sunlight: float
    spilt: float
    solar_power: float
    drawn_power: float
    flat: bool


def balance(battery: Battery, ledger: Ledger, time: float, work: float, windings: float) -> Power:
    """Return the state at a time after the last look, given the motors' totals."""
    capacity = 3600 * battery.capacity_wh
    elapsed = time - ledger.time
    idle = 0.0 if ledger.empty else battery.idle_power * elapsed
    sunlight = ledger.solar_power * elapsed
    heat = battery.winding_loss * (windings - ledger.windings)
    drawn = (work - ledger.work) / battery.efficiency + heat + idle
    stored = min(unbounded := ledger.stored + sunlight - drawn, capacity)
    return Power(
        stored=float(stored),
        charge=float(max(stored, 0) / capacity),
        work=work,
        losses=work * (1 / battery.efficiency - 1) + battery.winding_loss * windings,
        idle=float(ledger.idle + idle),
        sunlight=float(ledger.sunlight + sunlight),
        spilt=float(ledger.spilt + unbounded - stored),
        solar_power=float(ledger.solar_power),
        drawn_power=float(drawn / elapsed if elapsed > PERIOD / 2 else ledger.drawn_power),
        flat=bool(ledger.empty),
    )


def settle(
    battery: Battery, ledger: Ledger, time: float, work: float, windings: float, light: float
) -> None:
    """Bring the ledger up to a time, from which the panels get `light` W/m²."""
    now = balance(battery, ledger, time, work, windings)
    ledger.time = time
    ledger.work = work
    ledger.windings = windings
    ledger.idle = now.idle
    ledger.sunlight = now.sunlight
    ledger.spilt = now.spilt
    ledger.stored = now.stored
    ledger.drawn_power = now.drawn_power
    ledger.solar_power = light * battery.panel_area * battery.panel_efficiency
    runs_out = now.stored < 2 * PERIOD * now.drawn_power
    ledger.empty = runs_out or now.charge < (_RECOVERED if ledger.empty else _RESERVE)
