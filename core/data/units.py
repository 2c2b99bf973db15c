"""Refusing imagery whose values are on another scale than a domain's: its map would be wrong."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..manifest import Bands
from ..parallel import ordered_map
from .glance import Levels, levels
from .imagery import Image

# Values this many times larger or smaller than the domain's are in other units. A dark lake
# can be far from the domain too, so the narrower limit holds only if the data type differs.
OTHER_UNITS, OTHER_UNITS_AND_TYPE = 50, 8
USUAL_FACTORS = (10, 100, 255, 1000, 10_000, 65_535)
# Sentinel-2's offset, by the magnitudes that show whole numbers or reflectances.
OFFSETS = {(500, 30_000): 1000, (0.05, 3): 0.1}
OFFSET_TOLERANCE, OFFSET_BANDS, BRIGHTEST_FLOOR = 0.35, 0.6, 2.5
MANY_TILES, DARKEST_FELLOW = 10, 1000


def check_units(images: Sequence[Image], bands: Bands, owner: str) -> None:
    wanted = [image for image in images if not image.dtype == bands.dtype == "uint8"]
    pairs = zip(wanted, ordered_map(levels, wanted), strict=True)
    measured = [(image, own) for image, own in pairs if own and own.magnitude and bands.magnitude]
    _check_scale(measured, bands, owner)
    _check_offset([pair for pair in measured if pair[0].source.offset is None], bands, owner)


def _check_scale(measured: Sequence[tuple[Image, Levels]], bands: Bands, owner: str) -> None:
    # A tile of open water is dark among its fellows, so those of the domain's type count as one.
    alike = [own.magnitude for image, own in measured if image.dtype == bands.dtype]
    for image, (magnitude, _) in measured:
        limit = OTHER_UNITS if image.dtype == bands.dtype else OTHER_UNITS_AND_TYPE
        among = image.dtype == bands.dtype and len(alike) >= MANY_TILES
        fellow = among and 1 < max(alike) / magnitude < DARKEST_FELLOW
        ratio = bands.magnitude / magnitude
        if not (fellow or 1 / limit < ratio < limit):
            factors = [own**power for own in USUAL_FACTORS for power in (1, -1)]
            factor = min(factors, key=lambda own: abs(math.log(own / ratio)))
            raise InputError(
                f"The values of '{image.name}' reach about {magnitude:.4g}, but those of {owner} "
                f"reach about {bands.magnitude:.4g}, so they are in other units, or a fill value "
                f"is not declared as nodata. Rescale it, perhaps by {factor:g} (--scale), or add "
                "it as a new domain."
            )


def _check_offset(measured: Sequence[tuple[Image, Levels]], bands: Bands, owner: str) -> None:
    shifted = [(image, shift) for image, own in measured if (shift := _shift(own, bands))]
    if len(measured) >= MANY_TILES and 2 * len(shifted) < len(measured):
        # Among many small tiles, a few have nothing dark by chance.
        shifted = [pair for pair in shifted if len(pair[0].source.files) > 1]
    for image, shift in shifted:
        raise InputError(
            f"The darkest values of '{image.name}' lie about {abs(shift):,g} "
            f"{'above' if shift > 0 else 'below'} those of {owner}. The usual cause is the offset "
            "of 1,000 that Sentinel-2 has had since processing baseline 04.00, in January 2022. "
            f"Give it an offset of {image.files[0].offsets[0] - shift:g}, or of "
            f"{image.files[0].offsets[0]:g} if its values are right (--offset)."
        )


def _shift(own: Levels, bands: Bands) -> float:
    """The offset, if that is how far most bands' dark values lie from the domain's; else 0."""
    unit = next((u for (low, high), u in OFFSETS.items() if low < bands.magnitude < high), None)
    varies = np.flatnonzero(bands.deviation[: len(bands.dark)])
    if unit is None or len(varies) < 3 or len(own.dark) != len(bands.dark):
        return 0
    ours, theirs = np.take([own.dark, bands.dark], varies, 1) / unit
    floors = ours.min(), theirs.min()
    sign = float(np.sign(floors[0] - floors[1]))
    near = np.abs(np.r_[floors[0] - floors[1], ours - theirs] - sign) < OFFSET_TOLERANCE
    found = near[0] and near[1:].mean() >= OFFSET_BANDS and min(floors) < BRIGHTEST_FLOOR
    return sign * unit if found else 0
