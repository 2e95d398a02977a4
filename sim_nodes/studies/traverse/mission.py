"""What users write to ask for a traverse."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator
from typing_extensions import Self

from sim_nodes.core.config import InputFile, input_file, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.navigation import NavigatorConfig
from sim_nodes.sky.places import is_off_grid, with_xy
from sim_nodes.studies.traverse.goals import read_goals
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.config import Area, Place
from sim_nodes.thermal.rover import ThermalPart, check_parts

_WIDEST = 20_000.0  # m


class Goal(Place):
    """A place on the way. `latitude_deg` and `longitude_deg`, or the map's own `easting` and
    `northing`, may stand for `x` and `y`.
    """

    stay_hours: float = number(0.0, 0, 2000, "for which it parks there, at least")
    power: float = number(0.0, 0, 1e4, "that it draws during that stay, beyond `idle_power`, W")


class Mission(RoverConfig, NavigatorConfig):
    goals: tuple[Goal, ...] = Field(
        min_length=1, max_length=50, description="in their order; or a GeoJSON or CSV file of them"
    )
    least_charge: float = number(0.2, 0.02, 1, "share of the battery that must always be left")
    within_hours: float = number(72.0, 0.01, 2400, "by when the last stay must have ended")
    earth_contact: Literal["none", "driving", "always"] = Field(
        "none", description="when the Earth's centre must be above the horizon"
    )
    survive_hours: float = number(
        0.0, 0, 2400, "for which it must live, parked, after the last stay"
    )
    safe_haven_hours: float = number(
        0.0, 0, 2400, "for which it must always be able to live, by driving to some place"
    )
    keep_out: tuple[Area, ...] = Field((), description="areas that its centre may not enter")
    thermal: dict[str, ThermalPart] = Field(
        {}, max_length=12, description="its parts, by name, whose heaters replace `shadow_power`"
    )
    tolerance: float = number(0.25, 0.005, 5, "how near a goal counts as there, m")
    resolution: float | None = number(
        None, 0.5, 1000, "of the plan's grid, m; else a 128th of the ground searched, or 1"
    )
    time_slot: float | None = number(
        None, 10, 86400, "in which the plan's light stands still, s; else 1800 on the Moon, and 600"
    )
    plan: InputFile | None = Field(
        None, description="a `plan.csv` to keep to, in place of planning"
    )
    drive: bool = Field(True, description="false to judge the plan alone, without driving it")

    @field_validator("goals", mode="before")
    @classmethod
    def _on_the_grid(cls, goals: Any, info: ValidationInfo) -> object:
        from_file = isinstance(goals, str | Path)
        off_grid = isinstance(goals, list | tuple) and any(map(is_off_grid, goals))
        if "terrain" not in info.data or not (from_file or off_grid):
            return goals
        where = info.data.get("site"), Terrain(info.data["terrain"])
        goals = read_goals(input_file(goals, info), *where) if from_file else goals
        return [with_xy(goal, *where) if is_off_grid(goal) else goal for goal in goals]

    @model_validator(mode="after")
    def _is_for_one_rover(self) -> Self:
        if self.rovers:
            raise InputError("rovers: a traverse is of one `rover`")
        if np.ptp(self.places, axis=0).max() > _WIDEST:
            raise InputError(f"goals: may span at most {_WIDEST:g} m")
        if self.earth_contact != "none" and not (
            self.site and self.site.time and self.site.body != "earth"
        ):
            raise InputError("earth_contact: needs a `site` on the Moon or Mars, with a `time`")
        battery = self.rover.battery
        if not battery and (self.survive_hours or self.safe_haven_hours or self.thermal):
            raise InputError("survive_hours, safe_haven_hours and thermal need a `rover.battery`")
        if self.thermal:
            check_parts(self.thermal)
            if not (self.site and self.site.time and self.site.body == "moon"):
                raise InputError(
                    "thermal: has no air, so it needs a `site` on the Moon with a `time`"
                )
            if battery and battery.shadow_power:
                raise InputError("thermal: its heaters replace `shadow_power`, so leave that out")
        return self

    def refuse_a_place_without_a_time(self, terrain: Terrain) -> None:
        """Raise InputError where the usual sun, 45° high, would stand in for a real one."""
        battery = self.mechanism.battery
        needs_sun = battery and (battery.all_panels or battery.shadow_power)
        placed = self.site and (self.site.latitude_deg is not None or terrain.location)
        if (
            needs_sun
            and placed
            and self.site
            and not self.site.time
            and "sun" not in self.model_fields_set
        ):
            raise InputError(
                "site: give a `time`, so that the sun is this place's, or else a `sun`"
            )

    @property
    def slot(self) -> float:
        return self.time_slot or (1800.0 if self.site and self.site.body == "moon" else 600.0)

    @property
    def places(self) -> Array:
        """The start and then each goal, as rows of (x, y)."""
        return np.array([(self.start.x, self.start.y), *((goal.x, goal.y) for goal in self.goals)])
