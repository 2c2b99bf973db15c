import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from environment import ROOT
from helpers import BRIEF, Division, run_json, scene_folders, snapshot
from landlore import InputError, LandloreWarning, Model, compare
from landlore.comparison import contents
from landlore.comparison.contenders import contenders_of
from landlore.comparison.plan import Dataset, read_plan
from landlore.comparison.steps import steps_of
from landlore.errors import Cancelled
from landlore.store import Store
from landscapes import AERIAL, Cover, generate, write_raster

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")
PLANS = ROOT / "resources" / "plans"
PLAN = """
preset = "quick"
seeds = [0, 1]
settings = { epochs = 1, steps = 2, batch = 4, crop = 32, shrink = 4 }

[[domains]]
name = "<plain>"
image = "plain/{}_sat.tif"
labels = "plain/{}_mask.tif"
classes = { 1 = "crops", 2 = "forest", 3 = "grassland", 4 = "water" }
split = { train = 0.5, validation = 0.25, test = 0.25 }

[[domains]]
name = "$colours$"
image = "colours/{}_sat.tif"
labels = "colours/{}_mask.tif"
classes = { "#00FF00" = "forest", "#0000ff" = "water" }
split = { train = 0.75, test = 0.25 }
settings = { turn = false }

[[runs]]
strategy = "single-task"

[[runs]]
name = "Sure"
file = "own_loss.py"
strategy = "SureDilrs"
"""
PAINT = np.array([[255, 255, 0], [0, 255, 0], [255, 0, 255], [0, 0, 255]], dtype="uint8")


def write_tiles(image, mask, paint, seed=0):
    for number in range(4):
        landscape = generate(AERIAL, "uint8", (48, 48), parcel=20, seed=[seed, number])
        write_raster(Path(str(image).format(number)), landscape.values, crs=None)
        painted = np.moveaxis(np.array(paint, "uint8")[landscape.truth].reshape(48, 48, -1), 2, 0)
        write_raster(Path(str(mask).format(number)), painted, crs=None)


def write_plan(folder):
    for seed, (name, paint) in enumerate((("plain", [1, 2, 3, 4]), ("colours", PAINT))):
        write_tiles(folder / name / "{}_sat.tif", folder / name / "{}_mask.tif", paint, seed)
    shutil.copy(PLANS / "own_loss.py", folder)
    (folder / "plan.toml").write_text(PLAN)
    return folder / "plan.toml"


def trainings(plan, stop_at=None, **options):
    """The result, and which steps had to be trained for it."""
    stages = {}

    def hear(event):
        if "losses" in event:
            stages[event["stage"].rpartition(":")[0]] = event["losses"]
            if len(stages) == stop_at:
                raise Cancelled

    try:
        return compare(plan, hear, output=plan.with_name("out"), **options), stages
    except Cancelled:
        return None, stages


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    plan = write_plan(tmp_path_factory.mktemp("compared"))
    _, interrupted = trainings(plan, stop_at=4)
    return plan, interrupted, *trainings(plan)


def test_a_comparison_carries_on_where_it_stopped(compared):
    plan, interrupted, result, resumed = compared
    assert next(iter(resumed)) == list(interrupted)[-1] == "single-task (2 of 4): $colours$"
    assert len(resumed) == 5
    again, trained = trainings(plan)
    assert (again, trained) == (result, {})


def test_it_gives_the_tables_and_figures_of_the_papers(compared):
    plan, _, result, trained = compared
    (order,) = result["orders"]
    single, sure = order["runs"]
    assert "entropy" in trained["Sure (4 of 4): $colours$"]
    assert [len(row) for row in sure["scores"]] == [1, 2]
    assert sure["scores"][1][1]["deviation"] is not None
    assert (single["bwt"]["mean"], single["delta_m"]["mean"]) == (0, 0)
    assert sure["delta_m"]["mean"] is not None
    assert set(order["shares"][1]) == set(sure["class_scores"][1]) == {"forest", "water"}
    assert single["parameters"] == [2_063_411 - 3 * 65, 2 * 2_063_411 - 8 * 65]
    assert np.diff(sure["parameters"]) == 500_951 - 5 * 65
    assert 0 < single["flops"][0] < sure["flops"][0]
    assert json.loads((plan.parent / "out" / "results.json").read_text())["orders"] == [order]

    page = Path(result["files"][0]).read_text()
    assert "<plain>" not in page
    assert page.count("data:image/png") == 2 * 4
    for name in ("curves", "cost", "shares", "tsne-domains", "tsne-classes"):
        assert f'src="1-{name}.svg"' in page
    assert "$colours$" in (plan.parent / "out" / "1-tsne-domains.svg").read_text()


def test_a_score_is_that_of_the_whole_test_set_and_a_model_names_no_code(compared):
    out = compared[0].with_name("out")
    (test,) = (f for f in out.glob("data/*/test") if not f.with_name("validation").exists())
    colours = {"#00ff00": "forest", "#0000ff": "water"}
    scores = [
        Model(folder).evaluate(test / "images", test / "masks", "$colours$", colours)["score"]
        for folder in out.glob("runs/single-task-*/model")
    ]
    assert np.mean(scores) == pytest.approx(
        compared[2]["orders"][0]["runs"][0]["scores"][1][1]["mean"]
    )
    own = next(out.glob("runs/suredilrs-*/model"))
    assert "own_loss" not in (own / "manifest.json").read_text()
    with pytest.raises(InputError, match="never loads code"):
        Model(own).evaluate(test / "images", test / "masks", "$colours$", colours)


def test_other_code_settings_or_data_are_learnt_again(compared, tmp_path):
    plan = shutil.copytree(compared[0].parent, tmp_path / "moved") / "plan.toml"

    def first_trained(**options):
        return list(trainings(plan, stop_at=1, seeds=[0], **options)[1])

    assert first_trained() == []
    assert first_trained(set=["rate=0.1"]) == ["single-task (1 of 2): <plain>"]
    with (plan.parent / "own_loss.py").open("a") as code:
        code.write("# changed\n")
    assert first_trained() == ["Sure (2 of 2): <plain>"]
    write_tiles(plan.parent / "colours/{}_sat.tif", plan.parent / "colours/{}_mask.tif", PAINT, 9)
    assert first_trained()[0].startswith("single-task")


def test_classes_in_steps_and_two_orders_from_the_command_line(tmp_path):
    covers = {**AERIAL, "bog": Cover((150, 60, 160), 6, 2)}
    scene_folders(tmp_path / "data" / "nested" / "kind", covers, count=4)
    scene_folders(tmp_path / "data" / "flat", dict(list(covers.items())[:2]), count=2, seed=3)
    lines = [
        *('task = "scene"', 'orders = [["nested"], ["flat"]]', "[[runs]]", 'strategy = "cclnet"'),
        *("[[domains]]", 'name = "nested"', 'image = "nested/*/*/*"', "steps = [3, 2]"),
        "split = { train = 0.5, test = 0.25, unlabelled = 0.25 }",
        *("[[domains]]", 'name = "flat"', "image = 'flat'", 'test_image = "nested/kind"'),
    ]
    (tmp_path / "plan.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    brief = [f"{name}={value}" for name, value in BRIEF["scene"].items()]
    places = ("--data", tmp_path / "data", "--output", tmp_path / "out")
    _, events = run_json(
        "compare", tmp_path / "plan.toml", *places, "--preset", "quick", "--set", *brief
    )
    nested, flat = events[-1]["orders"]
    assert (nested["steps"], flat["steps"]) == (["nested 1", "nested 2"], ["flat"])
    assert [list(own) for own in nested["shares"]] == [
        ["bog", "crops", "forest"],
        ["grassland", "water"],
    ]
    old, new = (score["mean"] for score in nested["runs"][0]["scores"][1])
    assert nested["runs"][0]["pooled"][1]["mean"] == pytest.approx((3 * old + 2 * new) / 5)


def test_a_models_own_domains_are_compared_while_their_sources_exist(aerial, tmp_path):
    image, model = shutil.copy(aerial.image, tmp_path), Model(tmp_path / "coast.landlore")
    options = {"strategy": "finetune", "preset": "quick", "set": BRIEF["segment"]}
    own = model.add("aerial", image, aerial.labels, **options)["domains"][0]["score"]
    model.rename("fields", class_name="crops")
    before = snapshot(model.path)
    result = compare(model.path, strategies=["Finetune"])
    assert result["orders"][0]["runs"][0]["mean"][0]["mean"] == own
    assert "fields" in result["orders"][0]["shares"][0]
    assert Path(result["files"][0]) == tmp_path / "coast results" / "index.html"
    assert snapshot(model.path) == before
    Path(image).unlink()
    with pytest.raises(InputError, match="tif' is gone"):
        compare(model.path)


def test_each_part_of_a_model_is_compared_with_its_own_seed(radar, tmp_path):
    model = Model(tmp_path / "coast.landlore")
    options = {"strategy": "finetune", "preset": "quick", "set": BRIEF["segment"], "holdout": 0}
    for name, seed in (("first", 5), ("second", 2)):
        model.add(name, radar.image, radar.labels, seed=seed, **options)
    compare(model.path, strategies=["finetune"])
    (again,) = (Store(path).read() for path in tmp_path.glob("coast results/runs/*/model"))
    assert [domain.contributions[0].seed for domain in again.domains] == [5, 2]
    assert list(again.state.values()) == list(Store(model.path).read().state.values())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds", "seed", "wrong at 'seed'. There is no such key"),
        ("plain/{}_sat", "plain\\d{}_sat", "not valid TOML"),
        ("plain/{}_sat", "gone/{}_sat", "No image matches"),
        ("train = 0.75", "train = 0.9", "more than 1"),
        ('"single-task"', '"magic"', "no strategy 'magic'"),
        ('"SureDilrs"', '"Other"', "no class 'Other'"),
        ("crop = 32", "crops = 32", "No strategy has a setting 'crops'"),
        ("turn = false", "shrink = 1", "'shrink' is fixed"),
        ('name = "Sure"', 'name = "Single-Task"', "Two runs"),
        ("seeds = [0, 1]", 'orders = [["nowhere"]]', "names 'nowhere'"),
    ],
)
def test_a_faulty_plan_is_refused_before_any_training(old, new, cause, tmp_path):
    plan = write_plan(tmp_path)
    plan.write_text(PLAN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        trainings(plan, stop_at=1)


def test_test_labels_on_the_training_imagery_never_train(aerial, tmp_path, reporter):
    copy, labels = shutil.copy(aerial.image, tmp_path / "copy.tif"), str(aerial.labels)
    dataset = Dataset(
        name="a", image=str(aerial.image), labels=labels, test_image=[str(copy)], test_labels=labels
    )
    (step,) = steps_of(dataset, "segment", tmp_path, tmp_path, reporter)
    with pytest.raises(InputError, match="held out for scoring"):
        Model(tmp_path / "model").add(**asdict(step.add))


def test_any_georeferenced_test_file_keeps_its_ground_from_training(aerial, tmp_path, reporter):
    plain = write_raster(tmp_path / "a.tif", aerial.landscape.values[:, :9, :9], crs=None)
    packed = aerial.landscape.write(tmp_path / "b.tif", compress="deflate")
    files = {"image": str(aerial.image), "labels": str(aerial.labels), "test_labels": "b.tif"}
    for tested, guarded in (([plain], False), ([plain, packed], True)):
        dataset = Dataset(name="a", test_image=list(map(str, tested)), **files)
        (step,) = steps_of(dataset, "segment", tmp_path, tmp_path, reporter)
        assert (step.add.test_image == dataset.test_image) == guarded


def test_each_file_of_a_dataset_is_hashed_once(tmp_path, reporter, monkeypatch):
    hashed, digest = [], contents._digest
    monkeypatch.setattr(contents, "_digest", lambda path: hashed.append(path) or digest(path))
    for seed, name in enumerate(("train", "test")):
        scene_folders(tmp_path / name, AERIAL, count=1, seed=seed)
    dataset = Dataset(name="a", image="train", test_image="test")
    steps_of(dataset, "scene", tmp_path, tmp_path, reporter)
    assert sorted(hashed) == sorted(tmp_path.rglob("*.png"))


def learnt_models(site, folder, strategies, *keys):
    """The manifest of each strategy after a plan of one domain, which has these further keys."""
    lines = ["[[domains]]", 'name = "a"', f"image = '{site.image}'", f"labels = '{site.labels}'"]
    lines += [*keys, *(f'[[runs]]\nstrategy = "{name}"' for name in strategies)]
    (folder / "plan.toml").write_text("\n".join(lines))
    compare(folder / "plan.toml", output=folder / "out", preset="quick", set=BRIEF["segment"])
    return [Store(model).read() for model in folder.glob("out/runs/*/model")]


@pytest.mark.usefixtures("short_search")
def test_no_strategy_trains_on_validation_ground(radar, tmp_path):
    radar.landscape.labels(6)[::4].to_file(tmp_path / "some.gpkg")
    keys = ('validation_labels = "some.gpkg"', "holdout = 0")
    with pytest.warns(LandloreWarning, match="'analytic' has no use .* still not trained on"):
        one, other = learnt_models(radar, tmp_path, ["analytic", "finetune"], *keys)
    everything = Division(radar.image, radar.labels, holdout=0).pixels
    assert one.domains[0].trained() == other.domains[0].trained()
    assert sum(one.domains[0].trained()) < 0.9 * sum(everything.values())


def test_a_plan_cannot_give_two_classes_one_name(radar, tmp_path):
    for _ in range(2):  # also when it carries on from the step that it has learnt
        with pytest.raises(InputError, match="already has a class 'water'"):
            learnt_models(radar, tmp_path, ["finetune"], 'renamed = { forest = "water" }')


def test_a_folder_of_other_files_is_never_written_into(tmp_path):
    with pytest.raises(InputError, match="holds no comparison"):
        compare(write_plan(tmp_path), output=tmp_path)


def test_the_papers_plans_read_the_published_layouts(tmp_path, reporter):
    colours = [[0, 255, 0], [0, 255, 255], [255, 255, 0], [0, 0, 255]]
    write_tiles(
        tmp_path / "GID/image_RGB/{}.tif", tmp_path / "GID/label_5classes/{}_label.tif", colours
    )
    write_tiles(
        tmp_path / "BDCI2020/img_train/{}.jpg",
        tmp_path / "BDCI2020/lab_train/{}.png",
        [0, 1, 2, 255],
    )
    write_tiles(
        tmp_path / "DeepGlobe/train/{}_sat.jpg", tmp_path / "DeepGlobe/train/{}_mask.png", colours
    )
    for part in ("Train/Urban", "Train/Rural", "Val/Urban", "Val/Rural"):
        folder = tmp_path / "LoveDA" / part
        write_tiles(folder / "images_png/{}.png", folder / "masks_png/{}.png", [0, 1, 2, 7])
    for folder, count in (("AID", 30), ("RSI-CB256/land", 35), ("NWPU-RESISC45", 45)):
        scene_folders(tmp_path / folder, {f"class {n}": AERIAL["crops"] for n in range(count)}, 3)

    steps = {}
    for path in (path for path in PLANS.glob("*.toml") if not path.stem.endswith("-data")):
        plan = read_plan(path)
        assert contenders_of(plan, plan.runs, PLANS, "paper", {})
        if path.stem in ("dilrs", "cclnet", "cclnet-classes"):
            work = tmp_path / "work"
            steps[path.stem] = [
                [s for d in order for s in steps_of(d, plan.task, tmp_path, work, reporter)]
                for order in plan.ordered()
            ]
    assert [len(order) for order in steps["cclnet-classes"]] == [10, 10, 10]
    assert all(step.add.unlabelled and step.test for step in steps["cclnet"][0])
    found = [
        Division(s.add.image, s.add.labels, classes=s.add.classes).names for s in steps["dilrs"][0]
    ]
    assert found[0] == ["water", "agriculture", "forest", "grassland"]
    assert found[1] == ["building", "agriculture", "forest"]
    assert found[2] == ["water", "building", "agriculture", "forest"]
    assert found[3] == found[4] == ["background", "building", "agriculture"]
