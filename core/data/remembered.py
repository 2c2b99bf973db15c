"""Reading imagery as a domain's was read, where a request says nothing else."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..manifest import Domain
from ..progress import Reporter
from ..requests import Paths, Reading, options_of
from .band_names import order_for
from .imagery import Image, open_images


def open_as_learnt(
    paths: Paths, reading: Reading, domains: Sequence[Domain], reporter: Reporter
) -> list[Image]:
    """With the extra layers, choice of bands and mask band of the latest domain that then fits."""
    given = Reading(**options_of(reading, Reading))
    images = open_images(paths, given, reporter)
    for domain in reversed(domains):
        described, what = _completed(given, domain, _fits(images[0], domain))
        if not what:
            if _fits(images[0], domain):
                break
            continue
        try:
            others = open_images(paths, described, reporter)
        except InputError:  # its layers are gone, or lie elsewhere
            continue
        if _fits(others[0], domain):
            reporter.warn(f"Using {' and '.join(what)}, as '{domain.name}' was learnt.")
            return others
    return images


def _fits(image: Image, domain: Domain) -> bool:
    names = domain.bands.names
    return order_for(image.with_bands(len(names)).band_names, names) is not None


def _completed(given: Reading, domain: Domain, fits: bool) -> tuple[Reading, list[str]]:
    learnt = domain.contributions[-1].sources
    what: list[str] = []
    if learnt is None:
        return given, what
    if learnt.extra and not (fits or given.extra):
        given = replace(given, extra=learnt.extra)
        what.append("the extra layer(s) " + ", ".join(f"'{path}'" for path in learnt.extra))
    if learnt.bands and not (fits or given.bands):
        given = replace(given, bands=learnt.bands)
        what.append("the bands " + ", ".join(map(str, learnt.bands)))
    if learnt.mask_band and not (learnt.mask or given.mask or given.mask_band):
        given = replace(given, mask_band=learnt.mask_band, mask_values=learnt.mask_values)
        what.append(f"band {learnt.mask_band} as the mask")
    return given, what
