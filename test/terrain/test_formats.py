"""Height maps and point clouds, as other programs save them."""

import math

import laspy
import numpy as np
import pytest
from pytest import approx
from rasterio.transform import Affine
from support import maps

from sim_nodes import InputError
from sim_nodes.haptics import Environment, SceneObject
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
    assert ground(path).height([2, 0], [0, 2]) == approx([10, 20])


def test_a_numpy_file_has_north_first_and_holds_no_objects(tmp_path):
    np.save(path := tmp_path / "m.npy", maps.LEVELS)
    assert ground(path, pixel_size=2).height([2, 0], [0, 2]) == approx([10, 20])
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
