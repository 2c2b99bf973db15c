"""Groups of options that several requests have. A request's leading fields are its last base."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from dataclasses import field as option  # `Labelling` has a `field` of its own
from typing import Any, Optional, Union

from ..errors import InputError
from . import flags
from .flags import PathLike, Paths, flag

NO_MASK, FOUND_MASK = "none", "auto"

ForEachImage = Union[float, Sequence[Optional[float]], None]


def listed(value: Any) -> list[Any]:
    """An option that may repeat, whether it was given as one value, several or none."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def options_of(request: object, *groups: Any) -> dict[str, Any]:
    return {own.name: getattr(request, own.name) for group in groups for own in fields(group)}


@dataclass(frozen=True)
class Computing:
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)


@dataclass(frozen=True)
class Reading:
    """How imagery is read. One description serves learning and mapping."""

    stack: bool = option(default=False, metadata=flags.STACK)
    bands: Sequence[int | str] | None = option(
        default=None,
        metadata=flag("the bands to use, in order: names, or numbers from 1", "B", nargs="+"),
    )
    extra: Paths | None = option(
        default=None,
        metadata=flag("layers to warp on as further bands, as a DEM", "FILE", **flags.REPEATED),
    )
    mask: Paths | None = option(
        default=None,
        metadata=flag(
            "a raster or polygons of what to leave out, for all images or for each; a folder of "
            "rasters named as the images; or none (default: SCL or QA_PIXEL beside the bands)",
            "PATH",
            **flags.REPEATED,
        ),
    )
    mask_band: int | None = option(
        default=None,
        metadata=flag("the band of --mask, or else of the image, that is the mask", "N", type=int),
    )
    mask_values: Sequence[int | str] | str | None = option(
        default=None,
        metadata=flag("the values to leave out, scl or qa_pixel (default: not 0)", "V", nargs="+"),
    )
    scale: ForEachImage = option(
        default=None,
        metadata=flag("multiply stored values, for all images or each", "X", nargs="+", type=float),
    )
    offset: ForEachImage = option(
        default=None,
        metadata=flag("then add this, for all images or each", "X", nargs="+", type=float),
    )

    def __post_init__(self) -> None:
        numbers = [own for own in (*listed(self.scale), *listed(self.offset)) if own is not None]
        if 0 in listed(self.scale) or not all(map(math.isfinite, numbers)):
            raise InputError("A scale or offset is not possible. Give numbers, and no scale of 0.")
        if self.mask_band is not None and self.mask_band < 1:
            raise InputError(f"There is no band {self.mask_band}. Bands count from 1.")


@dataclass(frozen=True)
class Labelling:
    """How labels are read."""

    field: str | None = option(default=None, metadata=flags.FIELD)
    layer: str | None = option(default=None, metadata=flags.LAYER)
    within: PathLike | None = option(
        default=None,
        metadata=flag(
            "fully checked areas, where all that is not labelled is background: polygons, a "
            "raster or a folder of masks",
            "PATH",
        ),
    )
    target: str | None = option(
        default=None,
        metadata=flag("with --within and no --field, what to call the labels' one class", "NAME"),
    )
