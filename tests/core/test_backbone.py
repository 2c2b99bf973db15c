import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

from helpers import map_of, run_json
from landlore import InputError, LandloreWarning, Model
from landlore.networks import device, features
from landlore.networks.backbone import Backbone
from landlore.networks.cache import TensorCache
from landlore.networks.weights import FILE, REPOSITORY, REVISION


@pytest.fixture
def fresh_service():
    features._load.cache_clear()
    yield
    features._load.cache_clear()


@pytest.fixture
def hub(tmp_path, weights):
    """A hub on loopback that serves the real weights, and an environment with an empty cache."""
    served = tmp_path / "hub" / REPOSITORY / "resolve" / REVISION
    served.mkdir(parents=True)
    shutil.copy(weights.path, served / FILE)

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("ETag", weights.record.sha256)
            self.send_header("X-Repo-Commit", REVISION)
            super().end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "hub"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    yield served, {**os.environ, "HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "cache")}
    server.shutdown()
    server.server_close()


def test_the_backbone_is_fetched_once_with_progress(hub, trained, aerial, tmp_path):
    served, environment = hub
    arguments = ("predict", trained.path, "--image", aerial.image, "--overwrite")
    predict = partial(run_json, *arguments, "--output", tmp_path / "map.tif", env=environment)

    (served / FILE).rename(tmp_path / FILE)
    done, events = predict()
    assert done.returncode == 2
    assert "could not be fetched" in events[-1]["message"]

    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    (tmp_path / FILE).rename(served / FILE)
    done, events = predict()
    assert done.returncode == 0
    assert any("88 of 88 MB" in event.get("stage", "") for event in events)

    (served / FILE).unlink()
    done, events = predict()
    assert done.returncode == 0
    assert not any("Download" in event.get("stage", "") for event in events)


@pytest.mark.usefixtures("short_search")
def test_a_backbone_folder_is_remembered_and_checked(weights, radar, tmp_path):
    folder = tmp_path / "backbone"
    folder.mkdir()
    model = Model(tmp_path / "model")
    add = partial(model.add, domain="a", image=radar.image, labels=radar.labels, backbone=folder)
    with pytest.raises(InputError, match=f"no {FILE}"):
        add()
    (folder / FILE).write_text("not weights")
    with pytest.raises(InputError, match="is damaged or is not"):
        add()
    shutil.copy(weights.path, folder / FILE)
    add()
    with (folder / FILE).open("ab") as file:
        file.write(b"x")
    with pytest.raises(InputError, match="wrong checksum"):
        map_of(model, radar.image, tmp_path)


@pytest.mark.usefixtures("fresh_service")
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a CUDA device that fails")
def test_an_accelerator_that_fails_its_test_is_passed_over(trained, aerial, tmp_path, monkeypatch):
    broken = device.Device("cuda", "Broken GPU", torch.float16)
    monkeypatch.setattr(device, "accelerators", lambda: [broken])
    with pytest.warns(LandloreWarning, match="Broken GPU failed its test"):
        assert trained.predict(image=aerial.image, output=tmp_path / "a.tif")["device"] == "CPU"
    with pytest.raises(InputError, match="Broken GPU failed its test"):
        map_of(trained, aerial.image, tmp_path, device="cuda")
    with pytest.raises(InputError, match="'mps' is not available"):
        map_of(trained, aerial.image, tmp_path, device="mps")


def test_the_device_test_accepts_half_precision_and_rejects_wrong_results(weights):
    reference, wrong = Backbone(weights.path), Backbone(weights.path)
    half = features.Features(Backbone(weights.path), device.Device("cpu", "", torch.bfloat16))
    assert features.matches_cpu(half, reference)
    wrong.vit.blocks[3].attn.proj.weight.zero_()
    assert not features.matches_cpu(features.Features(wrong, device.cpu()), reference)


@pytest.mark.usefixtures("fresh_service")
def test_a_model_maps_alike_in_another_precision_and_batch(trained, aerial, tmp_path, monkeypatch):
    usual = map_of(trained, aerial.image, tmp_path)
    other = torch.float32 if device.cpu().dtype == torch.bfloat16 else torch.bfloat16
    monkeypatch.setattr(features, "candidates", lambda _: [device.Device("cpu", "CPU", other)])
    monkeypatch.setattr(device.Device, "batch", 4)
    features._load.cache_clear()
    assert (map_of(trained, aerial.image, tmp_path) == usual).mean() > 0.99


@pytest.mark.skipif(not device.accelerators(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(aerial, tmp_path):
    model = Model(tmp_path / "model")
    assert model.add(domain="a", image=aerial.image, labels=aerial.labels)["device"] != "CPU"
    on_cpu = map_of(model, aerial.image, tmp_path, device="cpu")
    assert (map_of(model, aerial.image, tmp_path) == on_cpu).mean() > 0.97


def test_the_cache_drops_what_was_used_longest_ago():
    cache = TensorCache((2,), size=8, device="cpu")
    for key, value in ((b"a", 1.0), (b"b", 2.0), (b"c", 3.0)):
        cache.put(key, torch.full((2,), value))
        cache.get(b"a")
    assert cache.get(b"b") is None
    assert (cache.get(b"a").tolist(), cache.get(b"c").tolist()) == ([1, 1], [3, 3])


def test_a_job_survives_losing_cores(features, monkeypatch):
    counts = iter([2])
    monkeypatch.setattr("landlore.networks.features.core_count", lambda: next(counts, 1))
    assert list(features.map(list, range(3))) == [0, 1, 2]
