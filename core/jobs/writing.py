"""Writing a map from its panels, and saying what it holds."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np
from rasterio.windows import Window

from ..data.glance import fingerprint, mark
from ..evaluation.sheets import csv_of
from ..manifest import Domain, Manifest
from ..mapping.geotiff import writing_map, writing_percents
from ..mapping.panels import AREAS, AREAS_BY_SCORE, CONFIDENCE, MAP, SCORES, Panel
from ..results import ClassArea, MappedFile
from ..store import Tensors
from .fitting import legend_of
from .outputs import Wanted

NOT_MEASURED = "Accuracy was not measured on this imagery: it has no held-out labels."
PARTLY_MEASURED = (
    "Accuracy was not measured on {} of these {} images: they have no held-out labels."
)


def write_map(
    manifest: Manifest,
    domain: Domain,
    wanted: Wanted,
    panels: Sequence[Panel],
    results: Iterable[Tensors],
) -> MappedFile:
    """It takes as many of the results as it has panels."""
    part, legend = wanted.part, legend_of(manifest, domain)
    grid, codes = part.grid.crop(part.box), [known.code for known in domain.classes]
    caveat = _caveat(domain, wanted)
    tags = {"LANDLORE_DOMAIN": domain.name, **({"LANDLORE_ACCURACY": caveat} if caveat else {})}
    areas, by_score = np.zeros(len(codes) + 1), np.zeros(101)
    scores = wanted.scores if domain.target is not None else None
    with ExitStack() as files:
        writers = {MAP: files.enter_context(writing_map(wanted.path, grid, codes, legend, **tags))}
        for name, path, description in (
            (CONFIDENCE, wanted.confidence, "Confidence (%)"),
            (SCORES, scores, "Score of the target"),
        ):
            if path:
                writers[name] = files.enter_context(writing_percents(path, grid, description))
        for panel, result in zip(panels, results, strict=False):
            for name, write in writers.items():
                write(Window.from_slices(*panel.box.within(part.box)), result[name])
            areas += result[AREAS]
            by_score += result.get(AREAS_BY_SCORE, 0)

    file = MappedFile(file=str(wanted.path), domain=domain.name)
    file["areas"] = [
        ClassArea(code=codes[index], name=domain.classes[index].name, area=float(areas[index]))
        for index in domain.live_classes()
    ]
    file["masked_area"], file["in_metres"] = float(areas[-1]), grid.resolution is not None
    if caveat:
        file["accuracy"] = caveat
    if wanted.confidence:
        file["confidence"] = str(wanted.confidence)
    if scores:
        file["scores"], file["areas_by_score"] = str(scores), by_score.tolist()
    return file


def _caveat(domain: Domain, wanted: Wanted) -> str:
    scored, images = (
        {m for part in domain.contributions for m in part.scored_on},
        wanted.part.images,
    )
    others = sum(not scored or mark(fingerprint(image)) not in scored for image in images)
    if others < len(images):
        return PARTLY_MEASURED.format(others, len(images)) if others else ""
    return NOT_MEASURED


def area_sheet(files: Sequence[MappedFile]) -> bytes:
    rows = [
        [file["file"], file["domain"], name, code, area, "m2" if file["in_metres"] else "own units"]
        for file in files
        for name, code, area in (
            *((own["name"], own["code"], own["area"]) for own in file["areas"]),
            *[("(masked)", None, file["masked_area"])] * bool(file["masked_area"]),
        )
    ]
    return csv_of(["file", "domain", "class", "code", "area", "unit"], rows).encode("utf-8-sig")
