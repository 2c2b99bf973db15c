"""Where each map goes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..data.imagery import Image
from ..data.sources import as_paths, by_stem
from ..errors import InputError
from ..files import check_outputs, check_space
from ..progress import Reporter
from ..requests import PathLike, PredictRequest
from .parts import Part, input_files, parts_to_map

RASTER, VECTOR = (".tif", ".tiff"), (".gpkg",)
MAX_TRACED_PIXELS = 200_000_000  # tracing holds a map in memory
# Of a compressed map and of a layer of percents, with their overviews and journal.
BYTES_A_PIXEL = 0.15, 1.2


class Wanted(NamedTuple):
    part: Part
    path: Path
    confidence: Path | None = None
    scores: Path | None = None
    polygons: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in self[1:] if isinstance(path, Path)]


def wanted_maps(
    images: Sequence[Image],
    request: PredictRequest,
    reporter: Reporter,
    is_ours: Callable[[Path], bool] = lambda _: False,
) -> list[Wanted]:
    """One for each image, or one mosaic. `is_ours` knows what an interrupted run wrote."""
    mosaic = len(images) > 1 and _names_a_file(Path(request.output), RASTER)
    parts = parts_to_map(images, request, reporter, mosaic)

    def paths(output: PathLike | None, suffixes: Sequence[str]) -> Sequence[Path | None]:
        return _paths(parts, Path(output), suffixes, request) if output else [None] * len(parts)

    columns = (
        _paths(parts, Path(request.output), RASTER, request),
        paths(request.confidence, RASTER),
        paths(request.scores, RASTER),
        paths(request.polygons, VECTOR),
    )
    maps = [Wanted(*row) for row in zip(parts, *columns, strict=True) if row[0].box.area]
    outputs = [path for wanted in maps for path in wanted.paths]
    outputs += [Path(request.areas)] if request.areas else []
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two of the outputs would be one file. Give each its own place.")
    others = [path for path in outputs if not is_ours(path)]
    check_outputs(others, request.overwrite, input_files(images, request.inside))
    if request.polygons and max(wanted.part.box.area for wanted in maps) > MAX_TRACED_PIXELS:
        raise InputError(
            f"Polygons can be made of up to {MAX_TRACED_PIXELS:,} pixels at a time. Map a smaller "
            "part, or leave the polygons out."
        )
    if request.inside is None:
        pixels = min(sum(w.part.box.area for w in maps), sum(i.grid.box.area for i in images))
        percents = bool(request.confidence) + bool(request.scores)
        check_space(maps[0].path, round(pixels * (BYTES_A_PIXEL[0] + percents * BYTES_A_PIXEL[1])))
    return maps


def _names_a_file(output: Path, suffixes: Sequence[str]) -> bool:
    return output.suffix.lower() in suffixes and not output.is_dir()


def _paths(
    parts: Sequence[Part], output: Path, suffixes: Sequence[str], request: PredictRequest
) -> list[Path]:
    names_a_file, sources = _names_a_file(output, suffixes), [part.image.source for part in parts]
    if len(parts) == 1 and names_a_file:
        return [output]
    if names_a_file or output.is_file():
        raise InputError(
            f"The output '{output}' does not suit {len(parts)} map(s). Name a {suffixes[0]} file "
            "for one map, or a folder."
        )
    from_folder = any(Path(path).is_dir() for path in as_paths(request.image))
    if len(parts) == 1 and output.suffix and not (from_folder or output.is_dir()):
        kind = "Maps are GeoTIFFs" if suffixes == RASTER else "Polygons go in a GeoPackage"
        raise InputError(f"{kind}, so name the output '{output}' with {suffixes[0]}.")
    by_stem((source.stem, source.name) for source in sources)
    return [output / f"{source.stem}{suffixes[0]}" for source in sources]
