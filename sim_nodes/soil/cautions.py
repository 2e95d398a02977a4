"""Where a wheel and a soil are outside the runs that the law was checked against."""

from sim_nodes.soil.effects import CONSTANTS, OWN_CONSTANTS
from sim_nodes.soil.soil import Soil, Wheel

FASTEST = 0.3  # m/s
_LOADS = (3.0, 1500.0)  # N on a wheel
_RADII = (0.04, 0.45)  # m
_COHESION_SHARE = 0.5  # of the strength under a wheel


def soil_cautions(soil: Soil, gravity: float) -> list[str]:
    """Return a sentence if a soil lacks `measured_at`, and so takes none of the shared effects.

    Args:
        soil: Any soil.
        gravity: Of the run, m/s².
    """
    if soil.measured_at:
        return []
    taken = f"taken as measured at this run's gravity, {gravity:g} m/s²"
    if any(getattr(soil, name) for name in OWN_CONSTANTS):
        return [
            f"The soil has constants of its own and no `measured_at`, so it is {taken}. It holds "
            "only near the wheel and load that it was fitted to: fit it again to compare designs."
        ]
    return [f"The soil has no `measured_at`, so it is the textbook model, {taken}."]


def speed_cautions(speed: float) -> list[str]:
    """Return a sentence if a speed over soil, in m/s, is beyond what the law was checked for."""
    if speed <= 1.1 * FASTEST:
        return []
    return [
        f"A speed of {speed:.2g} m/s is outside what the soil law was checked for, up to "
        f"{FASTEST:g} m/s: it has no inertial or rate effects."
    ]


def cautions(soil: Soil, wheel: Wheel, load: float, gravity: float) -> list[str]:
    """Return a sentence for each way in which a result rests on more than has been measured.

    Args:
        soil: Under the wheel.
        wheel: Its size.
        load: On it, N.
        gravity: m/s².
    """
    found = soil_cautions(soil, gravity)
    constant = CONSTANTS["tallest_grouser"]
    tallest = constant.shared if soil.measured_at else constant.textbook
    if wheel.grouser_height > 1.001 * tallest * wheel.radius:
        found.append(
            f"Grousers of {wheel.grouser_height / wheel.radius:.0%} of the radius are taller than "
            f"any measured, and act as ones of {tallest:.0%}."
        )
    if not (_LOADS[0] <= load <= _LOADS[1] and _RADII[0] <= wheel.radius <= _RADII[1]):
        found.append(
            f"A wheel of {wheel.radius:.3g} m radius under {load:.3g} N is outside what was "
            f"calibrated: {_RADII[0]:g} to {_RADII[1]:g} m, and {_LOADS[0]:g} to {_LOADS[1]:g} N."
        )
    sinkage = soil.static_sinkage(wheel, load, gravity)
    if sinkage > 0.4 * wheel.radius:
        found.append(
            f"At rest a wheel sinks {sinkage / wheel.radius:.0%} of its radius: this soil "
            "hardly carries it."
        )
    bond = soil.cohesion * wheel.width * (2 * wheel.radius * sinkage) ** 0.5
    from_earth = (soil.measured_at or 9.81) > 2 * gravity
    if gravity < 3 and from_earth and bond > _COHESION_SHARE * load * soil.tan_friction:
        found.append(
            "In this gravity much of the grip is cohesion, a value measured on Earth under greater "
            "loads: slopes may be flattered."
        )
    return found
