"""Where each image's map goes, and writing it there."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rasterio.windows import Window

from ..data.imagery import Image
from ..data.sources import as_paths, by_stem
from ..errors import InputError
from ..evaluation.calibration import chances_of
from ..files import check_outputs
from ..manifest import Manifest
from ..mapping.geotiff import writing_confidence, writing_map
from ..progress import Reporter
from ..requests import PathLike, PredictRequest
from .fitting import legend_of
from .parts import Part, input_files, parts_to_map

if TYPE_CHECKING:
    from ..mapping.mapper import Mapper

RASTER, VECTOR = (".tif", ".tiff"), (".gpkg",)
MAX_TRACED_PIXELS = 200_000_000  # tracing holds a map in memory


class Wanted(NamedTuple):
    part: Part
    path: Path
    confidence: Path | None = None
    polygons: Path | None = None


def wanted_maps(
    images: Sequence[Image], request: PredictRequest, reporter: Reporter
) -> list[Wanted]:
    def paths(output: PathLike | None, suffixes: Sequence[str]) -> Sequence[Path | None]:
        return _paths(images, Path(output), suffixes, request) if output else [None] * len(images)

    columns = (
        parts_to_map(images, request, reporter),
        _paths(images, Path(request.output), RASTER, request),
        paths(request.confidence, RASTER),
        paths(request.polygons, VECTOR),
    )
    maps = [Wanted(*row) for row in zip(*columns, strict=True) if row[0].box.area]
    outputs = [path for wanted in maps for path in wanted[1:] if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("A map and its confidence would be one file. Give each its own place.")
    check_outputs(outputs, request.overwrite, input_files(images, request.inside))
    if request.polygons and max(wanted.part.box.area for wanted in maps) > MAX_TRACED_PIXELS:
        raise InputError(
            f"Polygons can be made of up to {MAX_TRACED_PIXELS:,} pixels at a time. Map a smaller "
            "part, or leave the polygons out."
        )
    return maps


def write_maps(
    mapper: "Mapper", manifest: Manifest, maps: Sequence[Wanted], reporter: Reporter, until: float
) -> None:
    domain = mapper.domain
    codes, legend = [known.code for known in domain.classes], legend_of(manifest, domain)
    chances = chances_of(manifest, domain) if maps[0].confidence else None
    blocks = [wanted.part.blocks(len(codes)) for wanted in maps]
    running = mapper.map_blocks([b for own in blocks for b in own], reporter, "Mapping", until)
    with closing(running):
        for (part, path, confidence, _), own in zip(maps, blocks, strict=True):
            grid = part.image.grid.crop(part.box)
            with ExitStack() as files:
                writers = [files.enter_context(writing_map(path, grid, domain.name, codes, legend))]
                if confidence and chances is not None:
                    writers.append(
                        files.enter_context(writing_confidence(confidence, grid, chances))
                    )
                for block, whole in zip(own, running, strict=False):
                    mapped = part.cut(block.box, whole)
                    for write in writers:
                        write(Window.from_slices(*block.box.within(part.box)), mapped)


def _paths(
    images: Sequence[Image], output: Path, suffixes: Sequence[str], request: PredictRequest
) -> list[Path]:
    names_a_file = output.suffix.lower() in suffixes and not output.is_dir()
    if len(images) == 1 and names_a_file:
        return [output]
    if names_a_file or output.is_file():
        raise InputError(
            f"The output '{output}' does not suit {len(images)} image(s). Name a {suffixes[0]} "
            "file for one image, or a folder."
        )
    from_folder = any(Path(path).is_dir() for path in as_paths(request.image))
    if len(images) == 1 and output.suffix and not (from_folder or output.is_dir()):
        kind = "Maps are GeoTIFFs" if suffixes == RASTER else "Polygons go in a GeoPackage"
        raise InputError(f"{kind}, so name the output '{output}' with {suffixes[0]}.")
    by_stem((image.source.stem, image.name) for image in images)
    return [output / f"{image.source.stem}{suffixes[0]}" for image in images]
