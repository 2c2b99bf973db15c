"""A domain's bands: measuring their scaling, and fitting other images to them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..manifest import Bands, Domain
from ..names import name_key
from ..parallel import ordered_map
from ..progress import Reporter
from .bandfile import RGB, sample_boxes
from .imagery import Image

STRETCH_PERCENTILES = (2, 98)
MAX_ENLARGEMENT = 32
# Values this many times larger or smaller than the domain's are in other units. A dark lake
# can be far from the domain too, so the narrower limit holds only if the data type differs.
OTHER_UNITS, OTHER_UNITS_AND_TYPE = 50, 8


def measure_bands(image: Image, pixels: NDArray[np.float32], rgb: Sequence[int] | None) -> Bands:
    """The scaling of a new domain, from its first image and a sample [band, pixel] of all."""
    count = len(image.order)
    if rgb is not None and (len(rgb) != 3 or not all(1 <= band <= count for band in rgb)):
        raise InputError(
            f"The true-colour bands {list(rgb)} do not fit '{image.name}'. Give three numbers "
            f"from 1 to {count}."
        )
    view = [band - 1 for band in rgb] if rgb else true_colour_bands(image)
    low, high = np.percentile(pixels[view], STRETCH_PERCENTILES, axis=1)
    photograph = image.dtype == "uint8" and (count == 3 or set(RGB) <= set(image.band_colours))
    if photograph and pixels.max() > 1:
        low, high = np.zeros(3), np.full(3, 255.0)
    constant = pixels.min(1) == pixels.max(1)
    return Bands(
        names=image.band_names,
        dtype=image.dtype,
        mean=pixels.mean(1, dtype=np.float64).tolist(),
        deviation=np.where(constant, 0, pixels.std(1, dtype=np.float64)).tolist(),
        magnitude=_magnitude(pixels),
        view=view,
        view_low=low.tolist(),
        view_high=np.where(high > low, high, low + 1).tolist(),
    )


def lens_for(bands: Bands, domains: Sequence[Domain]) -> Bands:
    """The lens of the first domain that has like bands in like units, or else their own."""
    for lens in (domain.lens for domain in domains):
        alike = (len(lens.names), lens.view, lens.dtype) == (
            len(bands.names),
            bands.view,
            bands.dtype,
        )
        low, high = sorted((lens.magnitude, bands.magnitude))
        if alike and high <= OTHER_UNITS_AND_TYPE * low:
            return lens
    return bands


def true_colour_bands(image: Image) -> list[int]:
    """Red, green and blue: by colour tags, by band names, or else by the number of bands."""
    names = [name_key(name or "") for name in image.band_names]
    count = len(names)
    by_name = [[i for i, n in enumerate(names) if c.name in re.findall("[a-z]+", n)] for c in RGB]
    if all(by_name):
        return [matches[0] for matches in by_name]
    if set(RGB) <= set(image.band_colours):
        return [image.band_colours.index(colour) for colour in RGB]
    numbered = [re.sub("^b0", "b", name) for name in names]
    # Only Sentinel-2 and Landsat 8 and 9 go past band 8 or can lack band 1; their red is band 4.
    modern = "b1" not in numbered or bool({"b8a", "b9", "b10", "b11"} & set(numbered))
    if modern and {"b4", "b3", "b2"} <= set(numbered):
        return [numbered.index(band) for band in ("b4", "b3", "b2")]
    if count <= 3:
        return [min(band, count - 1) for band in range(3)]
    if count <= 10:  # sensors list their bands from blue upwards
        return [2, 1, 0]
    if count <= 16:  # and these begin with an aerosol band
        return [3, 2, 1]
    return [count // 2, count // 4, count // 8]  # neighbours in a spectrometer look alike


def align(image: Image, names: Sequence[str | None], metres: float | None, owner: str) -> Image:
    """The image with its bands in the order of `names`, read at that ground resolution."""
    image = image.with_bands(len(names))
    if len(image.order) != len(names):
        raise InputError(
            f"'{image.name}' has {len(image.order)} band(s), but {owner} has {len(names)}. Give "
            "imagery with the same bands (stacked, if each is a file), or add it as a new domain."
        )
    own, wanted = ([name_key(n or "") for n in listed] for listed in (image.band_names, names))
    order = image.order
    if sorted(own) == sorted(wanted) and len(set(own)) == len(own):
        order = tuple(own.index(name) for name in wanted)
    elif any(
        a != b and a and own.count(a) == wanted.count(a) == 1
        for a, b in zip(own, wanted, strict=True)
    ):
        raise InputError(
            f"The bands of '{image.name}' ({_listed(image.band_names)}) are not those of {owner} "
            f"({_listed(names)}). Give imagery with the same bands, or add it as a new domain."
        )
    working = image.grid.at_resolution(metres)
    if working.width > MAX_ENLARGEMENT * image.grid.width:
        raise InputError(
            f"The pixels of '{image.name}' are over {MAX_ENLARGEMENT} times as large as those of "
            f"{owner} ({metres:.3g} m). Give finer imagery, or add it as a new domain."
        )
    return replace(image, order=order, working=working)


def check_units(images: Sequence[Image], bands: Bands, owner: str) -> None:
    """Refuse imagery whose values are on another scale: its map would be wrong throughout."""
    measured = [image for image in images if not image.dtype == bands.dtype == "uint8"]
    magnitudes = list(ordered_map(_sampled_magnitude, measured))
    # A tile of open water is dark among its fellows, so those of the domain's type count as one.
    alike = [m for i, m in zip(measured, magnitudes, strict=True) if i.dtype == bands.dtype]
    for image, magnitude in zip(measured, magnitudes, strict=True):
        own, limit = magnitude, OTHER_UNITS_AND_TYPE
        if image.dtype == bands.dtype:
            own, limit = max(alike), OTHER_UNITS
        if (
            magnitude
            and bands.magnitude
            and own == magnitude
            and not 1 / limit < own / bands.magnitude < limit
        ):
            raise InputError(
                f"The values of '{image.name}' reach about {own:.4g}, but those of {owner} reach "
                f"about {bands.magnitude:.4g}, so they are in other units, or a fill value is not "
                "declared as nodata. Correct the imagery, or add it as a new domain."
            )


def sampled_pixels(image: Image) -> NDArray[np.float32]:
    """[band, pixel] from all over the image; there may be none."""
    native = replace(image, working=image.grid)
    patches = [native.read(box) for box in sample_boxes(image.grid.box)]
    return np.concatenate([patch.values[:, patch.valid] for patch in patches], axis=1)


def _sampled_magnitude(image: Image) -> float:
    pixels = sampled_pixels(image)
    return _magnitude(pixels) if pixels.size else 0


def warn_of_resampling(images: Sequence[Image], metres: float | None, reporter: Reporter) -> None:
    resampled = [image for image in images if image.resampled]
    if resampled:
        others = f" and {len(resampled) - 1} more" if resampled[1:] else ""
        reporter.warn(
            f"'{resampled[0].name}'{others} will be resampled to the domain's {metres:.3g} m a "
            "pixel for classifying."
        )


def _listed(names: Sequence[str | None]) -> str:
    return ", ".join(name or "unnamed" for name in names)


def _magnitude(pixels: NDArray[np.float32]) -> float:
    return float(np.percentile(np.abs(pixels), STRETCH_PERCENTILES[1], axis=1).max())
