"""What a sweep draws its random values from."""

import math

import numpy as np
from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config
from sim_nodes.core.errors import InputError

_Pair = tuple[float, float]


class Distribution(Config):
    """Exactly one of these. `[low, high]` alone is short for `uniform`."""

    uniform: _Pair | None = Field(None, description="[low, high]")
    normal: _Pair | None = Field(None, description="[mean, standard deviation]")
    log_normal: _Pair | None = Field(
        None, description="[median, standard deviation of its natural logarithm]"
    )

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, dict):
            return {
                "log_normal" if str(k).lower() == "lognormal" else k: v for k, v in data.items()
            }
        return {"uniform": data}

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if [self.uniform, self.normal, self.log_normal].count(None) != 2:
            raise InputError("needs exactly one of uniform, normal and log_normal")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise InputError("needs low before high")
        if self.normal and self.normal[1] < 0:
            raise InputError("normal: its deviation must not be negative")
        if self.log_normal and not (self.log_normal[0] > 0 and 0 <= self.log_normal[1] <= 10):
            raise InputError("log_normal: needs a median above 0, and a deviation from 0 to 10")
        return self

    def draw(self, random: np.random.Generator) -> float:
        if self.normal:
            return random.normal(*self.normal)
        if self.log_normal:
            return random.lognormal(math.log(self.log_normal[0]), self.log_normal[1])
        assert self.uniform
        return random.uniform(*self.uniform)
