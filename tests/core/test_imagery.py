import numpy as np
import pytest
import rasterio
from affine import Affine
from osgeo import gdal
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

from landlore import InputError
from landlore.data.bands import align, measure_bands, true_colour_bands
from landlore.data.datasets import reading_session
from landlore.data.imagery import open_images
from landlore.data.units import check_units
from landlore.progress import Reporter
from landlore.requests import Reading
from landscapes import write_raster
from products import write_tile

UTM = Affine(10, 0, 700_000, 0, -10, 3_960_000)


@pytest.fixture(autouse=True)
def session():
    with reading_session():
        yield


def opened(paths, stack=False):
    return open_images(paths, Reading(stack), Reporter())[0]


def whole(path, stack=False):
    image = opened(path, stack)
    return image.read(image.working.box)


def noise(bands, dtype="uint8", side=20):
    return np.random.default_rng(0).integers(2, 250, (bands, side, side)).astype(dtype)


def named(path, names):
    write_raster(path, noise(len(names), "uint16"), transform=UTM)
    with rasterio.open(path, "r+") as target:
        target.descriptions = names
    return path


@pytest.mark.parametrize(
    ("empty", "nodata"), [(-5, -5), (-9999, None), (np.nan, None), (np.inf, None)]
)
def test_a_pixel_is_empty_if_any_band_is(tmp_path, empty, nodata):
    values = noise(5, "float32")
    values[2, 3, 4] = empty
    patch = whole(write_raster(tmp_path / "a.tif", values, transform=UTM, nodata=nodata))
    assert np.argwhere(~patch.valid).tolist() == [[3, 4]]
    assert np.isfinite(patch.values).all()


def test_a_saturated_colour_in_a_photograph_is_data(tmp_path):
    values = noise(3)
    values[0, 1, 1] = values[:, 2, 2] = 255
    patch = whole(write_raster(tmp_path / "a.tif", values, transform=UTM, nodata=255))
    assert np.argwhere(~patch.valid).tolist() == [[2, 2]]


def test_an_alpha_band_masks_but_near_infrared_tagged_alpha_is_data(tmp_path):
    values = noise(4)
    values[3, 0] = 0
    infrared = write_raster(tmp_path / "nir.tif", values, transform=UTM)
    with rasterio.open(infrared) as source:
        assert source.colorinterp[3] == ColorInterp.alpha
    assert whole(infrared).valid.all()
    assert len(whole(infrared).values) == 4

    values[3, 1:] = 255
    patch = whole(write_raster(tmp_path / "alpha.tif", values, transform=UTM))
    assert len(patch.values) == 3
    assert np.array_equal(patch.valid, values[3] > 0)


def test_a_palette_is_read_as_its_colours(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.eye(4, dtype="uint8"), transform=UTM)
    with rasterio.open(path, "r+") as target:
        target.write_colormap(1, {0: (10, 20, 30), 1: (200, 100, 0)})
    assert whole(path).values[:, 0, :2].T.tolist() == [[200, 100, 0], [10, 20, 30]]


def test_scale_and_offset_are_applied(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(1), transform=UTM)
    with rasterio.open(path, "r+") as target:
        target.scales, target.offsets = (0.5,), (-3,)
    assert np.array_equal(whole(path).values, noise(1) * 0.5 - 3)


def test_a_folder_stacks_in_natural_order_on_its_finest_grid(tmp_path):
    for band, metres in (("B10", 20), ("B2", 10), ("B1", 60)):
        values = np.full((120 // metres,) * 2, metres, dtype="uint16")
        write_raster(tmp_path / f"T_{band}.TIF", values, transform=UTM @ Affine.scale(metres / 10))
    (tmp_path / "Thumbs.db").write_text("stray")
    patch = whole(tmp_path, stack=True)
    assert patch.valid.shape == (12, 12)
    assert patch.valid.all()
    assert np.allclose(patch.values.reshape(3, -1).T, [60, 10, 20])


def test_a_vrt_whose_bands_differ_in_type_and_nodata(tmp_path):
    first, second = noise(1, "float32"), noise(1, "int16")
    first[0, 0, 0], second[0, 1, 1] = -9999, -1
    write_raster(tmp_path / "a.tif", first, transform=UTM, nodata=-9999)
    write_raster(tmp_path / "b.tif", second, transform=UTM, nodata=-1)
    gdal.UseExceptions()
    gdal.BuildVRT(tmp_path / "ab.vrt", sorted(tmp_path.glob("*.tif")), separate=True).FlushCache()
    patch = whole(tmp_path / "ab.vrt")
    assert np.argwhere(~patch.valid).tolist() == [[0, 0], [1, 1]]
    assert np.array_equal(patch.values, whole(sorted(tmp_path.glob("*.tif")), stack=True).values)


def test_files_of_different_ground_do_not_stack(tmp_path):
    write_raster(tmp_path / "a.tif", noise(1), transform=UTM)
    write_raster(tmp_path / "b.tif", noise(1), transform=UTM @ Affine.translation(500, 0))
    with pytest.raises(InputError, match="do not cover the same ground"):
        opened(tmp_path, stack=True)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:32617", UTM, (10, 10)),
        ("EPSG:2264", Affine(10, 0, 2_000_000, 0, -10, 700_000), (3.048, 3.048)),
        ("EPSG:3857", Affine(10, 0, 0, 0, -10, 8_399_738), (5.01, 5.01)),
        ("EPSG:4326", Affine(1e-4, 0, 10, 0, -1e-4, 60), (11.14, 5.58)),
    ],
)
def test_resolution_is_in_metres_of_ground(tmp_path, crs, transform, metres):
    path = write_raster(tmp_path / "a.tif", noise(1), crs=crs, transform=transform)
    assert opened(path).grid.resolution == pytest.approx(metres, rel=0.005)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["NIR", "Red", "Green", "Blue"], [1, 2, 3]),
        (["near infrared", "blue", "green", "red", "red edge"], [3, 2, 1]),
        (["B08", "B04", "B03", "B02"], [1, 2, 3]),
        (["B1", "B2", "B3", "B4", "B5", "B7"], [2, 1, 0]),
        ([""] * 13, [3, 2, 1]),
        (["VV", "VH"], [0, 1, 1]),
    ],
)
def test_true_colour_bands(tmp_path, names, expected):
    assert true_colour_bands(opened(named(tmp_path / "a.tif", names))) == expected


def test_named_bands_are_matched_by_name_and_never_guessed(tmp_path):
    image = opened(named(tmp_path / "a.tif", ["nir", "Red"]))
    swapped = align(image, ["red", "NIR"], None, "the domain")
    assert np.array_equal(swapped.read(image.grid.box).values, noise(2)[::-1])
    with pytest.raises(InputError, match="are not those of the domain"):
        align(image, ["red", "swir"], None, "the domain")
    with pytest.raises(InputError, match="are not those of the domain"):
        align(image, ["green", "blue"], None, "the domain")
    with pytest.raises(InputError, match=r"such as 2 \(--bands\)"):
        align(image, ["B04 red"], None, "the domain")
    with pytest.raises(InputError, match=r"has 2 band\(s\), but the domain has 3"):
        align(image, [None] * 3, None, "the domain")


def test_missing_foreign_and_truncated_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.tif' does not exist"):
        opened(tmp_path / "none.tif")
    with pytest.raises(InputError, match="holds no rasters"):
        opened(tmp_path)
    (tmp_path / "text.tif").write_text("no raster")
    with pytest.raises(InputError, match=r"text\.tif' is not a raster"):
        opened(tmp_path / "text.tif")
    cut = write_raster(tmp_path / "cut.tif", noise(3, side=200), transform=UTM)
    cut.write_bytes(cut.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.tif' cannot be read"):
        opened(cut)


def test_near_infrared_tagged_alpha_survives_warping_in_a_stack(tmp_path):
    write_raster(tmp_path / "a.tif", noise(4, side=10), transform=UTM @ Affine.scale(2))
    write_raster(tmp_path / "b.tif", noise(1, "float32"), transform=UTM)
    patch = whole(tmp_path, stack=True)
    assert patch.values.shape == (5, 20, 20)
    assert patch.valid.all()


def test_a_blank_tile_has_as_many_bands_as_its_fellows(tmp_path):
    blank = opened(write_raster(tmp_path / "a.tif", noise(4) * 0, transform=UTM))
    assert [len(align(blank, [None] * n, None, "").order) for n in (3, 4)] == [3, 4]


def test_resampling_ignores_undeclared_empty_pixels_and_pyramids(tmp_path):
    values = noise(1, "float32", 512)
    values[:, ::3, ::3], values[:, 1::3, 1::3] = np.nan, -3.4e38
    path = write_raster(tmp_path / "a.tif", values, transform=UTM)

    def coarse():
        with reading_session():
            image = align(opened(path), [None], 40, "")
            return image.read(image.working.box)

    before = coarse()
    assert before.valid.all()
    assert before.values[0, 0, 0] == pytest.approx(values[0, :4, :4][values[0, :4, :4] > 0].mean())
    with rasterio.open(path, "r+") as target:
        target.build_overviews([2, 4])
    assert np.array_equal(coarse().values, before.values)


def test_sentinel_band_files_are_named_without_their_resolution(tmp_path):
    for band in ("B02", "B03"):
        write_raster(tmp_path / f"T32_{band}_10m.tif", noise(1), transform=UTM)
    assert opened(tmp_path, stack=True).band_names == ["B02", "B03"]


def test_an_image_placed_by_control_points_is_refused(tmp_path):
    points = [GroundControlPoint(y, x, *(UTM @ (x, y))) for y, x in ((0, 0), (0, 9), (9, 0))]
    with pytest.raises(InputError, match="control points"):
        opened(write_raster(tmp_path / "a.tif", noise(1), gcps=points))


def test_a_dark_tile_among_others_is_not_in_other_units(tmp_path):
    for name, scale in (*((f"land {n}", 1) for n in range(9)), ("water", 0.005)):
        write_raster(tmp_path / f"{name}.tif", noise(1, "float32") * scale, transform=UTM)
    images = open_images(tmp_path, Reading(), Reporter())
    bands = measure_bands(images[0], noise(1, "float32").reshape(1, -1), None)
    check_units(images, bands, "the domain")
    for few in (images[-1:], images[-2:]):
        with pytest.raises(InputError, match="other units"):
            check_units(few, bands, "the domain")


def test_stacked_files_are_named_by_what_differs(tmp_path):
    for band in ("blue", "red"):
        write_raster(tmp_path / f"{band}_2023.tif", noise(1), transform=UTM)
    assert opened(tmp_path, stack=True).band_names == ["blue", "red"]


def test_a_wrapped_band_keeps_its_products_mask_and_offset(tmp_path):
    product = write_tile(tmp_path, "T17SQV_20230612T160000", noise(5, "uint16") + 1000, UTM)
    (product / "MTD_MSIL2A.xml").write_text('<BOA_ADD_OFFSET band_id="0">-1000</BOA_ADD_OFFSET>')
    first, *others = sorted(product.rglob("*_B0?_10m.jp2"))
    wrapped = tmp_path / f"{first.stem}.vrt"
    gdal.Translate(wrapped, first, format="VRT", noData=0).FlushCache()
    (image,) = open_images([wrapped, *others], Reading(stack=True, scale=0.0001), Reporter())
    assert image.mask
    assert np.allclose(image.read(image.grid.box).values, noise(5)[:4] / 10_000, atol=1e-6)
