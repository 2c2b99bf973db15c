"""Labelling whole images into a CSV, or rasters as a grid of cells in a GeoPackage."""

import csv
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..data.grid import Box, apply
from ..data.imagery import Image, open_images
from ..data.scenes import Scene, box_around, side_on
from ..data.sources import as_paths, rasters_under
from ..errors import InputError
from ..files import check_outputs, replacing
from ..manifest import Manifest
from ..progress import Reporter
from ..requests import DEFAULT_CHIP, PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .fitting import Readings, parts_in_bounds, predict_result, readings_of
from .loading import load_labeller

if TYPE_CHECKING:
    from .labelling import Labeller, Verdict

MAX_CELLS = 200_000
SCENES_AT_ONCE = 2000
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def label_scenes(
    store: Store, manifest: Manifest, request: PredictRequest, reporter: Reporter
) -> PredictResult:
    output = Path(request.output)
    as_grid = output.suffix.lower() == ".gpkg"
    if not as_grid and output.suffix.lower() != ".csv":
        raise InputError(
            f"Name the output '{output}' with .csv, for a label for each image, or with .gpkg, "
            "for a grid of labelled cells."
        )
    paths = as_paths(request.image)
    if not request.stack:
        paths = [f for p in paths for f in (Path(p).is_dir() and rasters_under(Path(p))) or [p]]
    images = open_images(paths, request.stack, reporter)
    check_outputs(
        [output], request.overwrite, (p for i in images for f in i.files for p in f.parts)
    )
    parts = parts_in_bounds(images, request.bounds, reporter)
    cells: list[Scene] = []
    scenes = []
    for image, part, readings in zip(
        images, parts, readings_of(manifest, request.domain, images), strict=True
    ):
        side = request.chip or cell_side(manifest, image, readings)
        if as_grid and len(cells) + part.area / side**2 > MAX_CELLS:
            raise InputError(
                f"A grid of {side}-pixel cells would have over {MAX_CELLS:,} of them, which is the "
                "limit. Label a smaller part, or use larger cells (--chip)."
            )
        for cell, box in _cells(image, part, side) if as_grid else [(part, part)] * bool(part.area):
            cells.append(Scene(image, cell))
            scenes.append((readings, box))

    runtime = load_labeller(store, manifest, request, reporter)
    verdicts = judge_scenes(runtime, scenes)
    labelled = [(cell, verdict) for cell, verdict in zip(cells, verdicts, strict=True) if verdict]
    if not labelled:
        raise InputError(f"'{images[0].name}' has no data there. Choose other imagery or bounds.")
    with replacing(output) as partial:
        if as_grid:
            _write_grid(partial, labelled)
        else:
            _write_table(partial, cells, verdicts)
    served = {verdict.best.domain.name for _, verdict in labelled}
    file = MappedFile(file=str(output), domain=next(iter(served)) if len(served) == 1 else None)
    if 2 * sum(verdict.familiar for _, verdict in labelled) < len(labelled):
        file["unfamiliar"] = True
        reporter.warn(
            "Most of these scenes resemble no class that the model knows, so their labels may be "
            "poor. Consider adding such imagery as a new domain."
        )
    return predict_result(manifest, [file], served, runtime.device)


def judge_scenes(
    runtime: "Labeller", scenes: Sequence[tuple[Readings, Box]]
) -> list["Verdict | None"]:
    """The surest verdict on each scene among the domains that fit it; None if it has no data."""
    # Domains that share a lens see a scene alike, so they are asked together.
    asked: dict[tuple[str, ...], list[int]] = {}
    lenses = {domain.id: repr(domain.lens) for domain in runtime.manifest.domains}
    for index, (readings, _) in enumerate(scenes):
        for lens in {lenses[domain] for domain in readings}:
            asked.setdefault(tuple(d for d in readings if lenses[d] == lens), []).append(index)
    verdicts: list[Verdict | None] = [None] * len(scenes)
    done, total = 0, sum(map(len, asked.values()))
    for domains, indexes in asked.items():
        first = next(domain for domain in runtime.manifest.domains if domain.id == domains[0])
        for start in range(0, len(indexes), SCENES_AT_ONCE):
            batch = indexes[start : start + SCENES_AT_ONCE]
            done += len(batch)
            items = [Scene(scenes[index][0][first.id], scenes[index][1]) for index in batch]
            rows = runtime.describe(items, Scene.read, first.lens, "Labelling", 0.99 * done / total)
            filled = {index: row for index, row in zip(batch, rows, strict=True) if row is not None}
            judged = runtime.judge(np.stack(list(filled.values())), domains) if filled else []
            for index, verdict in zip(filled, judged, strict=True):
                other = verdicts[index]
                if other is None or verdict.logit > other.logit:
                    verdicts[index] = verdict
    return verdicts


def cell_side(manifest: Manifest, image: Image, readings: Readings) -> int:
    """As much ground as a scene of the fitting domain that is nearest in resolution."""
    sides = {
        side_on(image, domain.chip or DEFAULT_CHIP, domain.resolution): domain
        for domain in manifest.domains
        if domain.id in readings
    }

    def mismatch(side: int) -> tuple[bool, float]:
        return sides[side].resolution is None, abs(
            np.log(side / (sides[side].chip or DEFAULT_CHIP))
        )

    return min(sides, key=mismatch)


def _cells(image: Image, part: Box, side: int) -> list[tuple[Box, Box]]:
    """The raster's cells that touch a part, each with the full-sized box that it is judged by."""
    whole, found = image.grid.box, []
    for piece in part.cells(side):
        top, left = piece.top // side * side, piece.left // side * side
        cell = Box(top, left, top + side, left + side).clip(whole)
        found.append((cell, box_around(top + side / 2, left + side / 2, side, whole)))
    return found


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def _write_table(path: Path, scenes: Sequence[Scene], verdicts: Sequence["Verdict | None"]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "domain", "label", "confidence"])
        for scene, verdict in zip(scenes, verdicts, strict=True):
            names = [verdict.best.domain.name, verdict.best.label.name] if verdict else ["", ""]
            confidence = f"{verdict.confidence:.4f}" if verdict else ""
            table.writerow([*map(_as_text, [scene.image.name, *names]), confidence])


def _write_grid(path: Path, labelled: Sequence[tuple[Scene, "Verdict"]]) -> None:
    import geopandas
    import pandas
    import shapely

    by_crs: dict[object, list[dict[str, object]]] = {}
    for cell, verdict in labelled:
        top, left, bottom, right = cell.box
        corners = apply(
            cell.image.grid.transform, [left, right, right, left], [top, top, bottom, bottom]
        )
        by_crs.setdefault(cell.image.grid.crs, []).append(
            {
                "label": verdict.best.label.name,
                "domain": verdict.best.domain.name,
                "confidence": round(verdict.confidence, 4),
                "runner_up": verdict.runner_up.label.name,
                "geometry": shapely.Polygon(corners.T),
            }
        )
    if None in by_crs and len(by_crs) > 1:
        raise InputError("Only some of the images have a CRS. Label those apart from the others.")
    first, *others = (geopandas.GeoDataFrame(rows, crs=crs) for crs, rows in by_crs.items())
    content = io.BytesIO()  # GDAL would refuse the temporary file's name
    with warnings.catch_warnings(action="ignore"):  # of a missing CRS
        grid = pandas.concat([first, *(frame.to_crs(first.crs) for frame in others)])
        grid.to_file(content, driver="GPKG", layer="scenes", index=False)
    path.write_bytes(content.getvalue())
