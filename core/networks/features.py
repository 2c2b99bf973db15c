"""The feature service: it owns the backbone, the device that runs it, and the cache."""

import copy
import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..data.grid import TILE
from ..errors import InputError
from ..parallel import MAX_WORKERS, core_count, ordered_map
from ..progress import Reporter
from .backbone import FEATURES, GRID_SIDE, INPUT_SIDE, SCENE_FEATURES, Backbone
from .cache import TensorCache
from .device import Device, candidates
from .weights import Weights

T = TypeVar("T")
R = TypeVar("R")

CACHE_BYTES = 256 * 2**20
ACCELERATOR_FEEDERS = 3
MAX_RELATIVE_ERROR = 0.1  # half precision stays well below this; a broken driver does not


class Features:
    def __init__(self, network: Backbone, device: Device) -> None:
        self.device = device
        self.backend = f"torch {device.kind} {device.dtype}"
        self._network = network.to(device.kind, device.dtype)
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
            lambda batch: self._network(torch.stack(batch).to(self.device.kind)),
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
            return self._network.describe(torch.cat(resized).clamp(0, 1).to(self.device.kind))

        return self._cached(self._scenes, views, compute)

    def parameters(self, blocks: int) -> int:
        """The backbone's weights up to that block."""
        vit = self._network.vit
        unused = sum(weight.numel() for weight in vit.blocks[blocks:].parameters())
        return sum(weight.numel() for weight in vit.parameters()) - unused

    def _cached(
        self,
        cache: TensorCache,
        views: Sequence[NDArray[np.uint8]],
        compute: Callable[[list[Tensor]], Tensor],
    ) -> Tensor:
        keys = list(map(_key, views))
        found = {key: known for key in keys if (known := cache.get(key)) is not None}
        missing = [index for index, key in enumerate(keys) if key not in found]
        for batch in _batches(missing, self.device.batch):
            # Always a full batch: kernels, and so the last bits, depend on its size.
            full = [torch.from_numpy(views[i]) for i in np.resize(batch, self.device.batch)]
            computed = compute(full).half()
            for slot, index in enumerate(batch):
                found[keys[index]] = computed[slot]
                cache.put(keys[index], computed[slot])
        return torch.stack([found[key] for key in keys]).float()

    def map(
        self, function: Callable[[Sequence[T]], Iterable[R]], items: Iterable[T]
    ) -> Generator[R, None, None]:
        """Run `function` on batches of the items, so that reading overlaps computing."""
        cores, workers = core_count(), self.workers

        def run(batch: Sequence[T]) -> list[R]:
            torch.set_num_threads(max(1, cores // workers))
            with torch.no_grad():
                return list(function(batch))

        threads = torch.get_num_threads()
        try:
            for results in ordered_map(run, _batches(items, self.device.batch), workers):
                yield from results
        finally:
            torch.set_num_threads(threads)


def _key(view: NDArray[np.uint8]) -> bytes:
    return hashlib.sha256(repr(view.shape).encode() + view.tobytes()).digest()


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def open_features(weights: Weights, device: str, reporter: Reporter) -> Features:
    """The process's feature service for these weights; it stays loaded between jobs."""
    features, refusals = _load(weights.path, weights.record.sha256, device)
    for refusal in refusals:
        reporter.warn(f"{refusal} Running on: {features.device.label}.")
    reporter.device = features.device.label
    return features


@lru_cache(maxsize=1)
def _load(path: Path, _sha256: str, wanted: str) -> tuple[Features, list[str]]:
    devices = candidates(wanted)
    network = Backbone(path)
    refusals: list[str] = []
    for device in devices:
        if device.kind == "cpu":
            return Features(network, device), refusals
        try:
            features = Features(copy.deepcopy(network), device)
            if matches_cpu(features, network):
                return features, refusals
            refusals.append(f"{device.label} gives other results than the CPU.")
        except (RuntimeError, AssertionError) as error:  # torch asserts on a build without CUDA
            cause = str(error).partition("\n")[0]
            refusals.append(f"{device.label} failed its test: {cause}.")
    raise InputError(f"{refusals[0]} Update its driver, or choose the device cpu.")


def matches_cpu(features: Features, reference: Backbone) -> bool:
    coarse = np.random.default_rng(0).integers(0, 256, (1, 3, TILE // 8, TILE // 8), np.uint8)
    view = coarse.repeat(8, axis=2).repeat(8, axis=3)
    expected = reference(torch.from_numpy(view))
    error = (features.extract(view).cpu() - expected).norm() / expected.norm()
    return bool(error < MAX_RELATIVE_ERROR)
