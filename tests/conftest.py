import os
import shutil
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["PROJ_NETWORK"] = "OFF"
# For workers and engines: faulting large arrays in by small pages takes a fifth of their time.
os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    # Each worker, with its engines, takes its own cores: torch's threads crawl when they share.
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % len(cores) :: workers])

import pytest
from hypothesis import settings

from helpers import Site
from landlore import InputError, Model
from landlore.networks.weights import obtain_weights
from landlore.progress import Reporter
from landscapes import AERIAL, RADAR, generate

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# Workers take whole files in turn, and end together only if the short ones come last.
FIRST = ("test_demo", "test_strategies")
LAST = ("test_mapping", "test_backbone", "test_layers", "test_holdout", "test_labels")


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist starts with the files that have most tests


def pytest_collection_modifyitems(items):
    ranks = {name: rank for rank, name in enumerate([*FIRST, None, *LAST])}
    items.sort(key=lambda item: ranks.get(item.path.stem, ranks[None]))


@pytest.fixture(scope="session")
def aerial(tmp_path_factory):
    landscape = generate(AERIAL, "uint8", (300, 500), metres=0.5)
    return Site.write(tmp_path_factory.mktemp("aerial"), "aerial", landscape)


@pytest.fixture(scope="session")
def radar(tmp_path_factory):
    landscape = generate(RADAR, "float32", (200, 230), 10, (720_000, 3_960_000), parcel=38)
    return Site.write(tmp_path_factory.mktemp("radar"), "radar", landscape)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, aerial):
    """A model of the domain "aerial". Tests that change a model take `model` instead."""
    model = Model(tmp_path_factory.mktemp("trained") / "model")
    model.add(domain="aerial", image=aerial.image, labels=aerial.labels)
    return model


@pytest.fixture
def model(trained, tmp_path):
    return Model(shutil.copytree(trained.path, tmp_path / "model.landlore"))


@pytest.fixture(scope="session")
def large_weights():
    try:
        return obtain_weights(None, None, Reporter(), "large")
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real imagery in ../shared/data")
    return folder
