"""A domain's bands: measuring their scaling, and fitting other images to them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..manifest import Bands, Domain
from .band_names import Names, band_meanings, band_numbers, find_bands, numbered, order_for
from .bandfile import RGB
from .glance import Levels
from .imagery import Image
from .units import OTHER_UNITS_AND_TYPE

STRETCH_PERCENTILES = (2, 98)
MAX_ENLARGEMENT = 32


def measure_bands(image: Image, pixels: NDArray[np.float32], rgb: Sequence[int] | None) -> Bands:
    """The scaling of a new domain, from its first image and a sample [band, pixel] of all."""
    count = image.own_bands
    if rgb is not None and (len(rgb) != 3 or not all(1 <= band <= count for band in rgb)):
        raise InputError(
            f"The true-colour bands {list(rgb)} do not fit '{image.name}'. Give three numbers "
            f"from 1 to {count}."
        )
    view = [band - 1 for band in rgb] if rgb else true_colour_bands(image)
    low, high = np.percentile(pixels[view], STRETCH_PERCENTILES, axis=1)
    photograph = image.dtype == "uint8" and (count == 3 or set(RGB) <= set(image.band_colours))
    if photograph and pixels[:count].max() > 1:
        low, high = np.zeros(3), np.full(3, 255.0)
    constant = pixels.min(1) == pixels.max(1)
    return Bands(
        names=image.band_names,
        dtype=image.dtype,
        mean=pixels.mean(1, dtype=np.float64).tolist(),
        deviation=np.where(constant, 0, pixels.std(1, dtype=np.float64)).tolist(),
        **Levels.of(pixels[:count])._asdict(),
        view=view,
        view_low=low.tolist(),
        view_high=np.where(high > low, high, low + 1).tolist(),
    )


def lens_for(bands: Bands, domains: Sequence[Domain]) -> Bands:
    """The lens of the first domain that has like bands in like units, or else their own."""

    def kind(of: Bands) -> tuple[object, ...]:
        return len(of.names), of.view, of.dtype

    for lens in (domain.lens for domain in domains):
        low, high = sorted((lens.magnitude, bands.magnitude))
        if kind(lens) == kind(bands) and high <= OTHER_UNITS_AND_TYPE * low:
            return lens
    return bands


def true_colour_bands(image: Image) -> list[int]:
    """Red, green and blue: by band names, by colour tags, or else by the number of bands."""
    count = image.own_bands
    meanings, numbers = (of(image.band_names[:count]) for of in (band_meanings, band_numbers))
    if {colour.name for colour in RGB} <= set(meanings):
        return [meanings.index(colour.name) for colour in RGB]
    if set(RGB) <= set(image.band_colours[:count]):
        return [image.band_colours.index(colour) for colour in RGB]
    # Only Sentinel-2 and Landsat 8 and 9 go past band 8 or can lack band 1; their red is band 4.
    modern = "b1" not in numbers or bool({"b8a", "b9", "b10", "b11"} & set(numbers))
    if modern and {"b4", "b3", "b2"} <= set(numbers):
        return [numbers.index(band) for band in ("b4", "b3", "b2")]
    if count <= 3:
        return [min(band, count - 1) for band in range(3)]
    if count <= 10:  # sensors list their bands from blue upwards
        return [2, 1, 0]
    if count <= 16:  # and these begin with an aerosol band
        return [3, 2, 1]
    return [count // 2, count // 4, count // 8]  # neighbours in a spectrometer look alike


def align(image: Image, names: Names, metres: float | None, owner: str, extras: int = 0) -> Image:
    """The image with its bands in the order of `names`, read at that ground resolution.

    The last `extras` of the names are those of extra layers.
    """
    image = image.with_bands(len(names))
    own, count = image.band_names, image.own_bands
    if image.source.bands and "bands" not in image.source.recalled and len(own) == len(names):
        # Bands that the user chose are in the order that they mean.
        later = order_for(own[count:], names[count:])
        places = None if later is None else [*range(count), *(count + at for at in later)]
    elif extras > image.extras and None in find_bands(own, names):
        places = None
    else:
        places = order_for(own, names)
    if places is None:
        raise _other_bands(image, names, owner, extras)
    working = image.grid.upright.at_resolution(metres)
    if working.width > MAX_ENLARGEMENT * image.grid.width:
        raise InputError(
            f"The pixels of '{image.name}' are over {MAX_ENLARGEMENT} times as large as those of "
            f"{owner} ({metres:.3g} m). Give finer imagery, or add it as a new domain."
        )
    return replace(image, order=tuple(image.order[at] for at in places), working=working)


def _other_bands(image: Image, names: Names, owner: str, extras: int) -> InputError:
    own = image.band_names
    cause = f"The bands of '{image.name}' are not those of {owner}"
    if len(own) != len(names):
        cause = f"'{image.name}' has {len(own)} band(s), but {owner} has {len(names)}"
    if any([*own, *names]):
        cause += f": {numbered(own)}, against {numbered(names)}"
    advice = "Give imagery with the same bands (stacked, if each is a file)"
    if extras > image.extras:
        advice = "Give its bands, and extra layers that cover it (--extra)"
    elif len(own) >= len(names):
        found = [str(at + 1) for at in find_bands(own, names) if at is not None]
        example = f", such as {' '.join(found)}" * (len(found) == len(names))
        advice = f"Say which of its bands stand for those, in order{example} (--bands)"
    return InputError(f"{cause}. {advice}, or add it as a new domain.")
