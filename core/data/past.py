"""What a model has already seen, so that labels count once and held-out ground stays held out."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..manifest import Class, Contribution, Domain, Manifest
from ..store import Store, Tensors
from .chips import Chip
from .classes import NO_VALUE, UNLABELLED, to_indexes
from .grid import Box, Grid
from .ground import Ground, with_neighbours

LOOKUP = "lookup"


class Trodden(NamedTuple):
    parts: set[str]  # the contributions that trained on some of the pixels' ground
    closed: NDArray[np.bool_]  # for each pixel


class NothingNew(Exception):
    """The domain was taught all these labels, on this imagery, before."""


def tile_key(fingerprint: str, box: Box) -> str:
    return f"{fingerprint} {box.top} {box.left}"


def compress(labelled: NDArray[np.bool_], values: NDArray[np.int32]) -> bytes:
    """A tile's shape and label values."""
    tile = np.full(labelled.shape, NO_VALUE, dtype="<i4")
    tile[labelled] = values
    return zlib.compress(np.array(tile.shape, "<i4").tobytes() + tile.tobytes(), level=4)


def pack_taught(tiles: Mapping[str, bytes], lookup: Mapping[int, int]) -> Tensors:
    """A contribution's label values by tile, and the classes that they meant."""
    tensors: Tensors = {key: np.frombuffer(values, np.uint8) for key, values in tiles.items()}
    return {**tensors, LOOKUP: np.array(list(lookup.items()), dtype=np.int64)}


def _taught_in(taught: Tensors, key: str) -> NDArray[np.int16]:
    values = np.frombuffer(zlib.decompress(taught[key].tobytes()), dtype="<i4")
    return to_indexes(values[2:].reshape(values[:2]), dict(taught[LOOKUP].tolist()))


@dataclass(frozen=True)
class Past:
    held: Sequence[Ground] = ()  # of all domains
    # The ground that contributions trained on, by their ids: if it was trained on beside a
    # hold-out or in the domain that is being extended, it is `closed` to later hold-outs.
    trained: Mapping[str, Ground] = field(default_factory=dict)
    closed: frozenset[str] = frozenset()
    # Of the domain that is being extended:
    classes: Sequence[Class] = ()
    taught: Sequence[Tensors] = ()
    earlier_images: frozenset[str] = frozenset()
    earlier_classes: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        store: Store,
        model: Manifest | None,
        domain: Domain | None,
        redone: Contribution | None,
    ) -> Self:
        """`redone` is being retrained: its labels do not count, but its held ground does."""
        parts = [part for known in (model.domains if model else []) for part in known.contributions]
        held = [Ground.from_tensors(store.get(d)) for part in parts for d in part.held_ground]
        trained = {
            part.id: Ground.from_tensors(store.get(part.trained_ground))
            for part in parts
            if part.trained_ground and part is not redone
        }
        own = domain.contributions if domain else []
        closed = frozenset(part.id for part in parts if part.held_ground or part in own)
        if domain is None:
            return cls(held, trained, closed)
        taught = {c.id: store.get(c.taught) for c in own if c.taught and c is not redone}
        earlier = own[: own.index(redone)] if redone else own
        images = (key.partition(" ")[0] for c in earlier for key in taught.get(c.id, ()))
        classes = [index for c in earlier for index, count in enumerate(c.trained) if count]
        return cls(
            held, trained, closed, domain.classes, list(taught.values()), frozenset(images), classes
        )

    def forbidden_ground(self) -> list[Ground]:
        """The held ground with a margin, since its neighbours are too like it."""
        return [Ground(ground.frames, with_neighbours(ground.nodes)) for ground in self.held]

    def trained_at(self, world: str, grid: Grid, pixels: NDArray[np.bool_]) -> "Trodden":
        covered = {part: own.covers(world, grid, pixels) for part, own in self.trained.items()}
        closed = np.zeros(np.count_nonzero(pixels), dtype=bool)
        for part in self.closed & covered.keys():
            closed |= covered[part]
        return Trodden({part for part, own in covered.items() if own.any()}, closed)

    def knows_image(self, key: str) -> bool:
        return key.partition(" ")[0] in self.earlier_images

    def taught_on(self, key: str) -> NDArray[np.int16] | None:
        """The class that each pixel of a tile was last taught as."""
        classes = None
        for taught in self.taught:
            if key in taught:
                newer = _taught_in(taught, key)
                classes = (
                    newer if classes is None else np.where(newer == UNLABELLED, classes, newer)
                )
        return classes


def correct_chips(chips: Sequence[Chip], taught: Tensors) -> bool:
    """Relabel held-out pixels in place as a newer contribution labels them; tell if any was."""
    corrected = False
    for chip in chips:
        if chip.origin in taught:
            (top, left), (rows, columns) = chip.corner, chip.target.shape
            newer = _taught_in(taught, chip.origin)
            if newer.size > 1:  # a scene has one label for all its pixels
                newer = newer[top : top + rows, left : left + columns]
            changed = (chip.target != UNLABELLED) & (newer != UNLABELLED) & (newer != chip.target)
            np.copyto(chip.target, newer, where=changed)
            corrected |= bool(changed.any())
    return corrected
