"""The options that several requests share: their types, limits, checks and flags."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Union

from ..errors import InputError

PathLike = Union[str, "os.PathLike[str]"]
Paths = Union[PathLike, Sequence[PathLike]]
ClassNames = Union[PathLike, Mapping[Any, str]]
Setting = Union[bool, int, float, str]

BACKBONE_SIZES = ("small", "large")
DEVICES = ("auto", "cpu", "cuda", "mps")
TASKS = ("segment", "scene")
PRESETS = ("quick", "paper")
MAX_TILES = 20_000
MAX_PLACES = 100
MIN_CHIP, DEFAULT_CHIP, MAX_CHIP = 8, 64, 2048
DEFAULT_THRESHOLD = 50
DEFAULT_HOLDOUT = 0.2
MAX_HOLDOUT = 0.5


def flag(text: str, metavar: str | tuple[str, ...] | None = None, **how: Any) -> dict[str, Any]:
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


def typed_settings(text: str) -> dict[str, Setting]:
    """Pairs are parted by spaces, commas or semicolons; a comma in a number is not one of those."""
    pairs = re.split(r"[\s;]+|,(?!\d)", re.sub(r"\s*=\s*", "=", text))
    return settings_in([pair for pair in pairs if pair])


def check_bounds(box: Sequence[float] | None) -> None:
    if box is not None and not (
        len(box) == 4 and all(map(math.isfinite, box)) and box[0] < box[2] and box[1] < box[3]
    ):
        raise InputError(f"The bounds {list(box)} are no box. Give west, south, east, north.")


def check_chip(side: int | None) -> None:
    if side is not None and not MIN_CHIP <= side <= MAX_CHIP:
        raise InputError(f"A chip of {side} pixels is not possible. Give {MIN_CHIP} to {MAX_CHIP}.")


REPEATED = {"action": "extend", "nargs": "+"}
IMAGE = flag(
    "a raster, a folder of them, or a Sentinel-2 or Landsat folder; may repeat", "PATH", **REPEATED
)
STACK = flag(
    "the files are the bands of one image, in the order given; each folder is one such image",
    action="store_true",
)
LABELS = flag("a vector file, a label raster, or a folder of masks named as the images", "PATH")
FIELD = flag("the field of a vector file that holds the class", "NAME")
LAYER = flag("the layer of a vector file that has several", "NAME")
CLASSES = flag('JSON such as {"1": "water"}; values that it omits are unlabelled', "FILE")
DOMAIN = flag("the domain to use (default: chosen for each image)", "NAME")
NAMED_DOMAIN = flag("the domain", "NAME")
CONTRIBUTION = flag("its contribution, from 1, if it has several", "N", type=int)
CLASS_NAME = flag("the class", "NAME")
DEVICE = flag("where to compute (default: auto)", choices=DEVICES)
BACKBONE = flag("a folder with the backbone's model.safetensors, instead of the hub", "FOLDER")
PRESET = flag("how long a network trains (default: paper on a GPU, else quick)", choices=PRESETS)
SET = flag("a strategy's settings; see 'landlore strategies'", "NAME=VALUE", **REPEATED)
OVERWRITE = flag("replace the output if it exists", action="store_true")


RGB = flag("the true-colour bands, from 1", ("R", "G", "B"), nargs=3, type=int)
BOUNDS = flag("this part only, in the image's CRS", tuple("WSEN"), nargs=4, type=float)
