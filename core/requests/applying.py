"""The requests that put a model to work on imagery."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field as option  # several requests have a `field` of their own
from typing import Any, ClassVar

from ..errors import InputError
from . import flags
from .flags import ClassNames, PathLike, Paths, flag
from .shared import Computing, Labelling, Reading


@dataclass(frozen=True)
class _Mapped:
    image: Paths = option(metadata=flags.IMAGE)
    output: PathLike = option(
        metadata=flag("a .tif (a mosaic of several) or a folder; for scenes .csv or .gpkg", "PATH")
    )
    domain: str | None = option(default=None, metadata=flags.DOMAIN)


@dataclass(frozen=True)
class PredictRequest(Computing, Reading, _Mapped):
    """Map imagery, or label scenes."""

    verb: ClassVar[str] = "predict"

    bounds: Sequence[float] | None = option(default=None, metadata=flags.BOUNDS)
    chip: int | None = option(
        default=None,
        metadata=flag("the side of a grid's cells (default: as learnt)", "PIXELS", type=int),
    )
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)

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
    areas: PathLike | None = option(
        default=None, metadata=flag("also write the area of each class as a .csv", "FILE")
    )
    threshold: int | None = option(
        default=None,
        metadata=flag("the score from which a pixel is the target (default: 50)", "N", type=int),
    )
    scores: PathLike | None = option(
        default=None,
        metadata=flag("also write the target's score, 0 to 100: a .tif or a folder", "PATH"),
    )
    scheduler: str | None = option(
        default=None, metadata=flag("run on this Dask cluster, as tcp://host:8786", "ADDRESS")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and not 1 <= self.threshold <= 100:
            raise InputError(f"A threshold of {self.threshold} is not possible. Give 1 to 100.")
        flags.check_chip(self.chip)
        flags.check_bounds(self.bounds)
        if self.min_area is not None and not 0 <= self.min_area < float("inf"):
            raise InputError(f"An area of {self.min_area:g} is not possible. Give 0 or more.")


@dataclass(frozen=True)
class _Scored:
    image: Paths = option(metadata=flags.IMAGE)
    labels: PathLike | None = option(default=None, metadata=flags.LABELS)
    domain: str | None = option(default=None, metadata=flags.DOMAIN)
    classes: ClassNames | None = option(default=None, metadata=flags.CLASSES)


@dataclass(frozen=True)
class EvaluateRequest(Computing, Reading, Labelling, _Scored):
    """Score one of the model's domains against labels; the model does not change."""

    verb: ClassVar[str] = "evaluate"


@dataclass(frozen=True)
class ReviewRequest(EvaluateRequest):
    """List the labelled features that the model maps mostly as another class."""

    verb: ClassVar[str] = "review"

    output: PathLike | None = option(default=None, metadata=flag("also write a .gpkg", "FILE"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)


@dataclass(frozen=True)
class _Images:
    image: Paths = option(metadata=flags.IMAGE)


@dataclass(frozen=True)
class DescribeRequest(Reading, _Images):
    """Show the images, bands and masks that these paths give."""

    verb: ClassVar[str] = "describe"
    subject: ClassVar[Any] = None

    products_only: bool = False  # not a flag: pass over any other rasters in the folders


@dataclass(frozen=True)
class _Explained:
    image: Paths = option(metadata=flag("one scene, or a raster", "PATH", **flags.REPEATED))
    output: PathLike = option(metadata=flag("a .tif", "FILE"))
    at: Sequence[float] | None = option(
        default=None,
        metadata=flag("the raster's cell here, in its CRS", ("X", "Y"), nargs=2, type=float),
    )


@dataclass(frozen=True)
class ExplainRequest(Computing, Reading, _Explained):
    """Write a heat map (Score-CAM) of what speaks for a scene's label."""

    verb: ClassVar[str] = "explain"

    domain: str | None = option(default=None, metadata=flags.DOMAIN)
    class_name: str | None = option(
        default=None, metadata=flag("the class to explain (default: the label given)", "NAME")
    )
    stage: int = option(
        default=4, metadata=flag("the network's stage, 1 to 4 (default: 4)", "N", type=int)
    )
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.stage <= 4:
            raise InputError(f"The network has no stage {self.stage}. Give 1 to 4.")


@dataclass(frozen=True)
class WarmRequest(Computing):
    """Load the backbone if it is on disk, so that the next job starts at once."""

    verb: ClassVar[str] = "warm"


@dataclass(frozen=True)
class ForecastRequest(PredictRequest):
    """Tell how long `predict` would take and how much it would write; nothing is written."""

    verb: ClassVar[str] = "forecast"
