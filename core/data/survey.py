"""One pass over the labelled ground, which tells where each label value lies."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from ..parallel import ordered_map
from ..progress import Reporter
from .classes import NO_VALUE, UNLABELLED, check_class_count, to_indexes
from .glance import fingerprint
from .grid import TILE, Box, Grid
from .ground import NODE_SIDE, WHOLE_IMAGE, Ground, Nodes, nodes_under, worlds_of
from .imagery import Image, Patch
from .labels import LabelLayer, Labels
from .past import NothingNew, Past, compress, tile_key

# More labels than this add time but no accuracy; tiles are then chosen evenly among classes.
MAX_TILES, MAX_PIXELS = 3000, 40_000_000
BAND_SAMPLE = 60_000
# In a set of plain tiles, each tile is one piece of ground.
PLAIN_TILE_SIDE, PLAIN_TILE_COUNT = 2 * TILE, 10

# The pixels of one tile that lie on one node and have one value.
SPOT = np.dtype(
    [
        ("tile", np.int32),
        ("node", np.int64),
        ("value", np.int32),
        ("pixels", np.int32),
        ("free", np.int32),  # of those, how many are not on ground that was held out before
        ("closed", np.bool_),  # whether other imagery of its ground was trained on
        ("box", np.int16, 4),  # in the tile
    ]
)


class Cell(NamedTuple):
    image: Image
    layer: LabelLayer
    box: Box

    def read(self, labels: Labels) -> tuple[Patch, NDArray[np.int32]] | None:
        """A whole tile of imagery around the cell, and the label values of the cell alone."""
        inside = labels.read(self.layer, self.image.working, self.box)
        if (inside == NO_VALUE).all():
            return None
        patch = self.image.read(self.tile)
        values = np.full(self.tile.shape, NO_VALUE, dtype=np.int32)
        values[self.box.within(self.tile)] = inside
        values[~patch.valid] = NO_VALUE
        return (patch, values) if (values != NO_VALUE).any() else None

    def masked_area(self, labels: Labels) -> float:
        grid = self.image.working
        labelled = labels.read(self.layer, grid, self.box) != NO_VALUE
        return np.count_nonzero(labelled & self.image.masked(grid, self.box)) * self.grid.pixel_area

    @property
    def tile(self) -> Box:
        return self.box.tile_in(self.image.working.box)

    @property
    def grid(self) -> Grid:
        return self.image.working.crop(self.tile)


class Place(NamedTuple):
    cell: Cell
    key: str
    world: str
    frame: int
    to_nodes: Affine


class LabelledTile(NamedTuple):
    patch: Patch
    labelled: NDArray[np.bool_]
    # For each labelled pixel, in reading order:
    values: NDArray[np.int32]
    nodes: Nodes
    free: NDArray[np.bool_]


class Survey:
    """The labelled tiles of some images, as `spots`; `read` gives a tile's pixels again.

    Labels that the domain was taught before, on the same imagery, are left out.
    """

    def __init__(
        self,
        labels: Labels,
        past: Past,
        seed: int,
        reporter: Reporter,
        until: float,
        max_tiles: int | None = None,
    ) -> None:
        self.labels, self.past = labels, past
        self.ground = Ground()
        self._held = past.forbidden_ground()
        self._seed = seed
        self._repeats = False
        self.repeated: set[str] = set()  # the contributions that trained on other imagery of it
        self._masked: dict[int, float] = {}  # the labelled area under masks, by tile
        cells = _choose_cells(labels, seed, reporter, max_tiles)
        # Past the usual limit the nodes grow, so that their number does not.
        excess = len(cells) * TILE**2 / MAX_PIXELS if max_tiles else 1
        self._node_side = NODE_SIDE * math.ceil(math.sqrt(excess or 1))
        self.places = self._locate(cells)

        spots, samples, values = [], [], set()
        self.label_values: dict[str, bytes] = {}  # compressed, by the key of their tile
        scans = ordered_map(self._scan, range(len(self.places)))
        for scan in reporter.track(scans, len(self.places), "Reading the labels", until):
            if scan is not None:
                spots.append(scan.spots)
                samples.append(scan.sample)
                self.label_values[self.places[scan.spots["tile"][0]].key] = scan.values
                values.update(np.unique(scan.spots["value"]).tolist())
                check_class_count(len(values), f"'{labels.name}'")
        if not spots:
            raise NothingNew if self._repeats else labels.none_on_imagery()
        labels.tell_of_masks(sum(self._masked.values()), self.places[0].cell.grid, reporter)
        self.spots = np.concatenate(spots)
        self.band_sample = np.concatenate(samples, axis=1)
        self.ground.nodes = np.unique(self.spots["node"])

    def values(self, only_free: bool = False) -> list[int]:
        return np.unique(self.spots["value"][self.spots["free"] >= only_free]).tolist()

    def images(self) -> list[Image]:
        images = (self.places[tile].cell.image for tile in np.unique(self.spots["tile"]))
        return list({image.source: image for image in images}.values())

    def read(self, tile: int) -> LabelledTile | None:
        place = self.places[tile]
        if (content := place.cell.read(self.labels)) is None:
            return None
        patch, values = content
        labelled = values != NO_VALUE
        if (taught := self.past.taught_on(place.key)) is not None:
            lookup = self.labels.match(np.unique(values[labelled]).tolist(), self.past.classes)
            labelled &= (taught == UNLABELLED) | (taught != to_indexes(values, lookup))
            self._repeats = True
            if not labelled.any():
                return None
        nodes = nodes_under(place.frame, place.to_nodes, labelled)
        free = np.ones(len(nodes), dtype=bool)
        for ground in self._held:
            free &= ~ground.covers(place.world, place.cell.grid, labelled)
        return LabelledTile(patch, labelled, values[labelled], nodes, free)

    def _locate(self, cells: Sequence[Cell]) -> list[Place]:
        images = {cell.image.source: cell.image for cell in cells}
        prints = list(ordered_map(fingerprint, images.values()))
        worlds = worlds_of(list(images.values()), prints)
        identities = dict(zip(images, zip(prints, worlds, strict=True), strict=True))
        places = []
        for cell in cells:
            grid, (own, world) = cell.image.grid, identities[cell.image.source]
            plain = not grid.placed and max(grid.box.shape) <= PLAIN_TILE_SIDE
            side = WHOLE_IMAGE if plain and len(images) >= PLAIN_TILE_COUNT else self._node_side
            frame, to_nodes = self.ground.locate(world, cell.grid, side)
            places.append(Place(cell, tile_key(own, cell.box), world, frame, to_nodes))
        return places

    def _scan(self, index: int) -> "_Scan | None":
        place = self.places[index]
        if place.cell.image.mask:
            self._masked[index] = place.cell.masked_area(self.labels)
        if (tile := self.read(index)) is None:
            return None
        order = np.lexsort((tile.values, tile.nodes))
        nodes, values = tile.nodes[order], tile.values[order]
        starts = np.flatnonzero(
            np.r_[True, (nodes[1:] != nodes[:-1]) | (values[1:] != values[:-1])]
        )
        positions = np.argwhere(tile.labelled)[order]
        spots = np.empty(len(starts), dtype=SPOT)
        spots["tile"], spots["node"], spots["value"] = index, nodes[starts], values[starts]
        spots["pixels"] = np.diff(starts, append=len(nodes))
        spots["free"] = np.add.reduceat(tile.free[order], starts, dtype=np.int32)
        spots["closed"] = False
        if not self.past.knows_image(place.key):
            trodden = self.past.trained_at(place.world, place.cell.grid, tile.labelled)
            spots["closed"] = np.logical_or.reduceat(trodden.closed[order], starts)
            self.repeated.update(trodden.parts)
        spots["box"][:, :2] = np.minimum.reduceat(positions, starts)
        spots["box"][:, 2:] = np.maximum.reduceat(positions, starts) + 1

        valid = np.flatnonzero(tile.patch.valid)
        count = min(len(valid), BAND_SAMPLE // len(self.places))
        chosen = np.random.default_rng([self._seed, index]).choice(valid, count, replace=False)
        sample = tile.patch.values.reshape(len(tile.patch.values), -1)[:, chosen]
        return _Scan(spots, sample, compress(tile.labelled, tile.values))


@dataclass(frozen=True)
class _Scan:
    spots: NDArray[Any]
    sample: NDArray[np.float32]
    values: bytes


def _choose_cells(
    labels: Labels, seed: int, reporter: Reporter, max_tiles: int | None
) -> list[Cell]:
    max_pixels = max_tiles * TILE**2 if max_tiles else MAX_PIXELS
    cells = [
        Cell(image, layer, box)
        for image, layer in labels.layers
        for box in layer.cells(image.working, TILE)
    ]
    if len(cells) * TILE**2 <= max_pixels:
        return cells

    def count(cell: Cell) -> Counter[int]:
        if (content := cell.read(labels)) is None:
            return Counter()
        values, pixels = np.unique(content[1][content[1] != NO_VALUE], return_counts=True)
        check_class_count(len(values), f"'{labels.name}'")
        return Counter(dict(zip(values.tolist(), pixels.tolist(), strict=True)))

    counts = list(reporter.track(ordered_map(count, cells), len(cells), "Finding the labels", 0.04))
    having = defaultdict(list)
    shuffled = np.random.default_rng(seed).permutation(len(cells)).tolist()
    for index in shuffled:
        for value in counts[index]:
            having[value].append(index)
    in_turn = zip_longest(*sorted(having.values(), key=len))
    if labels.background is not None:  # at random, so that the classes keep their true shares
        in_turn = zip_longest([index for index in shuffled if counts[index]])
    ranked = list(dict.fromkeys(i for turn in in_turn for i in turn if i is not None))
    within = np.cumsum([counts[index].total() for index in ranked]) <= max_pixels
    chosen = ranked[: min(max_tiles or MAX_TILES, int(within.sum()))]
    if len(chosen) < len(ranked):
        reporter.warn(
            f"'{labels.name}' has more labels than the limit (--max-tiles): using {len(chosen)} "
            f"of its {len(ranked)} labelled tiles, spread over the classes."
        )
    return [cells[index] for index in sorted(chosen)]
