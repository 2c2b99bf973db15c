"""Scenes without labels, for strategies that learn from those too. None is on held-out ground."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ..parallel import ordered_map
from ..progress import Reporter
from .glance import fingerprint
from .ground import Ground, worlds_of
from .imagery import Image
from .scenes import Scene, box_around
from .sites import Site

MAX_UNLABELLED = 5000
WHOLE_UP_TO = 4  # an image of up to this many scenes a side is one scene
TRIES = 10  # for each scene wanted


def unlabelled_scenes(
    images: Sequence[Image],
    sides: Sequence[int],
    avoided: Sequence[Ground],
    wanted: int,
    seed: int,
    reporter: Reporter,
    whole_if_small: bool,
) -> list[tuple[Scene, Site]]:
    """Up to `wanted` scenes that have data, at random from the images' cells."""
    prints = list(reporter.each(ordered_map(fingerprint, images), "Finding unlabelled scenes"))
    worlds = worlds_of(images, prints)
    steps = [
        max(image.grid.box.shape)
        if whole_if_small and max(image.grid.box.shape) <= WHOLE_UP_TO * side
        else side
        for image, side in zip(images, sides, strict=True)
    ]
    shapes = [-(-np.array(i.grid.box.shape) // step) for i, step in zip(images, steps, strict=True)]
    ends = np.cumsum([shape.prod() for shape in shapes])
    rng = np.random.default_rng(seed)

    def usable() -> Iterator[tuple[Scene, Site]]:
        for cell in rng.choice(ends[-1], min(ends[-1], TRIES * wanted), replace=False):
            at = int(np.searchsorted(ends, cell, side="right"))
            row, column = np.add(divmod(ends[at] - 1 - cell, shapes[at][1]), 0.5) * steps[at]
            scene = Scene(images[at], box_around(row, column, steps[at], images[at].grid.box))
            site = Site(sorted({prints[at], worlds[at]}), scene.grid)
            if not site.on(avoided).any() and scene.read().valid.any():
                yield scene, site

    return list(reporter.each(islice(usable(), wanted), "Finding unlabelled scenes"))
