import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from helpers import map_of, read
from landlore import InputError, LandloreWarning
from landlore.data.grid import TILE, Box
from landlore.mapping import blocks
from landlore.mapping.geotiff import pixel_type
from landlore.mapping.windows import BLEND, STRIDE, windows_over
from landlore.networks.cache import TensorCache
from landscapes import write_raster


@pytest.fixture
def uncached(monkeypatch):
    """So that equal maps are computed twice, not remembered."""
    monkeypatch.setattr(TensorCache, "get", lambda *_: None)


@given(st.integers(1, 1500), st.integers(1, 1500), st.data())
def test_a_part_has_exactly_the_windows_of_the_whole_that_touch_it(height, width, data):
    whole = Box(0, 0, height, width)
    top, left = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    part = Box(
        top, left, *(data.draw(st.integers(*r)) for r in ((top + 1, height), (left + 1, width)))
    )
    windows = windows_over(whole, whole)
    assert windows_over(part, whole) == [window for window in windows if window.clip(part).area]
    covered = np.zeros(whole.shape, dtype=bool)
    for window in windows:
        assert window.shape == (min(height, TILE), min(width, TILE))
        covered[window.within(whole)] = True
    assert covered.all()


def test_neighbouring_windows_fade_into_each_other():
    assert np.allclose(BLEND[128, STRIDE:] + BLEND[128, : TILE - STRIDE], 1)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([1, 2], ("uint8", 0)),
        ([0, 1], ("uint8", 255)),
        ([0, 255], ("uint8", 254)),
        (range(256), ("uint16", 65535)),
        ([101, 1200], ("uint16", 0)),
        ([-1, 3], ("int16", -32768)),
        ([1, 70_000], ("int32", -(2**31))),
    ],
)
def test_maps_take_the_smallest_type_that_leaves_a_nodata(codes, expected):
    assert pixel_type(list(codes)) == expected


def test_a_map_is_a_styled_geotiff_on_the_inputs_grid(trained, aerial, tmp_path):
    values = aerial.landscape.values.copy()
    values[:, 100:140, 200:300] = 0
    image = write_raster(tmp_path / "a.tif", values, transform=aerial.landscape.transform, nodata=0)
    result = trained.predict(image=image, output=tmp_path / "map.tif")
    assert [(f["file"], f["domain"]) for f in result["files"]] == [
        (str(tmp_path / "map.tif"), "aerial")
    ]
    assert result["classes"] == {"1": "crops", "2": "forest", "3": "grassland", "4": "water"}
    with rasterio.open(tmp_path / "map.tif") as mapped, rasterio.open(image) as source:
        assert (mapped.crs, mapped.transform) == (source.crs, source.transform)
        assert (mapped.block_shapes, mapped.compression.name) == ([(256, 256)], "deflate")
        assert mapped.overviews(1)
        assert (
            "#" + bytes(mapped.colormap(1)[4][:3]).hex() == result["legends"]["aerial"][3]["colour"]
        )
        classes = mapped.read(1, masked=True)
    assert np.array_equal(classes.mask, ~values.any(0))
    assert (classes == aerial.codes).mean() > 0.9
    assert not list(tmp_path.glob(".*"))


@pytest.mark.usefixtures("uncached")
@pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")
@pytest.mark.parametrize("zoom", [1, 0.6, 1.7])
def test_a_part_equals_the_same_part_of_the_whole(trained, aerial, tmp_path, monkeypatch, zoom):
    transform = aerial.landscape.transform @ Affine.scale(zoom)
    image = aerial.landscape.write(tmp_path / "a.tif", transform=transform)
    whole = map_of(trained, image, tmp_path)
    monkeypatch.setattr(blocks, "BLOCK_SIDES", (STRIDE,))
    west, north = transform @ (201, 37)
    east, south = transform @ (333, 290)
    part = map_of(trained, image, tmp_path, bounds=(west, south, east, north))
    assert np.array_equal(part, whole[37:290, 201:333])
    with rasterio.open(tmp_path / "map.tif") as mapped:
        assert mapped.bounds == pytest.approx((west, south, east, north))


def test_windows_leave_no_seams(trained, aerial, tmp_path):
    mapped = map_of(trained, aerial.image, tmp_path)
    changes = (mapped[:, 1:] != mapped[:, :-1]).mean(0)
    window_edges = np.array([224, 244, 256, 480]) - 1
    assert changes[window_edges].max() <= np.delete(changes, window_edges).max()


def test_finer_imagery_is_resampled_to_the_domain(trained, aerial, tmp_path):
    values = aerial.landscape.values.repeat(3, axis=1).repeat(3, axis=2)
    values[:, :10, :20] = 0
    transform = aerial.landscape.transform @ Affine.scale(1 / 3)
    fine = write_raster(tmp_path / "fine.tif", values, transform=transform, nodata=0)
    with pytest.warns(LandloreWarning, match="resampled to the domain's 0.5 m"):
        mapped = map_of(trained, fine, tmp_path)
    assert np.array_equal(mapped == 0, ~values.any(0))
    assert (mapped[1::3, 1::3] == map_of(trained, aerial.image, tmp_path)).mean() > 0.99


def test_a_folder_of_small_plain_tiles(trained, aerial, tmp_path):
    for name, width in (("a", 7), ("b", 120)):
        values = aerial.landscape.values[:, :100, :width]
        write_raster(tmp_path / "tiles" / f"{name}.png", values, crs=None)
    trained.predict(image=tmp_path / "tiles", output=tmp_path / "maps")
    assert read(tmp_path / "maps" / "a.tif").shape == (100, 7)
    assert (read(tmp_path / "maps" / "b.tif") == aerial.codes[:100, :120]).mean() > 0.85


def test_outputs_replace_nothing_unasked_and_never_an_input(trained, aerial, tmp_path):
    (tmp_path / "map.tif").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        trained.predict(image=aerial.image, output=tmp_path / "map.tif")
    with pytest.raises(InputError, match="is also an input"):
        trained.predict(image=aerial.image.parent, output=aerial.image.parent, overwrite=True)
    assert (tmp_path / "map.tif").read_text() == "mine"


def test_imagery_that_does_not_fit_is_refused(trained, aerial, radar, tmp_path):
    values, transform = aerial.landscape.values, aerial.landscape.transform
    reflectance = write_raster(tmp_path / "r.tif", values / np.float32(255), transform=transform)
    coarse = write_raster(tmp_path / "c.tif", values, transform=transform @ Affine.scale(60))
    for image, options, message in (
        (radar.image, {}, r"has 2 band\(s\), but the domain 'aerial' has 3"),
        (reflectance, {}, "in other units"),
        (coarse, {}, "32 times as large"),
        (aerial.image, {"bounds": (0, 0, 5, 5)}, "bounds lie outside"),
        (aerial.image, {"domain": "x"}, "no domain 'x'. Choose one of 'aerial'"),
    ):
        with pytest.raises(InputError, match=message):
            map_of(trained, image, tmp_path, **options)
    assert not (tmp_path / "map.tif").exists()


def test_the_source_of_a_vrt_is_an_input_too(trained, aerial, tmp_path):
    rasterio.shutil.copy(aerial.landscape.write(tmp_path / "a.tif"), tmp_path / "a.vrt", "VRT")
    with pytest.raises(InputError, match="is also an input"):
        trained.predict(image=tmp_path / "a.vrt", output=tmp_path, overwrite=True)


@pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")
def test_a_crs_that_geotiff_cannot_hold_stays_with_the_map(trained, aerial, tmp_path):
    image = aerial.landscape.write(tmp_path / "a.tif", crs="+proj=eqearth +lon_0=10")
    map_of(trained, image, tmp_path)
    with rasterio.open(tmp_path / "map.tif") as mapped:
        assert "eqearth" in mapped.crs.to_proj4()
    assert not list(tmp_path.glob(".*"))
