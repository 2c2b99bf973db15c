import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.warp import calculate_default_transform, reproject
from scipy import ndimage

from helpers import Division
from landlore import InputError
from landlore.data import survey
from landlore.data.chips import pack, unpack
from landlore.data.ground import Ground
from landscapes import CRS, write_raster

SIDE = 400
GRID = Affine(1, 0, 700_000, 0, -1, 3_960_000)
NUMBERS = np.arange(SIDE * SIDE, dtype="float32").reshape(SIDE, SIDE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Each pixel holds its own number, so a test can tell where a label came from."""
    return write_raster(tmp_path_factory.mktemp("image") / "a.tif", NUMBERS, transform=GRID)


def as_mask(numbers):
    return np.isin(NUMBERS, numbers)


def patches(counts=(10, 10)):
    labels, slots = np.zeros((SIDE, SIDE), dtype="uint8"), np.ndindex(7, 7)
    for code, count in enumerate(counts, 1):
        for _, (row, column) in zip(range(count), slots, strict=False):
            labels[50 * row + 45 :, 50 * column + 45 :][:20, :20] = code
    return labels


def written(folder, labels, name="labels.tif"):
    return write_raster(folder / name, labels, transform=GRID, nodata=0)


def test_a_fifth_of_each_class_is_held_out_in_whole_areas(image, tmp_path):
    labels = patches((20, 15))
    division = Division(image, written(tmp_path, labels))
    held = as_mask(division.held_values())
    assert [np.count_nonzero(held & (labels == code)) / 400 for code in (1, 2)] == [4, 3]
    areas, count = ndimage.label(labels)
    assert set(ndimage.mean(held, areas, range(1, count + 1))) == {0, 1}
    assert np.array_equal(as_mask(division.trained_values()), (labels > 0) & ~held)


def test_a_class_with_under_five_areas_gives_up_none(image, tmp_path):
    division = Division(image, written(tmp_path, patches((4, 5))))
    assert division.pixels == {"1": 4 * 400, "2": 4 * 400}


def test_folds_keep_areas_whole_and_spread_each_class(image, tmp_path):
    labels = patches((4, 8))
    folds = np.zeros(SIDE * SIDE)
    for patch, target, fold in Division(image, written(tmp_path, labels), holdout=0).examples:
        folds[patch.values[0][target >= 0].astype(int)] = fold[target >= 0]
    areas, count = ndimage.label(labels)
    by_area = ndimage.mean(folds.reshape(SIDE, SIDE), areas, range(1, count + 1))
    assert sorted(by_area[:4]) == [0, 1, 2, 3]
    assert sorted(by_area[4:]) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_how_polygons_were_saved_has_no_say(image, tmp_path):
    corners = [(700_010 + 60 * x, 3_959_700 + 60 * y) for x, y in np.ndindex(4, 4)]
    whole = [(i % 2, shapely.box(x, y, x + 20, y + 20)) for i, (x, y) in enumerate(corners)]
    halves = [
        (i % 2, shapely.box(x + shift, y, x + shift + 10, y + 20))
        for i, (x, y) in enumerate(corners)
        for shift in (0, 10)
    ]
    merged = [(c, shapely.MultiPolygon([s for code, s in whole if code == c])) for c in (0, 1)]
    held = []
    for index, features in enumerate((whole, halves[::-1], merged)):
        path = tmp_path / f"{index}.gpkg"
        geopandas.GeoDataFrame(features, columns=["cover", "geometry"], crs=CRS).to_file(path)
        held.append(set(Division(image, path).held_values()))
    assert held[0]
    assert held[0] == held[1] == held[2]


@settings(max_examples=12)
@given(seed=st.integers(0, 1000), cover=st.floats(0.05, 1))
def test_training_labels_never_touch_the_holdout(image, tmp_path_factory, seed, cover):
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.random((2, SIDE, SIDE)), (0, 8, 8))
    labels = (1 + (fields[0] > 0.5)) * (fields[1] <= np.quantile(fields[1], cover))
    path = written(tmp_path_factory.mktemp("labels"), labels.astype("uint8"))
    division = Division(image, path, seed=seed)
    held, trained = as_mask(division.held_values()), as_mask(division.trained_values())
    assert 0.1 < held.sum() / np.count_nonzero(labels) < 0.3
    assert not (ndimage.binary_dilation(held, np.ones((7, 7))) & trained).any()
    assert trained.sum() == sum(division.pixels.values())


def test_two_dates_of_one_place_hold_out_the_same_ground(image, tmp_path):
    shifted = GRID @ Affine.translation(13, 7)
    later = write_raster(tmp_path / "later.tif", NUMBERS[7:, 13:], transform=shifted)
    division = Division([image, later], written(tmp_path, patches()))
    assert len(division.held_values()) == 2 * 4 * 400
    assert not set(division.held_values()) & set(division.trained_values())


def test_held_ground_is_never_trained_on_again_in_any_crs(image, tmp_path):
    labels = written(tmp_path, patches())
    first = Division(image, labels)
    held = [Ground.from_tensors(first.prepared.held_ground.to_tensors())]
    bounds = (700_000, 3_960_000 - SIDE, 700_000 + SIDE, 3_960_000)
    transform, width, height = calculate_default_transform(CRS, "EPSG:2264", SIDE, SIDE, *bounds)
    warped = np.zeros((height, width), dtype="float32")
    place = {"dst_transform": transform, "dst_crs": "EPSG:2264"}
    reproject(NUMBERS, warped, src_transform=GRID, src_crs=CRS, **place)
    other = write_raster(tmp_path / "other.tif", warped, transform=transform, crs="EPSG:2264")
    for share in (0, 0.2):
        second = Division(other, labels, held, holdout=share, seed=5)
        assert not set(first.held_values()) & set(second.trained_values())
        assert sum(second.pixels.values()) == pytest.approx(16 * 400, rel=0.02)


def tiles(folder, count, side=32, bands=1):
    rng = np.random.default_rng(0)
    for index in range(count):
        values = rng.random((bands, side, side), dtype="float32")
        values[0] = index
        write_raster(folder / "images" / f"{index}.tif", values, crs=None)
        write_raster(folder / "masks" / f"{index}.tif", np.tri(side, dtype="uint8"), crs=None)
    return folder / "images", folder / "masks"


def test_plain_tiles_are_held_out_whole_and_recognised_later(tmp_path):
    folders = tiles(tmp_path, 20)
    first = Division(*folders)
    assert len(set(first.held_values())) == 4
    assert set(first.trained_values()) == set(range(20)) - set(first.held_values())
    second = Division(*folders, [first.prepared.held_ground], holdout=0, seed=3)
    assert set(second.trained_values()) == set(first.trained_values())


def test_chips_are_capped_and_stored_exactly(tmp_path):
    division = Division(*tiles(tmp_path, 20, side=256, bands=20), holdout=0.5)
    packed = pack(division.chips)
    assert 10e6 < sum(tensor.nbytes for tensor in packed.values()) <= 20e6
    assert len(set(division.trained_values())) == 20 - len(division.chips)
    for stored, chip in zip(unpack(packed), division.chips, strict=True):
        assert np.array_equal(stored.patch.values, chip.patch.values)
        assert np.array_equal(stored.target, chip.target)


def test_own_test_labels_replace_the_holdout_and_are_not_trained_on(image, tmp_path):
    labels, test = patches(), patches()
    test[:, 104:] = 0
    paths = written(tmp_path, labels), written(tmp_path, test, "test.tif")
    division = Division(image, paths[0], test_labels=paths[1])
    assert np.array_equal(as_mask(division.held_values()), test > 0)
    labels[:, :108] = 0  # the test labels, and a margin beside them
    assert np.array_equal(as_mask(division.trained_values()), labels > 0)
    with pytest.raises(InputError, match="ground that is held out"):
        Division(image, paths[0], test_labels=paths[0])


def test_surplus_labels_are_thinned_without_losing_a_rare_class(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_PIXELS", 5 * 32 * 32)
    folders = tiles(tmp_path, 30)
    write_raster(folders[1] / "17.tif", np.full((32, 32), 9, dtype="uint8"), crs=None)
    division = Division(*folders, holdout=0)
    assert division.names == ["0", "1", "9"]
    assert "using 5 of its 30 labelled tiles" in division.warnings


def test_two_dates_without_a_crs_share_their_ground(tmp_path):
    plain = {"transform": GRID, "crs": None}
    dates = [write_raster(tmp_path / f"{d}.tif", NUMBERS + d / 4, **plain) for d in (0, 1)]
    division = Division(dates, write_raster(tmp_path / "l.tif", patches(), nodata=0, **plain))
    assert len(division.held_values()) == 2 * 4 * 400
    assert not set(division.held_values()) & set(division.trained_values())
