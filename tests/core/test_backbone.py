import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import timm
import torch

from helpers import map_of, run_json
from landlore import InputError, LandloreWarning, Model
from landlore.networks import device, features
from landlore.networks.backbone import FEATURES, GRID_SIDE, InTorch, read_parameters, tile_features
from landlore.networks.cache import TensorCache
from landlore.networks.editions import FILE, LARGE, SMALL
from landlore.networks.quantised import Quantised
from products import drone_site

FLOAT = device.Device("cpu", "", torch.float32)


@pytest.fixture
def fresh_service():
    features._load.cache_clear()
    yield
    features._load.cache_clear()


@pytest.fixture
def hub(tmp_path, weights):
    """A hub on loopback that serves the real weights, and an environment with an empty cache."""
    served = tmp_path / "hub" / SMALL.repository / "resolve" / SMALL.revision
    served.mkdir(parents=True)
    shutil.copy(weights.path, served / FILE)

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("ETag", weights.record.sha256)
            self.send_header("X-Repo-Commit", SMALL.revision)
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
    parameters = read_parameters(weights.path, SMALL)
    half = InTorch(parameters, SMALL, device.Device("cpu", "", torch.bfloat16))
    assert features.matches_cpu(half, "cpu", parameters)
    wrong = {**parameters, "blocks.3.attn.proj.weight": torch.zeros(384, 384)}
    assert not features.matches_cpu(InTorch(wrong, SMALL, FLOAT), "cpu", parameters)


def test_the_float_back_end_is_timms_own_network(weights):
    network = timm.create_model(
        SMALL.architecture,
        pretrained=True,
        pretrained_cfg_overlay={"file": weights.path},
        img_size=224,
    )
    pixels = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    (tokens,) = InTorch(read_parameters(weights.path, SMALL), SMALL, FLOAT)(pixels, [12])
    assert torch.allclose(network.norm(tokens), network.forward_features(pixels), atol=1e-3)


@pytest.mark.usefixtures("fresh_service")
def test_a_model_maps_alike_on_another_back_end_and_batch(trained, aerial, tmp_path, monkeypatch):
    usual = map_of(trained, aerial.image, tmp_path)
    monkeypatch.setattr(
        features, "_back_end", lambda parameters, *_: InTorch(parameters, SMALL, FLOAT)
    )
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


def test_a_backbone_that_was_damaged_on_its_way_is_refused(radar, tmp_path, monkeypatch):
    (tmp_path / FILE).write_text("cut short")
    monkeypatch.setattr("landlore.networks.weights._cached", lambda *_: tmp_path / FILE)
    with pytest.raises(InputError, match="wrong checksum"):
        Model(tmp_path / "model").add("a", radar.image, radar.labels)


def test_eight_bits_do_not_ruin_the_large_backbone(large_weights, aerial):
    """Its spiking blocks, if rounded, give features that are further off than their own size."""
    parameters = read_parameters(large_weights.path, LARGE)
    view = torch.from_numpy(aerial.landscape.values[None, :, :256, :256])
    exact = tile_features(InTorch(parameters, LARGE, FLOAT), view)
    rounded = tile_features(Quantised(parameters, LARGE), view)
    assert exact.shape == (1, GRID_SIDE**2, FEATURES)
    assert (rounded - exact)[..., LARGE.width :].std() < 0.3


@pytest.mark.usefixtures("short_search")
def test_a_target_takes_the_large_backbone_from_a_folder_that_has_it(
    weights, large_weights, tmp_path
):
    site, folder = drone_site(tmp_path, side=480), tmp_path / "backbone"
    folder.mkdir()
    shutil.copy(weights.path, folder / FILE)

    def add(name, domain="a", **options):
        options |= {"within": site.plots, "backbone": folder, "resolution": 0.06}
        return Model(tmp_path / name).add(domain, site.image, site.shrubs, **options)

    with pytest.raises(InputError, match=f"no {LARGE.file}"):
        add("asked", backbone_size="large")
    with pytest.warns(LandloreWarning, match=f"gets the small backbone.*{LARGE.file}"):
        assert add("without")["backbone_size"] == "small"
    shutil.copy(large_weights.path, folder / LARGE.file)
    assert add("with")["backbone"] == LARGE.repository
    mapped = map_of(Model(tmp_path / "with"), site.image, tmp_path)
    assert ((mapped == 1) == site.truth)[site.valid].mean() > 0.95
    with pytest.raises(InputError, match="backbone size is 'large', not 'small'"):
        add("with", "b", backbone_size="small")


def test_a_target_is_learnt_although_the_hub_lacks_the_large_backbone(hub, tmp_path):
    site = drone_site(tmp_path, side=480)
    files = ("--image", site.image, "--labels", site.shrubs, "--within", site.plots)
    _, events = run_json(
        "add", tmp_path / "model", "--domain", "a", "--resolution", 0.06, *files, env=hub[1]
    )
    assert events[-1]["backbone_size"] == "small"
    assert any("could not be fetched" in event.get("message", "") for event in events)


def test_sizes_that_cannot_be_had_are_refused(radar, tmp_path):
    add = partial(Model(tmp_path / "model").add, "a", radar.image, radar.labels)
    with pytest.raises(InputError, match="no backbone 'huge'"):
        add(backbone_size="huge")
    with pytest.raises(InputError, match="Scene labels use the small"):
        add(task="scene", backbone_size="large")
