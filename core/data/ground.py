"""Names for pieces of ground that do not depend on which image shows them.

Ground is cut into *nodes* of 4 x 4 pixels, on the lattice of the first image that shows it: its
*frame*. Other images, in any CRS, look their pixels up in that frame. An image without a CRS has
a frame of its own, which is recognised by its pixels. A node is one integer: frame, row, column.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyproj
from affine import Affine
from numpy.typing import NDArray

from ..store import Tensors
from .glance import PIXELS
from .grid import Grid, apply
from .imagery import Image

Nodes = NDArray[np.int64]

NODE_SIDE = 4
ROW = 2**24  # what the next row adds to a node
FRAME = ROW * ROW
ORIGIN = ROW // 2
WHOLE_IMAGE = ORIGIN  # as the side of a node
# An image joins a frame only if its pixels keep about their size there.
MAX_DISTORTION = 4


class Frame(NamedTuple):
    world: str
    to_nodes: Affine  # from the world's coordinates


def worlds_of(images: Sequence[Image], fingerprints: Sequence[str]) -> list[str]:
    """What each image's coordinates refer to: a CRS, or nothing but the image itself."""
    worlds, unknown = [], None
    for image, own in zip(images, fingerprints, strict=True):
        if image.grid.crs is not None:
            worlds.append(image.grid.crs.to_wkt())
        elif image.grid.placed:  # these share their ground, as they share their labels
            worlds.append(unknown := unknown or own)
        else:
            worlds.append(own)
    return worlds


def placement(frame: Frame, world: str, grid: Grid) -> Affine | None:
    """From the pixels of a small grid to the frame's lattice; None if it is not in the frame."""
    if frame.world == world:
        to_nodes = frame.to_nodes @ grid.transform
    else:
        projection = _projection(world, frame.world)
        if projection is None:
            return None
        corners = apply(grid.transform, [0, grid.width, 0], [0, 0, grid.height])
        x, y = projection.transform(corners[0], corners[1])
        if not np.isfinite([x, y]).all():
            return None
        across, down = (np.array([x, y])[:, 1:].T - [x[0], y[0]]) / [[grid.width], [grid.height]]
        to_nodes = frame.to_nodes @ Affine(across[0], down[0], x[0], across[1], down[1], y[0])
    return to_nodes if max(abs(to_nodes.c), abs(to_nodes.f)) < ORIGIN / 2 else None


@lru_cache
def _projection(source: str, target: str) -> pyproj.Transformer | None:
    if source.startswith(PIXELS) or target.startswith(PIXELS):
        return None
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:  # local CRSs, other planets
        return None


def nodes_under(frame: int, to_nodes: Affine, pixels: NDArray[np.bool_]) -> Nodes:
    """The node under each chosen pixel, in reading order."""
    rows, columns = np.nonzero(pixels)
    x, y = np.floor(apply(to_nodes, columns + 0.5, rows + 0.5)).astype(np.int64) + ORIGIN
    return frame * FRAME + y * ROW + x


def block_of(nodes: Nodes, side: int) -> Nodes:
    """The first node of the block of `side` x `side` nodes that each lies in."""
    return nodes - nodes % ROW % side - nodes // ROW % side * ROW


def with_neighbours(nodes: Nodes) -> Nodes:
    steps = [row * ROW + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
    return np.unique(np.add.outer(steps, nodes))


def among(nodes: Nodes, ordered: Nodes) -> NDArray[np.bool_]:
    """`np.isin` for a large second argument that is already sorted."""
    if not ordered.size:
        return np.zeros(nodes.shape, dtype=bool)
    return ordered.take(np.searchsorted(ordered, nodes), mode="clip") == nodes


@dataclass
class Ground:
    """A set of nodes, with the frames that they are numbered in."""

    frames: list[Frame] = field(default_factory=list)
    nodes: Nodes = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # sorted

    def locate(self, world: str, grid: Grid, node_side: float) -> tuple[int, Affine]:
        """A frame for a small grid, and its placement there; a new frame if none suits."""
        for index, to_nodes in self._placements(world, grid):
            distortion = abs(to_nodes.determinant) * node_side**2
            if world.startswith(PIXELS) or 1 / MAX_DISTORTION < distortion < MAX_DISTORTION:
                return index, to_nodes
        to_nodes = Affine.scale(1 / node_side)
        self.frames.append(Frame(world, to_nodes @ ~grid.transform))
        return len(self.frames) - 1, to_nodes

    def covers(self, world: str, grid: Grid, pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each chosen pixel, in reading order, whether it lies on this ground."""
        covered = np.zeros(np.count_nonzero(pixels), dtype=bool)
        for index, to_nodes in self._placements(world, grid):
            if self._near(index, to_nodes, grid):
                covered |= among(nodes_under(index, to_nodes, pixels), self.nodes)
        return covered

    def on_earth(self) -> "Ground":
        """The part that other imagery can show."""
        placed = [at for at, frame in enumerate(self.frames) if not frame.world.startswith(PIXELS)]
        return Ground(self.frames, self.nodes[np.isin(self.nodes // FRAME, placed)])

    def _near(self, frame: int, to_nodes: Affine, grid: Grid) -> bool:
        """A quick test that rules out most grids."""
        corners = apply(to_nodes, [0, grid.width] * 2, [0, 0, grid.height, grid.height])
        x, y = np.floor(corners).astype(np.int64) + ORIGIN
        first, last = np.searchsorted(self.nodes, frame * FRAME + ROW * np.r_[y.min(), y.max() + 1])
        columns = self.nodes[first:last] % ROW
        return bool(((x.min() <= columns) & (columns <= x.max())).any())

    def _placements(self, world: str, grid: Grid) -> list[tuple[int, Affine]]:
        placed = (
            (index, placement(frame, world, grid))
            for index, frame in enumerate(self.frames)
            if frame.world == world or not frame.world.startswith(PIXELS)
        )
        return [(index, to_nodes) for index, to_nodes in placed if to_nodes is not None]

    def to_tensors(self) -> Tensors:
        frames = json.dumps([[world, list(to_nodes)[:6]] for world, to_nodes in self.frames])
        steps = zlib.compress(np.diff(self.nodes, prepend=0).astype("<i8").tobytes())
        parts = {"frames": frames.encode(), "steps": steps}
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        frames = json.loads(tensors["frames"].tobytes())
        nodes = np.frombuffer(zlib.decompress(tensors["steps"].tobytes()), "<i8").cumsum()
        return cls([Frame(world, Affine(*six)) for world, six in frames], nodes)
