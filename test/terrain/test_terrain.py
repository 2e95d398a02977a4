import subprocess
import sys

import numpy as np
import pytest
import rasterio
from PIL import Image
from pytest import approx
from rasterio.transform import Affine
from support.maps import COLUMNS, LEVELS, NORTH_UP, write

from sim_nodes import InputError, SimulationError
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.terrain import Terrain, TerrainConfig

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
ON_MARS = {"transform": Affine(2, 0, 5e5, 0, -2, 41), "crs": "+proj=eqc +R=3396190"}


def pds3(folder):
    LEVELS.astype(">i2").tofile(folder / "map.img")
    (folder / "map.lbl").write_text(
        'PDS_VERSION_ID = PDS3\nRECORD_TYPE = FIXED_LENGTH\nRECORD_BYTES = 82\n^IMAGE = "map.img"\n'
        "OBJECT = IMAGE\nLINES = 41\nLINE_SAMPLES = 41\n"
        "SAMPLE_TYPE = MSB_INTEGER\nSAMPLE_BITS = 16\n"
        "SCALING_FACTOR = 0.01\nOFFSET = 1737400\nEND_OBJECT = IMAGE\n"
        "OBJECT = IMAGE_MAP_PROJECTION\nMAP_SCALE = 2 <METERS/PIXEL>\n"
        "END_OBJECT = IMAGE_MAP_PROJECTION\nEND\n"
    )
    return {"file": folder / "map.lbl"}


MAPS = {
    "float": lambda d: {"file": write(d / "a.tif", LEVELS * 0.01 - 4500, transform=NORTH_UP)},
    "scaled": lambda d: {"file": write(d / "a.tif", LEVELS, scale=0.01, transform=NORTH_UP)},
    "south up": lambda d: {
        "file": write(d / "a.tif", LEVELS[::-1] * 0.01, transform=Affine(2, 0, 0, 0, 2, 9))
    },
    "oblong pixels": lambda d: {
        "file": write(d / "a.tif", LEVELS[::2] * 0.01, transform=Affine(2, 0, 0, 0, -4, 9))
    },
    "png": lambda d: {"file": write(d / "a.png", LEVELS, "PNG"), "pixel_size": 2, "scale": 0.01},
    "pds3": pds3,
    "pds4": lambda d: {"file": write(d / "a.xml", LEVELS, "PDS4", 0.01, **ON_MARS)},
    "isis3": lambda d: {"file": write(d / "a.cub", LEVELS, "ISIS3", 0.01, **ON_MARS)},
}


@pytest.mark.parametrize("make", MAPS.values(), ids=MAPS)
def test_every_format_gives_the_same_ground(make, tmp_path):
    terrain = Terrain(TerrainConfig.parse(make(tmp_path)))
    assert terrain.height([0, 10, 0, -7.3], [0, 0, 10, 3.1]) == approx(
        [0, 0.5, 1.0, -0.055], abs=1e-6
    )
    assert np.isnan(terrain.height(41, 0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda d: write(
                d / "a.tif", LEVELS, transform=Affine(0.1, 0, 9, 0, -0.1, 89), crs="EPSG:4326"
            ),
            "too near a pole",
        ),
        (lambda d: write(d / "a.png", LEVELS, "PNG"), "pixel_size"),
        (lambda d: write(d / "a.tif", LEVELS * 0, transform=NORTH_UP, nodata=0), "no data at all"),
        (
            lambda d: (d / "a.tif").write_text("heights") and d / "a.tif",
            "not a height map that GDAL opens",
        ),
    ],
)
def test_a_map_that_cannot_be_used_says_why(make, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Terrain(TerrainConfig(file=make(tmp_path)))


@pytest.mark.parametrize(("yaw", "stop"), [(0, 9.2), (180, -19.2)], ids=["hole", "edge"])
def test_the_rover_stops_at_a_hole_or_the_edge(yaw, stop, tmp_path):
    heights = np.where(COLUMNS > 30, -9999.0, 0.0)
    path = write(tmp_path / "a.tif", heights, transform=Affine(1, 0, 0, 0, -1, 9), nodata=-9999)
    rover = Rover(RoverConfig.parse({"terrain": {"file": path}, "start": {"yaw_deg": yaw}}))
    rover.drive(0.25)
    with pytest.raises(SimulationError, match="edge, or a hole"):
        rover.advance(200)
    assert (rover.pose.x, rover.pose.z) == approx((stop, 0.39), abs=0.15)
    with pytest.raises(InputError, match="off the map"):
        Rover(RoverConfig.parse({"terrain": {"file": path}, "start": {"x": 15}}))


@pytest.mark.slow
def test_a_huge_map_is_never_read_whole(tmp_path):
    size = {
        "height": 20_000,
        "width": 20_000,
        "count": 1,
        "dtype": "float32",
        "transform": NORTH_UP,
    }
    rasterio.open(
        tmp_path / "huge.tif", "w", driver="GTiff", sparse_ok=True, tiled=True, **size
    ).close()
    program = (
        "import sys; from sim_nodes.rover import *\n"
        "rover = Rover(RoverConfig.parse({'terrain': {'file': sys.argv[1]}}))\n"
        "rover.drive(0.2); rover.advance(60); assert rover.pose.x > 10\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert (
        int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "huge.tif"]))
        < 700_000
    )


def test_procedural_ground_depends_on_its_seed_and_not_on_the_order_of_visits():
    x, y = np.mgrid[-60:60:0.5, -60:60:0.5]
    first, second, other = (Terrain(TerrainConfig(seed=seed)) for seed in (4, 4, 5))
    assert second.height(x[100:], y[100:]) == approx(first.height(x, y)[100:], abs=1e-12)
    assert abs(other.height(x, y) - first.height(x, y)).max() > 0.5
    rocks = first.rocks((-50, -50, 50, 50))
    assert len(rocks) == approx(0.04 * 100**2, rel=0.2)
    assert {tuple(rock[:2]) for rock in second.rocks((0, 0, 30, 30))} < {
        tuple(rock[:2]) for rock in rocks
    }


def slope_of(path, **keys):
    terrain = Terrain(TerrainConfig.parse({"file": path, **keys}))
    return terrain.height(2, 0) / 2, terrain.height(0, 2) / 2


@pytest.mark.parametrize(("unit", "metres"), [("KILOMETER", 1e3), ("ft", 0.3048), ("metre", 1)])
def test_a_maps_unit_of_height_is_used(unit, metres, tmp_path):
    heights = np.tile(0.2 * np.arange(41.0), (41, 1)) / metres
    path = write(tmp_path / "a.tif", heights, transform=Affine(1, 0, 0, 0, -1, 50))
    with rasterio.open(path, "r+") as file:
        file.units = [unit]
    assert slope_of(path) == pytest.approx((0.2, 0))


def test_a_map_in_degrees_is_scaled_by_its_planet_and_latitude(tmp_path):
    rows, columns = np.mgrid[:41, :41] * 1.0
    place = Affine(1e-5, 0, 137, 0, -1e-5, 60.000205)
    path = write(
        tmp_path / "a.tif", columns - rows, transform=place, crs="+proj=longlat +R=3396190"
    )
    pixel = 3396190 * np.radians(1e-5)
    assert slope_of(path, scale=1) == pytest.approx((2 / pixel, 1 / pixel), rel=1e-4)


def test_a_grey_picture_saved_as_rgb_is_a_height_map(tmp_path):
    picture = np.tile(np.arange(41, dtype=np.uint8)[:, None], (41, 1, 3))
    Image.fromarray(picture).save(tmp_path / "grey.png")
    assert slope_of(tmp_path / "grey.png", pixel_size=1, scale=0.1) == pytest.approx((0.1, 0))
    picture[..., 2] = 0
    Image.fromarray(picture).save(tmp_path / "colour.png")
    with pytest.raises(InputError, match="colour picture"):
        slope_of(tmp_path / "colour.png", pixel_size=1, scale=0.1)
