"""Comparing and ordering names. Standard library only: the plugin imports this."""

import re
import unicodedata


def name_key(name: str) -> str:
    """Names that have the same key are the same name."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def natural_key(name: str) -> str:
    """Sorts numbers by their size: B2, B8, B8A, B10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name_key(name))
