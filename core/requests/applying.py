"""The requests that put a model to work on imagery."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field as option  # several requests have a `field` of their own
from typing import ClassVar

from ..errors import InputError
from . import flags
from .flags import ClassNames, PathLike, Paths, flag


@dataclass(frozen=True)
class PredictRequest:
    """Map imagery, or label scenes."""

    verb: ClassVar[str] = "predict"

    image: Paths = option(metadata=flags.IMAGE)
    output: PathLike = option(
        metadata=flag("a .tif or a folder; for scenes, a .csv or a .gpkg grid", "PATH")
    )
    domain: str | None = option(default=None, metadata=flags.DOMAIN)
    bounds: Sequence[float] | None = option(default=None, metadata=flags.BOUNDS)
    stack: bool = option(default=False, metadata=flags.STACK)
    chip: int | None = option(
        default=None,
        metadata=flag("the side of a grid's cells (default: as learnt)", "PIXELS", type=int),
    )
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)

    inside: PathLike | None = option(
        default=None, metadata=flag("only inside the polygons of this vector file", "FILE")
    )
    layer: str | None = option(default=None, metadata=flags.LAYER)
    confidence: PathLike | None = option(
        default=None,
        metadata=flag("also write each pixel's chance of being right: a .tif or a folder", "PATH"),
    )
    polygons: PathLike | None = option(
        default=None, metadata=flag("also write the map as polygons: a .gpkg or a folder", "PATH")
    )
    min_area: float | None = option(
        default=None,
        metadata=flag("the smallest polygon, in m² (default: 25 pixels)", "AREA", type=float),
    )

    def __post_init__(self) -> None:
        flags.check_chip(self.chip)
        flags.check_bounds(self.bounds)
        if self.min_area is not None and not 0 <= self.min_area < float("inf"):
            raise InputError(f"An area of {self.min_area:g} is not possible. Give 0 or more.")


@dataclass(frozen=True)
class EvaluateRequest:
    """Score one of the model's domains against labels; the model does not change."""

    verb: ClassVar[str] = "evaluate"

    image: Paths = option(metadata=flags.IMAGE)
    labels: PathLike | None = option(default=None, metadata=flags.LABELS)
    domain: str | None = option(default=None, metadata=flags.DOMAIN)
    classes: ClassNames | None = option(default=None, metadata=flags.CLASSES)
    layer: str | None = option(default=None, metadata=flags.LAYER)
    stack: bool = option(default=False, metadata=flags.STACK)
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)
    field: str | None = option(default=None, metadata=flags.FIELD)


@dataclass(frozen=True)
class ExplainRequest:
    """Write a heat map (Score-CAM) of what speaks for a scene's label."""

    verb: ClassVar[str] = "explain"

    image: Paths = option(metadata=flag("one scene, or a raster", "PATH", **flags.REPEATED))
    output: PathLike = option(metadata=flag("a .tif", "FILE"))
    at: Sequence[float] | None = option(
        default=None,
        metadata=flag("the raster's cell here, in its CRS", ("X", "Y"), nargs=2, type=float),
    )
    domain: str | None = option(default=None, metadata=flags.DOMAIN)
    class_name: str | None = option(
        default=None, metadata=flag("the class to explain (default: the label given)", "NAME")
    )
    stage: int = option(
        default=4, metadata=flag("the network's stage, 1 to 4 (default: 4)", "N", type=int)
    )
    stack: bool = option(default=False, metadata=flags.STACK)
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)

    def __post_init__(self) -> None:
        if not 1 <= self.stage <= 4:
            raise InputError(f"The network has no stage {self.stage}. Give 1 to 4.")


@dataclass(frozen=True)
class WarmRequest:
    """Load the backbone if it is on disk, so that the next job starts at once."""

    verb: ClassVar[str] = "warm"

    device: str = "auto"
    backbone: PathLike | None = None


@dataclass(frozen=True)
class ForecastRequest(PredictRequest):
    """Tell how long `predict` would take and how much it would write; nothing is written."""

    verb: ClassVar[str] = "forecast"
