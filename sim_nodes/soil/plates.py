"""Plate-sinkage tests from a bevameter, and Bekker's p = (kc / b + kphi) zⁿ fitted to them.

b is a round plate's radius, or a rectangular one's width.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # which loads each part when it is first used
from pydantic import model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.soil.soil import Soil

PLATE_SIZES = ("plate_radius", "plate_diameter", "plate_width")
_WORST_ERROR = 0.25  # RMS, as a share of the pressure


class PlateRow(Config):
    sinkage: float = number(..., 0, 1, "m")
    pressure: float | None = number(None, 0, 1e8, "Pa")
    load: float | None = number(None, 0, 1e6, "N")
    plate_radius: float | None = number(None, 0.002, 1, "m")
    plate_diameter: float | None = number(None, 0.004, 2, "m")
    plate_width: float | None = number(None, 0.002, 2, "m")
    plate_length: float | None = number(None, 0.002, 5, "m")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(getattr(self, size) is not None for size in PLATE_SIZES) != 1:
            raise InputError(f"needs exactly one of {', '.join(PLATE_SIZES)}")
        if self.pressure is None and (
            self.load is None or (self.plate_width and not self.plate_length)
        ):
            raise InputError(
                "needs a pressure, or a load and, for a rectangular plate, its plate_length"
            )
        return self

    def reading(self) -> tuple[float, float, float]:
        """Return b, the sinkage and the pressure."""
        b = self.plate_width or self.plate_radius or (self.plate_diameter or 0) / 2
        area = b * (self.plate_length or 0) if self.plate_width else math.pi * b**2
        pressure = (self.load or 0) / area if self.pressure is None else self.pressure
        return min(b, self.plate_length or b), self.sinkage, pressure


@dataclass(frozen=True)
class PlateTests:
    name: str
    sizes: Array  # b, m
    sinkages: Array
    pressures: Array

    def predict(self, soil: Soil) -> Array:
        return (soil.kc / self.sizes + soil.kphi) * self.sinkages**soil.n


class PlateFit(NamedTuple):
    values: dict[str, float]
    spreads: dict[str, float]  # standard errors
    error: float  # RMS, as a share of the pressure
    left_out_error: float  # the same, each reading from a fit that never saw it
    warnings: list[str]
    failure: str | None


def _solve(b: Array, z: Array, p: Array, with_kc: bool) -> tuple[Array, Array]:
    """Return (n, kphi, kc) and their standard errors.

    Errors count by the square root of the pressure, between a gauge's, which is the same at any
    pressure, and the soil's, which is in proportion to it.
    """
    n, log_k = np.polyfit(np.log(z), np.log(p), 1, w=np.sqrt(p))
    units = np.array([1, math.exp(log_k), math.exp(log_k) * b.min()])

    def misfit(x: Array) -> Array:
        n, kphi, kc = np.append(x, 0)[:3] * units
        return ((kc / b + kphi) * z**n - p) / np.sqrt(p)

    found = scipy.optimize.least_squares(
        misfit, [n, 1.0, 0.0][: 2 + with_kc], xtol=1e-12, ftol=1e-12
    )
    variance = 2 * found.cost / max(len(p) - len(found.x), 1)
    spreads = np.sqrt(variance * np.diag(np.linalg.pinv(found.jac.T @ found.jac)))
    return np.append(found.x, 0)[:3] * units, np.append(spreads, 0)[:3] * units


def fit_plates(tests: list[PlateTests]) -> PlateFit:
    """Fit n, kphi and, if there are plates of two sizes, kc. Readings at zero are passed over."""
    b, z, p = (
        np.concatenate([getattr(t, name) for t in tests])
        for name in ("sizes", "sinkages", "pressures")
    )
    b, z, p = (column[(z > 0) & (p > 0)] for column in (b, z, p))
    if len(np.unique(z)) < 3 or len(z) < 5:
        raise InputError("a plate-sinkage fit needs five readings, at three depths or more")
    with_kc = bool(b.max() > 1.1 * b.min())
    values, spreads = _solve(b, z, p, with_kc)
    left_out = np.zeros(len(p))
    for fold in (np.arange(len(p)) % 5 == k for k in range(5)):
        n, kphi, kc = _solve(b[~fold], z[~fold], p[~fold], with_kc)[0]
        left_out[fold] = (kc / b[fold] + kphi) * z[fold] ** n
    n, kphi, kc = values
    error, left_out_error = (
        float(np.linalg.norm(predicted - p) / np.linalg.norm(p))
        for predicted in ((kc / b + kphi) * z**n, left_out)
    )
    warnings = [] if with_kc else ["one size of plate cannot tell kc from kphi, so kc is 0"]
    failure = None
    if error > _WORST_ERROR or not 0.2 <= n <= 2.5 or kphi < 0:
        found = f"n is {n:.2f}, kphi {kphi:.3g} and the error {error:.0%}"
        failure = f"the plates follow no law of Bekker's: {found}"
    fitted = {"n": float(np.clip(n, 0.2, 2.5)), "kphi": max(float(kphi), 0.0), "kc": float(kc)}
    errors = dict(zip(list(fitted)[: 2 + with_kc], spreads.tolist(), strict=False))
    return PlateFit(fitted, errors, error, left_out_error, warnings, failure)
