"""The sun and the Earth beside Skyfield's, over twenty years: `python benchmarks/sky.py FOLDER`.

It needs `skyfield` and `skyfield-data`, and NAIF's moon_080317.tf, moon_pa_de421_1900-2050.bpc and
pck00008.tpc in the folder. It also rewrites the rows that the tests hold us to.
"""

import math
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from skyfield.api import PlanetaryConstants, load, load_file
from skyfield_data import get_skyfield_data_path

from sim_nodes.core.tables import write_table
from sim_nodes.sky.ephemeris import sun_and_earth

ROWS = Path(__file__).parents[1] / "test/sky/skyfield.csv"
kernels = Path(sys.argv[1])
planets = load_file(Path(get_skyfield_data_path(), "de421.bsp"))
constants = PlanetaryConstants()
for name in ("moon_080317.tf", "pck00008.tpc"):
    constants.read_text((kernels / name).open("rb"))
constants.read_binary((kernels / "moon_pa_de421_1900-2050.bpc").open("rb"))
moon_frame = constants.build_frame_named("MOON_ME_DE421")


def on_moon(latitude: float, longitude: float, when: datetime, target: str) -> tuple[float, float]:
    place = planets["moon"] + constants.build_latlon_degrees(moon_frame, latitude, longitude)
    seen = place.at(load.timescale().from_datetime(when)).observe(planets[target]).apparent()
    elevation, azimuth, _ = seen.altaz()
    return azimuth.degrees, elevation.degrees


def on_mars(latitude: float, longitude: float, when: datetime, target: str) -> tuple[float, float]:
    """Skyfield has no frame for Mars, so that comes from the kernel's elements."""
    time = load.timescale().from_datetime(when)
    way = planets["mars"].at(time).observe(planets[target]).apparent(deflectors=()).xyz.km
    days = time.tdb - 2451545
    ra, dec, spin = (
        np.polyval(constants.variables[f"BODY499_{key}"][::-1], span)
        for key, span in (("POLE_RA", days / 36525), ("POLE_DEC", days / 36525), ("PM", days))
    )
    fixed = Rotation.from_euler("ZXZ", [ra + 90, 90 - dec, spin], degrees=True)
    local = Rotation.from_euler("ZY", [longitude, -latitude], degrees=True)
    up, east, north = (fixed * local).inv().apply(way)
    return np.degrees([math.atan2(east, north) % math.tau, math.atan2(up, math.hypot(east, north))])


random = np.random.default_rng(0)
rows = []
for body, theirs in (("moon", on_moon), ("mars", on_mars)):
    gaps = []
    for count in range(500):
        latitude, longitude = random.uniform((-90, -180), (90, 180)).round(2).tolist()
        minutes = int(random.integers(20 * 525_960))
        when = datetime(2020, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=minutes)
        ours = sun_and_earth(body, math.radians(latitude), math.radians(longitude), when, 0.0)
        angles = [theirs(latitude, longitude, when, target) for target in ("sun", "earth")]
        azimuth, elevation = np.radians(angles).T
        ways = np.column_stack([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)])
        cosines = (ways * ours).sum(1) / np.linalg.norm(ways, axis=1) / np.linalg.norm(ours, axis=1)
        gaps.append(np.degrees(np.arccos(cosines.clip(-1, 1))))
        if count < 12:
            rows.append(
                [body, when.isoformat(), latitude, longitude, *np.round(angles, 4).ravel().tolist()]
            )
    print("{}: the sun is within {:.3f}°, and the Earth {:.3f}°".format(body, *np.max(gaps, 0)))
angles = (f"{name}_{angle}" for name in ("sun", "earth") for angle in ("azimuth", "elevation"))
write_table(ROWS, ["body", "time", "latitude", "longitude", *angles], rows)
