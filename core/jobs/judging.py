"""Cutting rasters into scenes, and finding each scene's label among the domains that fit it."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..data.grid import Box
from ..data.imagery import Image
from ..data.scenes import Scene, box_around, side_on
from ..manifest import Bands, Contribution, Manifest
from ..parallel import batches
from ..progress import Reporter
from ..requests import DEFAULT_CHIP
from ..store import Tensors
from .fitting import Readings

if TYPE_CHECKING:
    from .labelling import Labeller, Verdict
    from .works import Executor

SCENES_AT_ONCE = 128


@dataclass
class _Describing:
    """For each group of scenes, the rows of those that have data, by their positions."""

    lens: Bands

    def __call__(
        self, runtime: "Labeller", items: Sequence[list[Scene]], reporter: Reporter, until: float
    ) -> Generator[Tensors, None, None]:
        scenes = [scene for group in items for scene in group]
        with closing(runtime.rows_of(scenes, Scene.read, self.lens)) as running:
            rows = reporter.track(running, len(scenes), "Labelling", until)
            for group in items:
                own = enumerate(islice(rows, len(group)))
                yield {str(at): row for at, row in own if row is not None}


def judge_scenes(
    runtime: "Labeller",
    scenes: Sequence[tuple[Readings, Box]],
    tasks: Sequence[Contribution] = (),
    until: float = 0.99,
    executor: "Executor | None" = None,
) -> list["Verdict | None"]:
    """The surest verdict on each scene among the domains that fit it; None if it has no data."""
    # Domains that share a lens see a scene alike, so they are asked together.
    asked: dict[tuple[str, ...], list[int]] = {}
    lenses = {domain.id: repr(domain.lens) for domain in runtime.manifest.domains}
    for index, (readings, _) in enumerate(scenes):
        for lens in dict.fromkeys(lenses[domain] for domain in readings):
            asked.setdefault(tuple(d for d in readings if lenses[d] == lens), []).append(index)
    verdicts: list[Verdict | None] = [None] * len(scenes)
    done, total = 0, sum(map(len, asked.values()))
    for domains, indexes in asked.items():
        first = next(domain for domain in runtime.manifest.domains if domain.id == domains[0])
        groups, work = list(batches(indexes, SCENES_AT_ONCE)), _Describing(first.lens)
        items = [[Scene(scenes[at][0][first.id], scenes[at][1]) for at in own] for own in groups]
        done += len(indexes)
        if executor:
            described = executor.run(domains, work, items, len, until * done / total)
        else:
            described = work(runtime, items, runtime.reporter, until * done / total)
        for group, rows in zip(groups, described, strict=True):
            filled = {group[int(at)]: row for at, row in rows.items()}
            own = [tasks[index] for index in filled] if tasks else None
            judged = runtime.judge(np.stack(list(filled.values())), domains, own) if filled else []
            for index, verdict in zip(filled, judged, strict=True):
                other = verdicts[index]
                if other is None or verdict.logit > other.logit:
                    verdicts[index] = verdict
    return verdicts


def cell_side(manifest: Manifest, image: Image, readings: Readings) -> int:
    """As much ground as a scene of the fitting domain that is nearest in resolution."""
    sides = {
        side_on(image, domain.chip or DEFAULT_CHIP, domain.resolution): domain
        for domain in manifest.domains
        if domain.id in readings
    }

    def mismatch(side: int) -> tuple[bool, float]:
        return sides[side].resolution is None, abs(
            np.log(side / (sides[side].chip or DEFAULT_CHIP))
        )

    return min(sides, key=mismatch)


def cells_of(image: Image, part: Box, side: int) -> list[tuple[Box, Box]]:
    """The raster's cells that touch a part, each with the full-sized box that it is judged by."""
    whole, found = image.grid.box, []
    for piece in part.cells(side):
        top, left = piece.top // side * side, piece.left // side * side
        cell = Box(top, left, top + side, left + side).clip(whole)
        found.append((cell, box_around(top + side / 2, left + side / 2, side, whole)))
    return found
