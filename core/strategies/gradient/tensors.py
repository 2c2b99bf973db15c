"""Between torch's tensors and a model's stored parts."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ...store import Tensors


def stored(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: values.detach().cpu().numpy().copy() for name, values in tensors.items()}


@torch.no_grad()
def restore(targets: Mapping[str, Tensor], saved: Tensors) -> None:
    """Copy in place. What has been added since, such as a classifier's new rows, stays as it is."""
    for name in targets.keys() & saved.keys():
        targets[name][tuple(map(slice, saved[name].shape))] = torch.tensor(saved[name])
