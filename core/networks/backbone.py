"""The frozen vision transformer that gives deep features."""

from pathlib import Path
from typing import cast

import safetensors.torch
import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.vision_transformer import VisionTransformer, checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .weights import ARCHITECTURE, BY_HAND

INPUT_SIDE = 224
GRID_SIDE = 16
TAPPED_BLOCKS = (2, 4, 6, 8)
FEATURES = 384 * len(TAPPED_BLOCKS)


class PatchFeatures(nn.Module):
    """From 8-bit [tile, RGB, row, column] to [tile, GRID_SIDE ** 2, FEATURES]."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, weights: Path) -> None:
        super().__init__()
        with torch.device("meta"):  # skips a random start that would be overwritten
            self.vit = cast(VisionTransformer, timm.create_model(ARCHITECTURE, img_size=INPUT_SIDE))
        try:
            state = checkpoint_filter_fn(safetensors.torch.load_file(weights), self.vit)
            self.vit.load_state_dict(state, assign=True)
        except (safetensors.SafetensorError, RuntimeError, ValueError) as error:
            raise InputError(
                f"'{weights}' is damaged or is not {ARCHITECTURE}. Delete it, or {BY_HAND}."
            ) from error
        self.vit.blocks = self.vit.blocks[: max(TAPPED_BLOCKS)]
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, views: Tensor) -> Tensor:
        pixels = functional.interpolate(views / 255, size=INPUT_SIDE, mode="bilinear")
        pixels = ((pixels - self.mean) / self.deviation).to(self.mean.dtype)
        taps = self.vit.forward_intermediates(
            pixels,
            indices=[block - 1 for block in TAPPED_BLOCKS],
            output_fmt="NLC",
            intermediates_only=True,
        )
        return torch.cat([functional.layer_norm(tap.float(), tap.shape[-1:]) for tap in taps], -1)
