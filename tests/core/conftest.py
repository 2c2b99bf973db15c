import pytest

from landlore.networks.features import open_features
from landlore.networks.weights import obtain_weights
from landlore.progress import Reporter


@pytest.fixture
def reporter():
    return Reporter()


@pytest.fixture
def weights(reporter):
    return obtain_weights(None, None, reporter)


@pytest.fixture
def features(weights, reporter):
    return open_features(weights, "cpu", reporter)
