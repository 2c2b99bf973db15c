"""Products, masks, offsets, mosaics, and the same labels in the next year."""

import csv
import shutil

import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine

import landlore
from helpers import Division, map_of, read
from landlore import InputError, LandloreWarning, Model, tables
from landlore.data.grid import Grid
from landlore.data.ground import Ground
from landlore.mapping.areas import areas_by_value
from landlore.store import Store
from landscapes import CRS, write_raster
from products import CLOUD, province, write_dem, write_tile, write_year

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    folder, land = tmp_path_factory.mktemp("province"), province()
    tiles, model = write_year(folder / "2021", land, 2021), Model(folder / "model")
    land.labels(radius=5).to_file(folder / "labels.gpkg")
    with pytest.warns(LandloreWarning, match=r"Masks leave out [\d.,]+ (ha|m²) of the labels"):
        model.add(
            "province", folder / "2021", folder / "labels.gpkg", extra=write_dem(folder / "dem.tif")
        )
    return model, land, tiles, folder


def test_a_products_bands_and_mask_are_found_from_their_names(year):
    west, east = landlore.describe(year[3] / "2021")["images"]
    assert west["bands"] == ["B02 blue", "B03 green", "B04 red", "B08 nir", "B11 swir1"]
    assert west["files"][0].endswith("B02_10m.jp2")
    assert west["mask"].endswith("SCL_20m.jp2")
    assert (west["true_colour"], west["crs"], east["crs"]) == ([2, 1, 0], CRS, "EPSG:32618")
    assert landlore.describe(west["path"], mask="none")["images"][0]["mask"] is None


def test_landsat_scenes_in_one_folder_are_told_apart_and_masked(tmp_path):
    quality, grid = np.full((8, 8), 21824, "uint16"), Affine(30, 0, 0, 0, -30, 0)
    quality[0, :4] = 1, 22280, 23888, 21952  # fill, cloud, shadow, clear water
    for scene in ("LC08_L2SP_016035_20210612_02_T1", "LT05_L2SP_016035_19990612_02_T1"):
        for band in ("SR_B2", "SR_B3", "SR_B4", "B8", "QA_RADSAT", "QA_PIXEL"):
            write_raster(tmp_path / f"{scene}_{band}.TIF", quality, transform=grid, driver="GTiff")
    new, old = landlore.describe(tmp_path)["images"]
    assert new["bands"] == ["B2 blue", "B3 green", "B4 red"]
    assert old["bands"] == ["B2 green", "B3 red", "B4 nir"]
    labels = write_raster(tmp_path / "l" / "l.tif", np.eye(8, dtype="uint8"), transform=grid)
    assert Division(new["path"], labels, holdout=0).pixels == {"0": 54, "1": 7}


def test_tiles_that_are_merely_named_like_bands_stay_images(tmp_path):
    for name in ("B1", "B2", "B3", "B04"):
        write_raster(tmp_path / f"{name}.tif", np.ones((3, 4, 4), "uint8"))
    assert len(landlore.describe(tmp_path)["images"]) == 4


def test_masked_pixels_are_neither_mapped_nor_in_the_band_statistics(year, tmp_path):
    model, land, (west, _), _ = year
    assert max(Store(model.path).read().domains[0].bands.view_high) < 2000
    with pytest.warns(LandloreWarning, match="Using the extra layer"):
        (file,) = model.predict(west, tmp_path / "map.tif")["files"]
    mapped, clear = read(tmp_path / "map.tif"), np.ones((200, 200), bool)
    clear[CLOUD] = False
    assert np.array_equal(mapped > 0, clear)
    assert (mapped == land.truth[:, :200] + 1)[clear].mean() > 0.9
    assert file["masked_area"] == pytest.approx(50 * 60 * 100, rel=0.005)
    assert "accuracy" not in file


def test_any_raster_or_polygons_can_be_the_mask(trained, aerial, tmp_path):
    codes, grid = np.zeros((300, 500), "uint8"), aerial.landscape.transform
    codes[10:60, 20:90], codes[200:] = 4, 1
    raster = write_raster(tmp_path / "masks" / "aerial.tif", codes, transform=grid)
    cloud = shapely.box(*grid @ (20, 60), *grid @ (90, 10))
    geopandas.GeoSeries([cloud], crs=CRS).to_crs(4326).to_file(tmp_path / "cloud.gpkg")
    both = write_raster(
        tmp_path / "a.tif", np.r_[aerial.landscape.values, codes[None]], transform=grid
    )
    for image, options, masked in (
        (aerial.image, {"mask": raster}, codes > 0),
        (aerial.image, {"mask": raster.parent, "mask_values": "2,4"}, codes == 4),
        (aerial.image, {"mask": tmp_path / "cloud.gpkg"}, codes == 4),
        (both, {"mask_band": 4, "mask_values": [1], "bands": [1, 2, 3]}, codes == 1),
    ):
        assert np.array_equal(map_of(trained, image, tmp_path, **options) == 0, masked)
    with pytest.raises(InputError, match="is also an input"):
        trained.predict(aerial.image, raster, mask=raster, overwrite=True)


def test_a_mosaic_takes_the_first_clear_pixel_and_counts_overlaps_once(year, tmp_path):
    model, land, tiles, _ = year
    paths = {"output": tmp_path / "all.tif", "areas": tmp_path / "areas.csv"}
    (file,) = model.predict(tiles, confidence=tmp_path / "sure.tif", **paths)["files"]
    with rasterio.open(tmp_path / "all.tif") as mosaic:
        assert mosaic.crs == CRS
        mapped = mosaic.read(1, window=mosaic.window(*Grid(None, land.transform, 200, 320).bounds))
    west = map_of(model, tiles[0], tmp_path)
    assert np.array_equal(mapped[:, :200][west > 0], west[west > 0])
    assert (mapped == land.truth + 1)[CLOUD].mean() > 0.85
    assert np.array_equal(read(tmp_path / "sure.tif") == 255, read(tmp_path / "all.tif") == 0)
    assert sum(own["area"] for own in file["areas"]) == pytest.approx(2000 * 3200, rel=0.02)
    assert file["masked_area"] == 0
    with paths["areas"].open(encoding="utf-8-sig") as sheet:
        assert [row["class"] for row in csv.DictReader(sheet)] == land.names


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.05, 0, 175, 0, -0.05, 70)),
        ("EPSG:3857", Affine(4000, 0, 1e6, 0, -4000, 9e6)),
        ("EPSG:2264", Affine(30, 0, 2e6, 0, -30, 7e5)),
    ],
)
def test_areas_are_those_on_the_ground(crs, transform):
    values = np.zeros((200, 300), "int16")
    values[100:] = 1
    grid = Grid(rasterio.CRS.from_string(crs), transform, 200, 300)
    for area, rows in zip(areas_by_value(values, 2, grid), ((0, 100), (100, 200)), strict=True):
        box = shapely.box(*transform @ (0, rows[1]), *transform @ (300, rows[0]))
        outline = geopandas.GeoSeries([box.segmentize(box.length / 2000)], crs=crs).to_crs(4326)
        true = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(outline[0])[0]
        assert area == pytest.approx(abs(true), rel=1e-3)


def test_sentinel_2s_offset_is_named_and_can_be_set_or_declared(year, tmp_path):
    model, land, (west, _), folder = year
    later, usual = write_year(tmp_path, land, 2023, offset=1000)[0], map_of(model, west, tmp_path)
    with pytest.raises(InputError, match=r"baseline 04\.00.* offset of -1000"):
        map_of(model, later, tmp_path)
    with pytest.raises(InputError, match=r"1,000 above.*baseline 04\.00"):
        Model(tmp_path / "new").add("a", [west, later], folder / "labels.gpkg")
    assert np.array_equal(map_of(model, later, tmp_path, offset=-1000), usual)
    (later / "MTD_MSIL2A.xml").write_text('<BOA_ADD_OFFSET band_id="0">-1000</BOA_ADD_OFFSET>')
    assert np.array_equal(map_of(model, later, tmp_path), usual)


def test_next_years_imagery_leaks_nothing_and_changes_are_listed(year, tmp_path):
    first, land, _, folder = year
    model, labels = Model(shutil.copytree(first.path, tmp_path / "model")), folder / "labels.gpkg"
    drawn, values = geopandas.read_file(labels, fid_as_index=True), np.maximum(land.values + 15, 1)
    felled = drawn[drawn["cover"] == "forest"].iloc[:1]
    column, row = ~land.transform @ felled.centroid.iloc[0].coords[0]
    parcel = land.parcels == land.parcels[int(row), int(column)]
    values[:, parcel] = values[:, land.truth == 0][:, : parcel.sum()]
    # Clouds lie elsewhere, so last year's hold-out alone is too small.
    image = write_tile(
        tmp_path, "T17SQV_20220612T160000", values, land.transform, cloud=np.s_[:, 250:]
    )

    (file,) = model.predict(image, tmp_path / "map.tif")["files"]
    assert "Accuracy was not measured" in file["accuracy"]
    (found,) = model.review(image, labels, output=tmp_path / "review.gpkg")["review"]
    assert (found["feature"], found["label"], found["mapped"]) == (
        felled.index[0],
        "forest",
        "crops",
    )
    assert geopandas.read_file(tmp_path / "review.gpkg")["mapped"].tolist() == ["crops"]
    assert model.add("province", image, labels, extend=True, seed=5)["review"] == [found]

    store = Store(model.path)
    parts = store.read().domains[0].contributions
    for held, trained in (parts, parts[::-1]):
        ours, theirs = (
            Ground.from_tensors(store.get(own))
            for own in (held.held_ground[0], trained.trained_ground)
        )
        everywhere, grid = np.ones((200, 320), bool), Grid(None, land.transform, 200, 320)
        on = [
            own.covers(rasterio.CRS.from_string(CRS).to_wkt(), grid, everywhere)
            for own in (ours, theirs)
        ]
        assert on[0].any()
        assert not (on[0] & on[1]).any()


def test_folds_are_not_told_their_answers_by_last_years_labels(tmp_path, short_search):
    """The labels are random, so a fold can know them only from the other year."""
    land, model = province(), Model(tmp_path / "model")
    labels = land.labels(radius=5)
    labels["cover"] = np.random.default_rng(0).choice(["a", "b"], len(labels))
    labels.to_file(tmp_path / "labels.gpkg")
    for year, name in enumerate(("first", "first", "second")):
        image = write_raster(tmp_path / f"{year}.tif", land.values + year, transform=land.transform)
        result = model.add(name, image, tmp_path / "labels.gpkg", holdout=0, extend=year == 1)
        assert result["domains"][-1]["oa"] < 0.7
    assert result["domains"][-1]["borrowed_from"] == []


def test_a_table_of_areas_has_one_unit():
    areas = [{"name": "crops", "area": 47_900}, {"name": "forest", "area": 92e6}]
    rows = tables.area_table({"areas": areas, "masked_area": 0, "in_metres": True}).rows
    assert [row[1] for row in rows] == ["0.05 km²", "92.00 km²"]
