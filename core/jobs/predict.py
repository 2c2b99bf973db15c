"""Mapping images to GeoTIFFs."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..data.bands import warn_of_resampling
from ..data.grid import Box
from ..data.imagery import Image, open_images
from ..data.sources import as_paths, by_stem
from ..errors import InputError
from ..files import check_outputs
from ..manifest import Domain
from ..mapping.blocks import Block, block_side
from ..mapping.geotiff import write_map
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .fitting import legend_of, parts_in_bounds, predict_result, readings_of
from .loading import load_segmenter, read_learnt

if TYPE_CHECKING:
    from .segmenting import Segmenter

MAP_SUFFIXES = (".tif", ".tiff")
# Domains are chosen for this many images at a time, so that mapping finds their features cached.
IMAGES_AT_ONCE = 48
CHOOSING_PIXELS = 300_000  # choosing for an image takes about as long as mapping this many


class _Map(NamedTuple):
    image: Image
    part: Box
    path: Path


def predict(store: Store, request: PredictRequest, reporter: Reporter) -> PredictResult:
    manifest = read_learnt(store)
    if manifest.task == "scene":
        from .label_scenes import label_scenes

        return label_scenes(store, manifest, request, reporter)
    given = open_images(request.image, request.stack, reporter)
    parts, paths = parts_in_bounds(given, request.bounds, reporter), _output_paths(given, request)
    maps = [_Map(*job) for job in zip(given, parts, paths, strict=True) if job[1].area]
    inputs = (part for image in given for file in image.files for part in file.parts)
    check_outputs([wanted.path for wanted in maps], request.overwrite, inputs)
    readings = readings_of(manifest, request.domain, [wanted.image for wanted in maps])

    runtime = load_segmenter(store, manifest, request, reporter)
    domains = {domain.id: domain for domain in manifest.domains}
    files: list[MappedFile] = []
    done, pixels = 0.0, sum(wanted.part.area for wanted in maps)
    for start in range(0, len(maps), IMAGES_AT_ONCE):
        batch, fitted = maps[start:][:IMAGES_AT_ONCE], readings[start:][:IMAGES_AT_ONCE]
        share = sum(wanted.part.area for wanted in batch) / pixels
        # Choosing computes the features of small images, and so takes most of their time.
        choosing = 0 if request.domain else min(0.8 * share, len(batch) * CHOOSING_PIXELS / pixels)
        done += choosing
        choices = runtime.choose(fitted, done, named=request.domain is not None)
        jobs: dict[str, list[_Map]] = {}
        for wanted, own, (chosen, close, unfamiliar) in zip(batch, fitted, choices, strict=True):
            jobs.setdefault(chosen, []).append(wanted._replace(image=own[chosen]))
            files.append(MappedFile(file=str(wanted.path), domain=domains[chosen].name))
            if unfamiliar:
                files[-1]["unfamiliar"] = True
            elif close:
                files[-1]["close_call"] = domains[close].name
        for chosen, own_maps in jobs.items():
            done += (share - choosing) * len(own_maps) / len(batch)
            _write_maps(runtime, domains[chosen], own_maps, done)
    _warn_of_choices(files, [wanted.image for wanted in maps], reporter)
    return predict_result(manifest, files, {file["domain"] for file in files}, runtime.device)


def _write_maps(runtime: "Segmenter", domain: Domain, maps: Sequence[_Map], until: float) -> None:
    warn_of_resampling([wanted.image for wanted in maps], domain.resolution, runtime.reporter)
    boxes = [list(m.part.cells(block_side(m.image, len(domain.classes)))) for m in maps]
    blocks = [Block(m.image, box) for m, own in zip(maps, boxes, strict=True) for box in own]
    codes, legend = [known.code for known in domain.classes], legend_of(runtime.manifest, domain)
    mapper = runtime.mapper(domain)
    with closing(mapper.map_blocks(blocks, runtime.reporter, "Mapping", 0.99 * until)) as mapped:
        for (image, part, path), own in zip(maps, boxes, strict=True):
            write_map(
                path, image.grid, part, domain.name, codes, legend, zip(own, mapped, strict=False)
            )


def _warn_of_choices(
    files: Sequence[MappedFile], images: Sequence[Image], reporter: Reporter
) -> None:
    def first_of(flag: list[bool]) -> tuple[str, MappedFile]:
        more = f" and {sum(flag) - 1} more" if sum(flag) > 1 else ""
        return f"'{images[flag.index(True)].name}'{more}", files[flag.index(True)]

    if any(flag := ["unfamiliar" in file for file in files]):
        which, file = first_of(flag)
        reporter.warn(
            f"No domain resembles {which}, so the map by '{file['domain']}' may be poor. Consider "
            "adding such imagery as a new domain."
        )
    if any(flag := ["close_call" in file for file in files]):
        which, file = first_of(flag)
        reporter.warn(
            f"A close call for {which}: '{file['domain']}' was chosen, but '{file['close_call']}' "
            "fits nearly as well. Name the domain to be sure (--domain)."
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
