"""Where to label next."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..data.classes import NO_VALUE
from ..data.glance import fingerprint
from ..data.grid import Box
from ..data.ground import worlds_of
from ..data.habits import fitted
from ..data.imagery import Image, open_images
from ..data.labels import open_labels
from ..data.past import Past
from ..data.sites import Site
from ..errors import InputError
from ..manifest import Manifest
from ..mapping.windows import spread_windows
from ..progress import Reporter
from ..requests import SuggestRequest
from ..results import Place, Suggestions
from ..store import Store
from .fitting import readings_of
from .loading import load_segmenter, read_learnt
from .parts import parts_in_bounds
from .sketch import sketch

if TYPE_CHECKING:
    from ..mapping.doubts import Doubts
    from ..mapping.mapper import Mapper

MAX_WINDOWS = 120  # spread over the imagery; their features stay cached for the next round
TRIES = 20  # for each window, where the imagery is mostly empty


def suggest(store: Store, request: SuggestRequest, reporter: Reporter) -> Suggestions:
    given = open_images(request.image, request, reporter)
    parts = parts_in_bounds(given, request.bounds)
    manifest, mapper = _mapper(store, request, given, reporter)
    from ..mapping.doubts import choose_cells, doubts_in  # only now, since it loads torch

    domain, held = mapper.domain, Past.of(store, manifest, None, None).held
    images = [fitted(i, domain, domain.resolution) for i in given]
    quiet = reporter.part(0.3, 0.3, warns=False)
    labels = open_labels(request.labels, images, request, quiet) if request.labels else None
    layers = {image.source: layer for image, layer in labels.layers} if labels else {}
    worlds = worlds_of(images, [fingerprint(image) if held else "" for image in images])

    def labelled(index: int, window: Box) -> NDArray[np.bool_]:
        """Held-out ground counts too, since a label there would teach nothing."""
        image = images[index]
        taken = Site([worlds[index]], image.working.crop(window)).on(held)
        if labels and image.source in layers:
            taken |= labels.read(layers[image.source], image.working, window) != NO_VALUE
        return taken

    areas = [
        image.working.under(image.grid.crop(p.box)) for image, p in zip(images, parts, strict=True)
    ]
    windows = _windows(images, areas)
    if not windows:
        raise InputError(f"'{images[0].name}' has no data there. Choose other imagery or bounds.")

    def judge(batch: Sequence[tuple[int, Box]]) -> list["Doubts"]:
        patches = [images[index].read(window) for index, window in batch]
        wanted = [_within(areas[index], window) for index, window in batch]
        return doubts_in(mapper, patches, wanted, [labelled(*job) for job in batch])

    judged = mapper.features.map(judge, windows)
    doubts = list(reporter.track(judged, len(windows), "Looking for doubts", 0.95))
    places = []
    for at, cell, best, second in choose_cells(doubts, request.count):
        index, window = windows[at]
        bounds = images[index].working.crop(window).crop(cell).bounds
        names = domain.classes[best].name, domain.classes[second].name
        places.append(
            Place(
                image=index,
                file=images[index].name,
                bounds=list(bounds),
                label=names[0],
                runner_up=names[1],
            )
        )
    return Suggestions(places=places, device=reporter.device or "")


def _mapper(
    store: Store, request: SuggestRequest, images: Sequence[Image], reporter: Reporter
) -> tuple[Manifest, "Mapper"]:
    if request.labels is not None:
        return sketch(store, request, images[0], reporter)
    manifest = read_learnt(store)
    if manifest.task != "segment":
        raise InputError("Places are suggested for segmentation. Use a grid's confidence instead.")
    readings = readings_of(manifest, request.domain, images)[:1]
    runtime = load_segmenter(store, manifest, request, reporter)
    (choice,) = runtime.choose(readings, 0.1, named=request.domain is not None)
    return manifest, runtime.mapper(next(d for d in manifest.domains if d.id == choice.domain))


def _windows(images: Sequence[Image], areas: Sequence[Box]) -> list[tuple[int, Box]]:
    """Windows that have data, from each image in turn."""
    each = TRIES * MAX_WINDOWS // len(images) + 1
    spread = [
        [(index, window) for window in spread_windows(image.working.box, each, area)]
        for index, (image, area) in enumerate(zip(images, areas, strict=True))
        if area.area
    ]
    in_turn = (job for turn in zip_longest(*spread) for job in turn if job)
    return list(islice((j for j in in_turn if images[j[0]].read(j[1]).valid.any()), MAX_WINDOWS))


def _within(area: Box, window: Box) -> NDArray[np.bool_]:
    wanted = np.zeros(window.shape, dtype=bool)
    wanted[area.clip(window).within(window)] = True
    return wanted
