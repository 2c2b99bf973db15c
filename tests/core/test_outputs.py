"""What mapping gives beside the map, and what the report rests on."""

import csv
import itertools
import re

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.features
import shapely

from helpers import map_of, read, snapshot
from landlore import InputError, Model
from landlore.colours import CUSTOMARY
from landlore.evaluation.calibration import bins_of, chances_of
from landlore.evaluation.intervals import resample
from landlore.evaluation.tally import Tally
from landlore.manifest import OTHER, Measured
from landlore.store import Store
from landscapes import AERIAL, CRS, generate

# Machado, Oliveira and Fernandes (2009): protanopia, deuteranopia and tritanopia, in linear RGB.
BLINDNESS = [
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]
TO_XYZ = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]


def scored_by(manifest, tally):
    """Put a tally in place of the model's own scores."""
    (domain,), key = manifest.domains, "0" * 64
    manifest.confusions[key] = tally.confusion()
    manifest.steps[-1].scores = {"part": Measured(domain=domain.id, held=key)}
    return domain, manifest.steps[-1].scores.values()


def new_tally(manifest):
    return Tally(4, {manifest.domains[0].id: 4, OTHER: 1})


def test_confidence_is_lower_where_the_map_is_wrong(trained, aerial, tmp_path):
    mapped = map_of(trained, aerial.image, tmp_path, confidence=tmp_path / "sure.tif")
    sure, right = read(tmp_path / "sure.tif"), mapped == aerial.codes
    assert 25 <= sure.min() < sure.max() < 100
    assert sure[right].mean() > sure[~right].mean() + 5


def test_confidence_is_the_measured_share_that_was_right(trained):
    manifest, rng = Store(trained.path).read(), np.random.default_rng(0)
    margins, truth = rng.random(200_000), rng.integers(0, 4, 200_000)
    tally = new_tally(manifest)
    tally.add(truth, (truth + (rng.random(200_000) > 0.4 + margins / 2)) % 4, 0, margins)
    chances = chances_of(manifest, scored_by(manifest, tally)[0])
    assert chances[bins_of(np.array([0.1, 0.5, 0.9]))] == pytest.approx(
        [0.45, 0.65, 0.85], abs=0.03
    )
    with pytest.raises(InputError, match="no held-out labels to measure confidence"):
        chances_of(manifest, scored_by(manifest, new_tally(manifest))[0])


def test_intervals_follow_the_groups_and_not_the_pixels(trained):
    manifest, truth = Store(trained.path).read(), np.tile(np.arange(4), 5000)
    given, order = np.where(np.arange(20_000) < 4000, (truth + 1) % 4, truth), np.arange(20_000)
    widths = []
    for groups in (order // 1000, order // 4 % 20, order // 10_000):
        tally = new_tally(manifest)
        tally.add(truth, given, groups)
        ends = resample(manifest, *scored_by(manifest, tally))[0].get("oa")
        assert ends is None or ends[0] <= 0.8 <= ends[1]
        widths.append(ends and ends[1] - ends[0])
    # Errors in 4 of 20 groups; spread evenly over all; and too few groups to tell.
    assert widths == [pytest.approx(0.34, abs=0.04), pytest.approx(0), None]


def test_polygons_confine_the_map_without_changing_it(trained, aerial, tmp_path):
    whole, grid = map_of(trained, aerial.image, tmp_path), aerial.landscape.transform
    discs = geopandas.GeoSeries(shapely.points([grid @ (90, 80), grid @ (380, 200)]), crs=CRS)
    discs.buffer(20).to_crs("EPSG:4326").to_file(tmp_path / "plots.gpkg")
    part = map_of(trained, aerial.image, tmp_path, inside=tmp_path / "plots.gpkg")
    inside = rasterio.features.geometry_mask(discs.buffer(20), whole.shape, grid, invert=True)
    assert np.array_equal(part, (whole * inside)[40:240, 50:420])

    discs.translate(9000).buffer(20).to_file(tmp_path / "far.gpkg")
    with pytest.raises(InputError, match=r"No polygon of .* lies on"):
        map_of(trained, aerial.image, tmp_path, inside=tmp_path / "far.gpkg")
    with pytest.raises(InputError, match="would be one file"):
        map_of(trained, aerial.image, tmp_path, confidence=tmp_path / "map.tif")


@pytest.mark.parametrize("least", [0, 150])
def test_polygons_cover_the_map_with_none_under_the_minimum(least, trained, aerial, tmp_path):
    mapped = map_of(trained, aerial.image, tmp_path, polygons=tmp_path / "p.gpkg", min_area=least)
    polygons = geopandas.read_file(tmp_path / "p.gpkg")
    assert polygons["area"].min() > 0.99 * least
    assert polygons["area"].sum() == pytest.approx(mapped.size / 4, rel=0.002)
    assert dict(zip(polygons["code"], polygons["class"], strict=True)) == dict(enumerate(AERIAL, 1))
    shapes = zip(polygons.geometry, polygons["code"], strict=True)
    burnt = rasterio.features.rasterize(shapes, mapped.shape, transform=aerial.landscape.transform)
    assert 0.95 < (burnt == mapped).mean() < 1 if least else np.array_equal(burnt, mapped)


def test_a_forecast_times_only_a_long_job_and_writes_nothing(trained, aerial, tmp_path):
    assert trained.forecast(aerial.image, tmp_path / "map.tif")["seconds"] is None
    profile = {"height": 9000, "width": 9000, "count": 3, "dtype": "uint8", "sparse_ok": True}
    rasterio.open(tmp_path / "large.tif", "w", tiled=True, **profile).close()
    forecast = trained.forecast(tmp_path / "large.tif", tmp_path / "map.tif")
    assert (forecast["pixels"], forecast["max_bytes"]) == (81_000_000, 108_000_000)
    assert forecast["seconds"] > 0
    assert not (tmp_path / "map.tif").exists()


def test_the_holdout_layer_lies_on_the_labels_and_agrees_with_the_score(trained, aerial, tmp_path):
    trained.holdout("aerial", tmp_path / "held.gpkg")
    held, (domain,) = geopandas.read_file(tmp_path / "held.gpkg"), trained.report()["domains"]
    pixels = (held.area * 4).groupby(held["label"]).sum().round().to_dict()
    assert pixels == {c["name"]: c["labels"] for c in domain["classes"]}
    assert held.area[held["right"]].sum() / held.area.sum() == pytest.approx(domain["oa"])
    under = held.set_geometry(held.representative_point()).sjoin(geopandas.read_file(aerial.labels))
    assert (under["label"] == under["cover"]).sum() == len(held)


def test_the_report_is_one_page_and_its_tables_keep_names_as_text(model, tmp_path):
    model.rename("=1+1 <i>é</i>", domain="aerial")
    (domain,) = model.report(tmp_path / "report.html", csv=tmp_path / "tables")["domains"]
    page = (tmp_path / "report.html").read_text()
    assert "<i>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "penalty" in page
    low, high = domain["intervals"]["score"]
    assert low <= domain["score"] <= high
    with (tmp_path / "tables" / "classes.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["domain"] for row in rows} == {"'=1+1 <i>é</i>"}
    assert [float(row["iou"]) for row in rows] == [c["iou"] for c in domain["classes"]]
    with pytest.raises(InputError, match="exists"):
        model.report(csv=tmp_path / "tables")


def test_a_preview_follows_the_labels_and_commits_nothing(model, aerial, tmp_path):
    before, labels = snapshot(model.path), geopandas.read_file(aerial.labels)
    labels.replace({"water": "bog"}).to_file(tmp_path / "edited.gpkg")
    fresh = Model(tmp_path / "none")
    result = fresh.preview(aerial.image, tmp_path / "edited.gpkg", output=tmp_path / "new.tif")
    assert list(result["classes"].values()) == ["bog", "crops", "forest", "grassland"]
    assert (read(tmp_path / "new.tif") == aerial.codes % 4 + 1).mean() > 0.85
    assert not fresh.path.exists()

    # On top of a domain, one class is enough, and the others are those that it knows.
    labels[labels["cover"] == "water"].assign(cover="bog").to_file(tmp_path / "more.gpkg")
    options = {"domain": "aerial", "output": tmp_path / "more.tif"}
    result = model.preview(aerial.image, tmp_path / "more.gpkg", **options)
    assert list(result["classes"].values()) == [*AERIAL, "bog"]
    assert (read(tmp_path / "more.tif") == aerial.codes)[aerial.codes < 4].mean() > 0.85
    assert snapshot(model.path) == before


def test_new_labels_do_not_outdate_a_previews_features(radar, tmp_path, monkeypatch):
    labels, model = geopandas.read_file(radar.labels), Model(tmp_path / "none")
    labels.groupby("cover").head(1).to_file(tmp_path / "few.gpkg")
    model.preview(radar.image, tmp_path / "few.gpkg", output=tmp_path / "1.tif")
    monkeypatch.setattr("landlore.networks.features.tile_features", None)
    model.preview(radar.image, radar.labels, output=tmp_path / "2.tif")
    assert (read(tmp_path / "2.tif") == radar.codes).mean() > 0.8


def test_suggestions_find_a_cover_that_nobody_labelled(tmp_path):
    landscape = generate(AERIAL, "uint8", (256, 256), seed=3)
    labels = landscape.labels(radius=6)
    labels = labels[labels["cover"] != "grassland"]
    labels.to_file(tmp_path / "labels.gpkg")
    image = landscape.write(tmp_path / "image.tif")
    places = Model(tmp_path / "none").suggest(image, tmp_path / "labels.gpkg", count=6)["places"]
    boxes = [shapely.box(*place["bounds"]) for place in places]
    assert len(boxes) == 6
    assert all(a.disjoint(b) for a, b in itertools.combinations(boxes, 2))
    assert labels.intersection(shapely.union_all(boxes)).area.sum() < 1
    columns, rows = np.int64([~landscape.transform @ box.centroid.coords[0] for box in boxes]).T
    assert "grassland" in np.take(landscape.names, landscape.truth[rows, columns])


def test_a_model_suggests_places_inside_bounds_without_labels(trained, aerial):
    bounds = (700_020, 3_959_900, 700_120, 3_959_980)
    places = trained.suggest(aerial.image, bounds=bounds, count=3)["places"]
    assert [shapely.box(*bounds).contains(shapely.box(*p["bounds"]).centroid) for p in places] == [
        True
    ] * 3


@pytest.mark.parametrize("sight", [np.eye(3), *BLINDNESS])
def test_customary_colours_stay_apart_for_colour_blind_readers(sight):
    rgb = np.array([list(bytes.fromhex(own[0][1:])) for own in CUSTOMARY.values()]) / 255
    seen = (((rgb + 0.055) / 1.055) ** 2.4 @ np.transpose(sight)).clip(0, 1)
    x, y, z = np.cbrt(seen @ np.transpose(TO_XYZ)).T
    lab = np.stack([116 * y, 500 * (x - y), 200 * (y - z)], 1)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 15
