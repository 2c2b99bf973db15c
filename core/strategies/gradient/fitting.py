"""Logistic regression for some of a classifier's classes, while the others stay as they are."""

import torch
from torch import Tensor

from .losses import cross_entropy

PENALTY = 0.01
ITERATIONS = 60


@torch.enable_grad()
def fit_columns(
    features: Tensor, logits: Tensor, target: Tensor, columns: range
) -> tuple[Tensor, Tensor]:
    """The weights [column, feature] and biases that best replace those columns of the logits."""
    mean = features.mean(0)
    centred, fixed = features - mean, logits.detach()
    weight = features.new_zeros(len(columns), features.shape[1], requires_grad=True)
    bias = features.new_zeros(len(columns), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weight, bias], max_iter=ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        own = torch.addmm(bias, centred, weight.T)
        joined = torch.cat([fixed[:, : columns.start], own, fixed[:, columns.stop :]], 1)
        value = cross_entropy(joined, target) + PENALTY / 2 * (
            weight.square().sum() + bias.square().mean()
        )
        value.backward()
        return value

    if columns:
        optimiser.step(loss)
    return weight.detach(), (bias - weight @ mean).detach()
