"""Groups: the pieces of labelled ground that are held out, or put in a fold, only as a whole."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .grid import TILE
from .ground import NODE_SIDE, ROW, Nodes, among, block_of

BLOCK_SIDES = (TILE, 128, 64, 32)  # in pixels
WANTED_BLOCKS = 25


def group_nodes(nodes: Nodes, max_block_pixels: float, plots: bool = False) -> NDArray[np.intp]:
    """Number the group of each of the sorted nodes: a connected area, or a block of a large one.

    `plots` stay whole, unless there is only one.
    """
    area = _connected_areas(nodes)
    if plots and area.any():
        return area.astype(np.intp)
    limit = min(max_block_pixels, len(nodes) * NODE_SIDE**2 / WANTED_BLOCKS)
    side = next((s for s in BLOCK_SIDES if s * s <= limit), BLOCK_SIDES[-1]) // NODE_SIDE
    large = np.bincount(area)[area] > 2 * side * side
    block = np.unique(np.where(large, block_of(nodes, side), -1), return_inverse=True)[1]
    return np.unique(block * len(nodes) + area, return_inverse=True)[1]


def _connected_areas(nodes: Nodes) -> NDArray[np.int32]:
    starts, ends = [], []
    for step in (1, ROW - 1, ROW, ROW + 1):
        linked = np.flatnonzero(among(nodes + step, nodes))
        starts.append(linked.astype(np.int32))
        ends.append(np.searchsorted(nodes, nodes[linked] + step).astype(np.int32))
    edges = np.concatenate(starts), np.concatenate(ends)
    graph = coo_array((np.ones(len(edges[0]), dtype=bool), edges), shape=(len(nodes),) * 2)
    return connected_components(graph, directed=False)[1]
