import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from landlore.evaluation import metrics

DILRS = [
    [0.6532, None, None, None, None],
    [0.6510, 0.6064, None, None, None],
    [0.6245, 0.5622, 0.6046, None, None],
    [0.5530, 0.5694, 0.5398, 0.4306, None],
    [0.5601, 0.5507, 0.5248, 0.4180, 0.6233],
]
CCLNET = [[83.37, None, None], [72.41, 90.49, None], [67.74, 87.79, 74.65]]


def test_a_matrix_worked_by_hand():
    matrix = [[50, 10], [5, 35]]
    assert metrics.overall_accuracy(matrix) == pytest.approx(0.85)
    assert metrics.kappa(matrix) == pytest.approx(0.693878, abs=1e-6)
    assert metrics.mean_iou(matrix) == pytest.approx(0.734615, abs=1e-6)


def test_the_published_backward_transfer():
    assert 100 * metrics.backward_transfer(DILRS) == pytest.approx(6.03)


def test_the_published_delta_m():
    single_task = [0.6190, 0.6332, 0.6226, 0.4312, 0.5467]
    assert 100 * metrics.delta_m(DILRS[-1], single_task) == pytest.approx(-5.4605, abs=1e-4)


def test_the_published_forgetting():
    assert metrics.mean(CCLNET[1]) == pytest.approx(81.45)
    assert metrics.mean(CCLNET[2]) == pytest.approx(76.7267, abs=1e-4)
    assert metrics.mean_forgetting(CCLNET[:2]) == pytest.approx(10.96)
    assert metrics.mean_forgetting(CCLNET) == pytest.approx(9.165)


def test_forgetting_counts_from_the_best_score_and_transfer_from_the_first():
    table = [[0.5], [0.8], [0.6]]
    assert metrics.mean_forgetting(table) == pytest.approx(0.2)
    assert metrics.backward_transfer(table) == pytest.approx(-0.1)


def test_undefined_scores_are_none():
    assert metrics.backward_transfer(DILRS[:1]) is None
    assert metrics.mean_forgetting(DILRS[:1]) is None
    assert metrics.class_iou([[3, 0], [0, 0]]) == [1, None]
    assert metrics.kappa([[3, 0], [0, 0]]) is None
    assert metrics.mean_iou(np.zeros((2, 2))) is None


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 4)), max_size=80))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, mapped = np.array([(0, 0), (1, 1), *pairs]).T
    matrix = metrics.confusion(truth, mapped, 5)
    scored = truth[truth >= 0], mapped[truth >= 0]
    assert metrics.mean_iou(matrix) == pytest.approx(
        sklearn.jaccard_score(*scored, average="macro")
    )
    assert metrics.overall_accuracy(matrix) == pytest.approx(sklearn.accuracy_score(*scored))
    assert metrics.kappa(matrix) == pytest.approx(sklearn.cohen_kappa_score(*scored))
