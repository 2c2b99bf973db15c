"""Datasets in their published layouts, as the folders that `add` reads.

The folders hold VRT files, which point to the originals and copy no pixels.
"""

import glob
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio.shutil

from ..data.datasets import dataset
from ..data.sources import RASTER_SUFFIXES
from ..errors import InputError
from ..progress import Reporter
from .plan import Shares

ANY_NAME = "{}"
SAMPLES = ("train", "test", "validation", "unlabelled")

Member = dict[str, Path]  # an image with any mask, by where each goes in a sample's folder


def is_pattern(path: object) -> bool:
    return isinstance(path, str) and ("*" in path or ANY_NAME in path)


def scenes_by_class(root: Path, pattern: str) -> list[list[Member]]:
    """A scene's class is the name of its folder."""
    classes: dict[str, list[Member]] = defaultdict(list)
    for path in _matches(root, pattern if is_pattern(pattern) else f"{pattern}/*/*"):
        own = classes[path.parent.name]
        own.append({f"images/{path.parent.name}/{len(own)}": path})
    return list(classes.values())


def masked_images(root: Path, image: str, labels: str | None) -> list[list[Member]]:
    """{} stands for the part of the name that an image and its mask share."""
    if image.count(ANY_NAME) != 1 or "*" in image or ANY_NAME not in (labels or ""):
        raise InputError(
            f"To pair '{image}' with masks, write {ANY_NAME} once in both image and labels, for "
            f'the part of the name that they share, as in "train/{ANY_NAME}_mask.png".'
        )
    before, after = map(re.escape, (root / image).as_posix().split(ANY_NAME))
    members = []
    for path in _matches(root, image.replace(ANY_NAME, "*")):
        name = re.sub(f"^{before}|{after}$", "", path.as_posix())
        if (mask := root / str(labels).replace(ANY_NAME, name)).is_file():
            members.append({f"images/{name}": path, f"masks/{name}": mask})
    if not members:
        raise InputError(f"No image of '{root / image}' has a mask like '{labels}'.")
    return [members]


def divide(groups: list[list[Member]], shares: Shares) -> dict[str, list[Member]]:
    """Each group gives each sample its share, and at least one member while it has any."""
    wanted = {name: share for name in SAMPLES if (share := getattr(shares, name))}
    if sum(wanted.values()) > 1 + 1e-9:
        raise InputError(f"The shares of a split add up to more than 1: {wanted}.")
    rng = np.random.default_rng(shares.seed)
    samples: dict[str, list[Member]] = {name: [] for name in wanted}
    for members in groups:
        counts = [max(1, int(share * len(members) + 1e-9)) for share in wanted.values()]
        counts[0] -= max(0, min(counts[0] - 1, sum(counts) - len(members)))
        pieces = np.split(rng.permutation(len(members)), np.cumsum(counts))
        for name, indexes in zip(wanted, pieces, strict=False):
            samples[name] += [members[index] for index in sorted(indexes)]
    return samples


def lay_out(members: list[Member], folder: Path, reporter: Reporter) -> None:
    for member in reporter.each(members, "Laying out the data"):
        for place, original in member.items():
            (link := folder / f"{place}.vrt").parent.mkdir(parents=True, exist_ok=True)
            with dataset(str(original.resolve())) as source:
                rasterio.shutil.copy(source, link, driver="VRT")


def _matches(root: Path, pattern: str) -> list[Path]:
    escaped = "*".join(map(glob.escape, pattern.split("*")))
    paths = [root / name for name in sorted(glob.glob(escaped, root_dir=root))]  # noqa: PTH207
    if rasters := [path for path in paths if path.suffix.lower() in RASTER_SUFFIXES]:
        return rasters
    raise InputError(f"No image matches '{root / pattern}'. Check the data's folder (--data).")
