"""Choosing cells of the backbone's grid that are in doubt, typical, and unlike each other."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..data.grid import TILE, Box
from ..data.imagery import Patch
from ..data.tiles import to_tiles
from ..networks.backbone import GRID_SIDE
from .mapper import Mapper

CELL = TILE // GRID_SIDE
DOUBTFUL_SHARE = 0.3  # of all cells
MAX_CANDIDATES = 3000
MAX_LABELLED = 2000


class Doubts(NamedTuple):
    """Of a window's cells, in reading order."""

    features: Tensor
    scores: Tensor  # [cell, class]
    free: Tensor  # whether it has data, is wanted, and has no label
    labelled: Tensor


def doubts_in(
    mapper: Mapper,
    patches: Sequence[Patch],
    wanted: Sequence[NDArray[np.bool_]],
    labelled: Sequence[NDArray[np.bool_]],
) -> list[Doubts]:
    tiles = to_tiles(patches, mapper.domain.bands)
    scores, grids = (
        mapper.predictor(tiles).cpu().numpy(),
        mapper.features.extract(tiles.view).half().cpu(),
    )
    found = []
    for index, patch in enumerate(patches):
        usable, taken = _by_cell(np.stack([patch.valid & wanted[index], labelled[index]]))
        free = (usable > 0.5) & (taken == 0)
        found.append(Doubts(grids[index], _by_cell(scores[index]).T, free, taken > 0))
    return found


def choose_cells(doubts: Sequence[Doubts], count: int) -> Iterator[tuple[int, Box, int, int]]:
    """The window, box there, and two best classes of each chosen cell.

    Each choice is the doubtful cell that most raises how alike the doubtful cells are to the
    nearest one that is labelled or chosen.
    """
    features, scores, free, labelled = map(torch.cat, zip(*doubts, strict=True))
    best = scores.topk(2)
    cells = free.nonzero()[:, 0]
    cells = cells[(best.values[cells, 0] - best.values[cells, 1]).argsort(stable=True)]
    cells = _thinned(cells[: max(10 * count, int(DOUBTFUL_SHARE * len(cells)))], MAX_CANDIDATES)
    known = _thinned(labelled.nonzero()[:, 0], MAX_LABELLED)
    points = features[torch.cat([cells, known])].float()
    points = functional.normalize(points - points.mean(0), dim=1)
    alike = points @ points[: len(cells)].T
    covered = torch.cat([alike[len(cells) :], torch.zeros(1, len(cells))]).amax(0)
    alike, open_ = alike[: len(cells)], torch.ones(len(cells), dtype=torch.bool)
    windows, rows, columns = torch.unravel_index(cells, (len(doubts), GRID_SIDE, GRID_SIDE))
    for _ in range(count):
        if not open_.any():
            return
        gains = (alike - covered).clamp_(min=0).sum(1)
        at = int(torch.where(open_, gains, -1).argmax())
        covered = torch.maximum(covered, alike[at])
        far = torch.maximum((rows - rows[at]).abs(), (columns - columns[at]).abs()) > 1
        open_ &= far | (windows != windows[at])
        top, left = CELL * int(rows[at]), CELL * int(columns[at])
        first, second = best.indices[cells[at]].tolist()
        yield int(windows[at]), Box(top, left, top + CELL, left + CELL), first, second


def _by_cell(planes: NDArray[Any]) -> Tensor:
    """[plane, cell]: the mean of each cell, where the planes may end before the tile does."""
    whole = functional.pad(
        torch.from_numpy(planes).float(), [0, TILE - planes.shape[2], 0, TILE - planes.shape[1]]
    )
    return functional.avg_pool2d(whole, CELL).flatten(1)


def _thinned(cells: Tensor, limit: int) -> Tensor:
    return cells[:: 1 + len(cells) // limit]
