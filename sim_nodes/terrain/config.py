"""What users write to describe the ground."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, InputFile, Triple, canonical, input_file, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.tables import read_table
from sim_nodes.soil import Soil

FARTHEST = 1e6  # m from the origin
ROCK_FRICTION = 0.8
_TABLES = (".csv", ".tsv", ".txt")
_SKYLINE = ("azimuth_deg", "elevation_deg")


class Place(Config):
    x: float = number(..., -FARTHEST, FARTHEST, "east, m")
    y: float = number(..., -FARTHEST, FARTHEST, "north, m")


class Rigid(Place):
    friction: float = number(
        ROCK_FRICTION, 0, 2, "Coulomb's coefficient, against any part of a rover"
    )


class Rock(Rigid):
    """An angular rock, partly buried. Its place decides its shape."""

    height: float = number(..., 0.01, 5, "of its top above the ground, m")
    radius: float | None = number(
        None, 0.02, 10, "of a sphere with its top and its footprint, m; else 1.2 times the height"
    )
    buried: float = number(0.0, 0, 10, "by how much it is lowered; more than `height` hides it, m")


class Rectangle(Rigid):
    size: tuple[float, float] = Field(description="along and across its heading, about (x, y), m")
    yaw_deg: float = number(0.0, -360, 360, "its heading, anticlockwise from east")

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if not all(0.01 <= side <= 200 for side in self.size):
            raise InputError("size: each side must be from 0.01 to 200")
        return self

    def to_map(self, ahead: Array, left: Array) -> tuple[Array, Array]:
        sin = math.sin(math.radians(self.yaw_deg))
        cos = math.cos(math.radians(self.yaw_deg))
        return self.x + ahead * cos - left * sin, self.y + ahead * sin + left * cos

    def covers(self, x: Array, y: Array, margin: float = 0.0) -> Array:
        own = (x - self.x + 1j * (y - self.y)) * np.exp(-1j * math.radians(self.yaw_deg))
        long, wide = (side / 2 + margin for side in self.size)
        return np.asarray((abs(own.real) < long) & (abs(own.imag) < wide))


class Block(Rectangle):
    """A rigid block, whose top follows the ground."""

    height: float = number(..., 0.001, 10, "of its top above the ground, m")


class Trench(Rectangle):
    """A pit with upright walls. They and its floor are rigid, and the walls are 0.2 m thick."""

    depth: float = number(..., 0.01, 10, "of its floor below the ground, m")


class Mesh(Rigid):
    """A rigid mesh of any shape, such as a lander or a ramp. It need not be closed."""

    file: InputFile = Field(description="STL, OBJ, PLY, COLLADA or glTF")
    z: float = number(0.0, -100, 100, "of its origin above the ground at (x, y), m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="about fixed x, y and z")
    scale: float = number(1.0, 1e-9, 1e6, "metres per unit of the file: 0.001 for millimetres")


class Area(Place):
    """A disc or a rectangle, centred on (x, y)."""

    radius: float | None = number(None, 0.1, FARTHEST, "of a disc, m")
    size: tuple[float, float] | None = Field(None, description="of a rectangle, along x and y, m")

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if (self.radius is None) == (self.size is None) or min(self.size or [1]) <= 0:
            raise InputError("needs either a radius or a positive size")
        return self

    def covers(self, x: Array, y: Array, margin: float = 0.0) -> Array:
        if self.size:
            long, wide = (side / 2 + margin for side in self.size)
            return (abs(x - self.x) <= long) & (abs(y - self.y) <= wide)
        return np.asarray(np.hypot(x - self.x, y - self.y) <= (self.radius or 0) + margin)


class Region(Area):
    """A disc or a rectangle of another soil, centred on (x, y). A later one covers an earlier."""

    soil: Soil = Field(description="a preset, a mapping or a soil file")


class FarHorizon(Config):
    """What lies beyond a map. In short: `level`, a file's name, or a list of rows."""

    file: InputFile | None = Field(
        None, description="a wider map with a projection, beyond which all is level; or a CSV table"
    )
    scale: float | None = number(None, 1e-9, 1e6, "of that map, as `terrain.scale` is")
    azimuth_deg: tuple[float, ...] = Field((), description="clockwise from true north")
    elevation_deg: tuple[float, ...] = Field((), description="of the skyline at each, from the map")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, str | Path) and canonical(data) == "level":
            return {"azimuth_deg": [0], "elevation_deg": [0]}
        data = {"file": data} if isinstance(data, str | Path) else data
        if isinstance(data, Mapping) and Path(str(data.get("file"))).suffix.lower() in _TABLES:
            data = [row for _, row in read_table(input_file(data["file"], info), _SKYLINE).rows]
        if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
            rows = [{canonical(key): value for key, value in row.items()} for row in data]
            return {name: [row[name] for row in rows if name in row] for name in _SKYLINE}
        return data

    @model_validator(mode="after")
    def _is_a_map_or_a_table(self) -> Self:
        if bool(self.file) == bool(self.azimuth_deg) or len(self.azimuth_deg) != len(
            self.elevation_deg
        ):
            raise InputError("needs a `file`, or an `elevation_deg` for each `azimuth_deg`")
        if not all(abs(value) < 90 for value in self.elevation_deg):
            raise InputError("elevation_deg: must be between -90 and 90")
        azimuths = np.unique(np.mod(self.azimuth_deg, 360))
        if len(azimuths) > 1 and np.diff(azimuths, append=azimuths[0] + 360).max() > 180:
            raise InputError("azimuth_deg: must go all round, with no gap of over 180°")
        return self


class TerrainConfig(Config):
    """A plane if `slope_deg` is given, a height map if `file` is, and else procedural ground."""

    slope_deg: float | None = number(None, -45, 45, "of a plane that rises along +x")
    file: InputFile | None = Field(None, description="a height map that GDAL opens, or a `.npy`")
    pixel_size: float | None = number(None, 1e-3, 1e4, "m; replaces the file's own")
    scale: float | None = number(None, 1e-9, 1e6, "metres per stored unit; replaces the file's own")
    horizon: FarHorizon | None = Field(None, description="what lies beyond it, and casts shadows")
    seed: int = number(0, 0, 2**31 - 1, "of the procedural ground and the scattered rocks")
    relief: float = number(1.0, 0, 3, "procedural ground's height, relative to the usual")
    detail: bool = Field(
        False, description="whether a `file` gains seeded craters and rocks that its pixels miss"
    )
    rock_density: float | None = number(
        None, 0, 2, "scattered rocks per m²; 0.04 on procedural or `detail` ground, else 0"
    )
    rocks: tuple[Rock, ...] = Field((), description="rocks placed one by one")
    steps: tuple[Block, ...] = Field((), description="rigid blocks")
    trenches: tuple[Trench, ...] = Field((), description="rigid pits")
    meshes: tuple[Mesh, ...] = Field((), description="rigid meshes")
    regions: tuple[Region, ...] = Field((), description="areas of another soil")
    ruts: bool = Field(True, description="whether wheels leave ruts")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.file and self.slope_deg is not None:
            raise InputError("give either file or slope_deg, not both")
        if not self.file and (self.pixel_size or self.scale or self.detail):
            raise InputError("pixel_size, scale and detail apply only to a file")
        if self.horizon and self.horizon.file and not self.file:
            raise InputError("horizon: a wider map needs a `file` that it surrounds")
        return self
