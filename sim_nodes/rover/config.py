"""A rover and the world that it stands in."""

from pydantic import Field

from sim_nodes.core.config import Config, Gravity, number
from sim_nodes.mechanism.description import WHEELS, Description
from sim_nodes.soil.soil import ModelName, Soil
from sim_nodes.terrain import Terrain, TerrainConfig
from sim_nodes.terrain.config import FARTHEST


class Start(Config):
    """Where the rover stands at time zero."""

    x: float = number(0.0, -FARTHEST, FARTHEST, "east, m")
    y: float = number(0.0, -FARTHEST, FARTHEST, "north, m")
    yaw_deg: float = number(0.0, -360, 360, "anticlockwise from east")


class RoverConfig(Config):
    """A rover and its world."""

    gravity: Gravity = 3.71
    soil: Soil = Field(
        default_factory=lambda: Soil.parse("utopia"),
        description="a preset, a mapping or a soil file; `utopia` unless given",
    )
    model: ModelName = Field("wong_reece", description="the wheel-soil model")
    terrain: TerrainConfig = Field(TerrainConfig(), description="the ground")
    start: Start = Field(Start(), description="where the rover stands")
    rover: Description = Field(Description(), description="a mapping or a description file")
    step: float | None = number(None, 1e-4, 0.005, "time step, s; 0.005 unless the soil needs less")

    @property
    def soils(self) -> list[Soil]:
        """The usual soil, then that of each region."""
        return [self.soil, *(region.soil for region in self.terrain.regions)]

    @property
    def wheel_load(self) -> float:
        """One wheel's even share of the weight, N."""
        return self.rover.mass * self.gravity / len(WHEELS)

    def make_terrain(self) -> Terrain:
        return Terrain(self.terrain, (self.start.x, self.start.y))
