"""Choosing domains, extending, retraining, borrowing, undoing, removing and exporting."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from helpers import Site, map_of, snapshot
from landlore import InputError, LandloreWarning, Model
from landlore.store import Store
from landlore.strategies.folds import Folds, Setting, least_penalised
from landscapes import AERIAL, Cover, generate, write_raster

pytestmark = pytest.mark.usefixtures("short_search")  # it does not reach `trained` or `seasons`
WINTER = {
    "crops": Cover((225, 225, 235), 4, 4),
    "forest": Cover((110, 105, 110), 30, 0.7),
    "water": Cover((170, 190, 215), 10, 2),
}


@pytest.fixture(scope="module")
def winter(tmp_path_factory):
    landscape = generate(WINTER, "uint8", (256, 256), 0.5, (710_000, 3_960_000), 40, seed=3)
    return Site.write(tmp_path_factory.mktemp("winter"), "winter", landscape)


@pytest.fixture(scope="module")
def seasons(tmp_path_factory, trained, winter):
    model = Model(shutil.copytree(trained.path, tmp_path_factory.mktemp("seasons") / "model"))
    model.add("winter", winter.image, winter.labels)
    return model


@pytest.fixture
def both(seasons, tmp_path):
    return Model(shutil.copytree(seasons.path, tmp_path / "both"))


def elsewhere(folder, covers, seed=7):
    landscape = generate(covers, "uint8", (256, 256), 0.5, (730_000, 3_960_000), 40, seed)
    return Site.write(folder, f"site{seed}", landscape)


def test_each_image_gets_its_own_domain(seasons, tmp_path):
    images = [
        elsewhere(tmp_path, covers, seed).image for seed, covers in enumerate((AERIAL, WINTER))
    ]
    result = seasons.predict(images, tmp_path / "maps")
    assert [(f["domain"], "unfamiliar" in f) for f in result["files"]] == [
        ("aerial", False),
        ("winter", False),
    ]
    assert "classes" not in result
    assert list(result["legends"]) == ["aerial", "winter"]


def test_strange_imagery_is_mapped_with_a_hint(seasons, aerial, tmp_path):
    stripes = np.broadcast_to(
        np.arange(256) // 6 % 2 * np.array([[[250]], [[9]], [[200]]]), (3, 256, 256)
    )
    image = write_raster(
        tmp_path / "a.tif", stripes.astype("uint8"), transform=aerial.landscape.transform
    )
    with pytest.warns(LandloreWarning, match="No domain resembles"):
        assert seasons.predict(image, tmp_path / "map.tif")["files"][0]["unfamiliar"]


def test_twin_domains_are_a_close_call(model, aerial, tmp_path):
    model.add("twin", aerial.image, aerial.labels)
    with pytest.warns(LandloreWarning, match="A close call"):
        (file,) = model.predict(aerial.image, tmp_path / "map.tif")["files"]
    assert {file["domain"], file["close_call"]} == {"aerial", "twin"}


def test_the_report_has_automatic_scores_and_the_score_before_learning(seasons):
    report = seasons.report()
    assert [domain["automatic"] for domain in report["domains"]] == [
        d["history"] for d in report["domains"]
    ]
    assert report["steps"][0]["before"] is None
    assert 0 < report["steps"][1]["before"] < report["domains"][1]["score"] - 0.1


def test_a_wrong_automatic_choice_lowers_the_automatic_score(model, aerial, tmp_path):
    labels = aerial.landscape.labels(6)
    labels.assign(cover="x" + labels["cover"]).to_file(tmp_path / "other.gpkg")
    domains = model.add("twin", aerial.image, tmp_path / "other.gpkg")["domains"]
    assert min(domain["history"][1] for domain in domains) > 0.9
    assert min(domain["automatic"][1] for domain in domains) < 0.7


def test_extending_adds_imagery_and_classes_and_undoes_exactly(model, trained, aerial, tmp_path):
    site = elsewhere(tmp_path, {"bog": Cover((150, 60, 160), 6, 2), "water": AERIAL["water"]})
    report = model.add("aerial", site.image, site.labels, extend=True)
    (domain,) = report["domains"]
    codes = {score["name"]: score["code"] for score in domain["classes"]}
    assert codes == {"crops": 1, "forest": 2, "grassland": 3, "water": 4, "bog": 5}
    assert (len(domain["contributions"]), report["steps"][1]["action"]) == (2, "extend")
    assert report["steps"][1]["before"] > 0.9  # on water, which it knew
    assert (map_of(model, site.image, tmp_path) == 5 - site.landscape.truth).mean() > 0.9
    assert (map_of(model, aerial.image, tmp_path) == aerial.codes).mean() > 0.9
    model.undo()
    assert snapshot(model.path / "tensors") == snapshot(trained.path / "tensors")
    assert model.report() == trained.report()


def test_the_same_labels_count_once_and_corrections_train(radar, tmp_path):
    labels, model = radar.landscape.labels(6), Model(tmp_path / "model")
    labels[:-3].to_file(tmp_path / "most.gpkg")
    model.add("radar", radar.image, tmp_path / "most.gpkg")
    before = snapshot(model.path)
    renamed = shutil.copy(radar.image, tmp_path / "copy.tif")
    with pytest.warns(LandloreWarning, match="Nothing was added"):
        model.add("radar", renamed, tmp_path / "most.gpkg", extend=True)
    assert snapshot(model.path) == before
    model.add("radar", radar.image, radar.labels, extend=True)
    added = Store(model.path).read().domains[0].contributions[1]
    assert sum(added.trained) == pytest.approx(labels[-3:].area.sum() / 100, rel=0.1)
    assert added.chips is None


def test_corrections_on_held_ground_correct_the_holdout(model, aerial, tmp_path):
    labels = aerial.landscape.labels(6)
    labels.assign(cover=labels["cover"].replace("grassland", "crops")).to_file(tmp_path / "l.gpkg")
    before = {score["name"]: score["labels"] for score in model.report()["domains"][0]["classes"]}
    (domain,) = model.add("aerial", aerial.image, tmp_path / "l.gpkg", extend=True)["domains"]
    assert domain["classes"][0]["labels"] == before["crops"] + before["grassland"]


def test_retraining_replaces_a_contribution_from_its_edited_file(radar, tmp_path):
    labels, path, model = radar.landscape.labels(6), tmp_path / "l.gpkg", Model(tmp_path / "model")
    labels.assign(cover=labels["cover"].replace({"forest": "water", "water": "forest"})).to_file(
        path
    )
    model.add("radar", radar.image, path)
    wrong = map_of(model, radar.image, tmp_path)
    labels.to_file(path)
    (domain,) = model.retrain("radar")["domains"]
    assert len(domain["contributions"]) == 1
    assert (
        (wrong == radar.codes).mean()
        < 0.5
        < 0.9
        < (map_of(model, radar.image, tmp_path) == radar.codes).mean()
    )
    model.undo()
    assert np.array_equal(map_of(model, radar.image, tmp_path), wrong)


def test_borrowing_follows_synonyms_and_stays_out_of_the_sums(model, tmp_path, monkeypatch):
    site = elsewhere(tmp_path, {"fields": AERIAL["crops"], "woods": AERIAL["forest"]})
    alone = Model(shutil.copytree(model.path, tmp_path / "alone"))
    assert alone.add("new", site.image, site.labels)["domains"][1]["borrowed_from"] == []
    monkeypatch.setattr(
        Folds, "choose", lambda folds, loan, *rest: folds.try_out([1], 0.3, loan, *rest)
    )
    first, new = model.add("new", site.image, site.labels, same=["Fields=crops", "woods=forest"])[
        "domains"
    ]
    assert new["borrowed_from"] == ["aerial"]
    assert new["classes"][0]["colour"] == first["classes"][0]["colour"]

    def stored(of, kind):
        return [digest for name, digest in Store(of.path).read().state.items() if kind in name][-1]

    ours, theirs = (Store(own.path).get(stored(own, "sums")) for own in (model, alone))
    assert all(np.array_equal(ours[name], theirs[name]) for name in ("y", "xy", "xx"))
    assert stored(model, "head") != stored(alone, "head")
    before = map_of(model, site.image, tmp_path, domain="new")
    with pytest.warns(LandloreWarning, match="'new' borrowed from 'aerial'"):
        model.remove("aerial", yes=True)
    assert np.array_equal(map_of(model, site.image, tmp_path), before)


def test_among_loans_that_help_the_least_penalised_is_taken():
    alone = Setting(1)
    scores = {alone: 0.58, Setting(0.1): 0.52, Setting(0.03, 0.3): 0.57}
    assert least_penalised(scores, alone) == alone
    scores |= {Setting(1, 0.3): 0.61, Setting(0.1, 0.1): 0.59, Setting(0.1, 0.3): 0.6}
    assert least_penalised(scores, alone) == Setting(0.1, 0.3)


def test_removal_is_confirmed_final_and_leaves_nothing(both, trained):
    with pytest.raises(InputError, match="Confirm it"):
        both.remove("aerial")
    report = both.remove("aerial", yes=True)
    assert [domain["name"] for domain in report["domains"]] == ["winter"]
    assert not snapshot(both.path / "tensors").keys() & snapshot(trained.path / "tensors").keys()
    with pytest.raises(InputError, match="removal is final"):
        both.undo()
    assert both.remove("winter", yes=True)["domains"] == []
    assert not list(both.path.glob("tensors/*"))


def test_removing_a_contribution_takes_its_class_away(model, aerial, tmp_path):
    before = map_of(model, aerial.image, tmp_path)
    site = elsewhere(tmp_path, {"bog": Cover((150, 60, 160), 6, 2), "water": AERIAL["water"]})
    model.add("aerial", site.image, site.labels, extend=True)
    (domain,) = model.remove("aerial", contribution=2, yes=True)["domains"]
    assert [score["name"] for score in domain["classes"]] == list(AERIAL)
    assert (map_of(model, aerial.image, tmp_path) == before).mean() > 0.999
    assert map_of(model, site.image, tmp_path, domain="aerial").max() < 5


def test_undoing_every_step_empties_the_model(both, radar):
    assert len(both.undo()["domains"]) == 1
    assert both.undo()["steps"] == []
    with pytest.raises(InputError, match="has no domain"):
        both.predict(radar.image, "map.tif")


def test_names_and_colours_change_and_old_labels_still_match(both, aerial):
    both.rename("summer", domain="aerial")
    both.rename("lake", class_name="WATER")
    summer, winter = both.recolour("lake", "#00AAFF")["domains"]
    assert (summer["name"], winter["classes"][-1]["name"]) == ("summer", "lake")
    assert summer["classes"][-1]["colour"] == winter["classes"][-1]["colour"] == "#00aaff"
    assert both.evaluate(aerial.image, aerial.labels)["classes"][-1]["iou"] > 0.9
    for options in ({"to": "Winter", "domain": "summer"}, {"to": "forest", "class_name": "lake"}):
        with pytest.raises(InputError, match="already has"):
            both.rename(**options)
    assert both.undo()["domains"][0]["name"] == "summer"


def test_an_export_holds_no_imagery_or_paths_and_maps_alike(seasons, aerial, radar, tmp_path):
    seasons.export(tmp_path / "shared.zip")
    parts = [c for d in Store(seasons.path).read().domains for c in d.contributions]
    with zipfile.ZipFile(tmp_path / "shared.zip", "a") as archive:
        assert not any(part.chips in name for part in parts for name in archive.namelist())
        assert json.dumps(str(aerial.image)).encode() not in archive.read("manifest.json")
        archive.writestr("../escaped.txt", "no")
    expected = map_of(seasons, aerial.image, tmp_path)
    assert np.array_equal(map_of(Model(tmp_path / "shared.zip"), aerial.image, tmp_path), expected)
    with pytest.raises(InputError, match="Open it into a folder"):
        Model(tmp_path / "shared.zip").undo()

    opened = Model(tmp_path / "opened")
    opened.open(tmp_path / "shared.zip")
    assert not (tmp_path / "escaped.txt").exists()
    first = opened.add("radar", radar.image, radar.labels)["domains"][0]
    assert first["history"] == [seasons.report()["domains"][0]["score"]] * 3
    assert "cannot be measured again" in first["basis"]
    with pytest.raises(InputError, match="already a model"):
        opened.open(tmp_path / "shared.zip")
