"""Running the windows of many blocks through one pipeline, each of them once."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..data.grid import Box
from ..data.imagery import Image, Patch
from ..data.tiles import to_tiles
from ..manifest import Domain
from ..networks.features import Features
from ..parallel import batches
from ..progress import Reporter
from ..strategies.base import Predictor
from .blending import Piece, blend
from .blocks import BLOCK_BYTES, Block, Mapped

PLANES_AT_ONCE = 64  # the classes or bands of the windows that one thread takes in a row
MAX_RUN = 8  # neighbours share a file's blocks, and each thread decodes its own
GPU_PLANES = 16 * PLANES_AT_ONCE


@dataclass(frozen=True)
class Mapper:
    domain: Domain
    predictor: Predictor
    features: Features

    def score(self, patches: Sequence[Patch]) -> list[Tensor | None]:
        """[class, row, column] for each patch that has data."""
        scored: list[Tensor | None] = [None] * len(patches)
        filled = [index for index, patch in enumerate(patches) if patch.valid.any()]
        size = min(self.features.device.batch, max(1, GPU_PLANES // self._planes))
        for batch in batches(filled, size):
            # Always a full batch: kernels, and so the last bits, depend on its size.
            tiles = to_tiles([patches[at] for at in np.resize(batch, size)], self.domain.bands)
            for index, scores in zip(batch, self.predictor(tiles), strict=False):
                scored[index] = scores[:, *map(slice, patches[index].valid.shape)]
        return scored

    def map_blocks(
        self, blocks: Sequence[Block], reporter: Reporter, stage: str, until: float
    ) -> Generator[Mapped, None, None]:
        """Each block's map, in turn. Later windows are computed meanwhile."""
        device, classes = self.features.device, len(self.domain.classes)
        windows, heirs = _plan(blocks, classes)
        carried: dict[tuple[int, Box], Piece | None] = {}

        def pieces_of(jobs: Sequence[tuple[Image, Box]]) -> Iterator[Piece | None]:
            patches = [image.read(window) for image, window in jobs]
            for (_, window), patch, scores in zip(jobs, patches, self.score(patches), strict=True):
                valid = torch.from_numpy(patch.valid).to(device.kind)
                yield None if scores is None else Piece.of(window, scores, valid)

        def pieces(index: int) -> Iterator[Piece | None]:
            for window in blocks[index].windows:
                if (index, window) in carried:
                    yield carried.pop((index, window))
                    continue
                piece = next(computed)
                for heir in heirs.get((index, window), ()):
                    carried[heir, window] = piece and piece.cut(blocks[heir].working_box).copy()
                yield piece

        even = len(windows) // (8 * self.features.workers)
        run = max(device.batch, min(MAX_RUN, PLANES_AT_ONCE // self._planes, even))
        with closing(self.features.map(pieces_of, windows, run)) as running:
            computed = reporter.track(running, len(windows), stage, until)
            for index, block in enumerate(blocks):
                yield blend(block, pieces(index), classes, device.kind)

    @property
    def _planes(self) -> int:
        return max(len(self.domain.classes), len(self.domain.bands.names))


def _plan(
    blocks: Sequence[Block], classes: int
) -> tuple[list[tuple[Image, Box]], dict[tuple[int, Box], list[int]]]:
    """The windows to compute, and for a block's window the later blocks that take a strip of it.

    A window is computed again only where the strips would take too much memory.
    """
    windows, heirs = [], defaultdict(list)
    owners: dict[tuple[int, Box], int] = {}
    waiting = np.zeros(len(blocks))  # bytes of strips, while each block is blended
    for index, block in enumerate(blocks):
        for window in block.windows:
            owner = owners.setdefault((id(block.image), window), index)
            size = 4 * (classes + 1) * window.clip(block.working_box).area if owner < index else 0
            if size and waiting[owner:index].max() + size <= BLOCK_BYTES:
                waiting[owner:index] += size
                heirs[owner, window].append(index)
            else:
                owners[id(block.image), window] = index
                windows.append((block.image, window))
    return windows, heirs
