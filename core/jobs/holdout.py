"""A domain's hold-out as polygons, with what the model makes of each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..data.chips import Chip, unpack
from ..errors import InputError
from ..files import check_outputs
from ..manifest import Domain, Manifest
from ..mapping.polygons import outline, traced, write_features
from ..progress import Reporter
from ..requests import HoldoutRequest
from ..results import Written
from ..store import Store
from .loading import load_segmenter, read_learnt

Judged = tuple[Chip, Any, str, str, bool]  # a shape, its label, what it was mapped as, if rightly


def holdout(store: Store, request: HoldoutRequest, reporter: Reporter) -> Written:
    manifest, output = read_learnt(store), Path(request.output)
    domain = manifest.domain(request.domain)
    if output.suffix.lower() != ".gpkg":
        raise InputError(f"The hold-out goes in a GeoPackage, so name '{output}' with .gpkg.")
    check_outputs([output], request.overwrite)
    chips = {p.id: unpack(store.get(p.chips)) for p in domain.contributions if p.chips}
    if not chips:
        raise InputError(
            f"The model keeps no hold-out of '{domain.name}'. A class needs five separate areas to "
            "give one up, and an export leaves the hold-out behind."
        )
    placed = [chip for own in chips.values() for chip in own if chip.grid.crs]
    if not placed:
        raise InputError(
            f"The imagery of '{domain.name}' has no CRS, so no map can show its hold-out."
        )

    def pixels() -> Iterator[Judged]:
        runtime, count = load_segmenter(store, manifest, request, reporter), len(domain.classes)
        for chip, mapped in zip(placed, runtime.map_chips(domain, placed, 0.95), strict=True):
            pairs = chip.target.astype(np.int32) * count + mapped.classes
            for shape, pair in traced(pairs, chip.target >= 0, chip.grid):
                truth, given = (domain.classes[index].name for index in divmod(pair, count))
                yield chip, shape, truth, given, truth == given

    features: dict[Any, list[dict[str, object]]] = {}
    judged = _scenes(manifest, domain, chips) if manifest.task == "scene" else pixels()
    for chip, shape, truth, given, right in judged:
        row = {"label": truth, "mapped": given, "right": right, "geometry": shape}
        features.setdefault(chip.grid.crs, []).append(row)
    write_features(output, "holdout", features)
    return Written(files=[str(output)])


def _scenes(manifest: Manifest, domain: Domain, chips: dict[str, list[Chip]]) -> Iterator[Judged]:
    columns = [(owner, known) for owner in manifest.domains for known in owner.classes]
    for part, own in chips.items():
        pairs = manifest.confusions[manifest.steps[-1].scores[part].held or ""].pairs
        for chip, (row, column) in zip(own, pairs, strict=True):
            truth, (owner, given) = domain.classes[row], columns[column]
            name = given.name if owner is domain else f"{given.name} ({owner.name})"
            if chip.grid.crs:
                yield chip, outline(chip.grid), truth.name, name, given is truth
