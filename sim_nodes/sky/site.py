"""What users write to say where and when a world is."""

import contextlib
import re
from datetime import datetime, timedelta, timezone
from typing import Literal

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from typing_extensions import Self

from sim_nodes.core.config import Config, number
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
        description="of the start, as in 2027-02-16T00:00:00Z; in UTC unless it says otherwise",
    )
    after_hours: float = number(0.0, -1e6, 1e6, "added to `time`, for a sweep over start times")
    latitude_deg: float | None = number(
        None, -90, 90, "north, of the map's origin; else the map's own"
    )
    longitude_deg: float | None = number(None, -360, 360, "east, likewise")
    optical_depth: float | None = number(
        None, 0, 20, "of the air, straight up; else 0.5 on Mars and 0.25 on Earth"
    )
    albedo: float | None = number(
        None, 0.01, 0.6, "for the ground's temperature; else 0.12 on the Moon (maria have 0.06)"
    )

    @field_validator("time", mode="wrap")
    @classmethod
    def _is_a_date(cls, given: object, parse: ValidatorFunctionWrapHandler) -> object:
        if given is None:
            return None
        text = re.sub(r"\s*(UTC|Z)$", "Z", str(given).strip().upper())
        with contextlib.suppress(ValidationError):
            if re.match(r"\d{4}-", text):  # a bare number would be taken as seconds since 1970
                return parse(text)
        raise InputError(
            f"must be a date with its year first, as in 2027-02-16T00:00Z, not {given}"
        )

    @field_validator("time")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        if time and not _YEARS[0] <= time.year <= _YEARS[1]:
            raise InputError(f"must be in the years {_YEARS[0]} to {_YEARS[1]}")
        return time.replace(tzinfo=timezone.utc) if time and not time.tzinfo else time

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
