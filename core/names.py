"""Comparing and ordering names. Standard library only: the plugin imports this."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

BACKGROUND = "background"  # the class of all that is not labelled in a fully checked area

# By the beginnings of words.
KINDS_OF_COVER = {
    "water": "water|hydro|river|lake|sea$|ocean",
    "forest": "forest|tree|wood",
    "grass": "grass|herb|meadow|pasture",
    "vegetation": "vegetation",
    "shrub": "sc?hrub|scrub|bush",
    "crops": "crop|farm|agri|cultiv|arable",
    "built": "built|build|urban|develop|village|settle|artificial|roof",
    "road": "road|street|highway",
    "paved": "pave|imperv",
    "bare": "bare|barren|soil|sand|sediment|ground|clear",
    "wetland": "wetland|marsh|swamp",
    "snow": "snow|ice$|cloud",
}


def name_key(name: str) -> str:
    """Names that have the same key are the same name."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def natural_key(name: str) -> str:
    """Sorts numbers by their size: B2, B8, B8A, B10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name_key(name))


def kind_of_cover(name: str) -> str | None:
    words = re.findall(r"[^\W_]+", name_key(name))
    kinds = (k for k, start in KINDS_OF_COVER.items() if any(re.match(start, w) for w in words))
    return next(kinds, None)


def first_of(names: Sequence[str]) -> str:
    """For a message about several things."""
    return f"'{names[0]}'" + (f" and {len(names) - 1} more" if names[1:] else "")
