"""What a result on soil rests on, and where it is outside the runs that the law was checked on."""

import math

from sim_nodes.soil.band import FASTEST, UNMEASURED, Band
from sim_nodes.soil.laws import DEFAULT, LAWS, TEXTBOOK
from sim_nodes.soil.load_number import MOST_OVERLOAD
from sim_nodes.soil.packing import TALLEST_GROUSER, pack_soil
from sim_nodes.soil.soil import Soil, Wheel

_LOADS = (3.0, 1500.0)  # N on a wheel
_RADII = (0.04, 0.45)  # m
_COHESION_SHARE = 0.5  # of the soil's weight over a wheel's radius
_MOST_FLEXED = 0.25
_WIDER = f"Its band is {UNMEASURED:g} times as wide as measured, by our judgement alone."


def band_sentence(band: Band, model: str) -> str:
    """Return what a law's 90% band means for a rover."""
    law = f"With the {model} law, the" if model in LAWS else "Taken as our widest, your law's"
    return (
        f"{law} 90% band is ±{band.pull:.2f} of the load in pull, which is about "
        f"±{math.degrees(math.atan(band.pull)):.0f}° of slope, and a factor of "
        f"{band.sinkage:.1f} in sinkage."
    )


def _soil_cautions(soil: Soil, gravity: float, model: str) -> list[str]:
    found = [soil.migrated] if soil.migrated else []
    if model in TEXTBOOK:
        found.append(
            f"The law is the textbook {model}, which ignores grousers and digging. "
            "`model: load_number` is nearer to measurements."
        )
    if not soil.measured_at:
        found.append(
            f"The soil has no `measured_at`, so its values are taken as measured at this run's "
            f"gravity, {gravity:g} m/s²."
        )
    if soil.has_known_packing:
        found.append("No measured run checks the effect of a relative density or a cone gradient.")
    return found


def speed_cautions(speed: float) -> list[str]:
    """Return a sentence if a speed over soil, in m/s, is beyond what the law was checked for."""
    if speed <= 1.1 * FASTEST:
        return []
    return [
        f"It went faster than the soil law was checked for, which is up to {FASTEST:g} m/s. "
        f"The soil's inertia follows a published form, with no run to test it. {_WIDER}"
    ]


def cautions(soil: Soil, wheel: Wheel, load: float, gravity: float, model: str) -> list[str]:
    """Return a sentence for each way in which a result rests on more than has been measured.

    Args:
        soil: Under the wheel.
        wheel: Its size.
        load: On it, N.
        gravity: m/s².
        model: The law's name.
    """
    found = _soil_cautions(soil, gravity, model)
    if wheel.stiffness:
        found.append(f"Only a few single figures check a compliant wheel. {_WIDER}")
        if load / wheel.stiffness > _MOST_FLEXED * wheel.radius:
            found.append(
                f"On hard ground a wheel would flex by {load / wheel.stiffness / wheel.radius:.0%} "
                "of its radius, and a real one would meet a stop: check its stiffness, in N/m."
            )
    if wheel.grouser_height > 1.001 * TALLEST_GROUSER * wheel.radius:
        found.append(
            f"Grousers of {wheel.grouser_height / wheel.radius:.0%} of the radius are taller than "
            f"any measured, and act as ones of {TALLEST_GROUSER:.0%}."
        )
    if not (_LOADS[0] <= load <= _LOADS[1] and _RADII[0] <= wheel.radius <= _RADII[1]):
        found.append(
            f"A wheel of {wheel.radius:.3g} m radius under {load:.3g} N is outside what was "
            f"calibrated: {_RADII[0]:g} to {_RADII[1]:g} m, and {_LOADS[0]:g} to {_LOADS[1]:g} N."
        )
    overload = load / pack_soil(soil, wheel, gravity, model)[0].critical_load
    if model == DEFAULT and overload > MOST_OVERLOAD:
        found.append(
            f"For its size and this soil, a wheel carries {overload / MOST_OVERLOAD:.1f} times "
            "as much as in any run on the ground, so its traction may be flattered."
        )
    sinkage = soil.static_sinkage(wheel, load, gravity)
    if sinkage > 0.4 * wheel.radius:
        found.append(
            f"At rest a wheel sinks {sinkage / wheel.radius:.0%} of its radius: this soil "
            "hardly carries it."
        )
    from_earth = (soil.measured_at or 9.81) > 2 * gravity
    weight = soil.density * gravity * wheel.radius
    if gravity < 3 and from_earth and soil.cohesion > weight / _COHESION_SHARE:
        found.append(
            "In this gravity much of the grip is cohesion, a value measured on Earth under greater "
            "loads: slopes may be flattered."
        )
    return found
