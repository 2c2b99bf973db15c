import csv
import shutil

import geopandas
import numpy as np
import pytest
from scipy import ndimage

from helpers import scene_folders, snapshot
from landlore import InputError, LandloreWarning, Model
from landscapes import AERIAL, Cover, generate

CITY = {"=roofs": Cover((190, 70, 60), 25, 0.8), "water": Cover((30, 40, 150), 10, 1)}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    land = {name: AERIAL[name] for name in ("crops", "forest", "water")}
    return scene_folders(root / "land", land), scene_folders(root / "city", CITY)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory, folders):
    model = Model(tmp_path_factory.mktemp("learnt") / "model")
    model.add("land", folders[0], task="scene")
    model.add("city", folders[1])
    return model


@pytest.fixture
def changeable(learnt, tmp_path):
    return Model(shutil.copytree(learnt.path, tmp_path / "model"))


def labelled(model, image, folder, **options):
    model.predict(image, folder / "labels.csv", overwrite=True, **options)
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_folder_is_labelled_with_no_domain_given(learnt, tmp_path):
    test = scene_folders(tmp_path / "test", CITY, count=2, seed=9)
    rows = labelled(learnt, test, tmp_path)
    assert list(rows[0]) == ["file", "domain", "label", "confidence"]
    assert [(r["domain"], r["label"]) for r in rows] == [("city", "'=roofs")] * 2 + [
        ("city", "water")
    ] * 2
    assert all(0.5 < float(row["confidence"]) <= 1 for row in rows)
    assert {row["domain"] for row in labelled(learnt, test, tmp_path, domain="land")} == {"land"}
    result = learnt.evaluate(test)
    assert (result["domain"], result["confusion"]) == ("city", [[2, 0, 0], [0, 2, 0]])


def test_the_report_covers_all_classes_and_shows_their_pictures(learnt, tmp_path):
    report = learnt.report()
    assert report["overall"]["confusion"] == np.eye(5, dtype=int).tolist()
    assert report["overall"]["classes"][4] == {"domain": "city", "name": "water"}
    assert (report["steps"][1]["mean"], report["steps"][1]["forgetting"]) == (1, 0)
    assert report["steps"][1]["before"] is not None
    assert len(learnt.examples(4, 4, tmp_path)["files"]) == len(list(tmp_path.glob("*.png"))) == 1
    assert learnt.examples(4, 1, tmp_path)["files"] == []


def test_the_order_of_domains_has_no_say(learnt, folders, tmp_path):
    other = Model(tmp_path / "other")
    other.add("city", folders[1], task="scene")
    other.add("land", folders[0])
    first, second = (labelled(model, folders[0], tmp_path) for model in (learnt, other))
    assert [row["label"] for row in first] == [row["label"] for row in second]
    confidences = [[float(row["confidence"]) for row in rows] for rows in (first, second)]
    assert confidences[0] == pytest.approx(confidences[1], abs=0.002)


def test_later_classes_compete_so_forgetting_is_real_and_removal_mends_it(changeable, tmp_path):
    rivals = scene_folders(
        tmp_path / "rivals", {"wheat": AERIAL["crops"], "sea": AERIAL["water"]}, 10, 5
    )
    report = changeable.add("rivals", rivals, holdout=0)
    assert report["domains"][0]["forgetting"] > 0.3
    assert changeable.remove("rivals", yes=True)["domains"][0]["score"] == 1


def test_new_classes_arrive_through_extend_and_count_once(changeable, folders, tmp_path):
    before = snapshot(changeable.path)
    with pytest.warns(LandloreWarning, match="Nothing was added"):
        changeable.add("land", folders[0], extend=True)
    assert snapshot(changeable.path) == before
    more = scene_folders(tmp_path / "more", {"grassland": AERIAL["grassland"]})
    report = changeable.add("land", more, extend=True)
    assert report["overall"]["classes"][3] == {"domain": "land", "name": "grassland"}
    assert report["overall"]["confusion"] == np.eye(6, dtype=int).tolist()
    assert len(changeable.undo()["overall"]["classes"]) == 5


def test_chips_of_a_raster_with_many_bands_give_a_grid(tmp_path):
    # The classes differ only in bands that the backbone does not see.
    covers = {
        n: Cover((500, 500, 500, nir, 900, nir), 30, 1) for n, nir in (("dry", 900), ("wet", 2500))
    }
    landscape = generate(covers, "uint16", (200, 230), 10, parcel=50)
    image, labels = landscape.write(tmp_path / "a.tif"), landscape.labels(10)
    labels.set_geometry(labels.centroid).to_file(tmp_path / "points.gpkg")
    model = Model(tmp_path / "model")
    model.add("s2", image, tmp_path / "points.gpkg", task="scene", chip=16)
    west, north = landscape.transform @ (146, 146)
    model.predict(image, tmp_path / "grid.gpkg", bounds=(west, 0, 1e7, north))
    grid = geopandas.read_file(tmp_path / "grid.gpkg")
    assert list(grid) == ["label", "domain", "confidence", "runner_up", "geometry"]
    assert (len(grid), grid.crs) == (4 * 6, "EPSG:32617")
    assert grid.total_bounds.tolist() == [701_440, 3_958_000, 702_300, 3_958_560]
    assert (grid["label"] != grid["runner_up"]).all()
    columns, rows = ~landscape.transform @ (grid.centroid.x.values, grid.centroid.y.values)
    wet = ndimage.uniform_filter(landscape.truth * 1.0, 16)[rows.astype(int), columns.astype(int)]
    assert set(grid["label"][wet > 0.9]) == {"wet"}
    assert set(grid["label"][wet < 0.01]) == {"dry"}
    # A sliver of the other class makes a cell a toss-up, and its confidence must say so.
    assert (grid["confidence"][(wet < 0.1) & (grid["label"] == "wet")] < 0.6).all()


def test_scene_input_that_does_not_fit_is_refused(changeable, folders, radar, tmp_path):
    for call, message in (
        (lambda: changeable.add("flat", folders[0] / "crops"), "a subfolder for each class"),
        (lambda: changeable.add("x", folders[0], task="segment"), "task is 'scene'"),
        (lambda: changeable.predict(folders[0], tmp_path / "a.tif"), r"with \.csv"),
        (lambda: changeable.predict(radar.image, tmp_path / "a.csv"), "No domain fits"),
    ):
        with pytest.raises(InputError, match=message):
            call()
