"""Height maps and point clouds, as other programs save them."""

import math
import tracemalloc

import laspy
import numpy as np
import pytest
from pytest import approx
from rasterio.transform import Affine
from support import maps

from sim_nodes import InputError
from sim_nodes.haptics import Environment, SceneObject
from sim_nodes.haptics.geometry.sources import CloudFile, read_points
from sim_nodes.rover import RoverConfig
from sim_nodes.studies import load_scenario
from sim_nodes.terrain import Terrain, TerrainConfig

SLOPE = math.tan(math.radians(20))


def ground(path, **keys):
    return Terrain(TerrainConfig.parse({"file": path} | keys))


@pytest.mark.parametrize(
    ("crs", "north", "east_scale", "north_scale"),
    [
        ("+proj=eqc +R=3396190", 3396190 * math.radians(25), math.cos(math.radians(25)), 1),
        ("EPSG:3857", 5621521.5, 0.5**0.5, 0.5**0.5),
    ],
)
def test_a_slope_is_the_grounds_and_not_the_projections(
    tmp_path, crs, north, east_scale, north_scale
):
    heights = 2 * SLOPE * (east_scale * maps.COLUMNS - north_scale * maps.ROWS)
    path = maps.write(
        tmp_path / "m.tif", heights, crs=crs, transform=Affine(2, 0, 1e5, 0, -2, north + 41)
    )
    assert ground(path).height([10, 0], [0, 10]) == approx([10 * SLOPE] * 2, rel=2e-3)


@pytest.mark.parametrize(
    ("driver", "suffix"), [("AAIGrid", "asc"), ("ENVI", "img"), ("GS7BG", "grd"), ("EHdr", "bil")]
)
def test_any_of_gdals_formats(tmp_path, driver, suffix):
    path = maps.write(
        tmp_path / f"m.{suffix}", maps.LEVELS.astype("f4"), driver, transform=maps.NORTH_UP
    )
    assert ground(path, scale=1).height([2, 0], [0, 2]) == approx([10, 20])


def test_a_numpy_file_has_north_first_and_holds_no_objects(tmp_path):
    np.save(path := tmp_path / "m.npy", maps.LEVELS)
    assert ground(path, pixel_size=2, scale=1).height([2, 0], [0, 2]) == approx([10, 20])
    with pytest.raises(InputError, match="pixel_size"):
        ground(path)
    np.save(path, np.array([[{}, {}], [{}, {}]]))
    with pytest.raises(InputError, match="not a NumPy array"):
        ground(path, pixel_size=2)


def test_detail_is_seeded_and_adds_only_what_the_pixels_miss(tmp_path):
    np.save(path := tmp_path / "m.npy", np.zeros((60, 60)))
    first, again, other = (ground(path, pixel_size=5, detail=True, seed=seed) for seed in (1, 1, 2))
    x, y = np.mgrid[-100:100:0.25, -100:100:0.25]
    heights = first.height(x, y)
    assert np.array_equal(heights[300:], again.height(x[300:], y[300:]))
    assert (
        not np.array_equal(heights, other.height(x, y))
        and len(first.rocks((-50, -50, 50, 50))) > 300
    )
    assert heights.reshape(10, 80, 10, 80).mean(axis=(1, 3)).std() < 0.3 * heights.std()
    assert -1 < heights.min() < -0.3


def test_a_compressed_survey_is_centred_or_put_where_its_origin_says(tmp_path):
    cloud = laspy.create(point_format=0)
    cloud.header.offsets, cloud.header.scales = (5e5, 4e6, 0), [1e-3] * 3
    x, y = np.mgrid[-5:6, -5:6].reshape(2, -1) / 100
    cloud.x, cloud.y, cloud.z = x + 512_345, y + 4_012_345, np.full(len(x), 231.5)
    cloud.write(path := tmp_path / "floor.laz")
    for origin, top in ((None, 0), ([512_345, 4_012_345, 231], 0.5)):
        floor = SceneObject.parse({"points": {"file": path, "origin": origin}, "resolution": 0.01})
        environment = Environment([floor])
        forces = [environment.move([0, 0, top + z]).force[2] for z in np.linspace(0.03, 0, 200)]
        assert forces[0] == 0 < forces[-1]


def test_every_shared_case_gives_the_result_that_it_states(shared):
    folder = shared / "cases/files"
    for name in ("ascii_grid", "bmp_map", "nearly_grey", "npy_map"):
        result = load_scenario(folder / f"{name}.yaml").run()
        assert not result.error and result.log["pitch"][-1] == approx(-0.1, abs=0.01)
    for name in ("las_cloud", "pcd_cloud", "survey_cloud"):
        assert load_scenario(folder / f"{name}.yaml").run().log["fz"][-1] > 1
    with pytest.raises(InputError, match="aliases stand for"):
        load_scenario(folder / "aliases.yaml")


def test_a_given_pixel_size_keeps_a_south_up_map_the_right_way_round(tmp_path):
    path = maps.write(tmp_path / "m.tif", 0.1 * maps.ROWS, transform=Affine(3, 0, 50, 0, 3, 50))
    assert ground(path, pixel_size=1).height([0], [10]) == approx([1])


def test_the_lowest_integer_is_a_hole(tmp_path):
    levels = np.zeros((21, 21), np.int16)
    levels[10, 15] = -32768
    np.save(tmp_path / "m.npy", levels)
    heights = ground(tmp_path / "m.npy", pixel_size=1).height([0, 5], [0, 0])
    assert heights == approx([0, np.nan], nan_ok=True)


POLAR = "+proj=stere +lat_0=-90 +lat_ts=-90 +R=1737400"
RAMP = 20 * SLOPE * maps.COLUMNS  # m, on pixels of 20 m
OVER_THE_POLE = Affine(20, 0, -410, 0, -20, 410)
LABEL = """PDS_VERSION_ID = PDS3
{pointer}
OBJECT = UNCOMPRESSED_FILE
  FILE_NAME = "m.img"
  RECORD_TYPE = FIXED_LENGTH
  RECORD_BYTES = 164
  ^IMAGE = "m.img"
  OBJECT = IMAGE
    LINES = 41
    LINE_SAMPLES = 41
    SAMPLE_TYPE = {kind}
    SAMPLE_BITS = {bits}
    UNIT = {unit}
    SCALING_FACTOR = {factor}
    OFFSET = 1737400.
  END_OBJECT = IMAGE
END_OBJECT = UNCOMPRESSED_FILE
OBJECT = IMAGE_MAP_PROJECTION
  MAP_PROJECTION_TYPE = "POLAR STEREOGRAPHIC"
  A_AXIS_RADIUS = 1737.4 <km>
  B_AXIS_RADIUS = 1737.4 <km>
  C_AXIS_RADIUS = 1737.4 <km>
  CENTER_LATITUDE = -90 <deg>
  CENTER_LONGITUDE = 0 <deg>
  MAP_SCALE = 20 <m/pix>
  LINE_PROJECTION_OFFSET = 20 <pix>
  SAMPLE_PROJECTION_OFFSET = 20 <pix>
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""
COMPRESSED = """OBJECT = COMPRESSED_FILE
  FILE_NAME = "m.jp2"
  ENCODING_TYPE = "JP2"
END_OBJECT = COMPRESSED_FILE"""


def pds(folder, unit, levels, factor=1):
    levels.astype("<f4").tofile(folder / "m.img")
    text = LABEL.format(pointer="", kind="PC_REAL", bits=32, unit=unit, factor=factor)
    (folder / "m.lbl").write_text(text)
    return {"file": folder / "m.lbl"}


def jpeg_2000(folder, opened):
    lossless = {"quality": 100, "reversible": True, "crs": POLAR, "transform": OVER_THE_POLE}
    maps.write(folder / "m.jp2", (2 * RAMP).round().astype("i2"), "JP2OpenJPEG", **lossless)
    text = LABEL.format(pointer=COMPRESSED, kind="LSB_INTEGER", bits=16, unit="METER", factor=0.5)
    (folder / "m.lbl").write_text(text)
    return {"file": folder / opened}


def gdal(path, levels, driver="GTiff", unit=None, crs=POLAR, grid=OVER_THE_POLE, **options):
    maps.write(path, levels.astype("f4"), driver, unit=unit, crs=crs, transform=grid, **options)
    return {"file": path}


IN_FEET = {"crs": f"{POLAR} +units=us-ft", "grid": Affine.scale(1 / 0.3048) * OVER_THE_POLE}
RAMPS = {
    "GeoTIFF": lambda at: gdal(at / "m.tif", RAMP),
    "GeoTIFF in km": lambda at: gdal(at / "m.tif", RAMP / 1000, unit="km"),
    "GeoTIFF with a scale": lambda at: gdal(at / "m.tif", RAMP * 100, scale=0.01),
    "GeoTIFF in feet": lambda at: gdal(at / "m.tif", RAMP / 0.3048, **IN_FEET),
    "GeoTIFF in feet, heights in m": lambda at: gdal(at / "m.tif", RAMP, unit="metre", **IN_FEET),
    "ISIS": lambda at: gdal(at / "m.cub", RAMP, "ISIS3"),
    "PDS4 in km": lambda at: gdal(at / "m.xml", RAMP / 1000, "PDS4", unit="km"),
    "ENVI": lambda at: gdal(at / "m.img", RAMP, "ENVI"),
    "ASCII grid": lambda at: gdal(at / "m.asc", RAMP, "AAIGrid"),
    "PDS3 in km": lambda at: pds(at, "KILOMETER", RAMP / 1000),
    "PDS3 by its image": lambda at: pds(at, "METER", RAMP) | {"file": at / "m.img"},
    "PDS3 with a scale": lambda at: pds(at, '"METERS"', RAMP * 2, 0.5),
    "JPEG 2000 by its label": lambda at: jpeg_2000(at, "m.lbl"),
    "JPEG 2000 by its image": lambda at: jpeg_2000(at, "m.jp2"),
}


@pytest.mark.parametrize("kind", RAMPS)
def test_one_ramp_has_one_slope_and_one_sun_in_every_format_and_unit(tmp_path, kind):
    site = {"body": "moon", "time": "2027-02-16", "latitude_deg": -87.5, "longitude_deg": 137}
    world, bare = (
        RoverConfig.parse({"site": site, "terrain": terrain})
        for terrain in (RAMPS[kind](tmp_path), {"slope_deg": 0})
    )
    terrain = world.make_terrain()
    assert terrain.height([300, 0], [0, 300]) == approx([300 * SLOPE, 0], abs=0.5)
    # Around the south pole, north points away from it: at the bearing of the longitude.
    bearing = bare.make_sky(bare.make_terrain()).sun(0).azimuth + math.radians(137)
    east, north, _ = world.make_sky(terrain).sun(0).direction
    assert (east, north) == approx((math.sin(bearing), math.cos(bearing)), abs=0.002)


@pytest.mark.parametrize(
    ("unit", "said"), [(1000, "kilometres"), (0.3048, "feet"), (0.01, "centi")]
)
def test_a_map_whose_slopes_are_implausible_is_refused_until_its_scale_is_given(
    tmp_path, unit, said
):
    path = gdal(tmp_path / "m.tif", RAMP / unit)["file"]
    with pytest.raises(InputError, match=f"{said}.*terrain.scale"):
        ground(path)
    assert ground(path, scale=unit).height([300], [0]) == approx([300 * SLOPE], rel=1e-3)


def test_a_numpy_map_is_not_loaded_whole(tmp_path):
    np.save(
        path := tmp_path / "m.npy",
        np.asfortranarray(np.tile(np.arange(3000, dtype="i2"), (3000, 1))),
    )
    tracemalloc.start()
    assert ground(path, pixel_size=10).height([100], [50]) == approx([10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    "text",
    [
        "0.5 -1.25 2\n3 4 5.5\n",
        "//X Y Z R G B\n2\n0.5 -1.25 2 9 9 9\n3 4 5.5 9 9 9\n",
        "0,5 -1,25 2\r\n\r\n3 4 5,5\r\n",
        "\ufeffMy scan\nX;Y;Z\n0,5;-1,25;2\n;;\n3;4;5,5\n",
        "0.5, -1.25, 2\n3, 4, 5.5\n",
        '"0,5","-1,25",2\n3,4,"5,5"\n',
        "id\tZ (mm)\tEasting\tNorthing\nA\t2000\t0.5\t-1.25\nB\t5500\t3\t4\n",
    ],
)
def test_a_cloud_in_text_as_people_save_it(tmp_path, text):
    (path := tmp_path / "c.xyz").write_text(text, encoding="utf-8")
    points = read_points(CloudFile.parse({"file": path}), (0, 0, 0))
    assert points.tolist() == [[0.5, -1.25, 2], [3, 4, 5.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0,050,1,250,0,000\n", "use decimal points"), ("x,y,z\n1,(2),3\n4,5,6\n", "'\\(2")],
)
def test_an_unclear_cloud_is_refused(tmp_path, text, cause):
    (path := tmp_path / "c.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_points(CloudFile.parse({"file": path}), (0, 0, 0))


def test_the_shared_inputs_give_what_they_state(shared):
    folder = shared / "cases/inputs"
    terrain = load_scenario(folder / "label_in_km.yaml").make_terrain()
    assert math.degrees(math.atan(terrain.height([20], [0])[0] / 20)) == approx(30, abs=0.1)
    assert load_scenario(folder / "cloud_header.yaml").run().log["fz"][-1] > 1
    assert str(load_scenario(folder / "day_of_year.yaml").site.time) == "2027-02-17 12:00:00+00:00"
    wheels = load_scenario(folder / "bare_hinges.yaml").mechanism.wheels
    assert [wheel.size.radius for wheel in wheels] == [0.15] * 4


def test_a_clouds_scale_replaces_its_titles_units_and_point_numbers_are_skipped(tmp_path):
    (path := tmp_path / "c.csv").write_text("X [mm];Y [mm];Z [mm]\n1;2;3\n")
    source = CloudFile.parse({"file": path, "scale": 0.001})
    assert read_points(source, (0, 0, 0))[0] == approx([0.001, 0.002, 0.003])
    path.write_text("".join(f"{n},0.5,1.5,2.5\n" for n in range(7, 12)))
    assert read_points(source, (0, 0, 0))[0] == approx([0.0005, 0.0015, 0.0025])


def test_an_undeclared_fill_value_is_a_hole(tmp_path):
    path = gdal(tmp_path / "m.tif", np.where(maps.COLUMNS > 30, -9999, RAMP))["file"]
    assert ground(path).height([100, 300], [0, 0]) == approx([100 * SLOPE, np.nan], nan_ok=True)
