"""Mapping images to GeoTIFFs."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..data.grid import Box
from ..data.imagery import Image, open_images
from ..data.sources import as_paths, by_stem
from ..errors import InputError
from ..files import check_outputs
from ..mapping.blocks import Block, block_side
from ..mapping.geotiff import Legend, write_map
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .apply import choose_domain, fit_images, load_mapper

MAP_SUFFIXES = (".tif", ".tiff")


def predict(store: Store, request: PredictRequest, reporter: Reporter) -> PredictResult:
    manifest = store.read()
    given = open_images(request.image, request.stack, reporter)
    wanted = zip(
        given,
        _parts_to_map(given, request.bounds, reporter),
        _output_paths(given, request),
        strict=True,
    )
    shown, parts, paths = zip(*(job for job in wanted if job[1].area), strict=True)
    check_outputs(
        paths,
        request.overwrite,
        (part for image in given for file in image.files for part in file.parts),
    )
    domain = choose_domain(manifest, request.domain, shown[0])
    images = fit_images(shown, domain, reporter)

    classes = domain.classes
    legend = Legend(
        domain.name,
        [known.code for known in classes],
        [known.name for known in classes],
        [manifest.colour(known) for known in classes],
    )
    boxes = [list(p.cells(block_side(i, len(classes)))) for i, p in zip(images, parts, strict=True)]
    blocks = [Block(image, box) for image, own in zip(images, boxes, strict=True) for box in own]
    mapper = load_mapper(store, manifest, domain, request, reporter)
    with closing(mapper.map_blocks(blocks, reporter, "Mapping")) as mapped:
        for image, part, own, path in zip(images, parts, boxes, paths, strict=True):
            write_map(path, image.grid, part, legend, zip(own, mapped, strict=False))
    return PredictResult(
        files=[MappedFile(file=str(path), domain=domain.name) for path in paths],
        classes={str(known.code): known.name for known in classes},
        colours={str(known.code): manifest.colour(known) for known in classes},
        device=mapper.features.device.label,
    )


def _output_paths(images: Sequence[Image], request: PredictRequest) -> list[Path]:
    output = Path(request.output)
    names_a_map = output.suffix.lower() in MAP_SUFFIXES and not output.is_dir()
    if len(images) == 1 and names_a_map:
        return [output]
    if names_a_map or output.is_file():
        raise InputError(
            f"The output '{output}' does not suit {len(images)} image(s). Name a .tif file for "
            "one image, or a folder."
        )
    from_folder = any(Path(path).is_dir() for path in as_paths(request.image))
    if len(images) == 1 and output.suffix and not (from_folder or output.is_dir()):
        raise InputError(f"Maps are GeoTIFFs, so name the output '{output}' with .tif.")
    by_stem((image.source.stem, image.name) for image in images)
    return [output / f"{image.source.stem}.tif" for image in images]


def _parts_to_map(
    images: Sequence[Image], bounds: Sequence[float] | None, reporter: Reporter
) -> list[Box]:
    if bounds is None:
        return [image.grid.box for image in images]
    parts = [image.grid.covering(bounds) for image in images]
    outside = sum(not part.area for part in parts)
    if outside == len(images):
        covered = " ".join(f"{edge:.10g}" for edge in images[0].grid.bounds)
        raise InputError(
            f"The bounds lie outside '{images[0].name}', which covers {covered}. Give west, "
            "south, east and north in the image's CRS."
        )
    if outside:
        reporter.warn(f"Skipped {outside} of {len(images)} images outside the bounds.")
    return parts
