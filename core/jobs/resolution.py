"""Letting the folds choose a new domain's working resolution."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from ..checkpoint import Checkpoint
from ..data.contribution import Prepared, prepare
from ..data.grid import TILE
from ..data.lesson import FOLDS
from ..data.past import Past
from ..errors import InputError
from ..progress import Reporter
from ..requests import AddRequest

if TYPE_CHECKING:
    from ..strategies.base import Previews
    from .runtime import Runtime

COARSER = (2, 4, 8)
LEAST_LABEL = 16  # pixels of each class's average area; with fewer, outlines lose their shape
# What a coarser one must gain. Scattered labels seldom lie on edges, and so hide its blur.
GAIN, GAIN_IF_COMPLETE = 0.02, 0.005


def chosen_resolution(
    runtime: "Runtime", request: AddRequest, native: Prepared, past: Past, reporter: Reporter
) -> float | None:
    """In metres, or None to keep the imagery's own. The search ends where the score falls."""
    metres, part = native.domain.resolution, native.contribution
    label = min(
        pixels / areas for pixels, areas in zip(part.trained, part.areas, strict=True) if areas
    )
    side = min(max(image.grid.box.shape) for image in native.survey.images())
    factors = [f for f in COARSER if label / f**2 >= LEAST_LABEL and side / f >= TILE]
    complete = native.training.complete
    if not (metres and factors and (complete or min(filter(None, part.areas)) >= FOLDS)):
        return None

    def score(of: Prepared, step: int) -> float:
        domain = of.domain.model_copy(update={"contributions": [of.contribution]})
        lesson = of.lesson(runtime.manifest, Checkpoint(runtime.store.folder, ""))
        trial = reporter.part(0.1 + 0.02 * step, 0.12 + 0.02 * step, "Choosing the resolution")
        return cast("Previews", runtime.strategy).try_out(replace(lesson, domain=domain), trial)

    gain, quiet = GAIN_IF_COMPLETE if complete else GAIN, reporter.part(0.1, 0.1, warns=False)
    without_tests = replace(request, holdout=0, test_image=None, test_labels=None)
    past = replace(past, held=[*past.held, native.held_ground])
    best = last = score(native, 0)
    chosen = None
    for step, factor in enumerate(factors, 1):
        if best + gain > 1:
            break
        coarser = replace(without_tests, resolution=metres * factor)
        try:
            prepared = prepare(coarser, "segment", [], None, past, quiet)
        except InputError:  # too few labels are left at that size
            break
        if len(prepared.domain.classes) < len(native.domain.classes):
            break
        if (own := score(prepared, step)) < last:
            break
        if (last := own) > best + gain:
            best, chosen = own, coarser.resolution
    return chosen
