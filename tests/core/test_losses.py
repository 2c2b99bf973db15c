"""Each loss and penalty against a small case worked by hand."""

from math import exp, log

import pytest
import torch

from landlore.strategies.gradient import losses, penalties
from landlore.strategies.gradient.settings import Settings


def logits(*rows):
    """Whose softmax is each row, as [1, class, 1, pixel]."""
    return torch.tensor(rows).log().T[None, :, None]


def pixels(*labels):
    return torch.tensor([[labels]])


def test_cross_entropy_is_a_weighted_mean_over_the_labelled():
    scores, weights = logits([0.5, 0.5], [0.75, 0.25], [0.9, 0.1]), torch.tensor([1.0, 3.0])
    loss = losses.cross_entropy(scores, pixels(0, 1, -1), weights)
    assert loss == pytest.approx((log(2) + 3 * log(4)) / 4)
    assert losses.cross_entropy(scores, pixels(-1, -1, -1), weights) == 0


def test_distillation_softens_both_sides():
    # At a temperature of 2 these become [3/4, 1/4] and [2/3, 1/3].
    loss = losses.distillation(logits([0.9, 0.1]), logits([0.8, 0.2]), temperature=2)
    assert loss == pytest.approx(-4 * (2 / 3 * log(3 / 4) + 1 / 3 * log(1 / 4)))


def test_class_distillation_reads_each_pixel_at_its_own_label():
    new = logits([0.5, 0.25, 0.25], [0.1, 0.1, 0.8], [0.2, 0.2, 0.6])
    old = logits([0.6, 0.2, 0.2], [0.3, 0.3, 0.4], [0.1, 0.8, 0.1])
    loss = losses.class_distillation(new, old, pixels(0, 2, -1))
    assert loss == pytest.approx(-(0.6 * log(0.5) + 0.4 * log(0.8)) / 2)
    assert losses.class_distillation(new, old, pixels(-1, -1, -1)) == 0


def test_feature_distillation_counts_input_pixels():
    new, old = torch.zeros(2, 128, 2, 2), torch.zeros(2, 128, 2, 2)
    new[0, :2, 0, 0] = torch.tensor([3.0, 4.0])
    assert losses.feature_distillation(new, old) == pytest.approx(25 / (2 * 16 * 16))
    assert losses.feature_distillation(old + 3, old) == pytest.approx(2 * 9)


def test_spatial_distillation_averages_images_and_stages():
    new = [torch.tensor([[[1.0, 0.0]], [[1.0, 0.0]]]), torch.tensor([[[3.0], [4.0]], [[1], [1]]])]
    old = [torch.tensor([[[2.0, 0.0]], [[0.0, 5.0]]]), torch.tensor([[[4.0], [3.0]], [[-1], [-1]]])]
    assert losses.spatial_distillation(new, old) == pytest.approx(1 - (1 + 0 + 0.96 - 1) / 4)


def test_logit_distillation_is_a_mean_over_images_and_classes():
    assert losses.logit_distillation(torch.tensor([[1.0, 2], [3, 4]]), torch.ones(2, 2)) == 14 / 4


def test_the_contrastive_loss_pairs_the_two_views():
    assert losses.contrastive(torch.ones(32, 8), 0.1) == pytest.approx(log(31))
    apart = torch.tensor([[1.0, 0], [0, 2], [3, 0], [0, 1]])
    assert losses.contrastive(apart, 0.5) == pytest.approx(-log(exp(2) / (exp(2) + 2)))


def after_task(kind, state, at, slopes, **settings):
    """The state after a task that ends at the weight `at`, with these gradients for its images."""
    weight = torch.zeros(1, requires_grad=True)
    penalty = kind({"w": weight}, state, Settings(**settings))
    weight.data.fill_(at)
    return penalty.consolidate((slope * weight).sum() for slope in slopes)


def pulled(kind, state, start, now, strength):
    weight = torch.tensor([start], requires_grad=True)
    penalty = kind({"w": weight}, state, Settings(penalty=strength))
    weight.data.fill_(now)
    weight.grad = torch.ones(1)
    return penalty.pull().item(), weight.grad.item() - 1


def test_ewc_pulls_towards_each_task():
    first = after_task(penalties.Ewc, {}, at=1, slopes=[1, 3])  # a Fisher of 5
    assert pulled(penalties.Ewc, first, 1.0, 3, strength=10) == pytest.approx(
        (5 * 5 * 4, 10 * 5 * 2)
    )
    both = after_task(penalties.Ewc, first, at=4, slopes=[2])
    _, force = pulled(penalties.Ewc, both, 4.0, 6, strength=10)
    assert force == pytest.approx(10 * (5 * (6 - 1) + 4 * (6 - 4)))


def test_online_ewc_pulls_towards_the_latest_weights():
    first = after_task(penalties.OnlineEwc, {}, at=1, slopes=[1, 3])
    both = after_task(penalties.OnlineEwc, first, at=4, slopes=[2], decay=0.5)
    assert pulled(penalties.OnlineEwc, both, 4.0, 6, 10) == pytest.approx(
        (5 * 6.5 * 4, 10 * 6.5 * 2)
    )


def test_synaptic_intelligence_sums_the_path():
    weight = torch.zeros(1, requires_grad=True)
    penalty = penalties.SynapticIntelligence({"w": weight}, {}, Settings(penalty=1))
    for gradient, change in ((-2.0, 0.5), (-1.0, 0.25)):
        weight.grad = torch.tensor([gradient])
        penalty.pull()
        weight.data += change
        penalty.updated()
    importance = (2 * 0.5 + 1 * 0.25) / (0.75**2 + 0.1)
    found = pulled(penalties.SynapticIntelligence, penalty.consolidate([]), 0.75, 2.75, 0.1)
    assert found == pytest.approx((0.1 * importance * 4, 0.1 * importance * 4))


@pytest.mark.parametrize("kind", [penalties.Ewc, penalties.OnlineEwc])
def test_new_rows_of_a_classifier_are_free(kind):
    weight = torch.ones(2, requires_grad=True)
    penalty = kind({"w": weight}, after_task(kind, {}, at=1, slopes=[1]), Settings(penalty=1))
    weight.data += 1
    weight.grad = torch.zeros(2)
    penalty.pull()
    assert weight.grad.tolist() == [1, 0]
