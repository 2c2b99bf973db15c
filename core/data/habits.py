"""Fitting an image to a domain: read as the domain's imagery was, unless told otherwise."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..errors import InputError
from ..manifest import Domain, Habit
from ..names import first_of
from ..progress import Reporter
from ..requests import Reading
from .band_names import find_bands
from .bands import align
from .glance import share_lost_to_extras
from .imagery import Image
from .sources import as_paths, with_mask, words

NOTICEABLE_GAP = 0.01


def habit_of(image: Image, reading: Reading) -> Habit:
    return Habit(
        stored_bands=len(image.stored_names),
        bands=[index + 1 for index in image.order[: image.own_bands]] if image.source.bands else [],
        masked=image.mask is not None,
        mask_band=None if reading.mask else reading.mask_band,
        mask_values=list(words(reading.mask_values)),
    )


def fitted(image: Image, domain: Domain, metres: float | None) -> Image:
    """Raises if it does not fit."""
    owner, extras = f"the domain '{domain.name}'", domain.bands.extras
    image = _with_extras(_with_habit(image, domain), domain)
    return align(image, domain.bands.names, metres, owner, extras)


def _with_habit(image: Image, domain: Domain) -> Image:
    source, habit = image.source, domain.habit
    if len(image.stored_names) != habit.stored_bands:
        return image
    if habit.mask_band and not (source.mask or source.unmasked):
        masking = Reading(mask_band=habit.mask_band, mask_values=habit.mask_values)
        source = replace(with_mask(source, None, masking), recalled=("mask",))
    if habit.bands and not source.bands:
        found = find_bands(image.stored_names, domain.bands.names[: len(habit.bands)])
        named = [at + 1 for at in found if at is not None]
        chosen = named if len(named) == len(habit.bands) else habit.bands
        source = replace(source, bands=words(chosen), recalled=(*source.recalled, "bands"))
    return image if source is image.source else Image.open(source)


def _with_extras(image: Image, domain: Domain) -> Image:
    if domain.bands.extras and not image.extras and len(image.order) == len(domain.bands.dark):
        for extra in extra_layers(domain):
            source = replace(image.source, extra=extra, recalled=(*image.source.recalled, "extra"))
            with suppress(InputError):  # they are gone, or lie elsewhere
                return Image.open(source)
    return image


def extra_layers(domain: Domain) -> list[tuple[str, ...]]:
    """Those that its contributions were given, the latest first."""
    sources = (part.sources for part in reversed(domain.contributions))
    return [tuple(as_paths(own.extra)) for own in sources if own and own.extra]


def tell_of_reading(images: Sequence[Image], domain: Domain, reporter: Reporter) -> None:
    """Whatever the user did not ask for, and may not expect."""
    for source in (image.source for image in images):
        used = {
            "mask": f"band {domain.habit.mask_band} as the mask",
            "bands": f"the bands {', '.join(source.bands)}",
            "extra": "the extra layer(s) " + ", ".join(f"'{path}'" for path in source.extra),
        }
        if what := " and ".join(used[name] for name in source.recalled):
            reporter.warn(f"Using {what}, as '{domain.name}' was learnt.")
    bare = [image.name for image in images if not (image.mask or image.source.unmasked)]
    if bare and domain.habit.masked:
        reporter.warn(
            f"'{domain.name}' was learnt with a mask, but {first_of(bare)} has none, so any clouds "
            "count as ground. Give one, or none if it is clear (--mask)."
        )
    lost = {image.name: share_lost_to_extras(image) for image in images if image.extras}
    if gaps := [name for name, share in lost.items() if share > NOTICEABLE_GAP]:
        reporter.warn(
            f"An extra layer has no data for about {lost[gaps[0]]:.0%} of "
            f"{first_of(gaps)}, which is left out. Fill its gaps, or give one that covers it all."
        )
    metres = None if domain.chip else domain.native
    if resampled := [i.name for i in images if i.grid.at_resolution(metres) != i.grid]:
        reporter.warn(
            f"{first_of(resampled)} will be resampled to the domain's {domain.resolution:.3g} m a "
            "pixel for classifying."
        )
