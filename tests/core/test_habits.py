"""New imagery is read as its domain's was, and never as another domain's."""

import numpy as np
import pytest
import rasterio

from helpers import map_of
from landlore import InputError, LandloreWarning, Model
from landscapes import AERIAL, generate, write_raster

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")

LAND = generate(AERIAL, "uint16", (100, 110), parcel=25)
CLOUDS = (np.arange(110) < 20) * np.ones((1, 100, 1), "uint16")


@pytest.fixture
def write(tmp_path, short_search):
    LAND.labels(3).to_file(tmp_path / "labels.gpkg")

    def write(name, values, names=None, **profile):
        path = write_raster(tmp_path / f"{name}.tif", values, transform=LAND.transform, **profile)
        with rasterio.open(path, "r+") as target:
            target.descriptions = names or target.descriptions
        return path

    return write


def test_a_choice_of_bands_and_a_mask_band_outlive_extending_and_export(write, tmp_path):
    model, values = Model(tmp_path / "model"), np.r_[LAND.values.clip(1), CLOUDS]
    image, labels = write("a", values, nodata=0), tmp_path / "labels.gpkg"
    model.add("a", image, labels, bands=[3, 2, 1], mask_band=4)
    model.add("a", write("b", np.r_[LAND.values + 1, CLOUDS]), labels, extend=True)
    model.export(tmp_path / "a.zip")
    mapped = map_of(Model(tmp_path / "a.zip"), image, tmp_path)
    assert np.array_equal(mapped == 0, CLOUDS[0])
    assert (mapped == LAND.truth + 1)[:, 20:].mean() > 0.85
    with pytest.raises(InputError, match="has 5 band"):
        map_of(model, write("c", values[[0, 1, 2, 3, 3]]), tmp_path)
    with pytest.warns(LandloreWarning, match="learnt with a mask"):
        map_of(model, write("d", LAND.values[::-1]), tmp_path)


def test_names_count_before_remembered_numbers_and_each_domain_reads_its_own_way(write, tmp_path):
    model, labels, names = (
        Model(tmp_path / "model"),
        tmp_path / "labels.gpkg",
        ["red", "green", "blue", "nir"],
    )
    values = np.r_[LAND.values, LAND.values[:1]]
    model.add("three", write("a", values, names), labels, bands=[1, 2, 3])
    expected = map_of(model, tmp_path / "a.tif", tmp_path)
    assert np.array_equal(map_of(model, write("b", values[::-1], names[::-1]), tmp_path), expected)
    other = write("other", (300 - values)[[1, 0, 2, 2]])
    model.add("four", other, labels)
    assert model.predict(other, tmp_path / "c.tif")["files"][0]["domain"] == "four"


def test_extra_layers_go_by_name_and_no_band_stands_in_for_them(write, tmp_path):
    model, image = Model(tmp_path / "model"), write("a", LAND.values[:1])
    dem, slope = write("dem", LAND.values[1]), write("slope", LAND.values[2])
    model.add("a", image, tmp_path / "labels.gpkg", extra=[dem, slope], bands=[1])
    expected = map_of(model, image, tmp_path)
    assert np.array_equal(map_of(model, image, tmp_path, extra=[slope, dem], bands=[1]), expected)
    with pytest.raises(InputError, match=r"\(--extra\)"):
        map_of(model, write("rgb", LAND.values), tmp_path)
    with pytest.raises(InputError, match="also an input"):
        model.predict(image, dem, overwrite=True)
    with pytest.warns(LandloreWarning, match="no data for about 50%"):
        map_of(model, image, tmp_path, extra=[write("dem", LAND.values[1, :50]), slope])
