"""The features of single pixels, and a sample of a lesson's labelled pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..data.classes import UNLABELLED
from ..data.grid import TILE
from ..data.lesson import Lesson
from ..data.tiles import Tiles, to_tiles
from ..networks.backbone import FEATURES, GRID_SIDE
from ..networks.edges import interpolation, upsample_along_edges
from ..networks.editions import Edition
from ..networks.features import Features
from ..networks.local import UNITS, LocalProjection
from ..progress import Reporter
from .ridge import Linear

DEEP_GAIN = 0.3
PLAIN_GAINS = (1, 1, 0, 0)  # of the terms of a score
BLUR = 5  # cells of the backbone's grid
SAMPLE = 40_000
RARE_CLASS_SHARE = 0.25  # of an even split, which each class gets at least
SPARE_ROOM = 2  # far beyond what the rare classes and chance can add
MAX_VIEWS = 8
# With fewer tiles and fewer labelled pixels than these, each tile is seen flipped and turned.
TILE_VIEWS, PIXEL_VIEWS = 240, 4_000_000


class Sample(NamedTuple):
    rows: Tensor  # [pixel, feature], float16
    labels: Tensor
    folds: Tensor

    def counts(self, classes: int) -> Tensor:
        return torch.bincount(self.labels, minlength=classes)

    def pixels_a_row(self, trained: Sequence[int]) -> Tensor:
        """How many of each class's labelled pixels one row stands for."""
        return torch.tensor(trained) / self.counts(len(trained)).clamp(min=1)


class Head(NamedTuple):
    linear: Linear
    local_mean: Tensor  # of the local features, about which their term is taken
    finish: Tensor | None = None  # [term, class]: gains, and offsets as a last row


class PixelFeatures:
    """A pixel's deep features, interpolated from the backbone's grid, then its local ones."""

    def __init__(self, features: Features, local: LocalProjection) -> None:
        self.features = features
        self._device = features.device.kind
        self._local = local.to(self._device)
        self._spread = interpolation(GRID_SIDE, TILE, self._device)

    def scores(self, tiles: Tiles, head: Head, guide_bands: list[int]) -> Tensor:
        """[tile, class, y, x]."""
        terms = self.terms(tiles, head, guide_bands)
        if head.finish is None:
            return next(terms).add_(next(terms))
        *gains, offsets = head.finish.to(self._device)[..., None, None]
        total = next(terms).mul_(gains[0]).add_(offsets)
        for term, gain in zip(terms, gains[1:], strict=True):
            total.addcmul_(term, gain)
        return total

    def terms(self, tiles: Tiles, head: Head, guide_bands: list[int]) -> Iterator[Tensor]:
        """The deep scores along edges, the local ones, and the deep ones plain and blurred.

        The deep weights are applied on the backbone's grid, and only their scores are upsampled.
        """
        weight, bias, mean = (part.to(self._device) for part in (*head.linear, head.local_mean))
        deep, local = weight[:FEATURES] * DEEP_GAIN, weight[FEATURES:]
        (bands, valid), usual = self._on_device(tiles), mean @ local
        coarse = (self.features.extract(tiles.view) @ deep + (bias + usual)).mT
        coarse = coarse.unflatten(2, (GRID_SIDE, GRID_SIDE))
        yield upsample_along_edges(coarse, bands[:, guide_bands], valid)
        fine = self._local.scores(bands, valid, local).sub_(usual[:, None])
        yield fine.unflatten(2, (TILE, TILE))
        for grid in (coarse, functional.avg_pool2d(coarse, BLUR, 1, BLUR // 2, False, False)):
            yield self._spread @ (grid @ self._spread.T)

    def sample(
        self, lesson: Lesson, views: int, reporter: Reporter, until: float, size: int = SAMPLE
    ) -> Sample:
        rates = _sampling_rates(np.array(lesson.contribution.trained), views, size)

        def sample_views(jobs: Sequence[tuple[int, int]]) -> Iterator[Sample]:
            examples = [lesson.example(index) for index, _ in jobs]
            tiles = to_tiles([example.patch for example in examples], lesson.domain.bands)
            turned = [
                turn(torch.from_numpy(v), job[1]) for v, job in zip(tiles.view, jobs, strict=True)
            ]
            grids = self.features.extract(torch.stack(turned).numpy())
            bands, valid = self._on_device(tiles)
            for slot, (index, view) in enumerate(jobs):
                _, target, fold = examples[slot]
                chance = np.random.default_rng([lesson.contribution.seed, index, view]).random(
                    target.shape
                )
                y, x = np.nonzero((target != UNLABELLED) & (chance < rates[target]))
                grid = turn_back(grids[slot].T.unflatten(1, (GRID_SIDE, GRID_SIDE)), view)
                rows = self._rows(grid.flatten(1).T, bands[slot], valid[slot], y, x)
                labels, folds = (torch.from_numpy(a[y, x]).long() for a in (target, fold))
                yield Sample(rows, labels, folds)

        jobs = [(index, view) for index in range(lesson.size) for view in range(views)]
        samples = self.features.map(sample_views, jobs)
        # Filled in place: joining the pieces at the end would hold every row twice.
        rows = torch.empty(SPARE_ROOM * size, FEATURES + UNITS, dtype=torch.float16)
        labels, folds, count = [], [], 0
        for part in reporter.track(samples, len(jobs), "Learning", until):
            rows[count : count + len(part.rows)] = part.rows
            count += len(part.rows)
            labels.append(part.labels)
            folds.append(part.folds)
        return Sample(rows[:count], torch.cat(labels), torch.cat(folds))

    def rows(self, tile: Tiles, y: NDArray[np.intp], x: NDArray[np.intp]) -> Tensor:
        """[pixel, feature] at those pixels of one tile."""
        bands, valid = self._on_device(tile)
        return self._rows(self.features.extract(tile.view)[0], bands[0], valid[0], y, x)

    def _rows(
        self, grid: Tensor, bands: Tensor, valid: Tensor, y: NDArray[np.intp], x: NDArray[np.intp]
    ) -> Tensor:
        mix = (self._spread[y][:, :, None] * self._spread[x][:, None]).flatten(1)
        local = self._local(bands, valid, torch.from_numpy(y * TILE + x))
        return torch.cat([mix @ grid * DEEP_GAIN, local.T], dim=1).half().cpu()

    def _on_device(self, tiles: Tiles) -> list[Tensor]:
        return [torch.from_numpy(array).to(self._device) for array in (tiles.bands, tiles.valid)]


def views_for(lesson: Lesson, edition: Edition) -> int:
    pixels = sum(lesson.contribution.trained)
    return max(1, min(MAX_VIEWS, TILE_VIEWS // edition.cost // lesson.size, PIXEL_VIEWS // pixels))


def _sampling_rates(pixels: NDArray[np.int64], views: int, size: int) -> NDArray[np.float64]:
    """The chance that a labelled pixel of each class is taken, in one view."""
    share = np.maximum(pixels / pixels.sum(), RARE_CLASS_SHARE / len(pixels))
    return size * share / np.maximum(pixels * views, 1)


def turn(planes: Tensor, view: int) -> Tensor:
    """One of the eight flips and turns of [plane, y, x]; view 0 is as it is."""
    return (planes.flip(2) if view >= 4 else planes).rot90(view % 4, (1, 2))


def turn_back(planes: Tensor, view: int) -> Tensor:
    planes = planes.rot90(-(view % 4), (1, 2))
    return planes.flip(2) if view >= 4 else planes
