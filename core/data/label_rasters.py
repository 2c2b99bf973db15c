"""Labels that are a raster, or a folder of masks; of numbers, or of colours."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..names import name_key
from ..parallel import ordered_map
from ..progress import Reporter
from .classes import listed_colours
from .coded import CodedRaster, is_raster
from .datasets import dataset
from .grid import TILE
from .imagery import Image
from .sources import by_stem, rasters_in

MAX_COLOURS = 64  # more are those of a photograph, or of a mask blurred by compression

Rasters = list[tuple[Image, CodedRaster]]


def rasters_over(
    path: str, images: Sequence[Image], vector_if_both: bool, reporter: Reporter
) -> Rasters | None:
    """None if the path is no raster or folder."""
    if Path(path).is_dir() and Path(path).suffix.lower() != ".gdb":
        return _match_masks(path, images, reporter)
    if not is_raster(path, vector_if_both):
        return None
    return [(i, CodedRaster.over(path, i.name, i.grid, len(images) == 1)) for i in images]


def interpreted(
    rasters: Rasters, table: Mapping[str, str] | None, reporter: Reporter
) -> tuple[Rasters, Mapping[str, str] | None]:
    """Colour masks without a table get one, whose classes are named after their colours."""
    colours = listed_colours(table)
    for _, raster in rasters:
        if raster.bands != 3 and (colours or raster.bands != 1):
            raise InputError(
                f"The labels '{raster.path}' have {raster.bands} band(s). Give one band of class "
                'numbers, or a colour mask with class names such as {"#0000ff": "water"} '
                "(--classes)."
            )
    coloured = list(dict.fromkeys(raster.path for _, raster in rasters if raster.bands == 3))
    if coloured and not colours:
        found: set[str] = set()
        for own in reporter.each(ordered_map(_colours_in, coloured), "Finding the colours"):
            found |= own
        grey = all(colour[1:3] * 3 == colour[1:] for colour in found)  # numbers, saved as RGB
        if not grey and (table or len(found) > MAX_COLOURS):
            raise InputError(
                f"The labels '{coloured[0]}' are a picture of {'other' if table else 'many'} "
                'colours. Give class names for the colours that count, such as {"#0000ff": '
                '"water"} (--classes).'
            )
        table = table if grey else {colour: colour for colour in sorted(found)}
    colours = listed_colours(table)
    return [(image, replace(raster, colours=colours)) for image, raster in rasters], table


def _colours_in(path: str) -> set[str]:
    found: set[int] = set()
    with dataset(path) as source:
        for top in range(0, source.height, TILE):
            rows = (top, min(top + TILE, source.height)), (0, source.width)
            pixels = source.read([1, 2, 3], window=rows, masked=True, out_dtype="int32")
            packed = pixels[0] * 2**16 + pixels[1] * 2**8 + pixels[2]
            found.update(np.unique(packed.compressed()).tolist())
            if len(found) > 2**8:
                break
    return {f"#{colour:06x}" for colour in found}


def _match_masks(folder: str, images: Sequence[Image], reporter: Reporter) -> Rasters:
    masks = by_stem((Path(path).stem, path) for path in rasters_in(folder))
    matched = [image for image in images if name_key(image.source.stem) in masks]
    by_stem((image.source.stem, image.name) for image in matched)
    if not matched:
        raise InputError(
            f"No mask in '{folder}' is named like an image. Give each mask the name of its image, "
            f"such as '{images[0].source.stem}.png'."
        )
    if len(matched) < len(images):
        reporter.warn(
            f"Skipped {len(images) - len(matched)} of {len(images)} images that have no mask in "
            f"'{folder}'."
        )
    return [(i, CodedRaster.over(masks[name_key(i.source.stem)], i.name, i.grid)) for i in matched]
