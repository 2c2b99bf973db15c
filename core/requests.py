"""One typed request for each verb, shared by the API, the command line, the worker and QGIS.

A field's metadata is its command-line flag. Standard library only: the plugin imports this.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Union

from .errors import InputError

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Sequence[PathLike]]
ClassNames = Union[PathLike, Mapping[Any, str]]

DEVICES = ("auto", "cpu", "cuda", "mps")
DEFAULT_HOLDOUT = 0.2
MAX_HOLDOUT = 0.5


def _flag(text: str, metavar: str | tuple[str, ...] | None = None, **how: Any) -> dict[str, Any]:
    return {"help": text, **({"metavar": metavar} if metavar else {}), **how}


_REPEATED = {"action": "extend", "nargs": "+"}
_IMAGE = _flag("a raster or a folder of them; may repeat", "PATH", **_REPEATED)
_STACK = _flag(
    "the files are the bands of one image, in the order given; each folder is one such image",
    action="store_true",
)
_LABELS = _flag("a vector file, a label raster, or a folder of masks named as the images", "PATH")
_FIELD = _flag("the field of a vector file that holds the class", "NAME")
_LAYER = _flag("the layer of a vector file that has several", "NAME")
_CLASSES = _flag('JSON such as {"1": "water"}; values that it omits are unlabelled', "FILE")
_DOMAIN = _flag("the domain to map with; not needed when only one has these bands", "NAME")
_DEVICE = _flag("where to compute (default: auto)", choices=DEVICES)
_BACKBONE = _flag("a folder with the backbone's model.safetensors, instead of the hub", "FOLDER")
_OVERWRITE = _flag("replace the output if it exists", action="store_true")


@dataclass(frozen=True)
class AddRequest:
    """Learn a new domain from imagery and labels; create the model if there is none."""

    verb: ClassVar[str] = "add"

    domain: str = field(metadata=_flag("a name for the new domain", "NAME"))
    image: Paths = field(metadata=_IMAGE)
    labels: PathLike = field(metadata=_LABELS)
    classes: ClassNames | None = field(default=None, metadata=_CLASSES)
    layer: str | None = field(default=None, metadata=_LAYER)
    stack: bool = field(default=False, metadata=_STACK)
    rgb: Sequence[int] | None = field(
        default=None,
        metadata=_flag("the true-colour bands, from 1", ("R", "G", "B"), nargs=3, type=int),
    )
    holdout: float = field(
        default=DEFAULT_HOLDOUT,
        metadata=_flag("the share of labels kept for scoring (default: 0.2)", "SHARE", type=float),
    )
    test_image: Paths | None = field(
        default=None,
        metadata=_flag("imagery under --test-labels (default: --image)", "PATH", **_REPEATED),
    )
    test_labels: PathLike | None = field(
        default=None, metadata=_flag("score on these labels instead of a hold-out", "PATH")
    )
    task: str = field(default="segment", metadata=_flag("what the model does", choices=["segment"]))
    strategy: str | None = field(
        default=None, metadata=_flag("how a new model learns (default: analytic)", "NAME")
    )
    seed: int = field(default=0, metadata=_flag("fixes every random choice", "N", type=int))
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)
    # Last, because the name hides `dataclasses.field` from here on.
    field: str | None = field(default=None, metadata=_FIELD)

    def __post_init__(self) -> None:
        if not self.domain.strip():
            raise InputError("The domain has no name. Name it after its sensor, region or season.")
        if not 0 <= self.holdout <= MAX_HOLDOUT:
            raise InputError(
                f"A hold-out of {self.holdout:g} is not possible. Give a share from 0 to "
                f"{MAX_HOLDOUT}, such as 0.2 for 20%."
            )
        if self.test_image and not self.test_labels:
            raise InputError("The test imagery has no labels. Give --test-labels as well.")
        if self.task != "segment":
            raise InputError(f"There is no task '{self.task}'. Use 'segment'.")
        if self.seed < 0:
            raise InputError(f"The seed {self.seed} is negative. Give 0 or more.")


@dataclass(frozen=True)
class PredictRequest:
    """Map imagery with one of the model's domains."""

    verb: ClassVar[str] = "predict"

    image: Paths = field(metadata=_IMAGE)
    output: PathLike = field(metadata=_flag("a GeoTIFF, or a folder for several images", "PATH"))
    domain: str | None = field(default=None, metadata=_DOMAIN)
    bounds: Sequence[float] | None = field(
        default=None,
        metadata=_flag(
            "map this part only, in the image's CRS", tuple("WSEN"), nargs=4, type=float
        ),
    )
    stack: bool = field(default=False, metadata=_STACK)
    overwrite: bool = field(default=False, metadata=_OVERWRITE)
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)

    def __post_init__(self) -> None:
        box = self.bounds
        if box is not None and not (
            len(box) == 4 and all(map(math.isfinite, box)) and box[0] < box[2] and box[1] < box[3]
        ):
            raise InputError(f"The bounds {list(box)} are no box. Give west, south, east, north.")


@dataclass(frozen=True)
class EvaluateRequest:
    """Score one of the model's domains against labels; the model does not change."""

    verb: ClassVar[str] = "evaluate"

    image: Paths = field(metadata=_IMAGE)
    labels: PathLike = field(metadata=_LABELS)
    domain: str | None = field(default=None, metadata=_DOMAIN)
    classes: ClassNames | None = field(default=None, metadata=_CLASSES)
    layer: str | None = field(default=None, metadata=_LAYER)
    stack: bool = field(default=False, metadata=_STACK)
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)
    field: str | None = field(default=None, metadata=_FIELD)


@dataclass(frozen=True)
class ReportRequest:
    """Give every domain's score after every step."""

    verb: ClassVar[str] = "report"

    output: PathLike | None = field(default=None, metadata=_flag("also write HTML here", "FILE"))
    overwrite: bool = field(default=False, metadata=_OVERWRITE)


@dataclass(frozen=True)
class WarmRequest:
    """Load the backbone if it is on disk, so that the next job starts at once."""

    verb: ClassVar[str] = "warm"

    device: str = "auto"
    backbone: PathLike | None = None


COMMANDS = (AddRequest, PredictRequest, EvaluateRequest, ReportRequest)
Request = Union[AddRequest, PredictRequest, EvaluateRequest, ReportRequest, WarmRequest]
