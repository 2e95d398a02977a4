"""Goals from a file, as QGIS and MMGIS write them: GeoJSON or CSV."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError
from sim_nodes.core.tables import MAX_TABLE_BYTES, read_table
from sim_nodes.sky import Site
from sim_nodes.sky.places import with_xy
from sim_nodes.terrain import Terrain

Keys = dict[str, Any]
_OWN = ("stay_hours", "power")
_DEGREES = ("longitude_deg", "latitude_deg")
_MEANINGS = (("x", "y"), _DEGREES, ("easting", "northing"))


def _refuse_near_misses(unread: Iterable[str]) -> None:
    for title in unread:
        if "stay" in title.lower() or "power" in title.lower():
            raise InputError(f"'{title}' would not be read: call it stay_hours or power")


def _features(item: Mapping[str, Any], keys: Keys) -> Iterator[Keys]:
    """Yield each point, and each corner of a line, with its feature's own keys."""
    kind = item["type"]
    if kind == "Feature":
        given = {k: v for k, v in (item.get("properties") or {}).items() if v is not None}
        _refuse_near_misses(title for title in given if canonical(title) not in _OWN)
        own = {canonical(k): v for k, v in given.items() if canonical(k) in _OWN}
        yield from _features(item["geometry"], own)
    elif kind in ("FeatureCollection", "GeometryCollection"):
        for each in item.get("features", item.get("geometries")):
            yield from _features(each, keys)
    elif kind in ("Point", "MultiPoint", "LineString", "MultiLineString"):
        lines = item["coordinates"] if kind == "MultiLineString" else [item["coordinates"]]
        for point in lines if kind == "Point" else (point for line in lines for point in line):
            yield keys | {"x": point[0], "y": point[1]}
    else:
        raise InputError(f"has a {kind}, and goals are points or the corners of lines")


def _read_geojson(path: Path) -> list[Keys]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"may have at most {MAX_TABLE_BYTES} bytes")
        return list(_features(json.loads(path.read_bytes()), {}))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = error if isinstance(error, InputError) else f"is not GeoJSON: {error!r}"
        raise InputError(f"{path}: {problem}") from None


def _on_the_map(
    rows: list[Keys], names: tuple[str, str], site: Site | None, terrain: Terrain
) -> list[Keys] | None:
    """Return the rows, with their x and y read under these names, if all are then on the map."""
    renamed = dict(zip("xy", names, strict=True))
    try:
        goals = [{renamed.get(key, key): value for key, value in row.items()} for row in rows]
        goals = goals if names[0] == "x" else [with_xy(goal, site, terrain) for goal in goals]
        places = np.array([(goal["x"], goal["y"]) for goal in goals], float)
    except (ValueError, KeyError):
        return None
    return goals if np.isfinite(terrain.height(*places.T)).all() else None


def read_goals(path: Path, site: Site | None, terrain: Terrain) -> list[Keys]:
    """Return each goal's keys. Bare coordinates are read in the way that is on the map."""
    geojson = path.suffix.lower() in (".geojson", ".json")
    if geojson:
        rows = _read_geojson(path)
    else:
        table = read_table(path, ("x", "y", *_DEGREES, *_OWN))
        _refuse_near_misses(table.unused)
        rows = [dict(row) for _, row in table.rows]
    if not rows or rows[0].keys() & set(_DEGREES):
        return [{k: v for k, v in row.items() if k not in ("x", "y")} for row in rows]
    if not terrain.projection:
        meanings = [_DEGREES if geojson else ("x", "y")]
    else:
        meanings = list(_MEANINGS[geojson:])
    found = [goals for names in meanings if (goals := _on_the_map(rows, names, site, terrain))]
    if not found:
        tried = " or ".join(", ".join(names) for names in meanings)
        raise InputError(f"{path}: its places are not all on the map, as {tried}")
    if any(each != found[0] for each in found) and not geojson:
        places = [np.array([(g["x"], g["y"]) for g in each], float) for each in found]
        if np.ptp(places, axis=0).max() > 0.01:
            raise InputError(
                f"{path}: its x and y are on the map in more than one way: call them longitude and "
                "latitude, or write the goals in the scenario"
            )
    return found[0]
