"""What a few samples tell of an image, remembered for as long as its files stay as they are."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bandfile import SAMPLES_ACROSS, sample_boxes
from .grid import Box
from .imagery import Image, Patch
from .masks import CLEAR

PIXELS = "pixels:"  # begins a fingerprint
DARK, BRIGHT = 1, 98  # percentiles
ENOUGH_PIXELS = 5000
MARK_LENGTH = 12


class Levels(NamedTuple):
    magnitude: float  # the size of a bright value
    dark: list[float]  # of each band

    @classmethod
    def of(cls, pixels: NDArray[np.float32]) -> "Levels":
        """From [band, pixel], without extra layers."""
        magnitude = float(np.percentile(np.abs(pixels), BRIGHT, axis=1).max())
        return cls(magnitude, np.percentile(pixels, DARK, axis=1).tolist())


@dataclass(frozen=True)
class _Stamped:
    stamp: str
    image: Image = field(compare=False)


def fingerprint(image: Image) -> str:
    """Recognises an image by its pixels, whatever its file is called and whatever masks it."""
    return _glance(_Stamped(image.stamp, image))[0]


def mark(of: str) -> str:
    """The short form of a fingerprint, or of a tile's key, which begins with one."""
    return of.removeprefix(PIXELS)[:MARK_LENGTH]


def levels(image: Image) -> Levels | None:
    """None if no sample has data."""
    return _glance(_Stamped(image.stamp, image))[1]


def share_lost_to_extras(image: Image) -> float:
    """Of the pixels that have data, about how many its extra layers lack."""
    grid = image.grid.upright
    boxes = sample_boxes(grid.box)
    covered = [
        np.all([file.read(grid, box).valid for file in image.extra_files], 0) for box in boxes
    ]
    if all(own.all() for own in covered):
        return 0
    shown = [image.files[0].read(grid, box).valid for box in boxes]
    lost = sum(np.count_nonzero(a & ~b) for a, b in zip(shown, covered, strict=True))
    return float(lost / max(1, sum(map(np.count_nonzero, shown))))


def sampled_pixels(image: Image) -> NDArray[np.float32]:
    """[band, pixel] from all over the image; there may be none."""
    return _clear_pixels(image, _samples(image))


@lru_cache(maxsize=10_000)
def _glance(stamped: _Stamped) -> tuple[str, Levels | None]:
    image = stamped.image
    samples, own = _samples(image), slice(image.own_bands)
    digest = hashlib.sha256(repr(image.grid.box).encode())
    for patch in samples.values():
        digest.update(np.ascontiguousarray(patch.values[own]))
        if not patch.valid.any():  # images that are mostly empty would all look alike
            digest.update(repr(image.grid.bounds).encode())
    pixels = _clear_pixels(image, samples)[own]
    few = pixels[:, :: 1 + pixels.shape[1] // ENOUGH_PIXELS]
    return PIXELS + digest.hexdigest(), Levels.of(few) if few.size else None


def _samples(image: Image) -> dict[Box, Patch]:
    plain = replace(image, working=image.grid.upright, mask=None)
    samples = {box: plain.read(box) for box in sample_boxes(image.grid.box)}
    if len(samples) > 1 and not any(patch.valid.any() for patch in samples.values()):
        closer = ((box, plain.read(box)) for box in sample_boxes(image.grid.box, SAMPLES_ACROSS**2))
        samples |= {box: patch for box, patch in closer if patch.valid.any()}
    return samples


def _clear_pixels(image: Image, samples: dict[Box, Patch]) -> NDArray[np.float32]:
    def clear(box: Box) -> NDArray[np.bool_] | bool:
        return image.mask is None or image.mask.read(image.grid.upright, box) == CLEAR

    return np.concatenate([p.values[:, p.valid & clear(box)] for box, p in samples.items()], 1)
