"""A traverse's maps and its route, for a report and for a GIS."""

import json
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel
from sim_nodes.planning.search import STAY
from sim_nodes.planning.sight import Sight, disc_seen
from sim_nodes.sky.places import projection_of
from sim_nodes.studies.traverse.ground import Survey
from sim_nodes.studies.traverse.mission import Mission

FILES = ("route.geojson", "slope.tif", "light.tif", "slip.tif")
_LOOKS = 48  # at the sun, for the map of light


@kernel
def _mean_light(sight: Sight, out: Array) -> None:
    for slot in range(len(sight.looks)):
        for place in range(len(out)):
            out[place] += (
                disc_seen(sight, slot, place) * (sight.looks[slot].direct > 0) / len(sight.looks)
            )


class Maps(NamedTuple):
    """Of the grid that was planned on, and the hours that the plan takes."""

    survey: Survey
    hours: float

    def layers(self) -> dict[str, Array]:
        """Return the slope, °, the share of the time in sunlight, and the slip straight uphill."""
        survey = self.survey
        lights = [
            survey.sky.daylight(t) for t in np.linspace(0, 3600 * self.hours, _LOOKS).tolist()
        ]
        _mean_light(survey.skylines.sight(lights), lit := np.zeros(survey.slopes.size))
        layers = (
            np.degrees(survey.slopes),
            lit.reshape(survey.slopes.shape),
            survey.slips.max(axis=0),
        )
        names = ("slope", "light", "slip")
        return {
            n: np.where(survey.unknown, np.nan, layer)
            for n, layer in zip(names, layers, strict=True)
        }

    def write(self, folder: Path, mission: Mission, plan: dict[str, Array] | None) -> None:
        """Write GeoTIFFs in the map's projection and, if it has one, the route in degrees."""
        import rasterio

        survey = self.survey
        projection = projection_of(mission.site, survey.sky.terrain)
        cell = survey.cell
        corner = np.array(
            [[cell, 0, survey.x[0] - cell / 2], [0, -cell, survey.y[-1] + cell / 2], [0, 0, 1]]
        )
        matrix = projection.matrix @ corner if projection else corner[:2]
        place = {
            "crs": projection and projection.crs,
            "transform": rasterio.Affine(*matrix.ravel()),
        }
        for name, layer in self.layers().items():
            size = len(survey.x), len(survey.y)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                with rasterio.open(
                    folder / f"{name}.tif",
                    "w",
                    "GTiff",
                    *size,
                    1,
                    dtype="float32",
                    nodata=np.nan,
                    **place,
                ) as file:
                    file.write(layer.T[::-1].astype("float32"), 1)
        if not (projection and plan):
            return
        degrees = projection.to_degrees(np.column_stack([plan["x"], plan["y"]])).round(9)
        moved = np.append(True, np.diff(degrees, axis=0).any(axis=1))
        line = degrees[moved] if moved.sum() > 1 else degrees[[0, 0]]
        features = [({"name": "route", "hours": plan["t"][-1] / 3600}, "LineString", line)]
        for index, goal in enumerate(mission.goals):
            row = int(((plan["action"] == STAY) & (plan["goal"] == index)).argmax())
            keys = {"name": f"goal {index + 1}", "arrival_hours": plan["t"][row - 1] / 3600}
            features.append((keys | {"stay_hours": goal.stay_hours}, "Point", degrees[row]))
        items = [
            {
                "type": "Feature",
                "properties": keys,
                "geometry": {"type": kind, "coordinates": points.tolist()},
            }
            for keys, kind, points in features
        ]
        text = json.dumps({"type": "FeatureCollection", "features": items})
        (folder / "route.geojson").write_text(text + "\n", encoding="utf-8")
