"""The strategies that train a network, on tiny domains."""

import shutil
import zipfile

import numpy as np
import pytest
import rasterio
import torch

from helpers import BRIEF, Site, map_of, scene_folders, snapshot
from landlore import InputError, LandloreWarning, Model, list_strategies
from landlore.errors import Cancelled
from landlore.networks import device, features
from landlore.store import Store, StoredState
from landlore.strategies.dilrs import Dilrs
from landlore.strategies.gradient.pixel_course import PixelCourse
from landlore.strategies.gradient.scenes import Scenes
from landlore.strategies.gradient.segmentation import Segmentation
from landscapes import AERIAL, RADAR, Cover, generate

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its training images")
KNOWN = list_strategies()["strategies"]
SEGMENT = [(s["name"], {}) for s in KNOWN["segment"] if s["trains"]]
SEGMENT += [("lwf", {"heads": "many"}), ("iltss", {"heads": "many"})]
SCENE = [(s["name"], {}) for s in KNOWN["scene"] if s["trains"]]
SCENE += [("xdg", {"replay": True})]
BOG = Cover((150, 60, 160), 6, 2)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Aerial, radar, and other aerial imagery that shares one class with the first."""
    folder, wet = tmp_path_factory.mktemp("sites"), {"bog": BOG, "water": AERIAL["water"]}
    kinds = {"land": (AERIAL, "uint8"), "radar": (RADAR, "float32"), "wet": (wet, "uint8")}
    return {
        name: Site.write(folder, name, generate(*kind, (128, 128), 1, (7e5 + 1e4 * n, 4e6), 26))
        for n, (name, kind) in enumerate(kinds.items())
    }


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    land = scene_folders(root / "land", {name: AERIAL[name] for name in ("crops", "forest")})
    return land, scene_folders(root / "wet", {"bog": BOG, "water": AERIAL["water"]}, seed=1)


def add(model, site, strategy=None, holdout=0, options=None, **changes):
    settings = {**BRIEF["segment"], **changes}
    name, options = site.image.stem, {"strategy": strategy, "set": settings, **(options or {})}
    return model.add(name, site.image, site.labels, holdout=holdout, preset="quick", **options)


def add_scenes(model, folder, strategy=None, options=None, **changes):
    options = {"strategy": strategy, "set": {**BRIEF["scene"], **changes}, **(options or {})}
    return model.add(folder.name, folder, task="scene", preset="quick", **options)


def state_of(model):
    store = Store(model.path)
    return dict(StoredState(store, store.read()))


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def shortened(task, name, changes):
    settings = next(s for s in KNOWN[task] if s["name"] == name)["settings"]["quick"]
    return changes | ({"fisher_images": 2} if "fisher_images" in settings else {})


def recording(events):
    return lambda event: events.append(event) if "losses" in event else None


@pytest.mark.parametrize(("name", "changes"), SEGMENT, ids=str)
def test_every_segmentation_strategy_learns_two_domains_and_maps(name, changes, sites, tmp_path):
    events = []
    model = Model(tmp_path / "model", recording(events))
    for site in (sites["land"], sites["radar"]):
        events.clear()
        add(model, site, name, steps=8, rate=0.01, **shortened("segment", name, changes))
        assert sum(events[-1]["losses"].values()) < sum(events[0]["losses"].values())
    for site in (sites["land"], sites["radar"]):
        mapped = map_of(Model(model.path), site.image, tmp_path, domain=site.image.stem)
        assert mapped.shape == site.codes.shape
        assert set(np.unique(mapped)) <= set(np.unique(site.codes))


@pytest.mark.filterwarnings("ignore:There are no unlabelled")
@pytest.mark.parametrize(("name", "changes"), SCENE, ids=str)
def test_every_scene_strategy_learns_two_domains_and_labels(name, changes, folders, tmp_path):
    model = Model(tmp_path / "model")
    for folder in folders:
        add_scenes(model, folder, name, steps=7, **shortened("scene", name, changes))
    reopened = Model(model.path)
    assert reopened.evaluate(folders[1], domain="wet")["score"] > 0.7
    assert reopened.predict(folders[0], tmp_path / "labels.csv")["files"]
    assert len(reopened.report()["domains"][0]["history"]) == 2


@pytest.fixture(scope="module")
def dilrs(sites, tmp_path_factory):
    """Its state after each of three steps, and the losses of each."""
    events, states, terms = [], [], []
    model = Model(tmp_path_factory.mktemp("dilrs") / "model", recording(events))
    for site, steps in zip(sites.values(), (30, 2, 10), strict=True):
        events.clear()
        add(model, site, "dilrs", steps=steps, epochs=2 if steps == 30 else 1)
        states.append(state_of(model))
        terms.append([event["losses"] for event in events])
    return model, states, terms


def test_a_dilrs_step_leaves_earlier_domains_own_weights_and_statistics(dilrs):
    _, (_, before, after), _ = dilrs
    assert any("running_mean" in name for name in before["norms 0"])
    for piece in ("norms 0", "decoder 0", "stem 1", "norms 1", "decoder 1"):
        assert same(before[piece], after[piece])
    assert "stem 2" not in after
    assert before["stem 1"]["conv.weight"].shape[1] == 2

    def moved(one, other):
        return max(np.abs(one[k] - other[k]).max() for k in one if k.endswith("weight"))

    shared, own = (
        moved(before["trunk 0"], after["trunk 0"]),
        moved(after["norms 1"], after["norms 2"]),
    )
    assert 0 < shared < own / 30


def test_dilrs_distils_from_its_second_step_and_keeps_its_first_map(dilrs, sites, tmp_path):
    model, _, (first, _, third) = dilrs
    assert set(first[0]) == {"task"}
    assert set(third[0]) == {"task", "features", "classes"}
    assert third[0]["features"] == pytest.approx(0, abs=1e-6)
    assert third[-1]["features"] > 0
    assert (
        map_of(model, sites["land"].image, tmp_path, domain="land") == sites["land"].codes
    ).mean() > 0.7


def test_only_shared_classes_other_than_background_are_distilled(dilrs, features):
    manifest = Store(dilrs[0].path).read()
    land, _, wet = manifest.domains
    assert Dilrs(features, manifest)._shared_classes(wet, land) == [None, 3]
    land.classes[3].name = wet.classes[1].name = "Background"
    assert Dilrs(features, manifest)._shared_classes(wet, land) == [None, None]


def test_one_head_has_a_channel_for_each_class_name(sites, tmp_path):
    model = Model(tmp_path / "model")
    add(model, sites["land"], "finetune")
    add(model, sites["wet"])
    state = state_of(model)
    assert len(state["decoder 0"]["classifier.bias"]) == 5
    channels = [part["channels"].tolist() for name, part in state.items() if "channels" in name]
    assert channels == [[0, 1, 2, 3], [4, 3]]


@pytest.mark.parametrize("name", ["single-task", "feature-extraction"])
def test_some_baselines_cannot_forget(name, sites, tmp_path):
    model = Model(tmp_path / "model")
    add(model, sites["land"], name)
    before = state_of(model)
    add(model, sites["wet"])
    after = state_of(model)
    assert all(same(part, after[key]) for key, part in before.items())


def test_a_network_undoes_but_extends_only_with_replay_and_never_unlearns(dilrs, sites, tmp_path):
    model, wet = Model(shutil.copytree(dilrs[0].path, tmp_path / "model")), sites["wet"]
    model.undo()
    assert all(map(same, state_of(model).values(), dilrs[1][1].values()))
    extension = {"classes": {"bog": "bog"}, "holdout": 0, "extend": True}
    with pytest.raises(InputError, match="keeps no earlier labels"):
        model.add("land", wet.image, wet.labels, **extension)
    with pytest.raises(InputError, match="cannot unlearn"):
        model.remove("land", yes=True)

    add(replaying := Model(tmp_path / "replaying"), sites["land"], "multi-task")
    report = replaying.add("land", wet.image, wet.labels, **extension)
    assert [score["name"] for score in report["domains"][0]["classes"]] == [*AERIAL, "bog"]


@pytest.mark.parametrize("name", ["dilrs", "si"])
def test_cancelled_training_carries_on_to_the_same_weights(name, sites, folders, tmp_path):
    def learn(model):
        if name == "si":
            return add_scenes(model, folders[0], name, epochs=3, steps=2)
        return add(model, sites["land"], name, epochs=3)

    def cancel(event):
        if event.get("trained", 0) > 0.7:
            raise Cancelled

    learn(whole := Model(tmp_path / "whole"))
    with pytest.raises(Cancelled):
        learn(Model(tmp_path / "broken", cancel))
    assert not Store(tmp_path / "broken").exists()
    with pytest.warns(LandloreWarning, match="carries on after epoch 2 of 3"):
        learn(resumed := Model(tmp_path / "broken"))
    assert all(map(same, state_of(whole).values(), state_of(resumed).values()))
    assert not list(resumed.path.glob(".*.checkpoint"))


def test_a_checkpoint_of_other_settings_is_not_used(sites, tmp_path, recwarn):
    def cancel(event):
        if event.get("trained", 0) > 0.6:
            raise Cancelled

    with pytest.raises(Cancelled):
        add(Model(tmp_path / "model", cancel), sites["land"], "finetune", epochs=2)
    add(Model(tmp_path / "model"), sites["land"], "finetune", epochs=2, rate=0.1)
    assert not [warning for warning in recwarn if "carries on" in str(warning.message)]


def test_the_batch_is_halved_when_memory_runs_out(sites, tmp_path, monkeypatch):
    sizes, room, usual = [], 4, Dilrs.losses

    def losses(self, course, batch):
        sizes.append(len(batch[0].inputs))
        if sizes[-1] > room:
            raise torch.OutOfMemoryError
        return usual(self, course, batch)

    monkeypatch.setattr(Dilrs, "losses", losses)
    with pytest.warns(LandloreWarning, match="out of memory, so the batch is halved to"):
        add(Model(tmp_path / "model"), sites["land"], "dilrs", batch=16, steps=1)
    assert sizes == [16, 8, 4, 4, 4, 4]
    room = 1
    with pytest.raises(InputError, match="too little free memory"):
        add(Model(tmp_path / "other"), sites["land"], "dilrs", batch=2)


def test_a_validation_set_chooses_the_epoch(sites, tmp_path, monkeypatch):
    site, usual, seen = sites["land"], PixelCourse.validate, []
    site.landscape.labels(radius=6)[::3].to_file(tmp_path / "some.gpkg")

    def validate(course, reporter):
        assert 0 <= usual(course, reporter) <= 1
        seen.append(course.network["decoder 0"].classifier.bias.tolist())
        return [0.2, 0.9, 0.5][len(seen) - 1]

    monkeypatch.setattr(PixelCourse, "validate", validate)
    model, options = Model(tmp_path / "model"), {"validation_labels": tmp_path / "some.gpkg"}
    fewer = add(model, site, "finetune", options=options, epochs=3)
    assert state_of(model)["decoder 0"]["classifier.bias"].tolist() == seen[1] != seen[2]
    all_labels = add(Model(tmp_path / "all"), site, "finetune")
    trained = [r["domains"][0]["contributions"][0]["labels"] for r in (fewer, all_labels)]
    assert trained[0] < 0.8 * trained[1]


def test_training_works_in_half_precision(sites, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "cpu", lambda: device.Device("cpu", "CPU", torch.bfloat16))
    features._load.cache_clear()
    try:
        events = []
        model = Model(tmp_path / "model", recording(events))
        for name in ("land", "wet"):
            add(model, sites[name], "dilrs", steps=1, batch=2, crop=16)
    finally:
        features._load.cache_clear()
    assert set(events[-1]["losses"]) == {"task", "features", "classes"}
    assert state_of(model)["trunk 0"]["0.conv.weight"].dtype == np.float32


@pytest.mark.skipif(not device.accelerators(), reason="needs a GPU")
def test_a_gpu_trains_and_agrees_with_the_cpu(dilrs, sites, tmp_path):
    image, model = sites["land"].image, dilrs[0]
    assert model.report()["steps"][0]["device"] != "CPU"
    on_cpu = map_of(model, image, tmp_path, domain="land", device="cpu")
    assert (map_of(model, image, tmp_path, domain="land") == on_cpu).mean() > 0.97


def test_an_estimate_changes_nothing(dilrs, aerial):
    model = dilrs[0]
    before = snapshot(model.path)
    estimate = model.estimate("more", aerial.image, aerial.labels, holdout=0)
    assert estimate["seconds"] > 0
    assert estimate["preset"] == "quick"
    assert snapshot(model.path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"set": ["epochs=many"]}, "epochs=many is not possible"),
        ({"set": ["rate=nan"]}, "rate=nan is not possible"),
        ({"set": ["epoch=3"]}, "no setting 'epoch'. Choose among epochs"),
        ({"set": ["epochs"]}, "Write it as epochs=20"),
        ({"set": ["shrink=1"]}, "'shrink' is fixed at 2"),
        ({"preset": "paper"}, "preset is 'quick', not 'paper'"),
    ],
)
def test_bad_settings_are_refused(options, cause, dilrs, radar):
    with pytest.raises(InputError, match=cause):
        dilrs[0].add("more", radar.image, radar.labels, **options)


def test_cclnet_replays_and_an_export_leaves_its_images_out(folders, tmp_path):
    land, wet = folders
    events = []
    model = Model(tmp_path / "model", events.append)
    add_scenes(model, land, "cclnet", {"unlabelled": land})
    assert any("keeps its training images" in event.get("message", "") for event in events)
    kept = {n.split()[1]: p["picture"] for n, p in state_of(model).items() if n.startswith("kept")}
    assert len(kept["labelled"]) == len(kept["unlabelled"]) == 8  # never the two held out

    model.export(tmp_path / "shared.zip")
    with zipfile.ZipFile(tmp_path / "shared.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert kept["labelled"][0].tobytes() not in content
    (opened := Model(tmp_path / "opened")).open(tmp_path / "shared.zip")
    with pytest.warns(LandloreWarning, match="stayed behind in an export"):
        add_scenes(opened, wet, options={"unlabelled": wet}, steps=1)

    add_scenes(model, wet, warm_up_images=60)
    terms = [event["losses"] for event in events if "losses" in event]
    assert set(terms[0]) == {"task"}
    assert set(terms[-1]) == {"task", "contrast", "spatial", "classes"}
    assert model.evaluate(land)["score"] > 0.7


def test_scenes_on_a_raster_unlabelled_parts_new_classes_and_score_cam(
    aerial, tmp_path, monkeypatch
):
    courses, usual = [], Scenes.course
    monkeypatch.setattr(
        Scenes, "course", lambda *given: courses.append(usual(*given)) or courses[-1]
    )
    model = Model(tmp_path / "model")
    options = {"task": "scene", "strategy": "cclnet", "preset": "quick", "set": BRIEF["scene"]}
    for names, extend in ((["crops", "water"], False), (["forest"], True)):
        classes = {name: name for name in names}
        model.add("a", aerial.image, aerial.labels, classes, chip=16, extend=extend, **options)
    assert len(courses[0]._own_unlabelled) == 200
    assert courses[1].old_columns == [0, 1]
    assert [c["name"] for c in model.report()["domains"][0]["classes"]] == [
        "crops",
        "water",
        "forest",
    ]

    at = aerial.landscape.transform @ (40, 20)
    result = model.explain(aerial.image, tmp_path / "heat.tif", at, class_name="Water", stage=1)
    assert (result["domain"], result["label"]) == ("a", "water")
    with rasterio.open(result["files"][0]) as heat:
        assert heat.bounds[::3] == aerial.landscape.transform @ (32, 16)
        assert heat.bounds.right - heat.bounds.left == 8
        assert (heat.read().min(), heat.read().max()) == (0, 1)
    with pytest.raises(InputError, match="lies outside"):
        model.explain(aerial.image, tmp_path / "other.tif", (0, 0))


def test_analytic_has_no_settings_no_training_and_no_score_cam(trained, aerial, radar, tmp_path):
    with pytest.raises(InputError, match="It has none"):
        trained.add("b", radar.image, radar.labels, set={"epochs": 1})
    with pytest.raises(InputError, match="has no Score-CAM"):
        trained.explain(aerial.image, tmp_path / "heat.tif")
    assert trained.estimate("b", radar.image, radar.labels, holdout=0)["seconds"] is None


def test_replay_leaves_out_ground_that_a_later_step_holds_out(aerial, tmp_path, monkeypatch):
    courses = []
    for kind in (Scenes, Segmentation):
        usual = kind.course
        monkeypatch.setattr(
            kind, "course", lambda *a, usual=usual: courses.append(usual(*a)) or courses[-1]
        )
    for task, strategy, chip in (("scene", "cclnet", 16), ("segment", "multi-task", None)):
        model, settings = Model(tmp_path / task), {**BRIEF[task], "steps": 1}
        options = {
            "task": task,
            "strategy": strategy,
            "preset": "quick",
            "set": settings,
            "chip": chip,
        }
        for name, holdout in (("all", 0), ("again", 0.5)):
            model.add(name, aerial.image, aerial.labels, holdout=holdout, **options)
    first, second, pixels_first, pixels_second = courses
    assert 0 < second.size - len(second._own) < 0.7 * first.size

    def labels(source):
        return sum((source.tile(index)["target"] >= 0).sum() for index in range(source.size))

    assert 0 < labels(pixels_second._sources[1]) < 0.7 * labels(pixels_first._sources[0])


def test_an_exported_domain_is_not_given_its_old_score_after_the_network_changed(
    aerial, sites, tmp_path
):
    add(model := Model(tmp_path / "model"), aerial, "finetune", holdout=0.2)
    model.export(tmp_path / "shared.zip")
    (opened := Model(tmp_path / "opened")).open(tmp_path / "shared.zip")
    old = add(opened, sites["wet"])["domains"][0]
    assert old["history"] == [model.report()["domains"][0]["score"], None]
    assert old["forgetting"] is None
