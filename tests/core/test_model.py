import inspect
import json
import shutil

import numpy as np
import pytest

from helpers import Site, map_of, snapshot
from landlore import InputError, LandloreWarning, Model
from landlore.errors import Cancelled
from landlore.evaluation.metrics import confusion
from landlore.jobs.segmenting import Segmenter
from landlore.store import Store
from landlore.strategies.analytic import Analytic
from landscapes import write_raster


def add(model, site, name="radar", **options):
    return model.add(domain=name, image=site.image, labels=site.labels, **options)


@pytest.mark.usefixtures("short_search")
def test_a_second_domain_needs_no_earlier_file_and_alters_no_earlier_map(aerial, radar, tmp_path):
    (tmp_path / "first").mkdir()
    model = Model(tmp_path / "model")
    add(model, Site.write(tmp_path / "first", "aerial", aerial.landscape), "aerial")
    before = map_of(model, aerial.image, tmp_path)
    shutil.rmtree(tmp_path / "first")

    report = add(model, radar)
    first, second = report["domains"]
    assert first["history"][0] == first["history"][1] > 0.9
    assert second["history"] == [None, second["miou"]]
    assert second["miou"] > 0.9
    assert "held out from training" in second["basis"]
    assert (report["steps"][1]["bwt"], first["forgetting"]) == (0, 0)
    assert first["classes"][-1]["colour"] == second["classes"][-1]["colour"]  # water

    moved = Model(shutil.move(model.path, tmp_path / "moved"))
    assert np.array_equal(map_of(moved, aerial.image, tmp_path, domain="Aerial"), before)
    assert (map_of(moved, radar.image, tmp_path, domain="radar") == radar.codes).mean() > 0.9


def test_the_same_seed_gives_the_same_weights(trained, aerial, tmp_path):
    add(Model(tmp_path / "again"), aerial, "aerial")
    assert snapshot(tmp_path / "again" / "tensors") == snapshot(trained.path / "tensors")


@pytest.mark.usefixtures("short_search")
def test_scores_are_reused_only_while_the_weights_behind_them_stand(model, radar, monkeypatch):
    measured, remembered, learn = [], Segmenter.remembered, Analytic.learn

    def count(self, key, measure):
        return remembered(self, key, lambda: measured.append(measure.__name__) or measure())

    def forget(self, state, lesson, reporter):
        learnt = learn(self, state, lesson, reporter)
        for name in (name for name in state if name.startswith("head/")):
            learnt.parts[name] = {**state[name], "weight": state[name]["weight"] * 0}
        return learnt

    monkeypatch.setattr(Segmenter, "remembered", count)
    add(model, radar)
    assert measured.count("named") == 1
    monkeypatch.setattr(Analytic, "learn", forget)
    report = add(model, radar, "third", seed=1)
    assert measured.count("named") == 1 + 3
    assert report["domains"][0]["forgetting"] > 0.5
    assert report["steps"][-1]["bwt"] > 0.5


def test_without_a_holdout_scores_are_out_of_fold_and_no_imagery_is_kept(radar, tmp_path):
    (domain,) = add(Model(tmp_path / "model"), radar, holdout=0)["domains"]
    assert domain["miou"] > 0.85
    assert all(score["out_of_fold"] for score in domain["classes"])
    assert "out of fold" in domain["basis"]
    assert Store(tmp_path / "model").read().domains[0].contributions[0].chips is None


@pytest.mark.parametrize(("radius", "basis"), [(6, "optimistic"), (0.3, "too few labels")])
def test_one_label_a_class_learns_and_says_what_its_score_is_worth(radar, tmp_path, radius, basis):
    labels = radar.landscape.labels().groupby("cover").head(1)
    labels.set_geometry(labels.centroid.buffer(10 * radius)).to_file(tmp_path / "few.gpkg")
    model = Model(tmp_path / "model")
    report = model.add(domain="few", image=radar.image, labels=tmp_path / "few.gpkg")
    assert basis in report["domains"][0]["basis"]
    assert (map_of(model, radar.image, tmp_path) == radar.codes).mean() > 0.6


def test_evaluate_scores_the_very_map_that_predict_writes(trained, aerial, tmp_path):
    truth = aerial.codes.astype("uint8")
    truth[:50], truth[50:60] = 0, 9
    labels = write_raster(tmp_path / "t.tif", truth, transform=aerial.landscape.transform, nodata=0)
    before = snapshot(trained.path)
    with pytest.warns(LandloreWarning, match="no class of the domain: 9"):
        result = trained.evaluate(image=aerial.image, labels=labels)
    mapped = map_of(trained, aerial.image, tmp_path).astype(int)
    assert result["confusion"] == confusion(aerial.codes[60:] - 1, mapped[60:] - 1, 4).tolist()
    assert snapshot(trained.path) == before


def test_evaluate_matches_classes_by_name(trained, aerial, tmp_path):
    labels = aerial.landscape.labels().query("cover == 'water'").assign(cover="WATER")
    labels.to_file(tmp_path / "water.gpkg")
    result = trained.evaluate(image=aerial.image, labels=tmp_path / "water.gpkg")
    assert [score["labels"] > 0 for score in result["classes"]] == [False, False, False, True]
    assert result["oa"] > 0.95


@pytest.mark.parametrize("stage", ["Reading the labels", "Learning", "Saving"])
@pytest.mark.usefixtures("short_search")
def test_a_cancelled_step_leaves_the_model_as_it_was(model, radar, stage):
    def cancel(event):
        if event.get("stage") == stage:
            raise Cancelled

    before = snapshot(model.path)
    with pytest.raises(Cancelled):
        add(Model(model.path, cancel), radar)
    assert snapshot(model.path) == before


def test_a_failed_first_step_leaves_no_folder(radar, tmp_path):
    with pytest.raises(InputError, match="no strategy 'magic'"):
        add(Model(tmp_path / "model"), radar, strategy="magic")
    assert not (tmp_path / "model").exists()


def test_steps_that_cannot_be_taken_are_refused(model, radar):
    with pytest.raises(InputError, match="already has a domain 'aerial'"):
        add(model, radar, " AERIAL ")
    with pytest.raises(InputError, match="hold-out of 20 is not possible"):
        add(model, radar, holdout=20)
    with pytest.raises(InputError, match="is not a Landlore model"):
        add(Model(radar.image.parent), radar)
    with Store(model.path).writing(), pytest.raises(InputError, match="Another job"):
        add(model, radar)


def test_damaged_and_newer_models_are_named_as_such(model, aerial, tmp_path):
    for tensors in (model.path / "tensors").iterdir():
        tensors.write_bytes(tensors.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"is damaged: .* has changed"):
        map_of(model, aerial.image, tmp_path)
    path = model.path / "manifest.json"
    manifest = json.loads(path.read_text())
    for text, message in (
        (json.dumps({**manifest, "format_version": 99}), "newer Landlore"),
        (json.dumps({**manifest, "state": {"head": "../../x"}}), "is damaged"),
        ("{", "is damaged"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            model.report()


def test_names_stay_text_in_the_html_report(model, tmp_path):
    store = Store(model.path)
    manifest = store.read()
    manifest.domains[0].name = "<script>é"
    store.commit(manifest)
    model.report(output=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;é" in page
    assert "<script>" not in page


def test_methods_show_the_requests_arguments():
    assert list(inspect.signature(Model("m").add).parameters)[:3] == ["domain", "image", "labels"]
