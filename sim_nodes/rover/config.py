"""A world, and the rovers that stand in it."""

import re
from functools import cached_property
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator
from typing_extensions import Self

from sim_nodes.core.config import GRAVITIES, Config, Gravity, number
from sim_nodes.core.errors import InputError
from sim_nodes.mechanism import Description, Mechanism, load_mechanism
from sim_nodes.sky import Site, Sky, Sun
from sim_nodes.sky.places import is_off_grid, with_xy
from sim_nodes.soil.band import Band, band_of
from sim_nodes.soil.cautions import cautions
from sim_nodes.soil.laws import DEFAULT, MODELS, ModelName
from sim_nodes.soil.soil import Soil, with_usual_model
from sim_nodes.terrain import Terrain, TerrainConfig
from sim_nodes.terrain.config import FARTHEST
from sim_nodes.terrain.terrain import CLEARING

MAX_ROVERS = 64


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,60}", name):
        raise InputError(
            f"'{name}' cannot be a rover's name, which is also its namespace: "
            "start with a letter, and use only letters, digits and single underscores"
        )


class Start(Config):
    """Where a rover is at time zero. It stands on the highest of soil, step or mesh there.

    A lone rover's may have `latitude_deg` and `longitude_deg` in place of `x` and `y`.
    """

    x: float = number(0.0, -FARTHEST, FARTHEST, "east, m")
    y: float = number(0.0, -FARTHEST, FARTHEST, "north, m")
    yaw_deg: float = number(0.0, -360, 360, "anticlockwise from east")
    drop: float = number(0.0, 0, 20, "metres above the ground to let go from")


class Member(Config):
    """One of several rovers in a world."""

    rover: Description = Field(Description(), description="a mapping, a preset or a file")
    start: Start = Field(Start(), description="where it stands")


class RoverConfig(Config):
    """A world, with one `rover` or several named `rovers`."""

    site: Site | None = Field(None, description="a body, and a place and a time on it")
    gravity: Gravity = Field(
        3.71, description="mars, moon, earth, or 0 to 30 m/s²; else the site's"
    )
    soil: Soil = Field(
        default_factory=lambda: Soil.parse("utopia"),
        description="a preset, a mapping or a soil file; `utopia` unless given",
    )
    model: ModelName = Field(DEFAULT, description=MODELS)
    terrain: TerrainConfig = Field(
        TerrainConfig(),
        description="the ground; else hills or, for a rover with an `arm`, a level plane",
    )
    sun: Sun = Field(Sun(), description="for cameras and panels")
    start: Start = Field(Start(), description="where the rover stands")
    rover: Description = Field(Description(), description="a mapping, a preset or a file")
    rovers: dict[str, Member] = Field(
        {}, description="several, by name, in place of `rover` and `start`"
    )
    step: float | None = number(None, 1e-4, 0.005, "a fixed time step, s; else the motion decides")

    @field_validator("start", mode="before")
    @classmethod
    def _starts_on_the_grid(cls, start: Any, info: ValidationInfo) -> object:
        if not (is_off_grid(start) and "terrain" in info.data):
            return start
        return with_xy(start, info.data.get("site"), Terrain(info.data["terrain"]))

    @field_validator("rovers")
    @classmethod
    def _names_are_namespaces(cls, rovers: dict[str, Member]) -> dict[str, Member]:
        if len(rovers) > MAX_ROVERS:
            raise InputError(f"a world may have at most {MAX_ROVERS}")
        for name in rovers:
            check_name(name)
        return rovers

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        with_usual_model(self, self.soil)
        return self

    @model_validator(mode="after")
    def _level_under_an_arm(self) -> Self:
        """An arm's targets are in the map, where the height of hills is not known beforehand."""
        if self.rover.arm and "terrain" not in self.model_fields_set:
            self.__dict__["terrain"] = TerrainConfig(slope_deg=0)
            self.model_fields_set.add("terrain")
        return self

    @model_validator(mode="after")
    def _is_at_its_site(self) -> Self:
        if not (site := self.site):
            return self
        if "gravity" not in self.model_fields_set:
            self.__dict__["gravity"] = GRAVITIES[site.body]
        if site.time and self.sun.replace(irradiance=None).model_dump() != Sun().model_dump():
            raise InputError("sun: a `site` with a time moves it, so leave out one or the other")
        if site.time and site.latitude_deg is None and not self.terrain.file:
            raise InputError(
                "site: a time needs latitude_deg and longitude_deg, or a map with them"
            )
        return self

    def refuse_both_kinds(self) -> None:
        """Raise InputError for a lone rover's keys beside `rovers`, which would be ignored."""
        if self.rovers and (stray := self.model_fields_set & {"rover", "start", "steps"}):
            raise InputError(f"{min(stray)}: with `rovers`, each rover has its own")

    @property
    def world(self) -> "RoverConfig":
        """Its keys that describe the world, without any that a scenario adds, such as steps."""
        if type(self) is RoverConfig:
            return self
        keys = {key: getattr(self, key) for key in RoverConfig.model_fields}
        keys["rovers"] = {
            name: Member(rover=member.rover, start=member.start)
            for name, member in self.rovers.items()
        }
        return RoverConfig.model_construct(self.model_fields_set & set(keys), **keys)

    @cached_property
    def mechanism(self) -> Mechanism:
        """What `rover` was understood to be."""
        return load_mechanism(self.rover)

    @property
    def soils(self) -> list[Soil]:
        """The usual soil, then that of each region."""
        return [self.soil, *(region.soil for region in self.terrain.regions)]

    @property
    def wheel_load(self) -> float:
        """One wheel's even share of the weight, N."""
        return self.mechanism.mass * self.gravity / len(self.mechanism.wheels)

    @property
    def cautions(self) -> list[str]:
        """A sentence for each way in which its rovers and soils are outside what was calibrated."""
        mechanisms = [load_mechanism(member.rover) for member in self.rovers.values()] or [
            self.mechanism
        ]
        found = (
            sentence
            for mechanism in mechanisms
            for soil in self.soils
            for sentence in cautions(
                soil,
                mechanism.wheel,
                mechanism.mass * self.gravity / len(mechanism.wheels),
                self.gravity,
                self.model,
            )
        )
        return list(dict.fromkeys(found))

    def band(self, speed: float = 0.0) -> Band:
        """Return the 90% band of its rover's traction on its usual soil.

        Args:
            speed: Over the ground, m/s.
        """
        wheel = self.mechanism.wheel
        return band_of(self.soil, wheel, self.wheel_load, self.gravity, self.model, speed)

    @property
    def clearings(self) -> list[tuple[float, float, float]]:
        """The discs (x, y, radius) in which no rock is scattered: one around each start."""
        starts = [(m.start, load_mechanism(m.rover)) for m in self.rovers.values()]
        starts = starts or [(self.start, self.mechanism)]
        return [(s.x, s.y, max(CLEARING, m.reach + 1)) for s, m in starts]

    def make_terrain(self) -> Terrain:
        """Return the ground."""
        return Terrain(self.terrain, self.clearings)

    def make_sky(self, terrain: Terrain) -> Sky:
        """Return the sun, the Earth and the horizon over that ground."""
        return Sky(self.site, self.sun, self.gravity, terrain)
