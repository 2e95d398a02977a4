"""A soil's values, from a preset, a mapping or a soil file."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, canonical, input_file, number, read_yaml
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.records import Rows
from sim_nodes.soil.sinking import static_sinkage
from sim_nodes.soil.state import BEKKER, EXTENSIONS, WONG_REECE, SoilValues, WheelValues

ModelName = Literal["wong_reece", "bekker"]
_LAYER, _STEEPEST = 2.0, math.radians(60)  # m, rad
_SOFTEST = 1000.0  # Pa under a 0.1 m plate sunk 0.05 m: fresh snow carries more


@cache
def presets() -> dict[str, dict[str, float]]:
    """Return the values of every shipped soil, by name."""
    return dict(read_yaml(Path(__file__).with_name("presets.yaml"))["soils"])


class Soil(Config):
    """Bekker's and Janosi's six values, and extensions that are off unless given.

    Wherever a soil is asked for, a preset's name or a soil file's path will do, and so will a
    mapping that changes some values of its `preset`.
    """

    n: float = number(..., 0.2, 2.5, "sinkage exponent")
    kc: float = number(..., -1e8, 1e8, "cohesive modulus, N/m^(n+1)")
    kphi: float = number(..., 0, 1e10, "frictional modulus, N/m^(n+2)")
    cohesion: float = number(..., 0, 1e5, "shear strength under no pressure, Pa")
    friction_deg: float = number(..., 5, 60, "angle of internal friction")
    shear_modulus: float = number(..., 0.002, 0.1, "Janosi's K, m")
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
    confirm_units: bool = Field(False, description="accept values that look like kN or kPa")

    @classmethod
    def expand(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, str | Path) and Path(data).suffix.lower() in (".yaml", ".yml"):
            path = input_file(data, info)
            content = read_yaml(path)
            if not isinstance(content, Mapping):
                raise InputError(f"{path}: a soil file must be a mapping of soil values")
            return cls.parse(content, path).model_dump()
        if isinstance(data, str):
            data = {"preset": data}
        if isinstance(data, Mapping):
            for key, name in data.items():
                if canonical(key) == "preset":
                    if canonical(name) not in presets():
                        raise unknown_name("soil preset", name, presets())
                    changes = {canonical(k): v for k, v in data.items() if k != key}
                    return presets()[canonical(name)] | changes
        return data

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
        """Return this soil with every extension off."""
        return self.model_copy(update=dict.fromkeys(EXTENSIONS, 0.0))

    @property
    def tan_friction(self) -> float:
        return math.tan(math.radians(self.friction_deg))

    def static_sinkage(self, wheel: "Wheel", load: float) -> float:
        """Return how far a wheel at rest sinks under a load, by Bekker's closed form, m."""
        packed = pack_soil(self, wheel, 0.0, "bekker")[0], pack_wheel(wheel, "bekker")[0]
        return static_sinkage(*packed, float(load))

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


def pack_soil(soil: Soil, wheel: Wheel, gravity: float, model: ModelName) -> Rows[SoilValues]:
    """Return one row. The `bekker` model of Zhang et al. has no extensions."""
    values = (soil.textbook() if model == "bekker" else soil).model_dump() | {
        "log_modulus": math.log(soil.modulus(wheel.width)),
        "tan_friction": soil.tan_friction,
        "unit_weight": soil.density * gravity,
        "tan_repose": math.tan(soil.repose(gravity)),
        "extended": model != "bekker" and any(getattr(soil, name) for name in EXTENSIONS),
    }
    row = SoilValues.zeros(1)
    row[0] = tuple(values[name] for name in SoilValues.dtype.names or ())
    return row


def pack_wheel(wheel: Wheel, model: ModelName) -> Rows[WheelValues]:
    """Return one row."""
    row = WheelValues.zeros(1)
    code = BEKKER if model == "bekker" else WONG_REECE
    row[0] = (wheel.radius, wheel.width, wheel.grouser_height, code, math.inf, 1.0)
    return row
