"""Default colours of classes: the expected one for common names, else a distinct one.

Standard library only: the plugin imports this.
"""

from __future__ import annotations

import colorsys
import itertools
import re
from collections.abc import Iterable, Iterator

from .names import BACKGROUND, kind_of_cover, name_key

# The colours that names of each kind of cover take in turn. The first ones stay apart under
# all three kinds of colour blindness.
CUSTOMARY = {
    "water": ("#3275b6", "#6db6e8", "#16477a"),
    "forest": ("#0c6839", "#0e4a27", "#3f8f5a"),
    "grass": ("#b2dd6f", "#d3e8a0"),
    "vegetation": ("#58a259", "#8ccb7f"),
    "shrub": ("#7ca03b",),
    "crops": ("#ebbf3e", "#d9a92b"),
    "built": ("#bb2e0f", "#8f2622", "#ee8a7c"),
    "road": ("#4f4e4e",),
    "paved": ("#b1b4a7",),
    "bare": ("#cdb58d", "#a17c50", "#e8d8b8"),
    "wetland": ("#2eb3bb",),
    "snow": ("#edf2f6", "#c9d6e0"),
}
# Mostly Okabe and Ito's colour-blind-safe set, with the water and forest hues last.
DISTINCT = ("#e69f00", "#cc79a7", "#7a52a3", "#f0e442", "#d55e00", "#56b4e9", "#009e73", "#0072b2")
# For charts: those of Okabe and Ito's hues that show on both light and dark backgrounds.
LINES = ("#1f83c3", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c8c8c")
RIGHT, WRONG = LINES[0], LINES[3]
GOLDEN_RATIO = 0.618034


def assign_colours(known: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    """`known`, with a colour for each new name that no other of `names` has."""
    keys = [name_key(name) for name in names]
    colours = dict(known)
    taken = {colours[key] for key in keys if key in colours}
    for key in keys:
        if key not in colours:
            colours[key] = next(colour for colour in _candidates(key) if colour not in taken)
            taken.add(colours[key])
    return colours


def _candidates(key: str) -> Iterator[str]:
    if re.fullmatch("#[0-9a-f]{6}", key):  # a class of a colour mask
        yield key
    if key == BACKGROUND:
        yield "#d9d9d9"
    yield from CUSTOMARY.get(kind_of_cover(key) or "", ())
    yield from DISTINCT
    for turn in itertools.count():
        rgb = colorsys.hls_to_rgb(turn * GOLDEN_RATIO % 1, 0.35 + 0.15 * (turn % 3), 0.6)
        yield "#" + bytes(round(255 * part) for part in rgb).hex()
