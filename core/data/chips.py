"""Chips: the held-out pieces of imagery that a model keeps, to score a domain at every step."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..store import Tensors
from .classes import UNLABELLED
from .grid import Grid
from .imagery import Patch

CHIP_BYTES = 20_000_000  # for one contribution
NO_DATA = UNLABELLED - 1
MAX_GROUPS = 100  # more share numbers; resampling them together leaves an interval as wide
PARTS = ("image", "target", "groups", "place")


class Chip(NamedTuple):
    patch: Patch
    target: NDArray[np.int16]  # class indexes
    groups: NDArray[np.uint8]  # of each labelled pixel
    grid: Grid
    origin: str  # its tile's key in `taught`, and its corner there
    corner: tuple[int, int] = (0, 0)


def group_numbers(held: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """What each group is called in the chips, if it is held out."""
    return (held.cumsum() % MAX_GROUPS).astype(np.uint8)


def storage_type(values: NDArray[Any]) -> np.dtype[Any]:
    """The smallest type that holds the values exactly."""
    with np.errstate(invalid="ignore"):
        for dtype in (np.uint8, np.int8, np.uint16, np.int16):
            if np.array_equal(values.astype(dtype), values):
                return np.dtype(dtype)
    return values.dtype


def pack(chips: Sequence[Chip]) -> Tensors:
    tensors: Tensors = {}
    for index, (patch, target, groups, grid, origin, corner) in enumerate(chips):
        place = [origin, corner, grid.crs and grid.crs.to_wkt(), grid.transform[:6]]
        parts: tuple[NDArray[Any], ...] = (
            patch.values,
            np.where(patch.valid, target, NO_DATA),
            np.frombuffer(zlib.compress(groups.tobytes()), np.uint8),
            np.frombuffer(json.dumps(place).encode(), np.uint8),
        )
        tensors |= {f"{index}.{name}": part for name, part in zip(PARTS, parts, strict=True)}
    return {name: values.astype(storage_type(values)) for name, values in tensors.items()}


def unpack(tensors: Tensors) -> list[Chip]:
    chips = []
    for index in range(len(tensors) // len(PARTS)):
        image, target, groups, place = (tensors[f"{index}.{name}"] for name in PARTS)
        origin, (top, left), wkt, six = json.loads(place.tobytes())
        target = target.astype(np.int16)
        chip = Chip(
            Patch(image.astype(np.float32), target != NO_DATA),
            np.maximum(target, UNLABELLED),
            np.frombuffer(zlib.decompress(groups.tobytes()), np.uint8).reshape(target.shape),
            Grid(CRS.from_wkt(wkt) if wkt else None, Affine(*six), *target.shape),
            origin,
            (top, left),
        )
        chips.append(chip)
    return chips
