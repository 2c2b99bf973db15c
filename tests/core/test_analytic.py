from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.linear_model import Ridge

from helpers import Division
from landlore.data.lesson import Lesson
from landlore.data.tiles import to_tiles
from landlore.networks.edges import upsample_along_edges
from landlore.networks.editions import SMALL
from landlore.networks.local import SIDES, LocalProjection, _box_sum
from landlore.strategies.heads import agreed
from landlore.strategies.pixels import Head, PixelFeatures, turn, turn_back, views_for
from landlore.strategies.ridge import Linear, Sums


def test_running_sums_solve_the_weighted_ridge_regression():
    generator = torch.Generator().manual_seed(0)
    rows, weights = (
        torch.randn(300, 12, generator=generator) + 2,
        torch.rand(300, generator=generator),
    )
    labels = torch.randint(3, (300,), generator=generator)
    halves = [Sums.of(rows[s], labels[s], weights[s], 3) for s in (slice(100), slice(100, None))]
    (linear,) = (Sums.from_tensors(halves[0].to_tensors(), 3) + halves[1]).moments().solve([0.1])
    expected = Ridge(alpha=0.1).fit(rows, np.eye(3)[labels], (weights / weights.sum()).numpy())
    assert linear.weight.numpy() == pytest.approx(expected.coef_.T, abs=1e-4)
    assert linear.bias.numpy() == pytest.approx(expected.intercept_, abs=1e-4)


@pytest.mark.parametrize("side", SIDES)
def test_box_sums(side):
    plane = torch.rand(20, 30, generator=torch.Generator().manual_seed(0))
    expected = ndimage.uniform_filter(plane.numpy(), side, mode="constant") * side**2
    assert _box_sum(plane, side).numpy() == pytest.approx(expected, abs=1e-4)


def test_empty_neighbours_do_not_change_local_features():
    valid = torch.ones(16, 16, dtype=torch.bool)
    valid[:, 8:] = False
    bands, pixels = torch.full((20, 16, 16), 2.0) * valid, valid.flatten().nonzero()[:, 0]
    inside = LocalProjection.random(20, seed=0)(bands, valid, pixels)
    assert torch.allclose(inside, inside[:, :1], atol=1e-4)


def test_a_later_choice_of_penalty_prevails_as_far_as_its_labels_weigh():
    assert agreed([(10, -2), (10, -6)]) == -6
    assert agreed([(10, -2), (1, 8)]) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("tiles", "pixels", "views"), [(240, 15e6, 1), (65, 4e6, 1), (8, 5e5, 8), (40, 4000, 6)]
)
def test_half_a_dense_set_gets_no_more_views_than_the_whole(tiles, pixels, views):
    part = SimpleNamespace(trained=[int(pixels)])
    assert views_for(SimpleNamespace(size=tiles, contribution=part), SMALL) == views


def test_there_are_eight_views_and_each_turns_back():
    planes = torch.arange(9).view(1, 3, 3)
    assert len({tuple(turn(planes, view).flatten().tolist()) for view in range(8)}) == 8
    assert all(turn_back(turn(planes, view), view).equal(planes) for view in range(8))


def test_upsampled_scores_change_where_the_image_does():
    guide, scores = torch.zeros(3, 256, 256), torch.zeros(1, 16, 16)
    guide[1, :, 132:], scores[..., 8:] = 2, 1
    valid = torch.ones(256, 256, dtype=torch.bool)
    row = upsample_along_edges(scores[None], guide[None], valid[None])[0, 0, 100]
    assert row.diff().argmax() == 131
    assert row.diff().max() > 0.5
    assert row[[0, -1]].tolist() == pytest.approx([0, 1], abs=1e-4)


def test_mapping_scores_the_same_features_that_learning_samples(
    radar, features, reporter, monkeypatch
):
    def bilinear(scores, *_):
        return torch.nn.functional.interpolate(scores, size=256, mode="bilinear")

    monkeypatch.setattr("landlore.strategies.pixels.upsample_along_edges", bilinear)
    division = Division(radar.image, radar.labels, holdout=0)
    (example,) = division.examples
    pixels = PixelFeatures(features, LocalProjection.random(2, seed=0))
    part = division.prepared.contribution
    lesson = Lesson(None, division.domain, part, 1, lambda _: example, None, None)
    sample = pixels.sample(lesson, 1, reporter, 1)
    weight = torch.randn(sample.rows.shape[1], 3, generator=torch.Generator().manual_seed(0))
    linear = Linear(weight / 40, torch.arange(3.0))
    tiles, head = to_tiles([example.patch], division.domain.bands), Head(linear, torch.ones(64))
    scores = pixels.scores(tiles, head, [0, 1, 1])[0]
    rows, columns = np.nonzero(example.target >= 0)
    assert torch.allclose(scores[:, rows, columns].T, linear(sample.rows.float()), atol=0.02)


def test_held_out_ground_is_not_guessed_at(aerial):
    division = Division(aerial.image, aerial.labels)
    training = division.prepared.training
    spare = {training.sites()[i].grid: training.spare(i) for i in range(len(training))}
    chips = [chip for chip in division.chips if chip.grid in spare]
    assert chips
    for chip in chips:
        assert not spare[chip.grid][chip.target >= 0].any()
        assert spare[chip.grid].mean() > 0.8
