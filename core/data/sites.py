"""Where kept training images lie, so that replay can leave out ground that is held out later."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from ..store import Tensors
from .grid import Grid
from .ground import Ground


class Site(NamedTuple):
    worlds: Sequence[str]  # each that its pixels may be known in
    grid: Grid

    def on(self, grounds: Sequence[Ground]) -> NDArray[np.bool_]:
        """[y, x]: which of its pixels lie on any of the grounds."""
        pixels = np.ones(self.grid.box.shape, dtype=bool)
        covered = ~pixels
        for ground in grounds:
            for world in self.worlds:
                covered |= ground.covers(world, self.grid, pixels).reshape(pixels.shape)
        return covered


def pack_sites(sites: Mapping[str, Sequence[Site]]) -> Tensors:
    rows = {
        kind: [[worlds, grid.transform[:6], grid.box.shape] for worlds, grid in own]
        for kind, own in sites.items()
    }
    return {kind: np.frombuffer(json.dumps(own).encode(), np.uint8) for kind, own in rows.items()}


def unpack_sites(tensors: Tensors, kind: str) -> list[Site]:
    rows = json.loads(tensors[kind].tobytes())
    return [Site(worlds, Grid(None, Affine(*six), *shape)) for worlds, six, shape in rows]
