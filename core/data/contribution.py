"""From a request's files to a new domain, its training labels and its hold-out."""

import statistics
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..manifest import Class, Domain
from ..progress import Reporter
from ..requests import AddRequest
from .bands import align, check_units, measure_bands, warn_of_resampling
from .classes import make_classes
from .ground import Ground
from .holdout import Split
from .imagery import Image, open_images
from .labels import Labels, open_labels
from .lesson import Lesson
from .survey import Survey


@dataclass(frozen=True)
class Prepared:
    lesson: Lesson
    images: int
    training: Split
    holdout: Split  # the same, unless the user gave test labels
    held_ground: Ground


def prepare(request: AddRequest, held: Sequence[Ground], reporter: Reporter) -> Prepared:
    """Check and survey the input. `held` is the ground that earlier steps held out."""
    labels = open_labels(
        request.labels, open_images(request.image, request.stack, reporter), request, reporter
    )
    # An image with a blank alpha band cannot tell how many bands there are.
    first = min((i for i, _ in labels.layers), key=lambda i: any(f.alpha_as_data for f in i.files))
    owner = f"the first image, '{first.name}',"
    sizes = [min(image.grid.resolution) for image, _ in labels.layers if image.grid.resolution]
    metres = statistics.median_low(sizes) if sizes else None

    def survey_of(given: Labels, avoiding: Sequence[Ground], until: float) -> Survey:
        layers = [(align(i, first.band_names, metres, owner), layer) for i, layer in given.layers]
        warn_of_resampling([image for image, _ in layers], metres, reporter)
        return Survey(replace(given, layers=layers), avoiding, request.seed, reporter, until)

    test = None
    if request.test_labels:
        images = open_images(request.test_image or request.image, request.stack, reporter)
        test = survey_of(open_labels(request.test_labels, images, request, reporter), [], 0.05)
        held = [*held, test.ground]
    survey = survey_of(labels, held, 0.1)

    classes = _trainable_classes(survey, reporter)
    used = _images_in(survey)
    domain = Domain(
        id=_new_id(),
        name=request.domain.strip(),
        bands=measure_bands(first, survey.band_sample, request.rgb),
        resolution=metres,
        classes=classes,
        contributions=[],
    )
    check_units(used + (_images_in(test) if test else []), domain.bands, "the domain's imagery")

    def split(of: Survey, share: float) -> Split:
        values = np.unique(of.spots["value"]).tolist()
        lookup = of.labels.match(values, classes)
        if of is test:
            of.labels.check_matched(values, lookup, classes, reporter)
        return Split(of, lookup, len(classes), share, request.seed)

    training = split(survey, 0 if test else request.holdout)
    holdout = split(test, 1) if test else training
    tiles = training.training_tiles
    lesson = Lesson(
        domain,
        _new_id(),
        request.seed,
        training.trained_pixels,
        len(tiles),
        lambda index: training.example(tiles[index]),
    )
    return Prepared(
        lesson, len(used), training, holdout, test.ground if test else training.held_ground()
    )


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


def _images_in(survey: Survey) -> list[Image]:
    images = (survey.places[tile].cell.image for tile in np.unique(survey.spots["tile"]))
    return list({image.source: image for image in images}.values())


def _trainable_classes(survey: Survey, reporter: Reporter) -> list[Class]:
    labels, spots = survey.labels, survey.spots
    present = np.unique(spots["value"]).tolist()
    found = make_classes({value: labels.name_of(value) for value in present})
    if len(found) < 2:
        raise InputError(
            f"'{labels.name}' has only one class on the imagery, '{found[0].name}'. Label at "
            "least one more, even if it is just 'other'."
        )
    listed = make_classes(labels.names or {})
    if absent := [c.name for c in listed if set(c.values).isdisjoint(present)]:
        reporter.warn(f"'{labels.name}' has no label on the imagery for: {', '.join(absent)}.")

    free = set(np.unique(spots["value"][spots["free"] > 0]).tolist())
    classes = [c for c in listed or found if not free.isdisjoint(c.values)]
    if spent := [c.name for c in found if free.isdisjoint(c.values)]:
        message = (
            f"All labels of {', '.join(spent)} in '{labels.name}' lie on ground that is held out "
            "for scoring, which is never trained on. Add labels elsewhere, or use a new model."
        )
        if len(classes) < 2:
            raise InputError(message)
        reporter.warn(message)
    return classes
