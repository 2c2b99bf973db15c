"""One typed request for each verb, shared by the API, the command line, the worker and QGIS.

A field's metadata is its command-line flag. Standard library only: the plugin imports this.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import field as _field
from typing import Any, ClassVar, Protocol, Union

from .errors import InputError

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Sequence[PathLike]]
ClassNames = Union[PathLike, Mapping[Any, str]]
Setting = Union[bool, int, float, str]

DEVICES = ("auto", "cpu", "cuda", "mps")
TASKS = ("segment", "scene")
PRESETS = ("quick", "paper")
MAX_TILES = 20_000
MIN_CHIP, DEFAULT_CHIP, MAX_CHIP = 8, 64, 2048
DEFAULT_HOLDOUT = 0.2
MAX_HOLDOUT = 0.5


def _flag(text: str, metavar: str | tuple[str, ...] | None = None, **how: Any) -> dict[str, Any]:
    return {"help": text, **({"metavar": metavar} if metavar else {}), **how}


def check_preset(preset: str | None) -> None:
    if preset not in (None, *PRESETS):
        raise InputError(f"There is no preset '{preset}'. Use 'quick' or 'paper'.")


def settings_in(given: Mapping[str, Setting] | Sequence[str]) -> dict[str, Setting]:
    """From a mapping, or from texts such as "epochs=20"."""
    if isinstance(given, Mapping):
        return dict(given)
    settings: dict[str, Setting] = {}
    for pair in [given] if isinstance(given, str) else given:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise InputError(f"'{pair}' is not a setting with a value. Write it as epochs=20.")
        settings[name.lower().replace("-", "_")] = value
    return settings


def _check_chip(side: int | None) -> None:
    if side is not None and not MIN_CHIP <= side <= MAX_CHIP:
        raise InputError(f"A chip of {side} pixels is not possible. Give {MIN_CHIP} to {MAX_CHIP}.")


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
_DOMAIN = _flag("the domain to use (default: chosen for each image)", "NAME")
_NAMED_DOMAIN = _flag("the domain", "NAME")
_CONTRIBUTION = _flag("its contribution, from 1, if it has several", "N", type=int)
_CLASS_NAME = _flag("the class", "NAME")
_DEVICE = _flag("where to compute (default: auto)", choices=DEVICES)
_BACKBONE = _flag("a folder with the backbone's model.safetensors, instead of the hub", "FOLDER")
_PRESET = _flag("how long a network trains (default: paper on a GPU, else quick)", choices=PRESETS)
_SET = _flag("a strategy's settings; see 'landlore strategies'", "NAME=VALUE", **_REPEATED)
_OVERWRITE = _flag("replace the output if it exists", action="store_true")


@dataclass(frozen=True)
class AddRequest:
    """Learn a new domain, or extend one; create the model if there is none."""

    verb: ClassVar[str] = "add"

    domain: str = field(metadata=_flag("the domain's name", "NAME"))
    image: Paths = field(metadata=_IMAGE)
    labels: PathLike | None = field(default=None, metadata=_LABELS)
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
    extend: bool = field(
        default=False, metadata=_flag("add to a domain that exists", action="store_true")
    )
    same: Sequence[str] = field(
        default=(),
        metadata=_flag("class names that mean the same, as built-up=building", "A=B", **_REPEATED),
    )
    task: str | None = field(
        default=None, metadata=_flag("what a new model does (default: segment)", choices=TASKS)
    )
    chip: int | None = field(
        default=None,
        metadata=_flag("the side of a scene cut from a raster (default: 64)", "PIXELS", type=int),
    )
    strategy: str | None = field(
        default=None, metadata=_flag("how a new model learns (default: analytic)", "NAME")
    )
    seed: int = field(default=0, metadata=_flag("fixes every random choice", "N", type=int))
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)
    # This name hides `dataclasses.field` from here on.
    field: str | None = field(default=None, metadata=_FIELD)
    preset: str | None = _field(default=None, metadata=_PRESET)
    set: Mapping[str, Setting] | Sequence[str] = _field(default=(), metadata=_SET)
    unlabelled: Paths | None = _field(
        default=None, metadata=_flag("scenes without labels, for cclnet", "PATH", **_REPEATED)
    )
    validation_image: Paths | None = _field(
        default=None,
        metadata=_flag(
            "imagery to choose the best epoch on (default: --image)", "PATH", **_REPEATED
        ),
    )
    validation_labels: PathLike | None = _field(
        default=None, metadata=_flag("labels to choose the best epoch on", "PATH")
    )
    max_tiles: int | None = _field(
        default=None,
        metadata=_flag(
            "learn from up to this many fully labelled tiles (default: 610)", "N", type=int
        ),
    )

    def __post_init__(self) -> None:
        check_preset(self.preset)
        settings_in(self.set)
        if self.max_tiles is not None and not 1 <= self.max_tiles <= MAX_TILES:
            raise InputError(f"{self.max_tiles} tiles are not possible. Give 1 to {MAX_TILES:,}.")
        if not self.domain.strip():
            raise InputError("The domain has no name. Name it after its sensor, region or season.")
        if not 0 <= self.holdout <= MAX_HOLDOUT:
            raise InputError(
                f"A hold-out of {self.holdout:g} is not possible. Give a share from 0 to "
                f"{MAX_HOLDOUT}, such as 0.2 for 20%."
            )
        if self.task not in (None, *TASKS):
            raise InputError(f"There is no task '{self.task}'. Use 'segment' or 'scene'.")
        for pair in self.same:
            if not all(name.strip() for name in pair.partition("=")):
                raise InputError(f"'{pair}' is not two class names. Write it as built-up=building.")
        _check_chip(self.chip)
        if self.seed < 0:
            raise InputError(f"The seed {self.seed} is negative. Give 0 or more.")


@dataclass(frozen=True)
class EstimateRequest(AddRequest):
    """Tell how long `add` would train, from a few real steps; the model does not change."""

    verb: ClassVar[str] = "estimate"


@dataclass(frozen=True)
class PredictRequest:
    """Map imagery, or label scenes."""

    verb: ClassVar[str] = "predict"

    image: Paths = field(metadata=_IMAGE)
    output: PathLike = field(
        metadata=_flag("a .tif or a folder; for scenes, a .csv or a .gpkg grid", "PATH")
    )
    domain: str | None = field(default=None, metadata=_DOMAIN)
    bounds: Sequence[float] | None = field(
        default=None,
        metadata=_flag(
            "map this part only, in the image's CRS", tuple("WSEN"), nargs=4, type=float
        ),
    )
    stack: bool = field(default=False, metadata=_STACK)
    chip: int | None = field(
        default=None,
        metadata=_flag("the side of a grid's cells (default: as learnt)", "PIXELS", type=int),
    )
    overwrite: bool = field(default=False, metadata=_OVERWRITE)
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)

    def __post_init__(self) -> None:
        _check_chip(self.chip)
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
    labels: PathLike | None = field(default=None, metadata=_LABELS)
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
class RetrainRequest:
    """Learn a contribution again after its labels were edited; by default from the same files."""

    verb: ClassVar[str] = "retrain"

    domain: str = field(metadata=_NAMED_DOMAIN)
    contribution: int | None = field(default=None, metadata=_CONTRIBUTION)
    image: Paths | None = field(default=None, metadata=_IMAGE)
    labels: PathLike | None = field(default=None, metadata=_LABELS)
    classes: ClassNames | None = field(default=None, metadata=_CLASSES)
    layer: str | None = field(default=None, metadata=_LAYER)
    stack: bool = field(default=False, metadata=_STACK)
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)
    field: str | None = field(default=None, metadata=_FIELD)


@dataclass(frozen=True)
class UndoRequest:
    """Take back the last step."""

    verb: ClassVar[str] = "undo"


@dataclass(frozen=True)
class RemoveRequest:
    """Remove a domain, or one of its contributions. This cannot be undone."""

    verb: ClassVar[str] = "remove"

    domain: str = field(metadata=_NAMED_DOMAIN)
    contribution: int | None = field(
        default=None, metadata=_flag("only this contribution, from 1", "N", type=int)
    )
    yes: bool = field(default=False, metadata=_flag("confirm", action="store_true"))
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)


@dataclass(frozen=True)
class RenameRequest:
    """Rename a domain; or a class, in one domain or in all."""

    verb: ClassVar[str] = "rename"

    to: str = field(metadata=_flag("the new name", "NAME"))
    domain: str | None = field(default=None, metadata=_NAMED_DOMAIN)
    class_name: str | None = field(default=None, metadata=_CLASS_NAME)

    def __post_init__(self) -> None:
        if not self.to.strip():
            raise InputError("The new name is blank. Give a name.")


@dataclass(frozen=True)
class RecolourRequest:
    """Set the colour of a class, in all domains."""

    verb: ClassVar[str] = "recolour"

    class_name: str = field(metadata=_CLASS_NAME)
    colour: str = field(metadata=_flag("such as #2b7bba", "HEX"))

    def __post_init__(self) -> None:
        if not re.fullmatch("#?[0-9a-fA-F]{6}", self.colour):
            raise InputError(f"'{self.colour}' is not a colour. Write it like #2b7bba.")


@dataclass(frozen=True)
class ExportRequest:
    """Save the model as one file that holds no imagery."""

    verb: ClassVar[str] = "export"

    output: PathLike = field(metadata=_flag("a .zip", "FILE"))
    overwrite: bool = field(default=False, metadata=_OVERWRITE)


@dataclass(frozen=True)
class OpenRequest:
    """Make MODEL, a new folder, from an exported file."""

    verb: ClassVar[str] = "open"

    file: PathLike = field(metadata=_flag("what `export` wrote", "FILE"))


@dataclass(frozen=True)
class ExamplesRequest:
    """Write pictures of the held-out scenes in one cell of the confusion matrix."""

    verb: ClassVar[str] = "examples"

    row: int = field(metadata=_flag("the true class's number in the report, from 1", "N", type=int))
    column: int = field(metadata=_flag("the number of the class given", "N", type=int))
    output: PathLike = field(metadata=_flag("a folder", "FOLDER"))
    overwrite: bool = field(default=False, metadata=_OVERWRITE)


@dataclass(frozen=True)
class ExplainRequest:
    """Write a heat map (Score-CAM) of what speaks for a scene's label."""

    verb: ClassVar[str] = "explain"

    image: Paths = field(metadata=_flag("one scene, or a raster", "PATH", **_REPEATED))
    output: PathLike = field(metadata=_flag("a .tif", "FILE"))
    at: Sequence[float] | None = field(
        default=None,
        metadata=_flag("the raster's cell here, in its CRS", ("X", "Y"), nargs=2, type=float),
    )
    domain: str | None = field(default=None, metadata=_DOMAIN)
    class_name: str | None = field(
        default=None, metadata=_flag("the class to explain (default: the label given)", "NAME")
    )
    stage: int = field(
        default=4, metadata=_flag("the network's stage, 1 to 4 (default: 4)", "N", type=int)
    )
    stack: bool = field(default=False, metadata=_STACK)
    overwrite: bool = field(default=False, metadata=_OVERWRITE)
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)

    def __post_init__(self) -> None:
        if not 1 <= self.stage <= 4:
            raise InputError(f"The network has no stage {self.stage}. Give 1 to 4.")


@dataclass(frozen=True)
class CompareRequest:
    """Learn a plan's domains, or a model's, under several strategies, and report on them."""

    verb: ClassVar[str] = "compare"
    subject: ClassVar[Any] = ("PLAN", "a .toml plan, or a model whose sources still exist")

    output: PathLike | None = field(
        default=None, metadata=_flag("a folder (default: 'PLAN results')", "FOLDER")
    )
    strategies: Sequence[str] = field(
        default=(), metadata=_flag("run only these, or a plan's runs by name", "NAME", **_REPEATED)
    )
    preset: str | None = field(default=None, metadata=_PRESET)
    set: Mapping[str, Setting] | Sequence[str] = field(default=(), metadata=_SET)
    seeds: Sequence[int] = field(
        default=(), metadata=_flag("instead of the plan's", "N", type=int, **_REPEATED)
    )
    data: PathLike | None = field(
        default=None, metadata=_flag("where the plan's paths start (default: its own)", "FOLDER")
    )
    device: str = field(default="auto", metadata=_DEVICE)
    backbone: PathLike | None = field(default=None, metadata=_BACKBONE)
    # Not a flag: for a model, files to use in place of a contribution's sources, by its id.
    sources: Mapping[str, Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        check_preset(self.preset)
        settings_in(self.set)


@dataclass(frozen=True)
class StrategiesRequest:
    """List the strategies and their settings."""

    verb: ClassVar[str] = "strategies"
    subject: ClassVar[Any] = None


@dataclass(frozen=True)
class WarmRequest:
    """Load the backbone if it is on disk, so that the next job starts at once."""

    verb: ClassVar[str] = "warm"

    device: str = "auto"
    backbone: PathLike | None = None


COMMANDS = (
    *(AddRequest, PredictRequest, EvaluateRequest, ReportRequest, RetrainRequest, UndoRequest),
    *(RemoveRequest, RenameRequest, RecolourRequest, ExportRequest, OpenRequest, ExamplesRequest),
    *(EstimateRequest, ExplainRequest, CompareRequest, StrategiesRequest),
)


class Request(Protocol):
    verb: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]
