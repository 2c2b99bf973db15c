"""Mapping images to GeoTIFFs."""

import json
import statistics
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..data.habits import extra_layers, tell_of_reading
from ..data.imagery import open_images
from ..errors import InputError
from ..evaluation.calibration import chances_of
from ..files import check_outputs, clear_partials, write_bytes
from ..manifest import Domain, Manifest
from ..mapping.panels import Painter, Panel
from ..mapping.windows import STRIDE
from ..names import first_of
from ..progress import Reporter
from ..requests import PredictRequest
from ..results import MappedFile, PredictResult
from ..store import Store, Tensors
from .fitting import Choice, Readings, legend_of, predict_result, readings_of
from .loading import read_learnt
from .outputs import Wanted, wanted_maps
from .works import Executor, with_absolute_paths
from .writing import area_sheet, write_map

if TYPE_CHECKING:
    from .segmenting import Segmenter

# Domains are chosen for this many images at a time, so that mapping finds their features cached.
IMAGES_AT_ONCE = 48
CHOOSING_PIXELS = 300_000  # choosing for an image takes about as long as mapping this many


def predict(store: Store, request: PredictRequest, reporter: Reporter) -> PredictResult:
    manifest, request = read_learnt(store), with_absolute_paths(request)
    if manifest.task == "scene":
        from .label_scenes import label_scenes

        return label_scenes(store, manifest, request, reporter)
    images = open_images(request.image, request, reporter)
    executor = Executor(store, manifest, request, images, reporter)
    maps = wanted_maps(images, request, reporter, executor.journal.wrote)
    images = [image for wanted in maps for image in wanted.part.images]
    fitted = readings_of(manifest, request.domain, images)
    _check_target(manifest, request)
    recalled = [path for own in manifest.domains for layers in extra_layers(own) for path in layers]
    check_outputs([path for wanted in maps for path in wanted.paths], True, recalled)
    job = _Mapping(manifest, request, executor, maps, reporter)

    with executor.running(job.pixels // STRIDE**2):
        clear_partials([path for wanted in maps for path in wanted.paths])
        if len(maps) < len(images):
            job.map_mosaic(fitted)
        else:
            for start in range(0, len(maps), IMAGES_AT_ONCE):
                batch = slice(start, start + IMAGES_AT_ONCE)
                job.map_images(maps[batch], fitted[batch])
        files = [job.files[wanted.path] for wanted in maps]
        for wanted, file in zip(maps, files, strict=True):
            if wanted.polygons:
                from ..mapping.polygons import trace_map  # geopandas is slow to import

                legend = legend_of(manifest, manifest.domain(file["domain"] or ""))
                trace_map(wanted.path, wanted.polygons, legend, request.min_area, reporter)
                executor.journal.note_written(wanted.polygons)
                file["polygons"] = str(wanted.polygons)
        if request.areas:
            write_bytes(Path(request.areas), area_sheet(files))
    _warn_of_choices(files, [wanted.part.image.name for wanted in maps], reporter)
    return predict_result(manifest, files, {f["domain"] for f in files}, reporter.device or "")


@dataclass
class _Painting:
    painter: Painter

    def __call__(
        self, runtime: "Segmenter", items: Sequence[Panel], reporter: Reporter, until: float
    ) -> Generator[Tensors, None, None]:
        return self.painter.paint(runtime.mapper(self.painter.domain), items, reporter, until)


class _Mapping:
    def __init__(
        self,
        manifest: Manifest,
        request: PredictRequest,
        executor: Executor,
        maps: Sequence[Wanted],
        reporter: Reporter,
    ) -> None:
        self._manifest, self._request, self._executor = manifest, request, executor
        self._maps, self._reporter, self._done = maps, reporter, 0.0
        self._domains = {domain.id: domain for domain in manifest.domains}
        self.pixels = sum(wanted.part.box.area for wanted in maps)
        self.files: dict[Path, MappedFile] = {}

    def map_mosaic(self, fitted: Sequence[Readings]) -> None:
        """One domain serves, so that a code means one class: the one chosen for most images."""
        (wanted,), common = self._maps, set.intersection(*map(set, fitted))
        if not common:
            raise InputError(
                "No one domain fits all these images, so they cannot form one map. Name a folder "
                "as the output."
            )
        choices = self._choose([{d: own[d] for d in own if d in common} for own in fitted], 1)
        chosen = statistics.mode(choice.domain for choice in choices)
        if others := sum(choice.domain != chosen for choice in choices):
            self._reporter.warn(
                f"{others} of the {len(choices)} images look more like another domain than "
                f"'{self._domains[chosen].name}', which maps them all. Map those apart."
            )
        part = wanted.part._replace(images=[own[chosen] for own in fitted])
        self._write(self._domains[chosen], [wanted._replace(part=part)])
        self._note(wanted, statistics.mode(own for own in choices if own.domain == chosen))

    def map_images(self, maps: Sequence[Wanted], fitted: Sequence[Readings]) -> None:
        choices = self._choose(fitted, sum(own.part.box.area for own in maps) / self.pixels, maps)
        jobs: dict[str, list[Wanted]] = {}
        for wanted, own, choice in zip(maps, fitted, choices, strict=True):
            part = wanted.part._replace(images=[own[choice.domain]])
            jobs.setdefault(choice.domain, []).append(wanted._replace(part=part))
        for chosen, own_maps in jobs.items():
            self._write(self._domains[chosen], own_maps)
        for wanted, choice in zip(maps, choices, strict=True):
            self._note(wanted, choice)

    def _choose(
        self, fitted: Sequence[Readings], share: float, maps: Sequence[Wanted] = ()
    ) -> list[Choice]:
        if self._request.domain:
            return [Choice(next(iter(readings)), None, False) for readings in fitted]
        # Choosing computes the features of small images, and so takes most of their time.
        until = self._done + min(0.8 * share, len(fitted) * CHOOSING_PIXELS / self.pixels)

        def choose(_: object) -> Generator[Tensors, None, None]:
            text = json.dumps(self._executor.runtime.choose(fitted, until))
            yield {"choices": np.frombuffer(text.encode(), np.uint8)}

        (kept,) = self._executor.journal.run([own.path.name for own in maps], [None], choose)
        return [Choice(*own) for own in json.loads(kept["choices"].tobytes())]

    def _write(self, domain: Domain, maps: Sequence[Wanted]) -> None:
        request, manifest = self._request, self._manifest
        images = [image for wanted in maps for image in wanted.part.images]
        tell_of_reading(images, domain, self._reporter)
        chances = chances_of(manifest, domain) if request.confidence else None
        work = _Painting(Painter(domain, chances, bool(request.scores), request.threshold))
        panels = [wanted.part.panels(len(domain.classes)) for wanted in maps]
        self._done += sum(wanted.part.box.area for wanted in maps) / self.pixels
        name, items = (domain.id, maps[0].path.name), [panel for own in panels for panel in own]
        results = self._executor.run(name, work, items, lambda own: own.windows, 0.99 * self._done)
        with closing(results):
            for wanted, own in zip(maps, panels, strict=True):
                self.files[wanted.path] = write_map(manifest, domain, wanted, own, results)
                for path in (wanted.path, wanted.confidence, wanted.scores):
                    if path and path.exists():
                        self._executor.journal.note_written(path)

    def _note(self, wanted: Wanted, choice: Choice) -> None:
        if choice.unfamiliar:
            self.files[wanted.path]["unfamiliar"] = True
        elif choice.close_call:
            self.files[wanted.path]["close_call"] = self._domains[choice.close_call].name


def _check_target(manifest: Manifest, request: PredictRequest) -> None:
    domains = [manifest.domain(request.domain)] if request.domain else manifest.domains
    if (request.scores or request.threshold) and all(own.target is None for own in domains):
        raise InputError(
            "Scores and a threshold are for a domain of one target, which is learnt with fully "
            "checked areas (--within). Leave them out."
        )


def _warn_of_choices(files: Sequence[MappedFile], names: Sequence[str], reporter: Reporter) -> None:
    def flagged(key: str) -> tuple[str, MappedFile] | None:
        own = [index for index, file in enumerate(files) if key in file]
        return (first_of([names[index] for index in own]), files[own[0]]) if own else None

    if found := flagged("unfamiliar"):
        which, file = found
        reporter.warn(
            f"No domain resembles {which}, so the map by '{file['domain']}' may be poor. Consider "
            "adding such imagery as a new domain."
        )
    if found := flagged("close_call"):
        which, file = found
        reporter.warn(
            f"A close call for {which}: '{file['domain']}' was chosen, but '{file['close_call']}' "
            "fits nearly as well. Name the domain to be sure (--domain)."
        )
