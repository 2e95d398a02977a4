"""A soil's values, from a preset, a mapping or a soil file."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from typing_extensions import Self

from sim_nodes.core.config import Config, Gravity, canonical, input_file, number, read_yaml
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.core.records import Rows
from sim_nodes.soil.effects import CONSTANTS, OWN_CONSTANTS
from sim_nodes.soil.laws import law_address
from sim_nodes.soil.sinking import static_sinkage
from sim_nodes.soil.state import OWN_VALUES, SoilValues, WheelValues
from sim_nodes.soil.stored import upgrade

FITTABLE = (*OWN_CONSTANTS, "shear_modulus", "friction_deg", "cohesion", "kphi", "kc", "n")
_LAYER = 2.0  # m
_STEEPEST = math.radians(60)
_LEAST_GRAVITY = 0.1  # m/s², below which a soil gets no softer
_SOFTEST = 1000.0  # Pa under a 0.1 m plate sunk 0.05 m: fresh snow carries more


@cache
def presets() -> dict[str, dict[str, object]]:
    """Return the values of every shipped soil, by name."""
    return dict(read_yaml(Path(__file__).with_name("presets.yaml"))["soils"])


class Uncertainty(Config):
    """How well a soil's values are known. `fit` writes it, and `mobility` draws it as a band."""

    relative: dict[str, float] = Field(description="each value's standard error, over that value")
    correlation: tuple[tuple[float, ...], ...] = Field(
        (), description="between those errors, in their order; else they are independent"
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
        return hash((*self.relative.items(), self.correlation))

    def covariance(self) -> Array:
        """Return the covariance of the values' logarithms, in the order of `relative`."""
        errors = np.array([*self.relative.values()])
        correlation = np.array(self.correlation) if self.correlation else np.eye(len(errors))
        return correlation * np.outer(errors, errors)


class Soil(Config):
    """Bekker's and Janosi's six values, and the gravity at which they were measured.

    With `measured_at`, as in every preset, all the law's effects act, with the constants that all
    soils share. Without it the six values give the textbook model, and each effect is off. Either
    way, a key from `exit_ratio` to `bulldozing` sets that one constant for this soil.

    Wherever a soil is asked for, a preset's name or a soil file's path will do, and so will a
    mapping that changes some values of its `preset`.
    """

    n: float = number(..., 0.2, 2.5, "sinkage exponent")
    kc: float = number(..., -1e8, 1e8, "cohesive modulus, N/m^(n+1)")
    kphi: float = number(..., 0, 1e10, "frictional modulus, N/m^(n+2)")
    cohesion: float = number(..., 0, 1e5, "shear strength under no pressure, Pa")
    friction_deg: float = number(..., 5, 60, "angle of internal friction")
    shear_modulus: float = number(..., 0.002, 0.1, "Janosi's K, m")
    measured_at: Gravity | None = Field(
        None, description="the gravity at which these hold: mars, moon, earth, or m/s²"
    )
    exit_ratio: float = number(0.0, 0, 1, "exit angle as a share of the entry angle")
    slip_sinkage: float = number(0.0, 0, 5, "sinkage added at full slip, as a share of the static")
    skid_sinkage: float = number(0.0, 0, 5, "the same for a locked wheel")
    side_sinkage: float = number(0.0, 0, 10, "the same for a wheel that moves sideways")
    smooth_loss: float = number(
        0.0, 0, 0.8, "share of the strength that a bare rim cannot drive with"
    )
    side_loss: float = number(0.0, 0, 0.8, "share of a rim's grip that it lacks along its axle")
    grouser_shear: float = number(0.0, 0, 10, "strength gained per grouser height / radius")
    grouser_dig: float = number(0.0, 0, 2, "share of the grousers' swept volume carried away")
    rim_dig: float = number(
        0.0, 0, 0.2, "layer that any slipping rim carries away, as a share of its radius"
    )
    backfill: float = number(
        0.0, 0, 8, "thrust gained from the soil that a digging rim throws behind"
    )
    bulldozing: float = number(
        0.0, 0, 10, "share of Rankine's passive force on a face that pushes soil"
    )
    repose_deg: float | None = number(None, 5, 60, "steepest slope; by default from its strength")
    density: float = number(1500.0, 100, 4000, "for bulldozing, kg/m³")
    a1: float = number(0.0, 0, 10, "`bekker` only: growth of compaction resistance with slip")
    v0: float = number(0.001, 1e-4, 1, "`bekker` only: speed at which that saturates, m/s")
    parameters: tuple[float, ...] = Field(
        (), max_length=OWN_VALUES, description="up to 8 numbers for a `model` of your own"
    )
    confirm_units: bool = Field(False, description="accept values that look like kN or kPa")
    uncertainty: Uncertainty | None = Field(None, description="of its values")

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
                return presets()[canonical(name)] | changes
        return data

    @model_validator(mode="after")
    def _takes_shared_constants(self) -> Self:
        if self.measured_at == 0:
            raise InputError("measured_at: must be above 0")
        if self.measured_at:
            for name in set(OWN_CONSTANTS) - self.model_fields_set:
                self.__dict__[name] = CONSTANTS[name].shared
        return self

    @model_serializer(mode="wrap")
    def _without_shared_constants(
        self, serialise: SerializerFunctionWrapHandler
    ) -> dict[str, object]:
        """Leave out the constants that it takes from the law, so that a stored soil follows it.

        `measured_at` is always beside a constant of its own, to tell it from an old preset.
        """
        shared = set(OWN_CONSTANTS) - self.model_fields_set
        values = {key: value for key, value in serialise(self).items() if key not in shared}
        if values.keys() & OWN_CONSTANTS:
            values["measured_at"] = self.measured_at
        return values

    @model_validator(mode="after")
    def _looks_like_si(self) -> Self:
        doubts = []
        if (abs(self.kc) / 0.1 + self.kphi) * 0.05**self.n < _SOFTEST:
            doubts.append(f"kc {self.kc:g} and kphi {self.kphi:g} look like kN")
        if 0 < self.cohesion < 10:
            doubts.append(f"cohesion {self.cohesion:g} looks like kPa")
        if doubts and not self.confirm_units:
            raise InputError(
                f"{' and '.join(doubts)}, but the units are N and Pa: multiply by 1000, "
                "or add 'confirm_units: true' if that is what you mean"
            )
        return self

    def textbook(self) -> "Soil":
        """Return this soil with every effect off, as its six values alone would be."""
        kept = self.model_fields_set - {*OWN_CONSTANTS, "measured_at", "repose_deg"}
        return Soil.parse({name: getattr(self, name) for name in kept})

    def at(self, gravity: float) -> "Soil":
        """Return this soil as it would be measured under another gravity.

        The part of its bearing strength that comes from its own weight is scaled. That is kphi, and
        kc too where there is no cohesion for it to stand for.

        Args:
            gravity: m/s².
        """
        if not self.measured_at or gravity == self.measured_at:
            return self
        gravity = max(gravity, _LEAST_GRAVITY)
        ratio = gravity / self.measured_at
        kc = self.kc if self.cohesion > 0 and self.kc > 0 else self.kc * ratio
        return self.model_copy(update={"kc": kc, "kphi": self.kphi * ratio, "measured_at": gravity})

    @property
    def tan_friction(self) -> float:
        return math.tan(math.radians(self.friction_deg))

    def static_sinkage(self, wheel: "Wheel", load: float, gravity: float) -> float:
        """Return how far a wheel at rest sinks under a load in N, by Bekker's closed form, m."""
        values = pack_soil(self, wheel, gravity, "bekker")[0]
        return static_sinkage(values, pack_wheel(wheel, "bekker")[0], float(load))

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
    """A rigid wheel."""

    radius: float = number(0.15, 0.01, 1, "to the rim, without grousers, m")
    width: float = number(0.20, 0.005, 1, "of the tread, m")
    grouser_height: float = number(0.0, 0, 0.1, "beyond the rim, m")
    grousers: int | None = number(None, 0, 200, "how many; else they are closely spaced")


def pack_soil(soil: Soil, wheel: Wheel, gravity: float, model: str) -> Rows[SoilValues]:
    """Return one row for the kernels. Of the effects, the `bekker` model has only gravity."""
    soil = soil.at(gravity)
    values: dict[str, float] = {
        name: constant.shared if soil.measured_at and model != "bekker" else constant.textbook
        for name, constant in CONSTANTS.items()
    }
    if model != "bekker":
        values |= {name: getattr(soil, name) for name in OWN_CONSTANTS}
        if soil.repose_deg:
            values["giving_way"] = CONSTANTS["giving_way"].shared
    values["shear_damping"] *= max((soil.shear_modulus / values["soft_shear"]) ** 2, 1.0)
    values |= {name: getattr(soil, name) for name in ("n", "cohesion", "shear_modulus", "a1", "v0")}
    values |= {
        "log_modulus": math.log(soil.modulus(wheel.width)),
        "tan_friction": soil.tan_friction,
        "unit_weight": soil.density * gravity,
        "tan_repose": math.tan(soil.repose(gravity)),
        "grouser_height": min(wheel.grouser_height, values["tallest_grouser"] * wheel.radius),
        "grouser_cover": 1.0,
    }
    if wheel.grousers == 0:
        values["grouser_height"] = 0.0
    elif wheel.grousers and values["grouser_count"]:
        values["grouser_cover"] = 1 - math.exp(-wheel.grousers / values["grouser_count"])
    row = SoilValues.zeros(1)
    for name in values.keys() & SoilValues.__annotations__:
        row[name] = values[name]
    row[0].parameters[: len(soil.parameters)] = soil.parameters
    return row


def pack_wheel(wheel: Wheel, model: str) -> Rows[WheelValues]:
    """Return one row for the kernels."""
    row = WheelValues.zeros(1)
    values = row[0]
    values.radius = wheel.radius
    values.width = wheel.width
    values.closed_form = model == "bekker"
    values.most_damping = math.inf
    values.unloading = 1.0
    values.law = law_address(model)
    return row
