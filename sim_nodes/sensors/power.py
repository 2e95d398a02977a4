"""A battery's accounts.

A motor that does the work W, with none recovered, draws W / η + k τmax ωmax ∫(τ / τmax)² dt. The
second part is its windings' heat. A brake draws nothing. Panels give their efficiency times the
flux on their lit part. Light that a full battery cannot take is spilt.
"""

from typing import NamedTuple

from sim_nodes.core.records import Record
from sim_nodes.mechanism.equipment import Battery

PERIOD = 0.25  # s between looks at the sun, and at whether the battery is flat
_RESERVE, _RECOVERED = 0.01, 0.02  # shares of its capacity, at which all stops and starts again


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
    """A battery's state. Energies are in joules, and all but `stored` run from the start."""

    stored: float
    charge: float  # as a share of the capacity
    work: float  # of the motors
    losses: float  # in them
    idle: float
    sunlight: float  # that the panels gave
    spilt: float  # the part of that which a full battery could not take
    solar_power: float  # W
    drawn_power: float  # W
    flat: bool  # the motors are braked, until it has 2% again


def balance(battery: Battery, ledger: Ledger, time: float, work: float, windings: float) -> Power:
    """Return the state at a time after the last look, given the motors' totals."""
    capacity, elapsed = 3600 * battery.capacity_wh, time - ledger.time
    idle, sunlight = battery.idle_power * elapsed * (not ledger.empty), ledger.solar_power * elapsed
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
    ledger.time, ledger.work, ledger.windings = time, work, windings
    ledger.idle, ledger.sunlight, ledger.spilt = now.idle, now.sunlight, now.spilt
    ledger.stored, ledger.drawn_power = now.stored, now.drawn_power
    ledger.solar_power = light * battery.panel_area * battery.panel_efficiency
    runs_out = now.stored < 2 * PERIOD * now.drawn_power
    ledger.empty = runs_out or now.charge < (_RECOVERED if ledger.empty else _RESERVE)
