"""Where a wheel and a soil are outside the runs that the model was fitted to."""

from sim_nodes.soil.arc import TALLEST_GROUSER
from sim_nodes.soil.soil import Soil, Wheel

_LOADS = (10.0, 1500.0)  # N on a wheel
_RADII = (0.04, 0.45)  # m
_COHESION_SHARE = 0.5  # of the strength under a wheel


def cautions(soil: Soil, wheel: Wheel, load: float, gravity: float) -> list[str]:
    """Return a sentence for each way in which a result rests on more than has been measured."""
    found = []
    if wheel.grouser_height > TALLEST_GROUSER * wheel.radius:
        found.append(
            f"Grousers of {wheel.grouser_height / wheel.radius:.0%} of the radius are "
            f"taller than any "
            f"measured, and act as ones of {TALLEST_GROUSER:.0%}."
        )
    if not (_LOADS[0] <= load <= _LOADS[1] and _RADII[0] <= wheel.radius <= _RADII[1]):
        found.append(
            f"A wheel of {wheel.radius:.3g} m radius under {load:.3g} N is outside what was "
            f"calibrated: "
            f"{_RADII[0]:g} to {_RADII[1]:g} m, and {_LOADS[0]:g} to {_LOADS[1]:g} N."
        )
    sinkage = soil.static_sinkage(wheel, load)
    if sinkage > 0.4 * wheel.radius:
        found.append(
            f"At rest a wheel sinks {sinkage / wheel.radius:.0%} of its radius: this soil "
            f"hardly carries it."
        )
    bond = soil.cohesion * wheel.width * (2 * wheel.radius * sinkage) ** 0.5
    if gravity < 3 and bond > _COHESION_SHARE * load * soil.tan_friction:
        found.append(
            "In this gravity much of the grip is cohesion, a value measured on Earth under greater "
            "loads: slopes may be flattered."
        )
    return found
