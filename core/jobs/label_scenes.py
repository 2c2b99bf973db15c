"""Labelling whole images into a CSV, or rasters as a grid of cells in a GeoPackage."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.grid import Box
from ..data.imagery import open_images
from ..data.scenes import Scene
from ..data.sources import with_subfolders
from ..errors import InputError
from ..evaluation.sheets import csv_of
from ..files import check_outputs, write_bytes
from ..manifest import Manifest
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .fitting import Readings, predict_result, readings_of
from .judging import cell_side, cells_of, judge_scenes
from .parts import input_files, parts_to_map
from .works import Executor

if TYPE_CHECKING:
    from .labelling import Verdict

MAX_CELLS = 200_000


def wanted_scenes(
    manifest: Manifest, request: PredictRequest, reporter: Reporter
) -> tuple[list[Scene], list[tuple[Readings, Box]]]:
    """The cells or images to label, and what each is judged by."""
    output = Path(request.output)
    as_grid = output.suffix.lower() == ".gpkg"
    if not as_grid and output.suffix.lower() != ".csv":
        raise InputError(
            f"Name the output '{output}' with .csv, for a label for each image, or with .gpkg, "
            "for a grid of labelled cells."
        )
    if (
        request.confidence
        or request.polygons
        or request.areas
        or request.scores
        or request.threshold
    ):
        raise InputError(
            "Scene labels carry their confidence and are polygons already. Ask for neither, nor "
            "for areas, scores or a threshold."
        )
    images = open_images(with_subfolders(request.image, request.stack), request, reporter)
    check_outputs([output], request.overwrite, input_files(images, request.inside))
    parts = parts_to_map(images, request, reporter)
    cells: list[Scene] = []
    scenes = []
    for part, readings in zip(parts, readings_of(manifest, request.domain, images), strict=True):
        image, whole = part.image, part.box
        side = request.chip or cell_side(manifest, image, readings)
        if as_grid and len(cells) + whole.area / side**2 > MAX_CELLS:
            raise InputError(
                f"A grid of {side}-pixel cells would have over {MAX_CELLS:,} of them, which is the "
                "limit. Label a smaller part, or use larger cells (--chip)."
            )
        for cell, box in cells_of(image, whole, side) if as_grid else [(whole, whole)]:
            if cell.area and part.touches(cell):
                cells.append(Scene(image, cell))
                scenes.append((readings, box))
    return cells, scenes


def label_scenes(
    store: Store, manifest: Manifest, request: PredictRequest, reporter: Reporter
) -> PredictResult:
    (cells, scenes), output = wanted_scenes(manifest, request, reporter), Path(request.output)
    images = list({cell.image.source: cell.image for cell in cells}.values())
    executor = Executor(store, manifest, request, images, reporter)
    with executor.running(len(scenes)):
        verdicts = judge_scenes(executor.runtime, scenes, executor=executor)
    labelled = [(cell, verdict) for cell, verdict in zip(cells, verdicts, strict=True) if verdict]
    if not labelled:
        raise InputError(
            f"'{cells[0].image.name}' has no data there. Choose other imagery or bounds."
        )
    if output.suffix.lower() == ".gpkg":
        _write_grid(output, labelled)
    else:
        _write_table(output, cells, verdicts)
    served = {verdict.best.domain.name for _, verdict in labelled}
    file = MappedFile(file=str(output), domain=next(iter(served)) if len(served) == 1 else None)
    if 2 * sum(verdict.familiar for _, verdict in labelled) < len(labelled):
        file["unfamiliar"] = True
        reporter.warn(
            "Most of these scenes resemble no class that the model knows, so their labels may be "
            "poor. Consider adding such imagery as a new domain."
        )
    return predict_result(manifest, [file], served, reporter.device or "")


def _write_table(path: Path, scenes: Sequence[Scene], verdicts: Sequence["Verdict | None"]) -> None:
    def row(scene: Scene, verdict: "Verdict | None") -> list[str]:
        if verdict is None:
            return [scene.image.name, "", "", ""]
        best = verdict.best
        return [scene.image.name, best.domain.name, best.label.name, f"{verdict.confidence:.4f}"]

    header = ["file", "domain", "label", "confidence"]
    write_bytes(path, csv_of(header, map(row, scenes, verdicts)).encode())


def _write_grid(path: Path, labelled: Sequence[tuple[Scene, "Verdict"]]) -> None:
    from ..mapping.polygons import outline, write_features  # geopandas is slow to import

    features: dict[Any, list[dict[str, object]]] = {}
    for cell, verdict in labelled:
        features.setdefault(cell.image.grid.crs, []).append(
            {
                "label": verdict.best.label.name,
                "domain": verdict.best.domain.name,
                "confidence": round(verdict.confidence, 4),
                "runner_up": verdict.runner_up.label.name,
                "geometry": outline(cell.grid),
            }
        )
    write_features(path, "scenes", features)
