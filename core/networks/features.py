"""The feature service: it owns the backbone, the device that runs it, and the cache."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..data.grid import TILE
from ..errors import InputError
from ..parallel import MAX_WORKERS, batches, core_count, ordered_map
from ..progress import Reporter
from .backbone import (
    FEATURES,
    GRID_SIDE,
    INPUT_SIDE,
    SCENE_BLOCKS,
    SCENE_FEATURES,
    InTorch,
    Parameters,
    Transformer,
    read_parameters,
    scene_features,
    tile_features,
)
from .cache import TensorCache
from .device import Device, candidates
from .editions import Edition
from .weights import Weights

T = TypeVar("T")
R = TypeVar("R")

CACHE_BYTES = 256 * 2**20
ACCELERATOR_FEEDERS = 4
MAX_RELATIVE_ERROR = 0.1  # half precision stays well below this; a broken driver does not


class Features:
    def __init__(self, parameters: Parameters, edition: Edition, device: Device) -> None:
        self.device, self.network = device, _back_end(parameters, edition, device)
        self.backend = f"{self.network.name}, {device.dtype}"
        self._sizes = {name: weight.numel() for name, weight in parameters.items()}
        # Keyed by the pixels, so a changed file can never be served stale features.
        self._tiles = TensorCache((GRID_SIDE**2, FEATURES), CACHE_BYTES, device.kind)
        # Far smaller than the tiles' features, so a comparison's next strategy still finds them.
        self._means = TensorCache((FEATURES,), CACHE_BYTES // 8, "cpu")
        self._scenes = TensorCache((SCENE_FEATURES,), CACHE_BYTES // 4, device.kind)

    @property
    def workers(self) -> int:
        return min(core_count(), MAX_WORKERS if self.device.kind == "cpu" else ACCELERATOR_FEEDERS)

    def extract(self, views: NDArray[np.uint8]) -> Tensor:
        """Deep features [tile, GRID_SIDE ** 2, FEATURES] on the device, of [tile, RGB, y, x]."""
        return self._cached(
            self._tiles,
            list(views),
            lambda batch: tile_features(self.network, torch.stack(batch).to(self.device.kind)),
        )

    def pooled(self, views: NDArray[np.uint8], shares: Sequence[Tensor]) -> list[Tensor]:
        """For each tile, means [mean, FEATURES] under its weights [mean, GRID_SIDE ** 2]."""
        keys = [
            [hashlib.sha256(_key(view) + row.numpy().tobytes()).digest() for row in own]
            for view, own in zip(views, shares, strict=True)
        ]
        found = {key: self._means.get(key) for own in keys for key in own}
        means = {key: mean for key, mean in found.items() if mean is not None}
        if len(means) < len(found):
            for grid, own, weights in zip(self.extract(views), keys, shares, strict=True):
                for key, mean in zip(own, (weights @ grid.cpu()).half(), strict=True):
                    means[key] = mean
                    self._means.put(key, mean)
        return [torch.stack([means[key] for key in own]).float() for own in keys]

    def describe(self, views: Sequence[NDArray[np.uint8]]) -> Tensor:
        """[scene, SCENE_FEATURES] on the device, of [RGB, y, x] pictures of any sizes."""

        def compute(batch: list[Tensor]) -> Tensor:
            resized = [
                functional.interpolate(v[None] / 255, INPUT_SIDE, mode="bicubic", antialias=True)
                for v in batch
            ]
            return scene_features(self.network, torch.cat(resized).clamp(0, 1).to(self.device.kind))

        return self._cached(self._scenes, views, compute)

    def parameters(self, blocks: int) -> int:
        """The backbone's weights up to that block."""
        later = tuple(f"blocks.{block}." for block in range(blocks, max(SCENE_BLOCKS)))
        return sum(size for name, size in self._sizes.items() if not name.startswith(later))

    def _cached(
        self,
        cache: TensorCache,
        views: Sequence[NDArray[np.uint8]],
        compute: Callable[[list[Tensor]], Tensor],
    ) -> Tensor:
        keys = list(map(_key, views))
        found = {key: known for key in keys if (known := cache.get(key)) is not None}
        missing = [index for index, key in enumerate(keys) if key not in found]
        for batch in batches(missing, self.device.batch):
            # Always a full batch: kernels, and so the last bits, depend on its size.
            full = [torch.from_numpy(views[i]) for i in np.resize(batch, self.device.batch)]
            computed = compute(full).half()
            for slot, index in enumerate(batch):
                found[keys[index]] = computed[slot]
                cache.put(keys[index], computed[slot])
        return torch.stack([found[key] for key in keys]).float()

    def map(
        self, function: Callable[[Sequence[T]], Iterable[R]], items: Iterable[T], size: int = 0
    ) -> Generator[R, None, None]:
        """Run `function` on batches of the items, so that reading overlaps computing."""
        cores, workers = core_count(), self.workers

        def run(batch: Sequence[T]) -> list[R]:
            torch.set_num_threads(max(1, cores // workers))
            with torch.no_grad():
                return list(function(batch))

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # the consumer's own would spin on the workers' cores
        try:
            for results in ordered_map(run, batches(items, size or self.device.batch), workers):
                yield from results
        finally:
            torch.set_num_threads(threads)


def _key(view: NDArray[np.uint8]) -> bytes:
    return hashlib.sha256(repr(view.shape).encode() + view.tobytes()).digest()


def _back_end(parameters: Parameters, edition: Edition, device: Device) -> Transformer:
    if device.kind != "cpu":
        return InTorch(parameters, edition, device)
    from .quantised import Quantised

    return Quantised(parameters, edition)


def open_features(weights: Weights, device: str, reporter: Reporter) -> Features:
    """The process's feature service for these weights; it stays loaded between jobs."""
    features, refusals = _load(weights.path, weights.edition, weights.record.sha256, device)
    for refusal in refusals:
        reporter.warn(f"{refusal} Running on: {features.device.label}.")
    reporter.device = features.device.label
    return features


@lru_cache(maxsize=1)
def _load(path: Path, edition: Edition, _sha256: str, wanted: str) -> tuple[Features, list[str]]:
    devices = candidates(wanted)
    parameters = read_parameters(path, edition)
    refusals: list[str] = []
    for device in devices:
        if device.kind == "cpu":
            return Features(parameters, edition, device), refusals
        try:
            features = Features(parameters, edition, device)
            if matches_cpu(features.network, device.kind, parameters):
                return features, refusals
            refusals.append(f"{device.label} gives other results than the CPU.")
        except (RuntimeError, AssertionError) as error:  # torch asserts on a build without CUDA
            cause = str(error).partition("\n")[0]
            refusals.append(f"{device.label} failed its test: {cause}.")
    raise InputError(f"{refusals[0]} Update its driver, or choose the device cpu.")


def matches_cpu(network: Transformer, device: str, parameters: Parameters) -> bool:
    coarse = np.random.default_rng(0).integers(0, 256, (1, 3, TILE // 8, TILE // 8), np.uint8)
    view = torch.from_numpy(coarse.repeat(8, axis=2).repeat(8, axis=3))
    on_cpu = InTorch(parameters, network.edition, Device("cpu", "CPU", torch.float32))
    expected = tile_features(on_cpu, view)
    error = (tile_features(network, view.to(device)).cpu() - expected).norm() / expected.norm()
    return bool(error < MAX_RELATIVE_ERROR)
