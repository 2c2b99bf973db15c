"""Long jobs carry on after an interruption, here or on a real Dask cluster on loopback."""

import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio.shutil

from helpers import map_of, read, scene_folders
from landlore import InputError, Model
from landlore.errors import Cancelled
from landlore.mapping import mapper
from landlore.mapping.blending import blend
from landlore.mapping.mapper import Mapper
from landscapes import AERIAL, generate, write_raster
from local_cluster import local_cluster

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")

# Tornado, which Dask brings, serves ranges of a file.
FILE_SERVER = """
from tornado import httpserver, ioloop, netutil, web
sockets = netutil.bind_sockets(0, "127.0.0.1")
files = web.Application([("/(.*)", web.StaticFileHandler, {"path": "."})])
httpserver.HTTPServer(files).add_sockets(sockets)
print(sockets[0].getsockname()[1])
ioloop.IOLoop.current().start()
"""


@pytest.fixture(scope="module")
def wide(tmp_path_factory, trained):
    folder = tmp_path_factory.mktemp("wide")
    image = generate(AERIAL, "uint8", (700, 1300), 0.5, seed=3).write(folder / "wide.tif")
    return SimpleNamespace(image=image, map=map_of(trained, image, folder))


@pytest.fixture
def in_small_pieces(monkeypatch):
    monkeypatch.setattr("landlore.mapping.blocks.BLOCK_SIDES", (224,))
    monkeypatch.setattr("landlore.jobs.works.LONG_JOB", 2)
    monkeypatch.setattr("landlore.progress.SECONDS_BETWEEN_EVENTS", 0)


@pytest.fixture
def windows(monkeypatch):
    """How many are scored."""
    counted, score = [], Mapper.score
    monkeypatch.setattr(Mapper, "score", lambda *own: counted.extend(own[1]) or score(*own))
    return counted


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(workers=2) as running:
        yield running


def stopping_at(fraction, action):
    def listen(event):
        if event.get("stage") == "Mapping" and event["fraction"] > fraction:
            action()

    return listen


def cancel():
    raise Cancelled


def test_blocks_share_their_windows(trained, wide, tmp_path, in_small_pieces, windows):
    assert np.array_equal(map_of(trained, wide.image, tmp_path), wide.map)
    assert len(windows) == 3 * 6


def test_an_interrupted_job_redoes_no_finished_block(
    trained, wide, tmp_path, in_small_pieces, monkeypatch
):
    blended = []
    monkeypatch.setattr(mapper, "blend", lambda *own: (blend(*own), blended.append(own[0].box))[0])
    with pytest.raises(Cancelled):
        Model(trained.path, stopping_at(0.9, cancel)).predict(
            wide.image, tmp_path / "map.tif", "aerial"
        )
    (journal,), finished = tmp_path.iterdir(), len(blended)
    assert 6 < finished < 24
    next(journal.glob("[!.]*")).write_bytes(b"cut short")
    trained.predict(wide.image, tmp_path / "map.tif", "aerial")
    assert (len(set(blended)), len(blended)) == (24, 25)
    assert np.array_equal(read(tmp_path / "map.tif"), wide.map)
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]


def test_a_folder_carries_on_but_not_over_changed_imagery(
    trained, wide, aerial, tmp_path, in_small_pieces
):
    images = [aerial.landscape.write(tmp_path / "a.tif"), wide.image]
    with pytest.raises(Cancelled):
        Model(trained.path, stopping_at(0.8, cancel)).predict(images, tmp_path / "maps", "aerial")
    trained.predict(images, tmp_path / "maps", "aerial")
    assert np.array_equal(read(tmp_path / "maps" / "wide.tif"), wide.map)

    with pytest.raises(Cancelled):
        Model(trained.path, stopping_at(0.8, cancel)).predict(images, tmp_path / "again", "aerial")
    write_raster(images[0], aerial.landscape.values[:, ::-1], transform=aerial.landscape.transform)
    trained.predict(images, tmp_path / "again", "aerial", overwrite=True)
    assert np.array_equal(read(tmp_path / "again" / "a.tif"), map_of(trained, images[0], tmp_path))


def test_a_cluster_labels_scenes_as_one_machine_does(cluster, tmp_path):
    scenes, model = scene_folders(tmp_path / "scenes", AERIAL, count=2), Model(tmp_path / "model")
    model.add("a", scenes, task="scene")
    model.predict(scenes, tmp_path / "here.csv")
    model.predict(scenes, tmp_path / "there.csv", scheduler=cluster.address)
    assert (tmp_path / "here.csv").read_text() == (tmp_path / "there.csv").read_text()


def test_workers_read_a_cloud_optimised_geotiff(trained, wide, cluster, tmp_path):
    rasterio.shutil.copy(wide.image, tmp_path / "cog.tif", driver="COG")
    with subprocess.Popen(
        [sys.executable, "-uc", FILE_SERVER], cwd=tmp_path, stdout=subprocess.PIPE
    ) as server:
        try:
            address = f"http://127.0.0.1:{int(server.stdout.readline())}/cog.tif"
            mapped = map_of(trained, address, tmp_path, scheduler=cluster.address)
        finally:
            server.kill()
    assert np.array_equal(mapped, wide.map)


def test_a_cluster_gives_the_local_map_also_when_a_worker_dies(
    trained, wide, cluster, tmp_path, in_small_pieces, windows, monkeypatch
):
    monkeypatch.chdir(wide.image.parent)
    assert np.array_equal(
        map_of(trained, "wide.tif", tmp_path, scheduler=cluster.address), wide.map
    )
    model = Model(trained.path, stopping_at(0.2, cluster.workers[0].kill))
    assert np.array_equal(map_of(model, wide.image, tmp_path, scheduler=cluster.address), wide.map)
    assert cluster.workers[0].wait(5) < 0
    assert not windows


def test_a_scheduler_that_is_not_there_is_named(trained, aerial, tmp_path, monkeypatch):
    monkeypatch.setattr("landlore.execution.cluster.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # but nothing listens
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            map_of(trained, aerial.image, tmp_path, scheduler=f"127.0.0.1:{ours.getsockname()[1]}")
