"""What users write to say where and when a world is."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import (
    Field,
    field_validator,
    model_validator,
)
from typing_extensions import Self

from sim_nodes.core.config import Config, number
from sim_nodes.core.dates import parse_time
from sim_nodes.core.errors import InputError

_YEARS = (1900, 2100)


class Sun(Config):
    """Where it stands for the whole run, unless a `site` has a time."""

    azimuth_deg: float = number(135.0, -360, 360, "clockwise from +y, so 90 is east")
    elevation_deg: float = number(45.0, -90, 90, "above the horizon")
    irradiance: float | None = number(
        None, 0, 2e4, "facing it, above any air, W/m²; else 590 on Mars, and 1361 elsewhere"
    )


class Site(Config):
    """It sets gravity, the light, and the look of the ground and the sky."""

    body: Literal["moon", "mars", "earth"] = Field(description="which")
    time: datetime | None = Field(
        None,
        description="of the start, as in 2027-02-16T00:00Z, 2027-047 or 16 Feb 2027; else in UTC",
    )
    after_hours: float = number(0.0, -1e6, 1e6, "added to `time`, for a sweep over start times")
    latitude_deg: float | None = number(
        None, -90, 90, "north, of the map's origin, planetocentric on Mars; else the map's own"
    )
    longitude_deg: float | None = number(None, -360, 360, "east, likewise")
    optical_depth: float | None = number(
        None, 0, 20, "of the air, straight up; else 0.5 on Mars and 0.25 on Earth"
    )
    albedo: float | None = number(
        None, 0.01, 0.6, "for the ground's temperature; else 0.12 on the Moon (maria have 0.06)"
    )

    @field_validator("time", mode="before")
    @classmethod
    def _is_a_date(cls, given: object) -> datetime | None:
        time = None if given is None else parse_time(given)
        if time and not _YEARS[0] <= time.year <= _YEARS[1]:
            raise InputError(f"must be in the years {_YEARS[0]} to {_YEARS[1]}")
        return time

    @model_validator(mode="after")
    def _has_a_whole_place(self) -> Self:
        if (self.latitude_deg is None) != (self.longitude_deg is None):
            raise InputError("give both latitude_deg and longitude_deg, or neither")
        if self.after_hours and not self.time:
            raise InputError("after_hours needs a time")
        return self

    @property
    def start(self) -> datetime | None:
        return self.time and self.time + timedelta(hours=self.after_hours)
