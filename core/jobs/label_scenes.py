"""Labelling whole images into a CSV, or rasters as a grid of cells in a GeoPackage."""

import csv
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..data.grid import apply
from ..data.imagery import open_images
from ..data.scenes import Scene
from ..data.sources import with_subfolders
from ..errors import InputError
from ..files import check_outputs, replacing
from ..manifest import Manifest
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .fitting import parts_in_bounds, predict_result, readings_of
from .judging import cell_side, cells_of, judge_scenes
from .loading import load_labeller

if TYPE_CHECKING:
    from .labelling import Verdict

MAX_CELLS = 200_000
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
    images = open_images(with_subfolders(request.image, request.stack), request.stack, reporter)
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
        for cell, box in (
            cells_of(image, part, side) if as_grid else [(part, part)] * bool(part.area)
        ):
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
