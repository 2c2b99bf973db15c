import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine

from helpers import Division
from landlore import InputError
from landlore.colours import assign_colours
from landscapes import CRS, write_raster

WEST, NORTH = 700_000, 3_960_000
GRID = Affine(1, 0, WEST, 0, -1, NORTH)


def square(row, column, side):
    return shapely.box(WEST + column, NORTH - row - side, WEST + column + side, NORTH - row)


def point(row, column):
    return shapely.Point(WEST + column + 0.5, NORTH - row - 0.5)


@pytest.fixture
def image(tmp_path):
    values = np.arange(1, 300 * 300 + 1, dtype="float32").reshape(300, 300)
    values[290:] = np.nan
    return write_raster(tmp_path / "image.tif", values, transform=GRID)


@pytest.fixture
def divide(tmp_path, image):
    def divide(features, file="labels.gpkg", crs=CRS, **options):
        values, shapes = zip(*features, strict=True)
        frame = geopandas.GeoDataFrame({"cover": values}, geometry=list(shapes), crs=CRS)
        frame.to_crs(crs).to_file(tmp_path / file)
        return Division(image, tmp_path / file, holdout=0, **options)

    return divide


TWO = [("a", square(10, 10, 10)), ("b", square(250, 250, 12))]


@pytest.mark.parametrize(
    ("file", "crs"),
    [("données 地图, [1].gpkg", CRS), ("a.shp", "EPSG:2264"), ("a.geojson", "EPSG:4326")],
)
def test_formats_and_crss_give_the_same_pixels(divide, file, crs):
    division = divide(TWO, file, crs)
    assert division.pixels == {"a": 100, "b": 144}
    assert sorted(division.trained_values()) == sorted(divide(TWO).trained_values())


def test_lines_points_and_polygons_smaller_than_a_pixel(divide):
    line = shapely.LineString([point(5, 240), point(5, 269)])
    features = [("line", line), ("point", point(256, 256)), ("speck", square(9.1, 9.1, 0.2))]
    assert divide(features).pixels == {"line": 30, "point": 1, "speck": 1}


def test_contested_and_empty_pixels_take_no_part(divide):
    features = [("a", square(0, 0, 10)), ("b", square(5, 5, 10)), ("c", square(285, 0, 10))]
    assert divide(features).pixels == {"a": 75, "b": 75, "c": 50}


def test_unusable_features_are_counted(divide):
    bow_tie = shapely.Polygon([point(*at) for at in ((50, 50), (70, 70), (70, 50), (50, 70))])
    extra = [(None, square(30, 30, 5)), (" ", square(40, 30, 5)), ("a", None)]
    division = divide([*TWO, *extra, ("a", square(900, 900, 5)), ("c", bow_tie)])
    assert division.pixels["a"] == 100
    assert division.pixels["c"] == pytest.approx(200, abs=25)
    for count, why in ((2, "with no class"), (1, "with no geometry"), (1, "outside the imagery")):
        assert any(f"{count} feature" in w and why in w for w in division.warnings.split("Skipped"))


def test_names_match_whatever_their_case_and_spaces(divide):
    spellings = ["Water", "water ", "WATER", "Water", "Forêt"]
    division = divide([(name, square(0, 20 * i, 5)) for i, name in enumerate(spellings)])
    assert division.pixels == {"Forêt": 25, "Water": 100}


@pytest.mark.parametrize("values", [(0, 1200), (0.0, 1200.0), ("0", "1200.0")])
def test_numbers_keep_their_codes(divide, values):
    division = divide(zip(values, (square(0, 0, 5), square(20, 0, 5)), strict=True))
    assert [known.code for known in division.domain.classes] == [0, 1200]


def test_class_names_name_merge_and_omit(divide, tmp_path):
    (tmp_path / "c.json").write_text('{"1": "forêt", "2": "Forêt", "4": "sea"}', "utf-8-sig")
    features = [(value, square(0, 20 * value, 5)) for value in (1, 2, 3, 4)]
    assert divide(features, classes=tmp_path / "c.json").pixels == {"forêt": 50, "sea": 25}


def test_a_label_raster_on_another_grid(tmp_path, image):
    values = np.array([[0, 7], [255, 7]], dtype="uint8")
    transform = GRID @ Affine.translation(250, 100) @ Affine.scale(5)
    labels = write_raster(tmp_path / "labels.tif", values, transform=transform, nodata=255)
    assert Division(image, labels, holdout=0).pixels == {"0": 25, "7": 50}


def test_a_label_raster_without_nodata_labels_nothing_beyond_its_edge(tmp_path, image):
    labels = write_raster(tmp_path / "l.tif", np.eye(2, dtype="uint8"), transform=GRID)
    assert Division(image, labels, holdout=0).pixels == {"0": 2, "1": 2}


def test_masks_pair_with_images_by_name(tmp_path):
    for index, stem in enumerate("abc"):
        write_raster(
            tmp_path / "images" / f"{stem}.png", np.full((3, 9, 9), index, "uint8"), crs=None
        )
    for stem in "ac":
        write_raster(tmp_path / "masks" / f"{stem}.png", np.eye(9, dtype="uint8") * 255, crs=None)
    division = Division(tmp_path / "images", tmp_path / "masks", holdout=0)
    assert division.pixels == {"0": 144, "255": 18}
    assert set(division.trained_values()) == {0, 2}
    assert "Skipped 1 of 3 images" in division.warnings


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        (TWO[:1], {}, "only one class on the imagery, 'a'"),
        ([(n, square(900, 900, 5)) for n in "ab"], {}, "No label of .* lies on imagery"),
        (TWO, {"field": "kind"}, "no field 'kind'.*: cover"),
        (TWO, {"layer": "roads"}, "no layer 'roads'.*: labels"),
        ([(0.5, square(0, 0, 5)), (1, square(9, 9, 5))], {}, "fractions such as 0.5"),
        ([(i, point(i, i)) for i in range(40)], {}, "like an identifier"),
        (TWO, {"classes": "none.json"}, "none.json' cannot be read"),
        (TWO, {"rgb": (1, 2, 3)}, "three numbers from 1 to 1"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(divide, features, options, message):
    with pytest.raises(InputError, match=message):
        divide(features, **options)


def test_labels_and_imagery_need_a_crs_both_or_neither(tmp_path, image):
    bare = write_raster(tmp_path / "bare.tif", np.eye(9, dtype="uint8"), transform=GRID, crs=None)
    with pytest.raises(InputError, match=r"bare\.tif' has no CRS"):
        Division(image, bare)
    other = write_raster(tmp_path / "o.tif", np.ones((20, 20), "uint8"), transform=GRID, crs=None)
    assert Division(other, bare).pixels == {"0": 72, "1": 9}


def test_classes_share_a_colour_by_name_and_differ_within_a_domain():
    first = assign_colours({}, ["Water", "lake", "x"])
    second = assign_colours(first, [" WATER", "x", "y"])
    assert len(set(first.values())) == 3
    assert second.items() >= first.items()
    assert second["y"] not in (second["water"], second["x"])
    red, _, blue = bytes.fromhex(first["water"][1:])
    assert blue > 2 * red


def test_a_worldwide_label_raster_covers_the_whole_image(tmp_path):
    coarse = GRID @ Affine.scale(1000)
    image = write_raster(tmp_path / "a.tif", np.ones((200, 200), "uint8"), transform=coarse)
    world = (np.indices((180, 360)).sum(0) % 2).astype("uint8")
    degrees = Affine(1, 0, -180, 0, -1, 90)
    labels = write_raster(tmp_path / "world.tif", world, crs="EPSG:4326", transform=degrees)
    assert sum(Division(image, labels, holdout=0).pixels.values()) == 200 * 200


def test_names_are_never_matched_to_numbered_classes(divide, tmp_path):
    divide(TWO, "named.gpkg")
    with pytest.raises(InputError, match=r"\(a, b\) are not the domain's \(1, 2\)"):
        divide(
            [(1, square(99, 99, 5)), (2, square(150, 0, 5))], test_labels=tmp_path / "named.gpkg"
        )


def test_a_local_crs_and_a_wrong_encoding_are_named(divide, tmp_path, image):
    local = 'LOCAL_CS["site",UNIT["metre",1]]'
    labels = write_raster(tmp_path / "l.tif", np.eye(2, dtype="uint8"), transform=GRID, crs=local)
    with pytest.raises(InputError, match=r"l\.tif' has no CRS that relates"):
        Division(image, labels)
    frame = geopandas.GeoDataFrame({"cover": ["forêt"]}, geometry=[point(1, 1)], crs=CRS)
    frame.to_file(tmp_path / "a.shp", encoding="latin1")
    (tmp_path / "a.cpg").write_text("UTF-8")
    with pytest.raises(InputError, match="encoding"):
        Division(image, tmp_path / "a.shp")
