"""Finding the labelled features that a domain maps mostly as another class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.classes import NO_VALUE, UNLABELLED, to_indexes
from ..data.grid import TILE
from ..data.imagery import Image
from ..data.labels import Labels
from ..data.survey import Cell
from ..data.vector_layer import NO_FEATURE, VectorLayer
from ..errors import InputError
from ..files import check_outputs
from ..progress import Reporter
from ..requests import ReviewRequest
from ..results import Disagreement, Review
from ..store import Store
from .evaluate import labelled_for
from .loading import read_learnt
from .parts import input_files

if TYPE_CHECKING:
    from ..mapping.mapper import Mapper

MOSTLY = 0.5


class Found(NamedTuple):
    entry: Disagreement
    image: Image
    shape: Any


def review(store: Store, request: ReviewRequest, reporter: Reporter) -> Review:
    manifest, outputs = read_learnt(store), [Path(request.output)] if request.output else []
    if manifest.task != "segment" or any(path.suffix.lower() != ".gpkg" for path in outputs):
        raise InputError("A review needs a segmentation model, and any output named with .gpkg.")
    runtime, domain, labels = labelled_for(store, manifest, request, reporter)
    inputs = input_files([image for image, _ in labels.layers], request.labels, request.within)
    check_outputs(outputs, request.overwrite, inputs)
    if not any(_features_of(layer) for _, layer in labels.layers):
        raise InputError(f"'{labels.name}' has no features to review. Give polygons or points.")
    cells = [
        Cell(image, layer, box)
        for image, layer in labels.layers
        for box in layer.cells(image.working, TILE)
    ]
    found = disagreements(runtime.mapper(domain), labels, cells, reporter, 0.99)
    written = outputs if found else []
    for path in written:
        from ..mapping.polygons import write_features

        rows = defaultdict(list)
        for entry, image, shape in found:
            fields = {
                name: value for name, value in entry.items() if name not in ("image", "bounds")
            }
            rows[image.grid.crs].append({**fields, "geometry": shape})
        write_features(path, "review", rows)
    entries, files = [own.entry for own in found], list(map(str, written))
    return Review(domain=domain.name, review=entries, files=files, device=runtime.device)


def disagreements(
    mapper: "Mapper", labels: Labels, cells: Sequence[Cell], reporter: Reporter, until: float
) -> list[Found]:
    """On the tiles that learning takes, so that it finds their features cached."""
    classes = mapper.domain.classes

    def count(batch: Sequence[Cell]) -> list[Counter[tuple[int, int, int]]]:
        counts = []
        for cell in batch:
            counts.append(Counter[tuple[int, int, int]]())
            if (layer := _features_of(cell.layer)) and (content := cell.read(labels)):
                values, (scores,) = content[1], mapper.score([content[0]])
                present = np.unique(values[values != NO_VALUE]).tolist()
                truth = to_indexes(values, labels.match(present, classes))
                features = layer.read_features(cell.image.working, cell.tile)
                used = (truth != UNLABELLED) & (features != NO_FEATURE)
                given = truth if scores is None else scores.argmax(0).cpu().numpy()
                keys, sizes = np.unique(
                    np.stack([features, truth, given])[:, used], axis=1, return_counts=True
                )
                counts[-1].update(
                    dict(zip(map(tuple, keys.T.tolist()), sizes.tolist(), strict=True))
                )
        return counts

    votes: dict[tuple[str, int, int], Counter[int]] = defaultdict(Counter)
    counted = reporter.track(mapper.features.map(count, cells), len(cells), "Reviewing", until)
    for cell, own in zip(cells, counted, strict=True):
        for (feature, truth, given), size in own.items():
            votes[cell.image.name, feature, truth][given] += size
    layers = {image.name: (image, _features_of(layer)) for image, layer in labels.layers}
    found = []
    for (name, feature, truth), vote in votes.items():
        ((given, size),), (image, layer) = vote.most_common(1), layers[name]
        if layer and given != truth and size > MOSTLY * vote.total():
            shape = layer.shape_of(feature)
            entry = Disagreement(
                feature=feature,
                image=list(layers).index(name),
                file=name,
                label=classes[truth].name,
                mapped=classes[given].name,
                share=round(size / vote.total(), 3),
                bounds=list(shape.bounds),
            )
            found.append(Found(entry, image, shape))
    clearest: dict[int, Found] = {}  # images may overlap
    for one in sorted(found, key=lambda one: -one.entry["share"]):
        clearest.setdefault(one.entry["feature"], one)
    return list(clearest.values())


def _features_of(layer: object) -> VectorLayer | None:
    drawn = getattr(layer, "drawn", layer)  # inside checked areas
    return drawn if isinstance(drawn, VectorLayer) else None
