"""What users write to describe the ground."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from sim_nodes.core.config import Config, InputFile, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.soil import Soil

FARTHEST = 1e6  # m from the origin


class Place(Config):
    x: float = number(..., -FARTHEST, FARTHEST, "east, m")
    y: float = number(..., -FARTHEST, FARTHEST, "north, m")


class Rock(Place):
    """A rigid sphere, partly buried."""

    height: float = number(..., 0.01, 5, "of its top above the ground, m")
    radius: float | None = number(None, 0.02, 10, "m; 1.2 times the height unless given")


class Region(Place):
    """A disc or a rectangle of another soil, centred on (x, y). A later one covers an earlier."""

    soil: Soil = Field(description="a preset, a mapping or a soil file")
    radius: float | None = number(None, 0.1, FARTHEST, "of a disc, m")
    size: tuple[float, float] | None = Field(None, description="of a rectangle, along x and y, m")

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if (self.radius is None) == (self.size is None) or min(self.size or [1]) <= 0:
            raise InputError("needs either a radius or a positive size")
        return self

    def covers(self, x: Array, y: Array) -> Array:
        if self.size:
            return (abs(x - self.x) <= self.size[0] / 2) & (abs(y - self.y) <= self.size[1] / 2)
        return np.asarray(np.hypot(x - self.x, y - self.y) <= (self.radius or 0))


class TerrainConfig(Config):
    """A plane if `slope_deg` is given, a height map if `file` is, and else procedural ground."""

    slope_deg: float | None = number(None, -45, 45, "of a plane that rises along +x")
    file: InputFile | None = Field(None, description="GeoTIFF, PDS or 16-bit PNG height map")
    pixel_size: float | None = number(None, 1e-3, 1e4, "m; replaces the file's own")
    scale: float | None = number(None, 1e-9, 1e6, "metres per stored unit; replaces the file's own")
    seed: int = number(0, 0, 2**31 - 1, "of the procedural ground and the scattered rocks")
    relief: float = number(1.0, 0, 3, "procedural ground's height, relative to the usual")
    rock_density: float | None = number(
        None, 0, 2, "scattered rocks per m²; 0.04 on procedural ground, else 0"
    )
    rocks: tuple[Rock, ...] = Field((), description="rocks placed one by one")
    regions: tuple[Region, ...] = Field((), description="areas of another soil")
    ruts: bool = Field(True, description="whether wheels leave ruts")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.file and self.slope_deg is not None:
            raise InputError("give either file or slope_deg, not both")
        if not self.file and (self.pixel_size or self.scale):
            raise InputError("pixel_size and scale apply only to a file")
        return self
