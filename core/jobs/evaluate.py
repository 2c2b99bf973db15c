"""Scoring a domain against labels on disk, on the very pixels that its map would have."""

from contextlib import closing

import numpy as np

from ..data.classes import NO_VALUE, check_class_count, to_indexes
from ..data.grid import Box
from ..data.imagery import open_images
from ..data.labels import LabelLayer, open_labels
from ..evaluation.metrics import confusion
from ..evaluation.report import scores_of
from ..mapping.blocks import Block, block_side
from ..parallel import ordered_map
from ..progress import Reporter
from ..requests import EvaluateRequest
from ..results import EvaluateResult
from ..store import Store
from .apply import choose_domain, fit_images, load_mapper

MAX_BLOCK_SIDE = 896  # smaller than a map's, so that little is mapped between sparse labels


def evaluate(store: Store, request: EvaluateRequest, reporter: Reporter) -> EvaluateResult:
    manifest = store.read()
    given = open_images(request.image, request.stack, reporter)
    labels = open_labels(request.labels, given, request, reporter)
    domain = choose_domain(manifest, request.domain, labels.layers[0][0])
    images = fit_images([image for image, _ in labels.layers], domain, reporter)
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
        for image, (_, layer) in zip(images, labels.layers, strict=True)
        for box in layer.cells(image.grid, min(MAX_BLOCK_SIDE, block_side(image, classes)))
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

    mapper = load_mapper(store, manifest, domain, request, reporter)
    matrix = np.zeros((classes, classes), dtype=np.int64)
    with closing(mapper.map_blocks(blocks, reporter, "Scoring")) as maps:
        for block, layer, mapped in zip(blocks, layers, maps, strict=True):
            truth = to_indexes(labels.read(layer, block.image.grid, block.box), lookup)
            matrix += confusion(truth, mapped, classes)
    if not matrix.any():
        raise labels.none_on_imagery()
    device = mapper.features.device.label
    return EvaluateResult(domain=domain.name, device=device, **scores_of(manifest, domain, matrix))
