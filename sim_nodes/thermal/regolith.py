"""Heat in a column of regolith, as in Hayne et al. (2017), J. Geophys. Res. Planets 122, 2371.

Density and conductivity grow with depth, radiation between the grains adds to the conductivity,
and the heat capacity and the albedo vary with the temperature and the sun's angle. Nothing here
is fitted by us. Steps are implicit, with the properties of the step before.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, allocating_kernel

STEFAN_BOLTZMANN = 5.670374e-8  # W/m²/K⁴
DEPTHS = np.append(0.0, np.cumsum(0.001 * 1.2 ** np.arange(32)))  # m
_EMISSIVITY = 0.95
_SCALE_DEPTH = 0.06  # m
_SPIN_UPS = 5
_ROUGH_STEPS = 192  # in a day, while it spins up


class Regolith(NamedTuple):
    """Pairs are at the surface and at depth."""

    day: float  # from noon to noon, s
    albedo: float  # with the sun overhead
    conductivities: tuple[float, float]  # between the grains, W/m/K
    densities: tuple[float, float]  # kg/m³
    radiative: float  # the share that radiation adds to the conductivity at 350 K
    heat_flow: float  # from below, W/m²
    sky: float  # infrared from the air, W/m²


REGOLITHS = {
    "moon": Regolith(2_551_443.0, 0.12, (7.4e-4, 3.4e-3), (1100.0, 1800.0), 2.7, 0.018, 0.0),
    # Our choice of a typical sand, with a thermal inertia near 200 J/m²/K/√s.
    "mars": Regolith(88_775.0, 0.25, (0.05, 0.05), (1300.0, 1300.0), 0.0, 0.03, 20.0),
}


def absorbed(
    regolith: Regolith, direct: Array, cosines: Array, diffuse: Array | float = 0.0
) -> Array:
    """Return the flux that the surface takes in, W/m², given the cosine of the sun's incidence."""
    cosines = cosines.clip(0, 1)
    angles = np.arccos(cosines) / (math.pi / 2)
    albedo = regolith.albedo + 0.06 * (2 * angles) ** 3 + 0.25 * angles**8
    sunlight = (1 - albedo.clip(0, 1)) * direct * cosines + (1 - regolith.albedo) * diffuse
    return np.asarray(sunlight + _EMISSIVITY * regolith.sky)


@allocating_kernel
def _conduct(
    regolith: Regolith, depths: Array, column: Array, fluxes: Array, step: float, means: Array
) -> Array:
    """Take a step for each flux, and return the surface's temperatures.

    `means` gets three rows: of the temperature, and of the upward flux and conductance below it.
    """
    count = len(column)
    gaps = depths[1:] - depths[:-1]
    looseness = np.exp(-(depths[1:] + depths[:-1]) / (2 * _SCALE_DEPTH))
    (top, deep), (light, dense) = regolith.conductivities, regolith.densities
    contact = (deep - (deep - top) * looseness) / gaps
    halves = (dense - (dense - light) * looseness) * gaps / 2
    masses = np.append(halves, 0.0)
    masses[1:] += halves
    links, upper, known = np.zeros(count), np.zeros(count), np.zeros(count)
    surface = np.empty(len(fluxes))
    means[:] = 0.0
    for index in range(len(fluxes)):
        for i in range(count):  # the forward sweep of the Thomas algorithm
            t = column[i]
            if i < count - 1:
                links[i] = contact[i] * (1 + regolith.radiative * ((t + column[i + 1]) / 700) ** 3)
            heat = -3.6125 + t * (2.7431 + t * (2.3616e-3 + t * (-1.234e-5 + t * 8.9093e-9)))
            diagonal = masses[i] * heat / step
            source = diagonal * t + regolith.heat_flow * (i == count - 1)
            if i:
                diagonal += links[i - 1] * (1 - upper[i - 1])
                source += links[i - 1] * known[i - 1]
            else:  # its glow, made linear about a temperature that is not far off
                near = max(t, 0.9 * (fluxes[index] / (_EMISSIVITY * STEFAN_BOLTZMANN)) ** 0.25 - 60)
                glow = _EMISSIVITY * STEFAN_BOLTZMANN * near**3
                diagonal += 4 * glow
                source += fluxes[index] + 3 * glow * near
            upper[i] = links[i] / (diagonal + links[i])
            known[i] = source / (diagonal + links[i])
        column[-1] = known[-1]
        for i in range(count - 2, -1, -1):
            column[i] = known[i] + upper[i] * column[i + 1]
            means[1, i] += links[i] * (column[i + 1] - column[i])
            means[2, i] += links[i]
        means[0] += column
        surface[index] = column[0]
    means /= len(fluxes)
    return surface


class RegolithColumn:
    """Ground that has had the same day many times over.

    Args:
        regolith: Its properties.
        day: The flux that it absorbs in each of a day's equal steps, W/m².

    Attributes:
        temperatures: At `DEPTHS`, now, K.
        surface: At the end of each step of its last day, and of each step since, K.
        means: At `DEPTHS`, over that last day, K.
    """

    def __init__(self, regolith: Regolith, day: Array) -> None:
        self._regolith = regolith
        self._step = regolith.day / len(day)
        starts = np.unique(np.linspace(0, len(day), _ROUGH_STEPS, endpoint=False, dtype=int))
        rough = np.add.reduceat(day, starts) / np.diff(starts, append=len(day))
        glow = (day.mean() + regolith.heat_flow) / (_EMISSIVITY * STEFAN_BOLTZMANN)
        self.temperatures = np.full(len(DEPTHS), 0.9 * glow**0.25)
        self._means = means = np.zeros((3, len(DEPTHS)))
        for _ in range(_SPIN_UPS):
            # The deep layers would take years. In the end, each passes on the heat from below.
            self._run(rough, regolith.day / len(rough))
            self._run(rough, regolith.day / len(rough))
            gaps = (regolith.heat_flow - means[1, :-1]) / means[2, :-1]
            self.temperatures[1:] = np.maximum(self.temperatures[1:] + np.cumsum(gaps), 15.0)
        self.surface: list[float] = self._run(day, self._step).tolist()
        self.means = means[0].copy()

    def _run(self, fluxes: Array, step: float) -> Array:
        return _conduct(self._regolith, DEPTHS, self.temperatures, fluxes, step, self._means)

    def advance(self, fluxes: Array) -> None:
        self.surface += self._run(fluxes, self._step).tolist()
