import re
import warnings
import zipfile

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from osgeo import ogr, osr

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
    frame = geopandas.GeoDataFrame({"cover": ["forxt"]}, geometry=[point(1, 1)], crs=CRS)
    frame.to_file(tmp_path / "a.shp")
    pyogrio.set_gdal_config_options({"SHAPE_ENCODING": None})  # QGIS, in other tests, sets it
    table = tmp_path / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"forxt", "forêt".encode("latin1")))
    with pytest.raises(InputError, match="encoding"):
        Division(image, tmp_path / "a.shp")


@pytest.mark.parametrize("inner", ["", "my labels/"])
def test_a_zipped_shapefile(divide, tmp_path, image, inner):
    divide(TWO, "a.shp")
    with zipfile.ZipFile(tmp_path / "données (1).zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, inner + part.name)
        archive.writestr(f"__MACOSX/{inner}._a.shp", "")
    assert Division(image, archive.filename, holdout=0).pixels == {"a": 100, "b": 144}


def test_kml_a_bare_prj_and_a_geopackage_of_several_layers(divide, tmp_path, image):
    expected, frame = divide(TWO, "a.shp").pixels, geopandas.read_file(tmp_path / "a.shp")
    (tmp_path / "a.prj").write_text(
        re.sub(r'^PROJCS\["[^"]*"', 'PROJCS["site"', (tmp_path / "a.prj").read_text())
    )
    frame.rename(columns={"cover": "Name"}).to_file(tmp_path / "a.kml", driver="KML")
    frame.to_file(tmp_path / "a.gpkg", layer="plots")
    frame[:1].to_file(tmp_path / "a.gpkg", layer="roads")
    for file, options in (
        ("a.shp", {}),
        ("a.kml", {"field": "name"}),
        ("a.gpkg", {"layer": "plots"}),
    ):
        assert Division(image, tmp_path / file, holdout=0, **options).pixels == expected
    with pytest.raises(InputError, match=r"several layers.*plots, roads"):
        Division(image, tmp_path / "a.gpkg")


def test_parts_holes_heights_curves_and_shapes_off_the_edge(tmp_path, image):
    holed, empty = square(0, 0, 10) - square(2, 2, 4), shapely.Polygon()
    x, y = WEST + 100, NORTH - 100
    shapes = {
        "parts": shapely.MultiPolygon([holed, square(20, 20, 4)]).wkt,
        "heights": shapely.force_3d(square(40, 40, 5), 12).wkt,
        "curve": f"CURVEPOLYGON(CIRCULARSTRING({x - 10} {y},{x + 10} {y},{x - 10} {y}))",
        "edge": square(200, 295, 10).wkt,
        "empty": empty.wkt,
    }
    with ogr.GetDriverByName("GPKG").CreateDataSource(tmp_path / "a.gpkg") as source:
        layer = source.CreateLayer("a", osr.SpatialReference(epsg=32617))
        layer.CreateField(ogr.FieldDefn("cover"))
        for name, text in shapes.items():
            feature = ogr.Feature(layer.GetLayerDefn())
            feature["cover"] = name
            feature.SetGeometry(ogr.CreateGeometryFromWkt(text))
            layer.CreateFeature(feature)
    division = Division(image, tmp_path / "a.gpkg", holdout=0)
    assert division.pixels == {
        "curve": pytest.approx(314, abs=6),
        "edge": 50,
        "heights": 25,
        "parts": 100,
    }
    assert "1 feature(s)" in division.warnings


def test_colour_masks_need_no_table_and_grey_ones_are_numbers(tmp_path):
    write_raster(tmp_path / "a.png", np.ones((3, 9, 9), "uint8"), crs=None)
    diagonal = np.eye(9, dtype="uint8")
    for colour, classes, expected in (
        ((0, 0, 255), None, {"#000000": 72, "#0000ff": 9}),
        ((0, 0, 255), {"#0000FF": "water", "#000000": "land"}, {"water": 9, "land": 72}),
        ((7, 7, 7), None, {"0": 72, "7": 9}),
    ):
        mask = write_raster(
            tmp_path / "m.png", np.multiply.outer(np.uint8(colour), diagonal), crs=None
        )
        assert Division(tmp_path / "a.png", mask, classes=classes, holdout=0).pixels == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_class_names_as_windows_saves_them(divide, tmp_path, encoding):
    (tmp_path / "c.json").write_bytes('{\r\n"a": "水",\r\n"b": "лес"\r\n}\r\n'.encode(encoding))
    assert divide(TWO, classes=tmp_path / "c.json").pixels == {"水": 100, "лес": 144}


def test_labels_drawn_in_qgis_over_a_plain_picture(tmp_path):
    image = write_raster(tmp_path / "a.png", np.arange(81, dtype="uint8").reshape(9, 9), crs=None)
    for sign in (1, -1):
        points = shapely.points([(1.5, sign * 0.5), (2.5, sign * 8.5)])
        with warnings.catch_warnings(action="ignore"):
            geopandas.GeoDataFrame({"c": ["a", "b"]}, geometry=points).to_file(tmp_path / "a.shp")
        assert Division(image, tmp_path / "a.shp").trained_values().tolist() == [1, 74]


def test_too_many_classes_or_bands_are_refused(tmp_path, image):
    labels = np.arange(501, dtype="uint16")[None].reshape(3, 167)
    with pytest.raises(InputError, match="over 500 different values"):
        Division(image, write_raster(tmp_path / "l.tif", labels, transform=GRID))
    with pytest.raises(InputError, match="limit is 512"):
        Division(write_raster(tmp_path / "b.tif", np.ones((513, 2, 2), "uint8")), image)
