"""The requests that learn from labels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as option  # several requests have a `field` of their own
from typing import Any, ClassVar

from ..errors import InputError
from . import flags
from .flags import ClassNames, PathLike, Paths, Setting, flag
from .shared import Computing, Labelling, Reading


@dataclass(frozen=True)
class _Taught:
    domain: str = option(metadata=flag("the domain's name", "NAME"))
    image: Paths = option(metadata=flags.IMAGE)
    labels: PathLike | None = option(default=None, metadata=flags.LABELS)
    classes: ClassNames | None = option(default=None, metadata=flags.CLASSES)


@dataclass(frozen=True)
class AddRequest(Computing, Reading, Labelling, _Taught):
    """Learn a new domain, or extend one; create the model if there is none."""

    verb: ClassVar[str] = "add"

    rgb: Sequence[int] | None = option(default=None, metadata=flags.RGB)
    holdout: float = option(
        default=flags.DEFAULT_HOLDOUT,
        metadata=flag("the share of labels kept for scoring (default: 0.2)", "SHARE", type=float),
    )
    test_image: Paths | None = option(
        default=None,
        metadata=flag("imagery under --test-labels (default: --image)", "PATH", **flags.REPEATED),
    )
    test_labels: PathLike | None = option(
        default=None, metadata=flag("score on these labels instead of a hold-out", "PATH")
    )
    extend: bool = option(
        default=False, metadata=flag("add to a domain that exists", action="store_true")
    )
    same: Sequence[str] = option(
        default=(),
        metadata=flag(
            "class names that mean the same, as built-up=building", "A=B", **flags.REPEATED
        ),
    )
    task: str | None = option(
        default=None, metadata=flag("what a new model does (default: segment)", choices=flags.TASKS)
    )
    chip: int | None = option(
        default=None,
        metadata=flag("the side of a scene cut from a raster (default: 64)", "PIXELS", type=int),
    )
    strategy: str | None = option(
        default=None, metadata=flag("how a new model learns (default: analytic)", "NAME")
    )
    seed: int = option(default=0, metadata=flag("fixes every random choice", "N", type=int))
    preset: str | None = option(default=None, metadata=flags.PRESET)
    set: Mapping[str, Setting] | Sequence[str] = option(default=(), metadata=flags.SET)
    unlabelled: Paths | None = option(
        default=None, metadata=flag("scenes without labels, for cclnet", "PATH", **flags.REPEATED)
    )
    validation_image: Paths | None = option(
        default=None,
        metadata=flag(
            "imagery to choose the best epoch on (default: --image)", "PATH", **flags.REPEATED
        ),
    )
    validation_labels: PathLike | None = option(
        default=None, metadata=flag("labels to choose the best epoch on", "PATH")
    )
    max_tiles: int | None = option(
        default=None,
        metadata=flag(
            "learn from up to this many fully labelled tiles (default: 610)", "N", type=int
        ),
    )
    resolution: float | None = option(
        default=None,
        metadata=flag(
            "a new domain's working pixel size (default: the folds choose)", "METRES", type=float
        ),
    )
    backbone_size: str | None = option(
        default=None,
        metadata=flag(
            "of a new model; large maps better and 4 times slower (default: large with --within)",
            choices=flags.BACKBONE_SIZES,
        ),
    )

    # Not a flag: colours such as #2b7bba for classes that have none yet, by name.
    colours: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution is not None and not 0 < self.resolution < float("inf"):
            raise InputError(f"A pixel of {self.resolution:g} m is not possible. Give more than 0.")
        flags.check_preset(self.preset)
        flags.settings_in(self.set)
        if self.max_tiles is not None and not 1 <= self.max_tiles <= flags.MAX_TILES:
            raise InputError(
                f"{self.max_tiles} tiles are not possible. Give 1 to {flags.MAX_TILES:,}."
            )
        if not self.domain.strip():
            raise InputError("The domain has no name. Name it after its sensor, region or season.")
        if not 0 <= self.holdout <= flags.MAX_HOLDOUT:
            raise InputError(
                f"A hold-out of {self.holdout:g} is not possible. Give a share from 0 to "
                f"{flags.MAX_HOLDOUT}, such as 0.2 for 20%."
            )
        if self.task not in (None, *flags.TASKS):
            raise InputError(f"There is no task '{self.task}'. Use 'segment' or 'scene'.")
        if self.backbone_size not in (None, *flags.BACKBONE_SIZES):
            raise InputError(
                f"There is no backbone '{self.backbone_size}'. Use 'small' or 'large'."
            )
        for pair in self.same:
            if not all(name.strip() for name in pair.partition("=")):
                raise InputError(f"'{pair}' is not two class names. Write it as built-up=building.")
        flags.check_chip(self.chip)
        for colour in (self.colours or {}).values():
            if not re.fullmatch("#[0-9a-f]{6}", colour):
                raise InputError(f"'{colour}' is not a colour. Write it like #2b7bba.")
        if self.seed < 0:
            raise InputError(f"The seed {self.seed} is negative. Give 0 or more.")


@dataclass(frozen=True)
class EstimateRequest(AddRequest):
    """Tell how long `add` would train, from a few real steps; the model does not change."""

    verb: ClassVar[str] = "estimate"


@dataclass(frozen=True)
class _Retrained:
    domain: str = option(metadata=flags.NAMED_DOMAIN)
    contribution: int | None = option(default=None, metadata=flags.CONTRIBUTION)


@dataclass(frozen=True)
class RetrainRequest(Computing, Reading, Labelling, _Retrained):
    """Learn a contribution again after its labels were edited; by default from the same files."""

    verb: ClassVar[str] = "retrain"

    image: Paths | None = option(default=None, metadata=flags.IMAGE)
    labels: PathLike | None = option(default=None, metadata=flags.LABELS)
    classes: ClassNames | None = option(default=None, metadata=flags.CLASSES)


@dataclass(frozen=True)
class CompareRequest:
    """Learn a plan's domains, or a model's, under several strategies, and report on them."""

    verb: ClassVar[str] = "compare"
    subject: ClassVar[Any] = ("PLAN", "a .toml plan, or a model whose sources still exist")

    output: PathLike | None = option(
        default=None, metadata=flag("a folder (default: 'PLAN results')", "FOLDER")
    )
    strategies: Sequence[str] = option(
        default=(),
        metadata=flag("run only these, or a plan's runs by name", "NAME", **flags.REPEATED),
    )
    preset: str | None = option(default=None, metadata=flags.PRESET)
    set: Mapping[str, Setting] | Sequence[str] = option(default=(), metadata=flags.SET)
    seeds: Sequence[int] = option(
        default=(), metadata=flag("instead of the plan's", "N", type=int, **flags.REPEATED)
    )
    data: PathLike | None = option(
        default=None, metadata=flag("where the plan's paths start (default: its own)", "FOLDER")
    )
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)
    # Not a flag: for a model, files to use in place of a contribution's sources, by its id.
    sources: Mapping[str, Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        flags.check_preset(self.preset)
        flags.settings_in(self.set)


@dataclass(frozen=True)
class _Sketched:
    image: Paths = option(metadata=flags.IMAGE)
    labels: PathLike | None = option(default=None, metadata=flags.LABELS)


@dataclass(frozen=True)
class Sketch(Computing, Reading, Labelling, _Sketched):
    """Labels to learn roughly and at once, which the model does not keep."""

    domain: str | None = option(
        default=None, metadata=flag("the domain that the labels would extend", "NAME")
    )
    contribution: int | None = option(
        default=None, metadata=flag("its contribution that they would replace", "N", type=int)
    )
    bounds: Sequence[float] | None = option(default=None, metadata=flags.BOUNDS)
    classes: ClassNames | None = option(default=None, metadata=flags.CLASSES)
    rgb: Sequence[int] | None = option(default=None, metadata=flags.RGB)

    def __post_init__(self) -> None:
        super().__post_init__()
        flags.check_bounds(self.bounds)


@dataclass(frozen=True)
class PreviewRequest(Sketch):
    """Map a view roughly as these labels would teach it; the model does not change."""

    verb: ClassVar[str] = "preview"

    output: PathLike = option(default="preview.tif", metadata=flag("a .tif", "FILE"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)


@dataclass(frozen=True)
class SuggestRequest(Sketch):
    """List uncertain and mutually different places to label next."""

    verb: ClassVar[str] = "suggest"

    count: int = option(default=8, metadata=flag("how many places (default: 8)", "N", type=int))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.count <= flags.MAX_PLACES:
            raise InputError(f"{self.count} places are not possible. Give 1 to {flags.MAX_PLACES}.")
