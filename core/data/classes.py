"""Classes: from the values in labels to names, codes and indexes."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..manifest import Class
from ..names import name_key
from ..requests import ClassNames

MAX_CLASSES = 500
NO_VALUE = np.iinfo(np.int32).min  # among label values
CONTESTED = NO_VALUE + 1  # drawn, but of no one class
UNLABELLED = -1  # among class indexes
COLOUR_TOLERANCE = 16  # in each band, for masks that were compressed

Colours = tuple[tuple[int, ...], ...]


def whole_number(text: str) -> int | None:
    """7 for "7", "07" and "7.0"; None for anything that is no 32-bit whole number."""
    try:
        number = float(text)
    except ValueError:
        return None
    return int(number) if number.is_integer() and abs(number) < -CONTESTED else None


def value_key(value: object) -> str:
    """Label values that have the same key are the same value."""
    number = whole_number(str(value))
    return name_key(str(value)) if number is None else str(number)


def read_class_names(given: ClassNames | None) -> dict[str, str] | None:
    """The `--classes` table, by the keys of its values."""
    if given is None:
        return None
    table, where = given, "The class names"
    if isinstance(given, str | os.PathLike):
        where = f"The class names in '{os.fspath(given)}'"
        try:
            table = json.loads(Path(given).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f'{where} cannot be read: {error}. Give a JSON file such as {{"1": "water"}}.'
            ) from error
    if not isinstance(table, Mapping) or not all(
        isinstance(name, str) and name.strip() for name in table.values()
    ):
        raise InputError(f'{where} must map each label value to a name, as in {{"1": "water"}}.')
    return {value_key(value): name.strip() for value, name in table.items()}


def listed_colours(table: Mapping[str, str] | None) -> Colours:
    """The table's values, if they are all colours such as #0000ff."""
    if table and all(re.fullmatch("#[0-9a-f]{6}", value) for value in table):
        return tuple(tuple(bytes.fromhex(value[1:])) for value in table)
    return ()


def colour_numbers(pixels: NDArray[np.float64], colours: Colours) -> NDArray[np.int32]:
    """For [RGB, y, x], the number of the nearest colour, from 1; NO_VALUE if none is near."""
    numbers = np.full(pixels.shape[1:], NO_VALUE, dtype=np.int32)
    nearest = np.full(numbers.shape, float(COLOUR_TOLERANCE))
    for number, colour in enumerate(colours, 1):
        distance = np.abs(pixels - np.reshape(colour, (3, 1, 1))).max(0)
        numbers[distance < nearest] = number
        nearest = np.fmin(nearest, distance)
    return numbers


def make_classes(names: Mapping[int, str]) -> list[Class]:
    """Classes in the order of their values. Values that share a name are one class."""
    classes: dict[str, Class] = {}
    for value, name in sorted(names.items()):
        classes.setdefault(name_key(name), Class(name=name, values=[])).values.append(value)
    return list(classes.values())


def match_classes(
    values: Iterable[int], names: Mapping[int, str] | None, numbered: bool, classes: Sequence[Class]
) -> dict[int, int]:
    """From label values to indexes of `classes`: by name, or by value if they have no names."""
    by_name = {name_key(name): i for i, known in enumerate(classes) for name in known.former}
    by_name |= {name_key(known.name): index for index, known in enumerate(classes)}
    by_value = {value: index for index, known in enumerate(classes) for value in known.values}
    matched = {}
    for value in values:
        index = by_name.get(name_key(str(value) if names is None else names[value]))
        if index is None and names is None:
            index = by_value.get(value)
        # A class that was learnt without a name is called after its value.
        if index is None and numbered:
            index = by_name.get(str(value))
        if index is not None:
            matched[value] = index
    return matched


def extend_classes(known: Sequence[Class], new: Iterable[Class]) -> list[Class]:
    """`known`, then the new classes; each keeps its code unless that is taken."""
    classes = list(known)
    for added in new:
        taken = {value for other in classes for value in other.values}
        values = [value for value in added.values if value not in taken] or [max(taken) + 1]
        classes.append(Class(name=added.name, values=values))
    return classes


def to_indexes(values: NDArray[np.int32], lookup: Mapping[int, int]) -> NDArray[np.int16]:
    """Class indexes in place of label values; UNLABELLED for values not in `lookup`."""
    table = np.array(sorted({NO_VALUE: UNLABELLED, **lookup}.items()))
    rows = np.searchsorted(table[:, 0], values, side="right") - 1
    return np.where(table[rows, 0] == values, table[rows, 1], UNLABELLED).astype(np.int16)


def check_class_count(count: int, where: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{where} has over {MAX_CLASSES} different values, which is the limit on classes. "
            "Check that it holds classes rather than identifiers or measurements."
        )
