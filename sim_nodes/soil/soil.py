"""A soil's properties, from a preset, a mapping or a soil file, and a wheel's."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from typing_extensions import Self

from sim_nodes.core.config import (
    GRAVITIES,
    Config,
    Gravity,
    canonical,
    input_file,
    number,
    read_yaml,
)
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.soil.constants import CONSTANTS
from sim_nodes.soil.laws import DEFAULT
from sim_nodes.soil.state import OWN_VALUES
from sim_nodes.soil.stored import upgrade

FITTABLE: tuple[str, ...] = ("traction_factor", "sinkage_factor", "firmness_factor")
FITTABLE += ("shear_modulus", "friction_deg", "cohesion", "kphi", "kc", "n")
USUAL_SHEAR_MODULUS = 0.015  # m
LEAST_GRAVITY = 0.1  # m/s², below which a soil gets no softer
_BEKKER = ("n", "kc", "kphi")
_LAYER = 2.0  # m
_STEEPEST = math.radians(60)
_SOFTEST = 1000.0  # Pa under a 0.1 m plate sunk 0.05 m: fresh snow carries more
# A loosened bed, such as the law was fitted on. Both are our estimates.
_LOOSE_GRADIENT = 2e6  # Pa/m, on Earth
_LOOSE_DENSITY = 0.3
_DECADE = 0.711  # of relative density, for ten times the cone gradient (Melzer 1971)


@cache
def presets() -> dict[str, dict[str, object]]:
    """Return the values of every shipped soil, by name."""
    return dict(read_yaml(Path(__file__).with_name("presets.yaml")))


class Uncertainty(Config):
    """How well a soil's values are known. `fit` writes it, and every band includes it."""

    relative: dict[str, float] = Field(description="each value's standard error, over that value")
    correlation: tuple[tuple[float, ...], ...] = Field(
        (), description="between those errors, in their order; else they are independent"
    )

    measured: tuple[Literal["pull", "sinkage", "torque"], ...] = Field(
        (), description="what the runs of a `fit` measured. Only those get the narrower band"
    )
    wheel_radius: float | None = number(
        None, 1e-3, 10, "of those runs, m. Only wheels within a factor of 1.5 get that band"
    )

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        for name, error in self.relative.items():
            if name not in FITTABLE:
                raise unknown_name("uncertain value", name, FITTABLE)
            if not 0 <= error <= 10:
                raise InputError(f"relative.{name}: must be from 0 to 10, not {error:g}")
        count = len(self.relative)
        if self.correlation and [*map(len, self.correlation)] != [count] * count:
            raise InputError(f"correlation: must have {count} rows of {count} numbers")
        return self

    def __hash__(self) -> int:
        return hash((*self.relative.items(), self.correlation, self.measured, self.wheel_radius))

    def covariance(self) -> Array:
        """Return the covariance of the values' logarithms, in the order of `relative`."""
        errors = np.array([*self.relative.values()])
        correlation = np.array(self.correlation) if self.correlation else np.eye(len(errors))
        return correlation * np.outer(errors, errors)


class Soil(Config):
    """The ground's own properties: `density`, `friction_deg` and `cohesion` make a whole soil.

    Bekker's `n`, `kc` and `kphi` are estimated from those three, unless they are given. Wherever a
    soil is asked for, a preset's name or a soil file's path will do, and so will a mapping that
    changes some values of its `preset`.
    """

    density: float = number(1500.0, 100, 4000, "in bulk, kg/m³; needed unless `kphi` is given")
    friction_deg: float = number(..., 5, 60, "angle of internal friction")
    cohesion: float = number(..., 0, 1e5, "shear strength under no pressure, Pa")
    relative_density: float | None = number(None, 0, 1, "0 at its loosest, and 1 at its densest")
    cone_gradient: float | None = number(None, 1e4, 1e9, "cone index over depth, Pa/m")
    n: float = number(1.0, 0.2, 2.5, "Bekker's sinkage exponent")
    kc: float = number(0.0, -1e8, 1e8, "his cohesive modulus, N/m^(n+1); else estimated")
    kphi: float = number(0.0, 0, 1e10, "his frictional modulus, N/m^(n+2); else estimated")
    shear_modulus: float = number(USUAL_SHEAR_MODULUS, 0.002, 0.1, "Janosi's K, m")
    measured_at: Gravity | None = Field(
        None,
        description="the gravity at which `kphi` and `cone_gradient` hold; else Earth's or, "
        "with all of Bekker's values, the run's",
    )
    repose_deg: float | None = number(None, 5, 60, "steepest slope; by default from its strength")
    traction_factor: float = number(1.0, 0.2, 5, "`load_number` only: on grip, from a `fit`")
    sinkage_factor: float = number(1.0, 0.1, 10, "the same on sinkage")
    firmness_factor: float = number(1.0, 0.05, 20, "the same on the load that the bed bears well")
    a1: float = number(0.0, 0, 10, "`bekker` only: growth of compaction resistance with slip")
    v0: float = number(0.001, 1e-4, 1, "`bekker` only: speed at which that saturates, m/s")
    parameters: tuple[float, ...] = Field(
        (), max_length=OWN_VALUES, description="up to 8 numbers for a `model` of your own"
    )
    confirm_units: bool = Field(False, description="accept values that look like kN or kPa")
    uncertainty: Uncertainty | None = Field(None, description="of its values")
    migrated: str = Field("", description="says how an earlier release's soil was read")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, str | Path) and Path(data).suffix.lower() in (".yaml", ".yml"):
            path = input_file(data, info)
            content = read_yaml(path)
            if not isinstance(content, Mapping):
                raise InputError(f"{path}: a soil file must be a mapping of soil values")
            return cls.parse(upgrade(content, in_file=True), path).model_dump(exclude_unset=True)
        if isinstance(data, str):
            data = {"preset": data}
        if not isinstance(data, Mapping):
            return data
        data = upgrade(data, in_file=False)
        for key, name in data.items():
            if canonical(key) == "preset":
                if canonical(name) not in presets():
                    raise unknown_name("soil preset", name, presets())
                changes = {canonical(k): v for k, v in data.items() if k != key}
                own = {"traction_factor": 1.0} | presets()[canonical(name)]
                if changes.get("relative_density") is not None:  # which takes its place
                    own.pop("cone_gradient", None)
                return own | changes
        return data

    @model_validator(mode="after")
    def _has_bearing_values(self) -> Self:
        """Estimate those of Bekker's values that are not given, as Terzaghi's terms suggest."""
        given = self.model_fields_set
        if self.measured_at == 0:
            raise InputError("measured_at: must be above 0")
        if self.relative_density is not None and self.cone_gradient:
            raise InputError("give either relative_density or cone_gradient")
        if given >= set(_BEKKER):
            return self
        if "kphi" not in given and "density" not in given:
            raise InputError("needs density, friction_deg and cohesion, or Bekker's six values")
        if "kphi" not in given and self.n != 1:
            raise InputError("n: needs the kphi that was measured with it")
        gravity = self.__dict__["measured_at"] = self.measured_at or GRAVITIES["earth"]
        tan = self.tan_friction
        surcharge = math.exp(math.pi * tan) * (tan + math.hypot(1, tan)) ** 2
        bearing = CONSTANTS["bearing"].value * 2 * (surcharge + 1) * tan  # Vesić's Nγ
        if "kphi" not in given:
            self.__dict__["kphi"] = bearing * self.packing * self.density * gravity
            if "kc" not in given:
                self.__dict__["kc"] = bearing * CONSTANTS["cohesive_bearing"].value * self.cohesion
        return self

    @model_serializer(mode="wrap")
    def _without_estimates(self, serialise: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Leave out what was estimated, so that a stored soil stays a description of the ground."""
        estimated = {*_BEKKER, "measured_at"} - self.model_fields_set
        return {key: value for key, value in serialise(self).items() if key not in estimated}

    @property
    def _doubts(self) -> list[str]:
        doubts = []
        soft = (abs(self.kc) / 0.1 + self.kphi) * 0.05**self.n < _SOFTEST
        if soft and "kphi" in self.model_fields_set:
            doubts.append(f"kc {self.kc:g} and kphi {self.kphi:g} look like kN")
        if 0 < self.cohesion < 10:
            doubts.append(f"cohesion {self.cohesion:g} looks like kPa")
        return doubts

    @property
    def looks_like_si(self) -> bool:
        return not self._doubts

    @model_validator(mode="after")
    def _has_confirmed_units(self) -> Self:
        if (doubts := self._doubts) and not self.confirm_units:
            raise InputError(
                f"{' and '.join(doubts)}, but the units are N and Pa: multiply by 1000, "
                "or add 'confirm_units: true' if that is what you mean"
            )
        return self

    @property
    def has_known_packing(self) -> bool:
        """Whether a cone gradient or a relative density says how firm it is."""
        return bool(self.cone_gradient) or self.relative_density is not None

    @property
    def packing(self) -> float:
        """How much firmer it is than a loosened bed: the root of their cone gradients' ratio."""
        ratio = 1.0
        if self.cone_gradient:
            on_earth = GRAVITIES["earth"] / (self.measured_at or GRAVITIES["earth"])
            ratio = self.cone_gradient * on_earth / _LOOSE_GRADIENT
        elif self.relative_density is not None:
            ratio = 10 ** ((self.relative_density - _LOOSE_DENSITY) / _DECADE)
        return self.firmness_factor * math.sqrt(ratio)

    @property
    def usual_model(self) -> str:
        """The law where none is named: `load_number` or, for six bare values, `wong_reece`."""
        return DEFAULT if self.measured_at or self.migrated else "wong_reece"

    def textbook(self) -> "Soil":
        """Return Bekker's six values of this soil alone, whose usual model is `wong_reece`."""
        kept = (*_BEKKER, "cohesion", "friction_deg", "shear_modulus", "density", "a1", "v0")
        return Soil.parse({name: getattr(self, name) for name in (*kept, "confirm_units")})

    def at(self, gravity: float) -> "Soil":
        """Return this soil as it would be measured under another gravity.

        The part of its bearing strength that comes from its own weight is scaled. That is kphi, any
        cone gradient, and kc too where there is no cohesion for it to stand for.

        Args:
            gravity: m/s².
        """
        if not self.measured_at or gravity == self.measured_at:
            return self
        gravity = max(gravity, LEAST_GRAVITY)
        ratio = gravity / self.measured_at
        scaled = {"kphi": self.kphi * ratio, "measured_at": gravity}
        scaled["kc"] = self.kc if self.cohesion > 0 and self.kc > 0 else self.kc * ratio
        if self.cone_gradient:
            scaled["cone_gradient"] = self.cone_gradient * ratio
        soil = self.model_copy(update=scaled)
        soil.model_fields_set.difference_update(set(_BEKKER) - self.model_fields_set)
        return soil

    @property
    def tan_friction(self) -> float:
        return math.tan(math.radians(self.friction_deg))

    def static_sinkage(self, wheel: "Wheel", load: float, gravity: float) -> float:
        """Return how far a rigid wheel at rest sinks, by Bekker's closed form, m.

        Args:
            wheel: Its size.
            load: On it, N.
            gravity: m/s².
        """
        support = self.at(gravity).modulus(wheel.width) * wheel.width * (3 - self.n) / 3
        return float((load / support / math.sqrt(2 * wheel.radius)) ** (2 / (2 * self.n + 1)))

    def repose(self, gravity: float) -> float:
        """Return the steepest slope that it holds, rad.

        Unless given, that is an infinite slope's tan β = tan φ + c / (γ H), for a layer H = 2 m
        deep.
        """
        if self.repose_deg:
            return math.radians(self.repose_deg)
        bond = self.cohesion / max(self.density * gravity * _LAYER, 1e-9)
        return min(math.atan(self.tan_friction + bond), _STEEPEST)

    def modulus(self, width: float) -> float:
        """Return kc/b + kphi for a wheel `width` metres wide."""
        modulus = self.kc / width + self.kphi
        if modulus <= 0:
            raise InputError(f"soil: kc/b + kphi must be positive for a wheel {width:g} m wide")
        return modulus


class Wheel(Config):
    """A wheel, which is rigid unless it has a `stiffness`."""

    radius: float = number(0.15, 0.01, 1, "to the rim, without grousers, m")
    width: float = number(0.20, 0.005, 1, "of the tread, m")
    grouser_height: float = number(0.0, 0, 0.1, "beyond the rim, m")
    grousers: int | None = number(None, 0, 200, "how many; else 24")
    stiffness: float | None = number(None, 10, 1e12, "load over deflection on hard ground, N/m")
    hysteresis: float = number(0.15, 0, 1, "the share of the work of flexing it that is lost")
    slip_radius: Literal["rim", "tip"] = Field(
        "rim", description="`rim` or the grousers' `tip`: by which its trials define slip"
    )

    @property
    def slip_scale(self) -> float:
        """The radius that defines its slip, over that of its rim."""
        has_tips = self.slip_radius == "tip" and self.grousers != 0
        return 1 + has_tips * self.grouser_height / self.radius


def with_usual_model(config: Config, soil: Soil) -> None:
    """Give a config whose `model` was left out the one that its soil usually has."""
    if "model" not in config.model_fields_set:
        config.__dict__["model"] = soil.usual_model
