"""The frozen vision transformer that gives deep features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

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
SCENE_BLOCKS = (3, 6, 9, 12)
WIDTH = 384
FEATURES = WIDTH * len(TAPPED_BLOCKS)
SCENE_FEATURES = 3 * WIDTH * len(SCENE_BLOCKS)


def normalised(pictures: Tensor) -> Tensor:
    """[..., RGB, y, x] in 0 to 1, as networks trained on ImageNet expect it."""
    mean, deviation = pictures.new_tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])
    return (pictures - mean[:, None, None]) / deviation[:, None, None]


class Backbone(nn.Module):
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
        self.eval().requires_grad_(False)

    def forward(self, views: Tensor) -> Tensor:
        """From 8-bit [tile, RGB, row, column] to [tile, GRID_SIDE ** 2, FEATURES]."""
        pixels = functional.interpolate(views / 255, size=INPUT_SIDE, mode="bilinear")
        return torch.cat([patches for _, patches in self._taps(pixels, TAPPED_BLOCKS)], -1)

    def describe(self, pixels: Tensor) -> Tensor:
        """From [scene, RGB, INPUT_SIDE, INPUT_SIDE], in 0 to 1, to [scene, SCENE_FEATURES].

        The class token and the patch tokens' mean and deviation, averaged over a quarter turn.
        """
        turned = torch.cat([pixels, pixels.rot90(1, (2, 3))])
        parts = [
            functional.normalize(part, dim=-1)
            for whole, patches in self._taps(turned, SCENE_BLOCKS)
            for part in (whole, patches.mean(1), patches.std(1))
        ]
        return torch.cat(parts, -1).unflatten(0, (2, -1)).mean(0)

    def _taps(self, pixels: Tensor, blocks: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
        """The class token, and the normalised patch tokens, after each of the blocks."""
        taps: Any = self.vit.forward_intermediates(
            normalised(pixels).to(self.vit.patch_embed.proj.weight.dtype),
            indices=[block - 1 for block in blocks],
            return_prefix_tokens=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        return [(c[:, 0].float(), functional.layer_norm(p.float(), [WIDTH])) for p, c in taps]
