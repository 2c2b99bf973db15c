"""The losses of both tasks. Logits have their classes on axis 1; `old` is the teacher's."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ...data.classes import UNLABELLED
from ...networks.erfnet import ENCODER_STRIDE


def cross_entropy(logits: Tensor, target: Tensor, weights: Tensor | None = None) -> Tensor:
    """The weighted mean over labels; 0 if there are none."""
    if not (target != UNLABELLED).any():
        return logits.sum() * 0
    return functional.cross_entropy(logits.float(), target, weights, ignore_index=UNLABELLED)


def distillation(new: Tensor, old: Tensor, temperature: float) -> Tensor:
    """LwF's: the cross-entropy between softened outputs, times the temperature squared."""
    soft = (old.float() / temperature).softmax(1)
    return temperature**2 * functional.cross_entropy(new.float() / temperature, soft)


def class_distillation(new: Tensor, old: Tensor, shared: Tensor) -> Tensor:
    """DILRS's L_D. `shared` has the old head's index of each pixel's label, or UNLABELLED."""
    index, counted = shared.clamp(min=0)[:, None], (shared != UNLABELLED)[:, None]
    terms = old.float().softmax(1).gather(1, index) * new.float().log_softmax(1).gather(1, index)
    return -(terms * counted).sum() / counted.sum().clamp(min=1)


def feature_distillation(new: Tensor, old: Tensor) -> Tensor:
    """DILRS's L_F: the squared distance between encoder outputs, for each input pixel."""
    return (new.float() - old.float()).square().sum(1).mean() / ENCODER_STRIDE**2


def spatial_distillation(new: Sequence[Tensor], old: Sequence[Tensor]) -> Tensor:
    """CCLNet's L_spa: one minus the mean cosine between each stage's flattened maps."""
    cosines = [
        functional.cosine_similarity(a.flatten(1).float(), b.flatten(1).float())
        for a, b in zip(new, old, strict=True)
    ]
    return 1 - torch.stack(cosines).mean()


def logit_distillation(new: Tensor, old: Tensor) -> Tensor:
    """CCLNet's L_class."""
    return functional.mse_loss(new.float(), old.float())


def contrastive(projections: Tensor, temperature: float) -> Tensor:
    """CCLNet's L_con. The second half of the rows are other views of the first half."""
    unit = functional.normalize(projections.float(), dim=1)
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    cosines = (unit[:, None] * unit).sum(2)  # a matrix product would be cast to half precision
    similarity = (cosines / temperature).masked_fill(itself, -torch.inf)
    other_view = torch.arange(len(unit), device=unit.device).roll(len(unit) // 2)
    return functional.cross_entropy(similarity, other_view)
