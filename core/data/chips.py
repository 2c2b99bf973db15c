"""Chips: the held-out pieces of imagery that a model keeps, to score a domain at every step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..store import Tensors
from .classes import UNLABELLED
from .imagery import Patch

CHIP_BYTES = 20_000_000  # for one contribution
NO_DATA = UNLABELLED - 1


class Chip(NamedTuple):
    patch: Patch
    target: NDArray[np.int16]  # class indexes
    origin: str = ""  # its tile's key in `taught`, and its corner there
    corner: tuple[int, int] = (0, 0)


def storage_type(values: NDArray[Any]) -> np.dtype[Any]:
    """The smallest type that holds the values exactly."""
    with np.errstate(invalid="ignore"):
        for dtype in (np.uint8, np.int8, np.uint16, np.int16):
            if np.array_equal(values.astype(dtype), values):
                return np.dtype(dtype)
    return values.dtype


def pack(chips: Sequence[Chip]) -> Tensors:
    tensors: Tensors = {}
    for index, (patch, target, origin, corner) in enumerate(chips):
        tensors[f"{index}.origin"] = np.array([*corner, *origin.encode()])
        tensors[f"{index}.image"] = patch.values
        tensors[f"{index}.target"] = np.where(patch.valid, target, NO_DATA)
    return {name: values.astype(storage_type(values)) for name, values in tensors.items()}


def unpack(tensors: Tensors) -> list[Chip]:
    chips = []
    for index in range(len(tensors) // 3):
        target = tensors[f"{index}.target"].astype(np.int16)
        patch = Patch(tensors[f"{index}.image"].astype(np.float32), target != NO_DATA)
        top, left, *origin = tensors[f"{index}.origin"].tolist()
        chips.append(
            Chip(patch, np.maximum(target, UNLABELLED), bytes(origin).decode(), (top, left))
        )
    return chips
