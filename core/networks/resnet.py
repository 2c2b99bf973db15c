"""The scene classifier that gradient strategies train."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from ..errors import InputError
from .backbone import normalised

STAGES = (1, 2, 3, 4)
PROJECTION_HIDDEN, PROJECTION_WIDTH = (512, 512, 512), 128


class Seen(NamedTuple):
    stages: list[Tensor]  # the maps of the four residual stages
    pooled: Tensor


class SceneNetwork(nn.Module):
    """`heads` together are one linear classifier, with a block of rows for each domain."""

    def __init__(self, architecture: str, classes: Sequence[int]) -> None:
        import timm  # slow to import, and the default strategy does without

        super().__init__()
        body: Any = timm.create_model(architecture, features_only=True, out_indices=STAGES)
        self.body = body
        self.width: int = body.feature_info.channels()[-1]
        self.projection = nn.Sequential()
        for inputs, outputs in pairwise((self.width, *PROJECTION_HIDDEN)):
            self.projection.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        self.projection.append(nn.Linear(PROJECTION_HIDDEN[-1], PROJECTION_WIDTH))
        self.heads = nn.ModuleList(nn.Linear(self.width, count) for count in classes)

    def load_pretrained(self, path: Path) -> None:
        try:
            state = safetensors.torch.load_file(path)
            self.body.load_state_dict({k: v for k, v in state.items() if not k.startswith("fc.")})
        except (safetensors.SafetensorError, RuntimeError) as error:
            raise InputError(
                f"'{path}' is damaged or holds another network. Delete it, and fetch it again."
            ) from error

    def forward(self, pictures: Tensor) -> Seen:
        """From [scene, RGB, y, x] in 0 to 1."""
        stages = self.body(normalised(pictures).contiguous(memory_format=torch.channels_last))
        return Seen(stages, stages[-1].mean((2, 3)))

    def classify(self, pooled: Tensor) -> Tensor:
        return torch.cat([head(pooled) for head in self.heads], 1)
