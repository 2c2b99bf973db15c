"""The features of single pixels, and a sample of a lesson's labelled pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.classes import UNLABELLED
from ..data.grid import TILE
from ..data.lesson import Lesson
from ..data.tiles import Tiles, to_tiles
from ..networks.backbone import FEATURES, GRID_SIDE
from ..networks.edges import interpolation, upsample_along_edges
from ..networks.features import Features
from ..networks.local import UNITS, LocalProjection
from ..progress import Reporter
from .ridge import Linear

DEEP_GAIN = 0.3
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


class PixelFeatures:
    """A pixel's deep features, interpolated from the backbone's grid, then its local ones."""

    def __init__(self, features: Features, local: LocalProjection) -> None:
        self._features = features
        self._device = features.device.kind
        self._local = local.to(self._device)
        self._spread = interpolation(GRID_SIDE, TILE, self._device)

    def scores(self, tiles: Tiles, linear: Linear, guide_bands: list[int]) -> Tensor:
        """`linear` at every pixel. The deep part is applied on the grid, and then upsampled."""
        deep, local = linear.weight[:FEATURES] * DEEP_GAIN, linear.weight[FEATURES:]
        bands, valid = self._on_device(tiles)
        scores = []
        for index, grid in enumerate(self._features.extract(tiles.view)):
            coarse = torch.addmm(linear.bias, grid, deep).T.unflatten(1, (GRID_SIDE, GRID_SIDE))
            smooth = upsample_along_edges(coarse, bands[index, guide_bands], valid[index])
            fine = local.T @ self._local(bands[index], valid[index])
            scores.append(smooth.add_(fine.view_as(smooth)))
        return torch.stack(scores)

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
            grids = self._features.extract(torch.stack(turned).numpy())
            bands, valid = self._on_device(tiles)
            for slot, (index, view) in enumerate(jobs):
                _, target, fold = examples[slot]
                chance = np.random.default_rng([lesson.contribution.seed, index, view]).random(
                    target.shape
                )
                y, x = np.nonzero((target != UNLABELLED) & (chance < rates[target]))
                grid = turn_back(grids[slot].T.unflatten(1, (GRID_SIDE, GRID_SIDE)), view)
                mix = (self._spread[y][:, :, None] * self._spread[x][:, None]).flatten(1)
                local = self._local(bands[slot], valid[slot], torch.from_numpy(y * TILE + x))
                rows = torch.cat([mix @ grid.flatten(1).T * DEEP_GAIN, local.T], dim=1)
                labels, folds = (torch.from_numpy(a[y, x]).long() for a in (target, fold))
                yield Sample(rows.half().cpu(), labels, folds)

        jobs = [(index, view) for index in range(lesson.size) for view in range(views)]
        samples = self._features.map(sample_views, jobs)
        # Filled in place: joining the pieces at the end would hold every row twice.
        rows = torch.empty(SPARE_ROOM * size, FEATURES + UNITS, dtype=torch.float16)
        labels, folds, count = [], [], 0
        for part in reporter.track(samples, len(jobs), "Learning", until):
            rows[count : count + len(part.rows)] = part.rows
            count += len(part.rows)
            labels.append(part.labels)
            folds.append(part.folds)
        return Sample(rows[:count], torch.cat(labels), torch.cat(folds))

    def _on_device(self, tiles: Tiles) -> list[Tensor]:
        return [torch.from_numpy(array).to(self._device) for array in (tiles.bands, tiles.valid)]


def views_for(lesson: Lesson) -> int:
    pixels = sum(lesson.contribution.trained)
    return max(1, min(MAX_VIEWS, TILE_VIEWS // lesson.size, PIXEL_VIEWS // pixels))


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
