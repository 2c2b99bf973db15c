"""Training images that a model keeps for replay. An export leaves them out."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ...data.lesson import WITH_LABELS, Lesson
from ...manifest import KEPT_IMAGES, Contribution, Domain
from ...progress import Reporter
from ...store import Tensors
from ..base import State

Kept = tuple[Tensors, NDArray[np.bool_]]  # an example, and its pixels that are now held out

PART_BYTES = 128 * 2**20


def _name(kind: str, number: int, contribution: Contribution) -> str:
    return f"{KEPT_IMAGES} {kind} {number}/{contribution.id}"


def pack_kept(
    kind: str, contribution: Contribution, size: int, read: Callable[[int], Tensors]
) -> dict[str, Tensors]:
    """`size` examples, each of named arrays, stacked into parts of a bounded size."""
    if not size:
        return {}
    first = read(0)
    each = max(1, PART_BYTES // sum(values.nbytes for values in first.values()))
    parts = {}
    for number, start in enumerate(range(0, size, each)):
        examples = [read(index) for index in range(start, min(size, start + each))]
        stacked = {key: np.stack([example[key] for example in examples]) for key in first}
        parts[_name(kind, number, contribution)] = stacked
    return parts


def earlier_kept(
    kind: str, state: State, lesson: Lesson, reporter: Reporter
) -> Iterator[tuple[Domain, Contribution, Iterator[Kept]]]:
    for domain in lesson.model.domains:
        for part in (part for part in domain.contributions if part is not lesson.contribution):
            if _name(WITH_LABELS, 0, part) in state:
                held = lesson.held_since(part, kind)
                examples = reporter.each(_unpack(kind, part, state), "Recalling earlier images")
                yield domain, part, zip(examples, held, strict=True)
            else:
                reporter.warn(
                    f"The training images of '{domain.name}' stayed behind in an export, so they "
                    "cannot be replayed, and it will be forgotten more."
                )


def _unpack(kind: str, contribution: Contribution, state: State) -> Iterator[Tensors]:
    for number in count():
        if (part := state.get(_name(kind, number, contribution))) is None:
            return
        yield from (dict(zip(part, row, strict=True)) for row in zip(*part.values(), strict=True))
