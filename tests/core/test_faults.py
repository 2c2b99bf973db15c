"""Whatever fails, a model opens as the step before or the step after, and no map is half there."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import command, map_of, snapshot
from landlore import InputError, Model
from landlore.manifest import Class, Manifest
from landlore.store import MANIFEST, Store

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")


class PowerCut(BaseException):
    pass


def whole(folder):
    """The model's manifest, once all that it refers to has been read."""
    store = Store(folder)
    manifest = store.read()
    for digest in manifest.files():
        store.get(digest)
    return manifest


def leftovers(folder):
    wanted = {MANIFEST, *(f"{digest}.safetensors" for digest in whole(folder).files())}
    return {path.name for path in snapshot(folder)} - wanted


@pytest.fixture(scope="module")
def commits(trained, aerial, radar, tmp_path_factory):
    """For each verb: the model before it, and what it had to write."""
    root, found, commit = tmp_path_factory.mktemp("commits"), {}, Store.commit
    model = Model(shutil.copytree(trained.path, root / "model"))
    again = radar.landscape.write(root / "again.tif", nodata=float(radar.landscape.values[0, 0, 0]))
    for verb, run in {
        "add": lambda: model.add("radar", radar.image, radar.labels),
        "extend": lambda: model.add("radar", again, radar.labels, extend=True),
        "retrain": lambda: model.retrain("radar", 1),
        "undo": model.undo,
        "remove": lambda: model.remove("aerial", yes=True),
    }.items():
        before = shutil.copytree(model.path, root / verb)

        def noting(store, manifest, verb=verb, before=before):
            found[verb] = before, manifest.model_copy(deep=True), dict(store._pending)
            commit(store, manifest)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Store, "commit", noting)
            patch.setattr("landlore.strategies.pixels.MAX_VIEWS", 1)
            run()
    return found


@pytest.mark.parametrize("fault", ["full disk", "power cut"])
@pytest.mark.parametrize("verb", ["add", "extend", "retrain", "undo", "remove"])
def test_each_write_may_fail(commits, tmp_path, monkeypatch, verb, fault):
    before, after, pending = commits[verb]
    after.drop_unused_scores()
    allowed, outcomes = [whole(before), after], set()
    for failing in count():
        folder, calls = shutil.copytree(before, tmp_path / "model", copy_function=os.link), count()
        state = SimpleNamespace(failed=False)

        def faulty(original, failing=failing, calls=calls, state=state):
            def call(path, *arguments, **options):
                if state.failed and fault == "power cut":
                    raise PowerCut  # nothing runs any more, not even the cleaning up
                if next(calls) != failing:
                    return original(path, *arguments, **options)
                state.failed = True
                if original.__name__ == "write_bytes":
                    original(path, arguments[0][:100])
                raise PowerCut if fault == "power cut" else OSError(errno.ENOSPC, "No space left")

            return call

        with monkeypatch.context() as patch:
            for name in ("write_bytes", "replace", "unlink"):
                patch.setattr(Path, name, faulty(getattr(Path, name)))
            store = Store(folder)
            with suppress(PowerCut, InputError), store.writing():
                store._pending.update(pending)
                store.commit(after)
        outcomes.add(allowed.index(whole(folder)))
        with Store(folder).writing():
            pass
        assert not leftovers(folder)
        shutil.rmtree(folder)
        if not state.failed:
            break
    assert outcomes == {0, 1}


@pytest.mark.parametrize("delay", [0, 0.01, 0.04])
def test_the_engine_may_be_killed_while_it_saves(model, radar, delay):
    arguments = (
        "add",
        model.path,
        "--domain",
        "b",
        "--image",
        radar.image,
        "--labels",
        radar.labels,
    )
    with subprocess.Popen(command(*arguments, "--json"), stdout=subprocess.PIPE) as engine:
        assert any(json.loads(line).get("stage") == "Saving" for line in engine.stdout)
        time.sleep(delay)
        engine.kill()
    assert len(whole(model.path).domains) in (1, 2)
    model.rename("c", "aerial")
    assert not leftovers(model.path)


def test_a_model_maps_while_it_is_written_to_and_when_read_only(model, aerial, trained, tmp_path):
    expected = map_of(trained, aerial.image, tmp_path)
    with Store(model.path).writing():
        assert np.array_equal(map_of(model, aerial.image, tmp_path), expected)
        with pytest.raises(InputError, match="Another job is changing"):
            Model(model.path).undo()
    moved = Path(shutil.move(model.path, tmp_path / "déplacé"))
    paths = [moved, *moved.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    times = [path.stat().st_mtime_ns for path in paths]
    assert np.array_equal(map_of(Model(moved), aerial.image, tmp_path), expected)
    assert [path.stat().st_mtime_ns for path in paths] == times


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_map_that_the_disk_cuts_short_never_stands(trained, aerial, tmp_path):
    import resource

    map_of(trained, aerial.image, tmp_path)
    size, limits = (tmp_path / "map.tif").stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (100, size // 3, size * 2 // 3, size - 300, size - 20):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(InputError, match="Cannot write"):
                trained.predict(aerial.image, tmp_path / "new" / "map.tif")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not list((tmp_path / "new").iterdir())


def test_faults_are_named_before_any_work(model, aerial, radar, tmp_path, monkeypatch):
    stages = []
    model = Model(model.path, lambda event: stages.append(event.get("stage")))
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        with pytest.raises(InputError, match="too little disk space"):
            model.add("b", radar.image, radar.labels)
        with pytest.raises(InputError, match="too little disk space"):
            map_of(model, aerial.image, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("landlore.store.MAX_MANIFEST_BYTES", 1000)
        with pytest.raises(InputError, match="larger than the limit"):
            model.report()
    chips = Store(model.path).read().domains[0].contributions[0].chips
    (model.path / "tensors" / f"{chips}.safetensors").write_bytes(b"rot")
    with pytest.raises(InputError, match="is damaged"):
        model.add("b", radar.image, radar.labels)
    content = json.loads((model.path / MANIFEST).read_bytes())
    (model.path / MANIFEST).write_text(json.dumps({**content, "confusions": {}}))
    with pytest.raises(InputError, match="lacks a part"):
        model.report()
    assert set(stages) <= {"Opening the imagery"}


def test_an_export_cannot_write_outside_its_new_folder(trained, tmp_path):
    trained.export(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("../outside.txt", "no")
        content = json.loads(archive.read(MANIFEST))
    Model(tmp_path / "in" / "model").open(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr(MANIFEST, json.dumps({**content, "state": {"head": "../../outside"}}))
    with pytest.raises(InputError, match="is damaged"):
        Model(tmp_path / "in" / "other").open(tmp_path / "b.zip")
    assert not list(tmp_path.rglob("outside*"))


@given(
    st.text(min_size=1),
    st.lists(st.text(min_size=1), min_size=4, max_size=4),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3),
    st.dictionaries(st.text(), st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9)),
)
def test_the_manifest_comes_back_as_it_was_written(trained, name, classes, means, settings):
    manifest = Store(trained.path).read()
    (domain,), manifest.settings = manifest.domains, settings
    domain.name, domain.bands.mean = name, means
    domain.classes = [Class(name=own, values=[code]) for code, own in enumerate(classes)]
    manifest.colour_classes()
    again = Manifest.model_validate(json.loads(manifest.model_dump_json()))
    assert again == manifest
    assert list(map(type, again.settings.values())) == list(map(type, settings.values()))
