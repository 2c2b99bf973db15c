"""The frozen vision transformer that gives deep features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from ..errors import InputError
from .device import Device
from .editions import SMALL, Edition
from .weights import by_hand

INPUT_SIDE = 224
GRID_SIDE = 16
SCENE_BLOCKS = (3, 6, 9, 12)
FEATURES = SMALL.width * len(SMALL.tapped_blocks)
SCENE_FEATURES = 3 * SMALL.width * len(SCENE_BLOCKS)
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # the mean and deviation of its colours

Parameters = dict[str, Tensor]  # under timm's names


def normalised(pictures: Tensor) -> Tensor:
    """[..., RGB, y, x] in 0 to 1, as networks trained on ImageNet expect it."""
    mean, deviation = pictures.new_tensor(IMAGENET)
    return (pictures - mean[:, None, None]) / deviation[:, None, None]


def read_parameters(path: Path, edition: Edition) -> Parameters:
    """With the position embeddings brought to the grid that a tile has."""
    try:
        parameters = {name: own.float() for name, own in safetensors.torch.load_file(path).items()}
        parameters[f"blocks.{max(SCENE_BLOCKS) - 1}.ls2.gamma"].view(edition.width)
        whole, patches = parameters["pos_embed"].tensor_split([1], 1)
        planes = patches.mT.unflatten(2, (math.isqrt(patches.shape[1]), -1))
    except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(
            f"'{path}' is damaged or is not {edition.architecture}. Delete it, or "
            f"{by_hand(edition.repository, edition.file)}."
        ) from error
    planes = functional.interpolate(planes, GRID_SIDE, mode="bicubic", antialias=True)
    return {**parameters, "pos_embed": torch.cat([whole, planes.flatten(2).mT], 1)}


class Transformer(ABC):
    """A back end that runs the network."""

    name: str
    edition: Edition
    flops_outside_torch = 0  # so far; torch's own counter misses them

    @abstractmethod
    def __call__(self, pixels: Tensor, blocks: Sequence[int]) -> list[Tensor]:
        """[picture, token, width] after each of the blocks; the class token comes first."""


class InTorch(Transformer):
    def __init__(self, parameters: Parameters, edition: Edition, device: Device) -> None:
        import timm  # slow to import, and a CPU does without

        self.name, self._dtype = f"torch {device.kind} {device.dtype}", device.dtype
        self.edition = edition
        with torch.device("meta"):  # skips a random start that would be overwritten
            self._vit: Any = timm.create_model(edition.architecture, img_size=INPUT_SIDE)
        self._vit.load_state_dict(parameters, assign=True)
        self._vit.eval().requires_grad_(False).to(device.kind, device.dtype)

    def __call__(self, pixels: Tensor, blocks: Sequence[int]) -> list[Tensor]:
        tokens, taps = self._vit._pos_embed(self._vit.patch_embed(pixels.to(self._dtype))), []
        for number, block in enumerate(self._vit.blocks[: max(blocks)], 1):
            tokens = block(tokens)
            if number in blocks:
                taps.append(tokens.float())
        return taps


def tile_features(network: Transformer, views: Tensor) -> Tensor:
    """From 8-bit [tile, RGB, row, column] to [tile, GRID_SIDE ** 2, FEATURES]."""
    pixels = functional.interpolate(views / 255, size=INPUT_SIDE, mode="bilinear")
    taps = network(normalised(pixels), network.edition.tapped_blocks)
    return torch.cat(list(map(_patches, taps)), -1)


def scene_features(network: Transformer, pixels: Tensor) -> Tensor:
    """From [scene, RGB, INPUT_SIDE, INPUT_SIDE], in 0 to 1, to [scene, SCENE_FEATURES].

    The class token and the patch tokens' mean and deviation, averaged over a quarter turn.
    """
    turned = torch.cat([pixels, pixels.rot90(1, (2, 3))])
    parts = [
        functional.normalize(part, dim=-1)
        for tokens in network(normalised(turned), SCENE_BLOCKS)
        for part in (tokens[:, 0], *reversed(torch.std_mean(_patches(tokens), 1)))
    ]
    return torch.cat(parts, -1).unflatten(0, (2, -1)).mean(0)


def _patches(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens[:, 1:], tokens.shape[-1:])
