"""How long a mapping job would take, from timing a few windows or scenes of noise."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..data.grid import TILE
from ..data.imagery import Patch, open_images
from ..manifest import Domain
from ..mapping.geotiff import pixel_type
from ..progress import Reporter
from ..requests import ForecastRequest
from ..results import Forecast
from ..store import Store
from .fitting import readings_of
from .label_scenes import wanted_scenes
from .loading import load_labeller, load_segmenter, read_learnt
from .outputs import wanted_maps

if TYPE_CHECKING:
    from ..networks.features import Features

QUICK_JOB = 100  # windows or scenes; fewer are not worth timing
BYTES_A_CELL = 400
OVERVIEWS = 4 / 3


def forecast(store: Store, request: ForecastRequest, reporter: Reporter) -> Forecast:
    """Without a named domain, the one that fits and takes longest counts."""
    manifest, seconds = read_learnt(store), None
    domains = {domain.id: domain for domain in manifest.domains}
    if manifest.task == "scene":
        cells, scenes = wanted_scenes(manifest, request, reporter)
        pixels, size = sum(cell.box.area for cell in cells), BYTES_A_CELL * len(cells)
        if len(scenes) > QUICK_JOB and not request.scheduler:
            labeller = load_labeller(store, manifest, request, reporter)
            domain = domains[next(iter(scenes[0][0]))]

            classify = labeller.strategy.classifier(labeller.state)

            def label(patches: Sequence[Patch]) -> Sequence[object]:
                return list(classify(labeller.strategy.describe(patches, domain.lens), None).logits)

            seconds = len(scenes) * _seconds_each(labeller.features, label, domain)
        return Forecast(seconds=seconds, pixels=pixels, max_bytes=size, device=reporter.device)

    images = open_images(request.image, request, reporter)
    maps = wanted_maps(images, request, reporter)
    fitted = readings_of(manifest, request.domain, images)
    readings = {image.source: own for image, own in zip(images, fitted, strict=True)}
    pixels = windows = size = 0
    for part in (wanted.part for wanted in maps):
        own = readings[part.image.source]
        domain = domains[max(own, key=lambda key: own[key].working.box.area)]
        aligned = [readings[image.source].get(domain.id, image) for image in part.images]
        panels = part._replace(images=aligned).panels(len(domain.classes))
        blocks = [block for panel in panels for block in panel.blocks]
        area = sum(panel.box.area for panel in panels)
        depth = np.dtype(pixel_type([known.code for known in domain.classes])[0]).itemsize
        pixels, windows = (
            pixels + area,
            windows + len({(id(b.image), w) for b in blocks for w in b.windows}),
        )
        size += round(area * (depth + bool(request.confidence) + bool(request.scores)) * OVERVIEWS)
    if windows > QUICK_JOB and not request.scheduler:
        segmenter = load_segmenter(store, manifest, request, reporter)
        seconds = windows * _seconds_each(
            segmenter.features, segmenter.mapper(domain).score, domain
        )
    return Forecast(seconds=seconds, pixels=pixels, max_bytes=size, device=reporter.device)


def _seconds_each(
    features: "Features", work: Callable[[Sequence[Patch]], Sequence[object]], domain: Domain
) -> float:
    def seconds_for(count: int) -> float:
        # Unseeded, or the second forecast would find the first one's features cached.
        noise = np.random.default_rng().standard_normal((count, 1, TILE, TILE), np.float32)
        scaling = np.array([domain.bands.mean, domain.bands.deviation], np.float32)
        mean, deviation = scaling[..., None, None]
        patches = [Patch(mean + deviation * own, np.ones((TILE, TILE), bool)) for own in noise]
        began = time.perf_counter()
        list(features.map(work, patches))
        return time.perf_counter() - began

    at_once = features.device.batch * features.workers
    seconds_for(at_once)  # the first call is slow
    return seconds_for(3 * at_once) / (3 * at_once)
