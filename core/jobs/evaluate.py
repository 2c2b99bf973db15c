"""Scoring a domain against labels on disk, on the very pixels that its map would have."""

import statistics
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data import scenes
from ..data.classes import NO_VALUE, check_class_count, to_indexes
from ..data.grid import Box
from ..data.habits import tell_of_reading
from ..data.imagery import open_images
from ..data.labels import LabelLayer, Labels, open_labels
from ..evaluation.matrices import Counts
from ..evaluation.metrics import confusion
from ..evaluation.report import scores_of
from ..manifest import Domain, Manifest
from ..mapping.blocks import MAX_SPARSE_SIDE, Block, block_side
from ..parallel import ordered_map
from ..progress import Reporter
from ..requests import EvaluateRequest
from ..results import EvaluateResult
from ..store import Store
from .fitting import readings_of
from .judging import cell_side, judge_scenes
from .loading import load_labeller, load_segmenter, read_learnt

if TYPE_CHECKING:
    from .segmenting import Segmenter

VOTERS = 24


class Counted(NamedTuple):
    domain: Domain
    counts: Counts
    pixel_area: float | None = None  # in m²


def evaluate(store: Store, request: EvaluateRequest, reporter: Reporter) -> EvaluateResult:
    manifest = read_learnt(store)
    domain, counts, pixel_area = count_labels(store, manifest, request, reporter)
    scores = scores_of(manifest, domain, counts, pixel_area=pixel_area)
    return EvaluateResult(
        task=manifest.task, domain=domain.name, device=reporter.device or "", **scores
    )


def count_labels(
    store: Store,
    manifest: Manifest,
    request: EvaluateRequest,
    reporter: Reporter,
    owner: Domain | None = None,
) -> Counted:
    """`owner` is the domain that the labels are known to be of; for scenes, all still compete."""
    if manifest.task == "scene":
        return _count_scenes(store, manifest, request, reporter, owner)
    named = replace(request, domain=owner.name) if owner else request
    return _count_pixels(store, manifest, named, reporter)


def _count_scenes(
    store: Store,
    manifest: Manifest,
    request: EvaluateRequest,
    reporter: Reporter,
    owner: Domain | None,
) -> Counted:
    """Without a named domain all classes compete; the labels are those of the best match."""
    if request.labels is None:
        given = scenes.from_folders(request.image, request, reporter)
    else:
        images = open_images(request.image, request, reporter)
        readings = readings_of(manifest, request.domain, images)
        sides = [cell_side(manifest, *pair) for pair in zip(images, readings, strict=True)]
        given = scenes.from_rasters(images, request.labels, sides, request, reporter)
    labels, values = given.labels, {scene.value for scene in given.scenes}
    images = list({scene.image.source: scene.image for scene in given.scenes}.values())
    fitted = dict(
        zip((i.source for i in images), readings_of(manifest, request.domain, images), strict=True)
    )
    fitting = [d for d in manifest.domains if any(d.id in readings for readings in fitted.values())]
    domain = owner or max(
        fitting, key=lambda d: (len(labels.match(values, d.classes)), -len(d.classes))
    )
    lookup = labels.match(values, domain.classes)
    labels.check_matched(values, lookup, domain.classes, reporter)

    known = [scene for scene in given.scenes if scene.value in lookup]
    runtime = load_labeller(store, manifest, request, reporter)
    tasks = [domain.teacher_of(lookup[scene.value]) for scene in known]
    verdicts = judge_scenes(runtime, [(fitted[s.image.source], s.box) for s in known], tasks)
    counts = np.zeros((len(domain.classes), len(domain.classes) + 1), dtype=np.int64)
    for scene, verdict in zip(known, verdicts, strict=True):
        if verdict:
            counts[
                lookup[scene.value], verdict.best.position if verdict.best.domain is domain else -1
            ] += 1
    return Counted(domain, counts)


def _count_pixels(
    store: Store, manifest: Manifest, request: EvaluateRequest, reporter: Reporter
) -> Counted:
    runtime, domain, labels = labelled_for(store, manifest, request, reporter)
    classes = len(domain.classes)

    def trim(cell: tuple[Block, LabelLayer]) -> tuple[Block, LabelLayer, list[int]]:
        """The part of a block that has labels, and their values."""
        block, layer = cell
        values = labels.read(layer, block.image.grid, block.box)
        rows, columns = (np.flatnonzero((values != NO_VALUE).any(axis)) for axis in (1, 0))
        if not rows.size:
            return block, layer, []
        rows, columns = rows + block.box.top, columns + block.box.left
        box = Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
        return Block(block.image, box), layer, np.unique(values[values != NO_VALUE]).tolist()

    cells = [
        (Block(image, box), layer)
        for image, layer in labels.layers
        for box in layer.cells(image.grid, min(MAX_SPARSE_SIDE, block_side(image, classes)))
    ]
    trimmed = reporter.track(ordered_map(trim, cells), len(cells), "Reading the labels", 0.05)
    labelled = [cell for cell in trimmed if cell[2]]
    if not labelled:
        raise labels.none_on_imagery()
    blocks, layers, found = zip(*labelled, strict=True)
    values = set().union(*found)
    check_class_count(len(values), f"'{labels.name}'")
    lookup = labels.match(values, domain.classes)
    labels.check_matched(values, lookup, domain.classes, reporter)

    matrix, masked = np.zeros((classes + 1, classes + 1), dtype=np.int64), 0.0
    with closing(runtime.mapper(domain).map_blocks(blocks, reporter, "Scoring", 0.99)) as maps:
        for block, layer, mapped in zip(blocks, layers, maps, strict=True):
            truth = to_indexes(labels.read(layer, block.image.grid, block.box), lookup)
            matrix += confusion(truth, mapped.classes, classes + 1)
            lost = (truth >= 0) & block.image.masked(block.image.grid, block.box)
            masked += np.count_nonzero(lost) * block.image.grid.pixel_area
    grid = blocks[0].image.grid
    labels.tell_of_masks(masked, grid, reporter)
    if not matrix.any():
        raise labels.none_on_imagery()
    return Counted(domain, matrix[:-1], grid.pixel_area if grid.resolution else None)


def labelled_for(
    store: Store, manifest: Manifest, request: EvaluateRequest, reporter: Reporter
) -> tuple["Segmenter", Domain, Labels]:
    """Without a named domain, the one that is chosen for most of the images serves."""
    labels = open_labels(
        request.labels, open_images(request.image, request, reporter), request, reporter
    )
    images = [image for image, _ in labels.layers]
    readings = readings_of(manifest, request.domain, images)
    runtime = load_segmenter(store, manifest, request, reporter)
    sample = readings[:: 1 + len(readings) // VOTERS]
    choices = runtime.choose(sample, 0.02, named=all(len(own) == 1 for own in sample))
    chosen = statistics.mode(choice.domain for choice in choices)
    domain = next(known for known in manifest.domains if known.id == chosen)
    if not all(chosen in own for own in readings):
        readings = readings_of(manifest, domain.name, images)
    images = [own[chosen] for own in readings]
    tell_of_reading(images, domain, reporter)
    layers = [(image, layer) for image, (_, layer) in zip(images, labels.layers, strict=True)]
    return runtime, domain, replace(labels, layers=layers)
