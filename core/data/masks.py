"""What to leave out of an image, such as its clouds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .classes import NO_VALUE, whole_number
from .coded import CodedRaster, is_raster
from .grid import Box, Grid
from .products import mask_kind
from .sources import MaskSource

if TYPE_CHECKING:
    from .labels import LabelLayer

CLEAR, MASKED, FILL = 0, 1, 2  # a fill lies beyond the product's edge
SCL_LEFT_OUT = (1, 3, 8, 9, 10)  # defective, shadow, likely cloud, cloud, cirrus
QA_FILL, QA_LEFT_OUT = 0b1, 0b11110  # dilated cloud, cirrus, cloud, shadow

Codes = NDArray[np.int32]


def _scl(codes: Codes) -> NDArray[np.int_]:
    return np.where(codes <= 0, FILL, np.isin(codes, SCL_LEFT_OUT))


def _qa_pixel(codes: Codes) -> NDArray[np.int_]:
    return np.where((codes < 0) | (codes & QA_FILL > 0), FILL, codes & QA_LEFT_OUT > 0)


def _not_zero(codes: Codes) -> NDArray[np.bool_]:
    return (codes != 0) & (codes != NO_VALUE)


PRESETS = {"scl": _scl, "qa_pixel": _qa_pixel}


@dataclass(frozen=True)
class Mask:
    layer: "LabelLayer"
    rule: Callable[[Codes], NDArray[np.int_] | NDArray[np.bool_]]

    @classmethod
    def open(cls, source: MaskSource, image: str, grid: Grid) -> "Mask":
        if not is_raster(source.path, vector_if_both=False):
            from .vectors import read_areas  # geopandas is slow to import

            return cls(read_areas(source.path, None).on(grid, image), _not_zero)
        raster = CodedRaster.over(source.path, image, grid)
        if source.band > raster.count if source.band else raster.bands > 1:
            raise InputError(
                f"The mask '{source.path}' has {raster.count} band(s). Say which of them masks "
                "(--mask-band)."
            )
        if not grid.under(raster.grid).area:
            raise InputError(f"The mask '{source.path}' is not on '{image}'. Give each its own.")
        raster = replace(raster, band=source.band or 1)
        named = " ".join(source.values).lower() or mask_kind(source.path)
        if not named or named in PRESETS:
            return cls(raster, PRESETS.get(named or "", _not_zero))
        numbers = [whole_number(value) for value in named.split()]
        if None in numbers:
            raise InputError(
                f"'{named}' are no values of a mask. Give whole numbers, scl or qa_pixel "
                "(--mask-values)."
            )
        values = [NO_VALUE if number == raster.nodata else number or 0 for number in numbers]
        return cls(raster, partial(np.isin, test_elements=values))

    def read(self, grid: Grid, box: Box) -> NDArray[np.uint8]:
        """CLEAR, MASKED or FILL."""
        return self.rule(self.layer.read(grid, box)).astype(np.uint8)
