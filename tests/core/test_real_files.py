"""Imagery as users really have it gives the map of the clean file."""

from dataclasses import replace

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rasterio.warp
import shapely
from affine import Affine
from osgeo import gdal

from helpers import BRIEF, Division, map_of, read, run_json
from landlore import InputError, Model
from landscapes import AERIAL, CRS, generate, write_raster

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")

PART = np.s_[:, :240, :250]


@pytest.fixture(scope="module")
def clean(trained, aerial, tmp_path_factory):
    """One window of the imagery, its transform, and its map."""
    folder, values = tmp_path_factory.mktemp("clean"), aerial.landscape.values[PART]
    path = write_raster(folder / "a.tif", values, transform=aerial.landscape.transform)
    return values, aerial.landscape.transform, map_of(trained, path, folder)


def on_grid(path, transform, shape):
    with rasterio.open(path) as source:
        moved = np.zeros(shape, "uint8")
        rasterio.warp.reproject(
            rasterio.band(source, 1), moved, dst_transform=transform, dst_crs=CRS
        )
    return moved


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("données 地图, [1] (2).TIF", {"driver": "GTiff"}),
        ("a.jp2", {"reversible": True, "quality": 100}),
        ("a.png", {"worldfile": True}),
        ("a.tif", {"compress": "lzw", "blockysize": 1, "dtype": "int16"}),
        ("a.tif", {"dtype": "float32", "interleave": "band"}),
    ],
)
def test_formats_and_types(trained, clean, tmp_path, name, profile):
    values, transform, expected = clean
    path = write_raster(tmp_path / "in" / name, values, transform=transform, **profile)
    for stray in ("Thumbs.db", ".DS_Store", "._a.tif", "b.tif.aux.xml"):
        (path.parent / stray).write_text("stray")
    (file,) = trained.predict(path.parent, tmp_path / "out")["files"]
    assert np.array_equal(read(file["file"]), expected)
    rasterio.shutil.copy(path, tmp_path / "a.vrt", "VRT")
    assert np.array_equal(map_of(trained, tmp_path / "a.vrt", tmp_path), expected)


def test_a_jpeg_with_only_a_world_file(trained, clean, tmp_path):
    values, transform, expected = clean
    write_raster(
        tmp_path / "a.jpg", values, transform=transform, crs=None, worldfile=True, quality=100
    )
    (tmp_path / "a.jpg.aux.xml").unlink(missing_ok=True)
    assert (map_of(trained, tmp_path / "a.jpg", tmp_path) == expected).mean() > 0.98
    with rasterio.open(tmp_path / "map.tif") as mapped:
        assert mapped.transform.almost_equals(transform)


def test_south_up_imagery_is_learnt_and_mapped_as_if_north_up(trained, aerial, clean, tmp_path):
    values, transform, expected = clean
    flip = Affine.translation(0, 240) @ Affine.scale(1, -1)
    south = write_raster(tmp_path / "s.tif", values[:, ::-1], transform=transform @ flip)
    north = write_raster(tmp_path / "n.tif", values, transform=transform)
    assert np.array_equal(map_of(trained, south, tmp_path)[::-1], expected)
    ours, theirs = (Division(path, aerial.labels).examples[0] for path in (south, north))
    assert np.allclose(ours.patch.values, theirs.patch.values, atol=1e-3)
    assert np.array_equal(ours.target, theirs.target)


@pytest.mark.parametrize("kind", ["degrees", "feet", "rotated", "oblong"])
def test_other_crss_and_grids(trained, aerial, clean, tmp_path, kind):
    values, transform, expected = clean
    crs = {"degrees": "EPSG:4326", "feet": "EPSG:2264"}.get(kind, CRS)
    bounds = rasterio.transform.array_bounds(240, 250, transform)
    grid, width, height = rasterio.warp.calculate_default_transform(CRS, crs, 250, 240, *bounds)
    if kind == "rotated":
        grid, width, height = grid @ Affine.translation(60, -70) @ Affine.rotation(25), 340, 340
    elif kind == "oblong":
        grid, height = grid @ Affine.scale(1, 0.5), 2 * height
    warped = np.zeros((3, height, width), "uint8")
    rasterio.warp.reproject(
        values.copy(), warped, transform, src_crs=CRS, dst_transform=grid, dst_crs=crs
    )
    path = write_raster(tmp_path / "a.tif", warped, transform=grid, crs=crs, nodata=0)
    assert np.array_equal(map_of(trained, path, tmp_path) > 0, warped.any(0))
    assert (on_grid(tmp_path / "map.tif", transform, expected.shape) == expected).mean() > 0.94
    usual = write_raster(tmp_path / "usual.tif", values, transform=transform)
    alone, both = (
        Division(own, aerial.labels, holdout=0, resolution=0.5).pixels
        for own in (usual, [usual, path])
    )
    assert both == pytest.approx({name: 2 * count for name, count in alone.items()}, rel=0.15)


@pytest.mark.parametrize("kind", ["nodata", "nan", "infinite", "fill", "alpha", "mask", "by band"])
def test_every_kind_of_empty_pixel(trained, clean, tmp_path, kind):
    values, transform, _ = clean
    valid = np.zeros(values.shape[1:], bool)
    valid[100:150, 30:90] = True  # 5% of it

    def written(name, fill, dtype, **profile):
        filled = np.where(valid, values.astype(dtype), np.asarray(fill, dtype).reshape(-1, 1, 1))
        return write_raster(tmp_path / name, filled, transform=transform, **profile)

    expected = map_of(trained, written("plain.tif", 0, "uint8", nodata=0), tmp_path)
    fills = {"nodata": -7, "nan": np.nan, "infinite": [np.inf, -np.inf, 1], "fill": -9999}
    path = written("a.tif", fills.get(kind, 99), "float32", nodata=-7 if kind == "nodata" else None)
    if kind == "alpha":
        opaque = np.r_[values, 255 * valid[None].astype("uint8")]
        write_raster(path, opaque, transform=transform, photometric="rgb", alpha="yes")
    elif kind == "mask":
        with rasterio.open(path, "r+") as target:
            target.write_mask(valid)
    elif kind == "by band":
        written("a.tif", [-1, -2, -3], "int16")
        path = tmp_path / "a.vrt"
        gdal.BuildVRT(path, [tmp_path / "a.tif"], srcNodata="-1 -2 -3").FlushCache()
    assert np.array_equal(map_of(trained, path, tmp_path), expected)
    assert np.array_equal(expected > 0, valid)


def test_other_units_are_refused_until_the_user_rescales(trained, clean, tmp_path):
    values, transform, expected = clean
    path = write_raster(tmp_path / "a.tif", values / np.float32(255), transform=transform)
    with pytest.raises(InputError, match=r"other units.*perhaps by 255 \(--scale\)"):
        map_of(trained, path, tmp_path)
    assert (map_of(trained, path, tmp_path, scale=255) == expected).mean() > 0.999


def test_bands_are_never_cut_but_can_be_chosen(trained, clean, tmp_path):
    values, transform, expected = clean
    path = write_raster(tmp_path / "a.tif", values[[2, 1, 0, 1, 1]], transform=transform)
    arguments = ("predict", trained.path, "--image", path, "--output", tmp_path / "map.tif")
    with pytest.raises(InputError, match=r"has 5 band.*\(--bands\)"):
        map_of(trained, path, tmp_path)
    assert run_json(*arguments, "--bands", "3,2", "1")[0].returncode == 0
    assert np.array_equal(read(tmp_path / "map.tif"), expected)


def test_a_long_narrow_image(trained, aerial, tmp_path):
    values = np.tile(aerial.landscape.values[:, :100, :448], 16)[..., :7000]
    path = write_raster(tmp_path / "a.tif", values, transform=aerial.landscape.transform)
    assert (
        map_of(trained, path, tmp_path) == np.tile(aerial.codes[:100, :448], 16)[:, :7000]
    ).mean() > 0.9


def learnt_map(folder, values, land, labels, **options):
    image = write_raster(folder / "a.tif", values, transform=land.transform)
    labels.to_file(folder / "labels.gpkg")
    model = Model(folder / "model")
    model.add("a", image, folder / "labels.gpkg", **options)
    return map_of(model, image, folder)


@pytest.mark.usefixtures("short_search")
@pytest.mark.parametrize(
    "change",
    [
        lambda v: (v * 200.0).astype("uint16"),
        lambda v: (v * 50.0 - 6000).astype("int16"),
        lambda v: np.r_[v / np.float32(255), np.full_like(v[:1], 3, "float32")],
        lambda v: 10 * np.log10(v[:1] / np.float32(255) + np.float32(0.01)),
        lambda v: np.tile(v, (67, 1, 1))[:200],
    ],
    ids=["uint16", "negative", "reflectance and a constant band", "one band in dB", "200 bands"],
)
def test_any_values_and_bands_are_learnt(tmp_path, change):
    land = generate(AERIAL, "uint8", (120, 130), parcel=30)
    codes = {"crops": 0, "forest": 101, "grassland": 401, "water": 1200}
    labels = land.labels(4).replace(codes)
    mapped = learnt_map(tmp_path, change(land.values), land, labels)
    assert (mapped == np.take(list(codes.values()), land.truth)).mean() > 0.85


@pytest.mark.usefixtures("short_search")
def test_three_hundred_classes(tmp_path):
    truth = np.arange(300, dtype="uint16").reshape(15, 20).repeat(12, 0).repeat(12, 1)
    colours = np.random.default_rng(0).integers(0, 255, (3, 300), dtype="uint8")
    model, grid = Model(tmp_path / "model"), Affine(1, 0, 700_000, 0, -1, 3_960_000)
    image = write_raster(tmp_path / "a.tif", colours[:, truth], transform=grid)
    model.add("a", image, write_raster(tmp_path / "l.tif", truth, transform=grid))
    assert (map_of(model, image, tmp_path) == truth)[6::12, 6::12].mean() > 0.8


@pytest.mark.parametrize("strategy", ["dilrs", "finetune"])
def test_networks_learn_the_same_from_awkward_files(tmp_path, strategy):
    land = generate(AERIAL, "uint8", (90, 100), parcel=25)
    values, labels = land.values.astype("float32"), land.labels(3)
    values[:, :9] = np.nan
    options = {"strategy": strategy, "preset": "quick", "set": BRIEF["segment"], "device": "cpu"}
    expected = learnt_map(tmp_path / "clean", values, land, labels, **options)
    awkward = labels.assign(cover=labels["cover"].str.upper() + " ").to_crs(4326)
    flipped = replace(land, transform=land.transform @ Affine(1, 0, 0, 0, -1, 90))
    values = np.nan_to_num(values, nan=-9999)[:, ::-1].astype("int16")
    mapped = learnt_map(tmp_path / "地图 [2]", values, flipped, awkward, **options)
    assert (mapped[::-1] == expected).mean() > 0.97


def test_far_apart_labels_on_a_huge_sparse_mosaic_read_only_their_tiles(tmp_path):
    pieces, shapes = [], []
    for index, (name, cover) in enumerate(list(AERIAL.items())[:2]):
        corner = 650_000 + 99_900 * index, 3_990_000 - 99_900 * index
        land = generate({name: cover}, "uint8", (100, 100), corner=corner)
        pieces.append(land.write(tmp_path / f"{name}.tif", nodata=0))
        shapes.append(shapely.Point(land.transform @ (50, 50)).buffer(9))
    gdal.BuildVRT(tmp_path / "all.vrt", pieces).FlushCache()
    geopandas.GeoDataFrame({"c": ["a", "b"]}, geometry=shapes, crs=CRS).to_file(tmp_path / "l.gpkg")
    survey = Division(tmp_path / "all.vrt", tmp_path / "l.gpkg").prepared.survey
    assert survey.images()[0].grid.box.shape == (100_000, 100_000)
    assert len(survey.places) == 2
