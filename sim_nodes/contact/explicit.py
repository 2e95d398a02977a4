"""Fits a wheel's contact to a host that takes it as an explicit force.

Neither change alters a steady state of driving on fresh soil.
"""

from sim_nodes.contact.tracks import FIRMEST
from sim_nodes.soil.packing import UNLOADING
from sim_nodes.soil.state import SoilValues, WheelValues
from sim_nodes.soil.support import SLIP_LENGTH, static_sinkage

STEPS = (0.01, 0.005, 0.004, 0.002, 0.001, 0.0005, 0.00025, 0.0001, 0.00005, 0.00001)
_LEAST_UNLOADING = 2.0
_LONGEST_SHEAR = 0.05  # m
_HEAVIEST = 2.0  # times its usual load


def soften(
    soil: SoilValues, wheel: WheelValues, load: float, masses: tuple[float, float], step: float
) -> bool:
    """Make the unloading and the first of the shear no stiffer than a step bears, or return False.

    Args:
        soil: Is changed.
        wheel: Is changed.
        load: Its usual one, N.
        masses: That a force at its foot meets, upwards and along the ground, kg.
        step: The host's, s.
    """
    upwards, along = masses
    heaviest = _HEAVIEST * load
    sinkage = static_sinkage(soil, heaviest) / FIRMEST ** (soil.n / (soil.n + 0.5))
    stiffness = min((soil.n + 0.5) * heaviest / sinkage, wheel.stiffness or float("inf"))
    wheel.unloading = min(2 * upwards / (stiffness * step**2), UNLOADING)
    wheel.most_damping = upwards / step / 2
    patch = wheel.width * (2 * wheel.radius * sinkage) ** 0.5
    strength = heaviest * soil.tan_friction + patch * soil.cohesion
    spare = 1.5 * along / step - 2 * heaviest * step / SLIP_LENGTH  # damping that it still bears
    shear = strength * (step + soil.shear_damping) / max(spare, 1e-12)
    bearable = wheel.unloading >= _LEAST_UNLOADING and shear <= max(
        _LONGEST_SHEAR, soil.shear_length
    )
    soil.shear_length = max(soil.shear_length, shear)
    return bearable
