import pytest

from landlore.networks.features import open_features
from landlore.networks.weights import obtain_weights
from landlore.progress import Reporter


@pytest.fixture
def reporter():
    return Reporter()


@pytest.fixture
def short_search(monkeypatch):
    """`analytic` tries fewer views and penalties, for tests of what surrounds the learning."""
    monkeypatch.setattr("landlore.strategies.pixels.MAX_VIEWS", 2)
    monkeypatch.setattr("landlore.strategies.folds.PENALTIES", (1, 0.03))


@pytest.fixture
def weights(reporter):
    return obtain_weights(None, None, reporter)


@pytest.fixture
def features(weights, reporter):
    return open_features(weights, "cpu", reporter)
