"""Mapping images to GeoTIFFs."""

from collections.abc import Sequence

from ..data.bands import warn_of_resampling
from ..data.imagery import Image, open_images
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store
from .fitting import legend_of, predict_result, readings_of
from .loading import load_segmenter, read_learnt
from .outputs import Wanted, wanted_maps, write_maps

# Domains are chosen for this many images at a time, so that mapping finds their features cached.
IMAGES_AT_ONCE = 48
CHOOSING_PIXELS = 300_000  # choosing for an image takes about as long as mapping this many


def predict(store: Store, request: PredictRequest, reporter: Reporter) -> PredictResult:
    manifest = read_learnt(store)
    if manifest.task == "scene":
        from .label_scenes import label_scenes

        return label_scenes(store, manifest, request, reporter)
    maps = wanted_maps(open_images(request.image, request.stack, reporter), request, reporter)
    images = [wanted.part.image for wanted in maps]
    readings = readings_of(manifest, request.domain, images)

    runtime = load_segmenter(store, manifest, request, reporter)
    domains = {domain.id: domain for domain in manifest.domains}
    files: list[MappedFile] = []
    done, pixels = 0.0, sum(wanted.part.box.area for wanted in maps)
    for start in range(0, len(maps), IMAGES_AT_ONCE):
        batch, fitted = maps[start:][:IMAGES_AT_ONCE], readings[start:][:IMAGES_AT_ONCE]
        share = sum(wanted.part.box.area for wanted in batch) / pixels
        # Choosing computes the features of small images, and so takes most of their time.
        choosing = 0 if request.domain else min(0.8 * share, len(batch) * CHOOSING_PIXELS / pixels)
        done += choosing
        choices = runtime.choose(fitted, done, named=request.domain is not None)
        jobs: dict[str, list[Wanted]] = {}
        for wanted, own, (chosen, close, unfamiliar) in zip(batch, fitted, choices, strict=True):
            part = wanted.part._replace(image=own[chosen])
            jobs.setdefault(chosen, []).append(wanted._replace(part=part))
            files.append(MappedFile(file=str(wanted.path), domain=domains[chosen].name))
            if wanted.confidence:
                files[-1]["confidence"] = str(wanted.confidence)
            if unfamiliar:
                files[-1]["unfamiliar"] = True
            elif close:
                files[-1]["close_call"] = domains[close].name
        for chosen, own_maps in jobs.items():
            done += (share - choosing) * len(own_maps) / len(batch)
            domain = domains[chosen]
            warn_of_resampling([w.part.image for w in own_maps], domain.resolution, reporter)
            write_maps(runtime.mapper(domain), manifest, own_maps, reporter, 0.99 * done)

    for wanted, file in zip(maps, files, strict=True):
        if wanted.polygons:
            from ..mapping.polygons import trace_map  # geopandas is slow to import

            legend = legend_of(manifest, manifest.domain(file["domain"] or ""))
            trace_map(wanted.path, wanted.polygons, legend, request.min_area, reporter)
            file["polygons"] = str(wanted.polygons)
    _warn_of_choices(files, images, reporter)
    return predict_result(manifest, files, {file["domain"] for file in files}, runtime.device)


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
