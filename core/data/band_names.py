"""Telling which band is which by their names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..names import name_key

Names = Sequence[str | None]

MEANING = (
    r"\b(coastal|blue|green|red(?! ?edge)|edge\d|nir2?|vapour|cirrus|swir\d|thermal2?|[vh]{2})\b"
)


class _Name(NamedTuple):
    text: str
    number: str  # "b2" for B02
    meaning: str

    @classmethod
    def of(cls, name: str | None) -> "_Name":
        text = name_key(name or "")
        words = text.replace("_", " ")
        number, meaning = re.search(r"\bb0?(\d\d?a?)\b", words), re.search(MEANING, words)
        return cls(text, f"b{number[1]}" if number else "", meaning[0] if meaning else "")

    def same_as(self, other: "_Name") -> bool | None:
        """None if their names cannot tell. A meaning counts first: sensors number differently."""
        if self.text and self.text == other.text:
            return True
        pairs = ((self.meaning, other.meaning), (self.number, other.number))
        return next((own == theirs for own, theirs in pairs if own and theirs), None)


def band_numbers(names: Names) -> list[str]:
    return [_Name.of(name).number for name in names]


def band_meanings(names: Names) -> list[str]:
    return [_Name.of(name).meaning for name in names]


def find_bands(own: Names, wanted: Names) -> list[int | None]:
    """Where each wanted band lies among `own`, if its name leaves no doubt."""
    parsed, found = list(map(_Name.of, own)), []
    for name in map(_Name.of, wanted):
        exact = [at for at, other in enumerate(parsed) if name.text and name.text == other.text]
        matches = exact or [at for at, other in enumerate(parsed) if name.same_as(other)]
        found.append(matches[0] if len(matches) == 1 else None)
    return [at if found.count(at) == 1 else None for at in found]


def order_for(own: Names, wanted: Names) -> list[int] | None:
    """By name, or as they are where no name speaks against that; otherwise None."""
    if len(own) != len(wanted):
        return None
    places = find_bands(own, wanted)
    found = [at for at in places if at is not None]
    if len(found) == len(wanted):
        return found
    moved = any(at not in (None, index) for index, at in enumerate(places))
    pairs = zip(map(_Name.of, own), map(_Name.of, wanted), strict=True)
    return None if moved or any(a.same_as(b) is False for a, b in pairs) else list(range(len(own)))


def chosen_bands(choice: Sequence[str], names: Names, image: str) -> list[int]:
    numbers = {str(index + 1): index for index in range(len(names))}
    chosen = []
    for word in choice:
        index = numbers.get(word, find_bands(names, [word])[0])
        if index is None:
            raise InputError(
                f"'{image}' has no band '{word}'. Choose among {numbered(names)} (--bands)."
            )
        chosen.append(index)
    return chosen


def numbered(names: Names) -> str:
    if not any(names):
        return f"1 to {len(names)}, unnamed"
    return ", ".join(f"{index} {name or 'unnamed'}" for index, name in enumerate(names, 1))
