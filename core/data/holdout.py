"""Dividing a contribution's labels into a hold-out and folds for training."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..parallel import ordered_map
from ..store import Tensors
from .chips import CHIP_BYTES, Chip, group_numbers, storage_type
from .classes import UNLABELLED, to_indexes
from .grid import Box
from .ground import Ground, among, with_neighbours
from .groups import group_nodes
from .imagery import Patch
from .lesson import FOLDS, Example
from .past import pack_taught
from .selection import MIN_GROUPS, assign_folds, hold_out, open_ground
from .sites import Site
from .survey import LabelledTile, Survey

CHIP_MARGINS = (256, 64, 32, 16)  # context around the labels: the widest that fits is kept
MIN_BLOCKS_IN_CHIPS = 20
COMPLETE_SHARE = 0.5


class Split:
    """Each labelled node's role. `share` is held out; 1 makes a pure test set."""

    def __init__(
        self, survey: Survey, lookup: Mapping[int, int], classes: int, share: float, seed: int
    ) -> None:
        self._survey, self._lookup, self._classes = survey, lookup, classes
        self._nodes = survey.ground.nodes
        indexes = to_indexes(survey.spots["value"], lookup)
        self._spots, self._class = (a[indexes != UNLABELLED] for a in (survey.spots, indexes))
        self._node = np.searchsorted(self._nodes, self._spots["node"])
        sample = survey.band_sample
        self._pixel_bytes = len(sample) * storage_type(sample).itemsize + 1
        plots, block = survey.labels.background is not None, CHIP_BYTES / MIN_BLOCKS_IN_CHIPS
        self._group = group_nodes(self._nodes, block / self._pixel_bytes, plots)

        pixels, free = self._by_group(self._spots["pixels"]), self._by_group(self._spots["free"])
        self.areas: list[int] = np.count_nonzero(pixels, axis=0).tolist()
        if plots and share < 1 and min(filter(None, self.areas)) < MIN_GROUPS:
            share = 0  # empty plots alone would tell nothing of the target
        held = hold_out(
            pixels,
            free,
            self._bring_something_new()
            & open_ground(self._by_group(self._spots["closed"]), pixels, free),
            share,
            seed,
            lambda groups: plots or self._chip_boxes(groups[self._group])[1],
        )
        self.held_areas = int(held.sum())
        self._held, self._numbers = held[self._group], group_numbers(held)[self._group]
        # Labels that touch the hold-out are too like it to train on.
        self._trains = ~among(self._nodes, with_neighbours(self._nodes[self._held]))
        self._training = np.where(self._trains[self._node], self._spots["free"], 0)
        self.trained: list[int] = self._by_group(self._training).sum(0).tolist()
        self._tiles: list[int] = np.unique(self._spots["tile"][self._training > 0]).tolist()

    def __len__(self) -> int:
        return len(self._tiles)

    def taught(self) -> Tensors:
        return pack_taught(self._survey.label_values, self._lookup)

    def sites(self) -> list[Site]:
        places = (self._survey.places[tile] for tile in self._tiles)
        return [Site([place.world], place.cell.grid) for place in places]

    def held_ground(self) -> Ground:
        return Ground(self._survey.ground.frames, self._nodes[self._held])

    def trained_ground(self) -> Ground:
        nodes = self._nodes[np.unique(self._node[self._training > 0])]
        return Ground(self._survey.ground.frames, nodes).on_earth()

    @property
    def complete(self) -> bool:
        """Whether the labels cover their ground so fully that their shares are those of areas."""
        tiles = (self._survey.places[tile].cell.box for tile in np.unique(self._spots["tile"]))
        covered = self._spots["pixels"].sum() / sum(box.area for box in tiles)
        return self._survey.labels.background is not None or bool(covered > COMPLETE_SHARE)

    def example(self, index: int) -> Example:
        content, node = self._read(self._tiles[index])
        fold = np.zeros(content.labelled.shape, dtype=np.int8)
        fold[content.labelled] = self.folds[node]
        return Example(
            content.patch, self._target(content, self._trains[node] & content.free), fold
        )

    def spare(self, index: int) -> NDArray[np.bool_]:
        place = self._survey.places[self._tiles[index]]
        return ~Site([place.world], place.cell.grid).on(self._forbidden)

    @cached_property
    def _forbidden(self) -> list[Ground]:
        past = self._survey.past
        return replace(past, held=[*past.held, self.held_ground()]).forbidden_ground()

    def chips(self) -> list[Chip]:
        def cut(item: tuple[int, Box]) -> Chip:
            content, node = self._read(item[0])
            part = item[1].window.toslices()
            patch = Patch(content.patch.values[:, *part].copy(), content.patch.valid[part])
            target = self._target(content, self._held[node])[part]
            groups, place = np.zeros(content.labelled.shape, np.uint8), self._survey.places[item[0]]
            groups[content.labelled] = self._numbers[node]
            grid = place.cell.grid.crop(item[1])
            return Chip(patch, target, groups[part], grid, place.key, item[1][:2])

        return list(ordered_map(cut, self._chip_boxes(self._held)[0].items()))

    @cached_property
    def folds(self) -> NDArray[np.int8]:
        """Each node's fold. Groups stay whole, and each class is spread over the folds."""
        pixels = self._by_group(self._training)
        folds = assign_folds(pixels)[self._group]
        # A class in a single group can be scored only by halving that group.
        for index in np.flatnonzero(np.count_nonzero(pixels, axis=0) == 1):
            own = np.unique(self._node[(self._class == index) & (self._training > 0)])
            folds[own[len(own) // 2 :]] = (folds[own[0]] + 1) % FOLDS
        return folds

    def _read(self, tile: int) -> tuple[LabelledTile, NDArray[np.intp]]:
        content = self._survey.read(tile)
        if content is None or not among(content.nodes, self._nodes).all():
            raise self._survey.labels.changed()
        return content, np.searchsorted(self._nodes, content.nodes)

    def _target(self, content: LabelledTile, chosen: NDArray[np.bool_]) -> NDArray[np.int16]:
        target = np.full(content.labelled.shape, UNLABELLED, dtype=np.int16)
        indexes = to_indexes(content.values, self._lookup)
        target[content.labelled] = np.where(chosen, indexes, UNLABELLED)
        return target

    def _by_group(self, pixels: NDArray[Any]) -> NDArray[np.int32]:
        """Sum a count for each spot into [group, class]."""
        table = np.zeros((self._group.max() + 1, self._classes), dtype=np.int32)
        np.add.at(table, (self._group[self._node], self._class), pixels)
        return table

    def _bring_something_new(self) -> NDArray[np.bool_]:
        """Groups on new imagery or of new classes. The others are corrections, which train."""
        past = self._survey.past
        known = np.array([past.knows_image(place.key) for place in self._survey.places])
        corrections = known[self._spots["tile"]] & np.isin(self._class, past.earlier_classes)
        return ~self._by_group(corrections).any(1)

    def _chip_boxes(self, held: NDArray[np.bool_]) -> tuple[dict[int, Box], bool]:
        """The part of each tile to keep for these nodes, and whether all fit the size cap."""
        spots = self._spots[held[self._node]]
        tiles, starts = np.unique(spots["tile"], return_index=True)
        if not tiles.size:
            return {}, True
        firsts = np.minimum.reduceat(spots["box"][:, :2], starts).tolist()
        lasts = np.maximum.reduceat(spots["box"][:, 2:], starts).tolist()
        for margin in CHIP_MARGINS:
            boxes = {
                tile: Box(*first, *last).grow(margin).clip(self._survey.places[tile].cell.grid.box)
                for tile, first, last in zip(tiles.tolist(), firsts, lasts, strict=True)
            }
            size = sum(box.area for box in boxes.values()) * self._pixel_bytes
            if size <= CHIP_BYTES:
                return boxes, True
        return dict(list(boxes.items())[:: -(-size // CHIP_BYTES)]), False
