"""From a request's files to a domain, its training labels and its hold-out."""

import statistics
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..checkpoint import Checkpoint
from ..errors import InputError
from ..manifest import Class, Contribution, Domain, Manifest
from ..progress import Reporter
from ..requests import DEFAULT_CHIP, AddRequest, PathLike, Paths
from . import scenes
from .bands import align, lens_for, measure_bands
from .classes import check_class_count, extend_classes, make_classes
from .ground import Ground
from .habits import fitted, habit_of, tell_of_reading
from .holdout import Split
from .imagery import Image, open_images
from .labels import open_labels
from .lesson import Lesson
from .past import Past
from .scene_split import SceneSplit, SceneSurvey
from .scenes import Scene
from .sites import Site
from .sources import with_subfolders
from .survey import Survey
from .units import check_units
from .unlabelled import MAX_UNLABELLED, unlabelled_scenes


@dataclass(frozen=True)
class Prepared:
    domain: Domain  # new, or a copy with any new classes
    contribution: Contribution
    training: Split | SceneSplit
    holdout: Split | SceneSplit  # the same, unless the user gave test labels
    held_ground: Ground
    validation: Split | SceneSplit | None
    unlabelled: Callable[[], list[tuple[Scene, Site]]]
    survey: Survey | SceneSurvey

    def lesson(self, model: Manifest, checkpoint: Checkpoint) -> Lesson:
        training = self.training
        return Lesson(
            model,
            self.domain,
            self.contribution,
            len(training),
            training.example,
            checkpoint,
            repeated=self.survey.repeated,
            complete=training.complete,
            spare=training.spare,
        )


class _Reader:
    """Reads a contribution's imagery as its domain's, or as its own first image's."""

    def __init__(self, request: AddRequest, domain: Domain | None, reporter: Reporter) -> None:
        self._request, self._domain, self._reporter = request, domain, reporter
        self.first: Image | None = None
        self.metres = domain.resolution if domain else None
        self.native = domain.native if domain else None
        self.chip = domain.chip if domain else request.chip

    def pixels(self, image: Paths, labels: PathLike | None) -> Callable[[Past, float], Survey]:
        request, reporter = self._request, self._reporter
        given = open_labels(labels, self._open(image), request, reporter)
        images = self._aligned([image for image, _ in given.layers], resample=True)
        layers = [(image, layer) for image, (_, layer) in zip(images, given.layers, strict=True)]
        given = replace(given, layers=layers)
        return lambda past, until: Survey(
            given, past, request.seed, reporter, until, request.max_tiles
        )

    def scenes(self, image: Paths, labels: PathLike | None) -> Callable[[Past, float], SceneSurvey]:
        request, reporter = self._request, self._reporter
        if labels is None:
            given = scenes.thinned(
                scenes.from_folders(image, request, reporter), request.seed, reporter
            )
            images = self._aligned([scene.image for scene in given.scenes], resample=False)
            whole = zip(given.scenes, images, strict=True)
            given = replace(given, scenes=[scene._replace(image=own) for scene, own in whole])
            self.chip = self.chip or statistics.median_low(image.grid.width for image in images)
        else:
            images = self._aligned(self._open(image), resample=False)
            self.chip = self.chip or DEFAULT_CHIP
            sides = [scenes.side_on(image, self.chip, self.metres) for image in images]
            given = scenes.from_rasters(images, labels, sides, request, reporter)
            given = scenes.thinned(given, request.seed, reporter)
        return lambda past, until: SceneSurvey(given, past, request.seed, reporter, until)

    def unlabelled(
        self, domain: Domain, survey: Survey | SceneSurvey, held: Sequence[Ground]
    ) -> list[tuple[Scene, Site]]:
        """Scenes of the imagery given for that, or else of the raster's unlabelled parts."""
        request, reporter = self._request, self._reporter
        if request.unlabelled:
            given = self._open(with_subfolders(request.unlabelled, request.stack))
            images, wanted = self._aligned(given, resample=False), MAX_UNLABELLED
            check_units(images, domain.bands, "the labelled imagery")
        elif request.labels and isinstance(survey, SceneSurvey):
            images, held = survey.images(), [*held, survey.ground]
            wanted = min(MAX_UNLABELLED, max(scenes.MAX_A_CLASS, len(survey.located)))
        else:
            return []
        sides = [scenes.side_on(image, self.chip or DEFAULT_CHIP, self.metres) for image in images]
        return unlabelled_scenes(
            images, sides, held, wanted, request.seed, reporter, whole_if_small=not request.labels
        )

    def _open(self, paths: Paths) -> list[Image]:
        return open_images(paths, self._request, self._reporter)

    def _aligned(self, images: Sequence[Image], resample: bool) -> list[Image]:
        if self.first is None:
            # An image with a blank alpha band cannot tell how many bands there are.
            self.first = min(images, key=lambda i: any(file.alpha_as_data for file in i.files))
            if self._domain is None:
                sizes = [min(image.grid.resolution) for image in images if image.grid.resolution]
                self.native = statistics.median_low(sizes) if sizes else None
                self.metres = (resample and self._request.resolution) or self.native
                if self._request.resolution and not (sizes and resample):
                    raise InputError(
                        "A working resolution is for a class for each pixel, on imagery with a "
                        "CRS. Leave it out (--resolution)."
                    )
        metres = self.metres if resample else None
        if self._domain is not None:
            return [fitted(image, self._domain, metres) for image in images]
        names, owner = self.first.band_names, f"the image '{self.first.name}'"
        return [align(image, names, metres, owner) for image in images]


def prepare(
    request: AddRequest,
    task: str,
    domains: Sequence[Domain],
    extended: Domain | None,
    past: Past,
    reporter: Reporter,
) -> Prepared:
    """Check and survey the input. Raises NothingNew if `extended` has all its labels."""
    for kind in ("test", "validation") if request.within else ():
        if getattr(request, f"{kind}_labels") and not getattr(request, f"{kind}_image"):
            raise InputError(
                f"The {kind} labels would claim all the checked areas. Give them imagery of their "
                f"own (--{kind}-image), or leave them out: whole plots are held out anyway."
            )
    reader = _Reader(request, extended, reporter)
    read, split_type = (reader.scenes, SceneSplit) if task == "scene" else (reader.pixels, Split)
    survey_training = read(request.image, request.labels)
    test = None
    if request.test_labels or request.test_image:
        test = read(request.test_image or request.image, request.test_labels)(Past(), 0.05)
        past = replace(past, held=[*past.held, test.ground])
    validation = None
    if request.validation_labels or request.validation_image:
        survey_validation = read(
            request.validation_image or request.image, request.validation_labels
        )
        validation = survey_validation(Past(past.held), 0.07)
        past = replace(past, held=[*past.held, validation.ground])
    survey = survey_training(past, 0.1)

    classes, lookup = _classes(survey, extended, reporter)
    if extended is None:
        first = reader.first or survey.images()[0]
        bands = measure_bands(first, survey.band_sample, request.rgb)
        domain = Domain(
            id=_new_id(),
            name=request.domain.strip(),
            bands=bands,
            lens=lens_for(bands, domains),
            habit=habit_of(first, request),
            resolution=reader.metres,
            coarsening=(reader.metres or 1) / (reader.native or 1),
            chip=reader.chip if task == "scene" else None,
            classes=classes,
        )
    else:
        domain = extended.model_copy(update={"classes": classes}, deep=True)
    images = survey.images()
    others = [image for given in (test, validation) if given for image in given.images()]
    check_units(images + others, domain.bands, "the domain's imagery")
    tell_of_reading(images + others, domain, reporter)

    def split(of: Any, indexes: dict[int, int], share: float) -> Split | SceneSplit:
        return split_type(of, indexes, len(classes), share, request.seed)

    def matched(given: Survey | SceneSurvey) -> dict[int, int]:
        found = given.labels.match(given.values(), classes)
        given.labels.check_matched(given.values(), found, classes, reporter)
        return found

    training = holdout = split(survey, lookup, 0 if test else request.holdout)
    if test:
        holdout = split(test, matched(test), 1)
    contribution = Contribution(
        id=_new_id(),
        images=len(images),
        seed=request.seed,
        trained=training.trained,
        areas=training.areas,
        held_areas=holdout.held_areas,
        own_test_labels=test is not None,
    )
    held_ground = test.ground if test else training.held_ground()
    return Prepared(
        domain,
        contribution,
        training,
        holdout,
        held_ground,
        split(validation, matched(validation), 0) if validation else None,
        lambda: reader.unlabelled(domain, survey, [*past.held, held_ground]),
        survey,
    )


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


def _classes(
    survey: Survey | SceneSurvey, extended: Domain | None, reporter: Reporter
) -> tuple[list[Class], dict[int, int]]:
    """The domain's classes with those that these labels can add, and each value's index."""
    labels, present = survey.labels, survey.values()
    found = make_classes({value: labels.name_of(value) for value in present})
    if present == [labels.background] and extended is None:
        raise InputError(
            f"No label of '{labels.name}' lies in the checked areas. Check that they cover the "
            "same ground, and that each has the right CRS."
        )
    if len(found) < 2 and extended is None:
        raise InputError(
            f"'{labels.name}' has only one class on the imagery, '{found[0].name}'. Label at "
            "least one more, or give the areas in which you labelled all of it as fully checked "
            "areas (--within)."
        )
    listed = make_classes(labels.names or {})
    absent = [c.name for c in listed if set(c.values).isdisjoint(present)]
    if absent and extended is None:
        reporter.warn(f"'{labels.name}' has no label on the imagery for: {', '.join(absent)}.")

    known = extended.classes if extended else []
    lookup, free = labels.match(present, known), set(survey.values(only_free=True))
    unknown = [c for c in listed or found if lookup.keys().isdisjoint(c.values)]
    new = [c for c in unknown if not free.isdisjoint(c.values)]
    if spent := [c.name for c in unknown if c not in new and c.name not in absent]:
        message = (
            f"All labels of {', '.join(spent)} in '{labels.name}' lie on ground that is held out "
            "for scoring, which is never trained on. Add labels elsewhere, or use a new model."
        )
        if len(known) + len(new) < 2:
            raise InputError(message)
        reporter.warn(message)
    check_class_count(len(known) + len(new), f"The domain, with '{labels.name}',")
    for index, added in enumerate(new, len(known)):
        lookup |= dict.fromkeys(added.values, index)
    return extend_classes(known, new), lookup
