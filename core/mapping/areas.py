"""The ground that pixels cover, in any CRS."""

from functools import lru_cache

import numpy as np
import pyproj
from numpy.typing import NDArray

from ..data.grid import TILE, Grid, apply

EQUAL_AREA = "EPSG:6933"
ITS_WIDTH = 34_735_060.89  # all around the Earth, in metres
EVEN_OVER = 5000  # metres, within which pixels count as equally large


def areas_by_value(values: NDArray[np.integer], count: int, grid: Grid) -> NDArray[np.float64]:
    """The area of each value below `count`: in m², or without a CRS in the grid's own units."""
    if grid.resolution is None or grid.crs is None:
        return np.bincount(values.ravel(), minlength=count).astype(np.float64) * grid.pixel_area
    side = int(np.clip(EVEN_OVER / max(grid.resolution), 1, 4 * TILE))
    rows, columns = (np.r_[0:length:side, length] for length in values.shape)
    points = apply(grid.transform, *(axis.ravel() for axis in np.meshgrid(columns, rows)))
    x, y = np.reshape(_to_equal_area(grid.crs.to_wkt()).transform(*points), (2, len(rows), -1))
    # Half the cross product of each cell's diagonals.
    down, up = np.s_[1:, 1:], np.s_[:-1, 1:]
    across = [_wrapped(x[down] - x[:-1, :-1]), _wrapped(x[up] - x[1:, :-1])]
    cells = np.abs(across[0] * (y[up] - y[1:, :-1]) - across[1] * (y[down] - y[:-1, :-1])) / 2
    each = np.nan_to_num(cells, posinf=0) / np.outer(np.diff(rows), np.diff(columns))
    weights = each.repeat(np.diff(columns), 1).repeat(np.diff(rows), 0)
    return np.bincount(values.ravel(), weights.ravel(), count).astype(np.float64)


def _wrapped(eastings: NDArray[np.float64]) -> NDArray[np.float64]:
    return (eastings + ITS_WIDTH / 2) % ITS_WIDTH - ITS_WIDTH / 2


@lru_cache
def _to_equal_area(wkt: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(wkt, EQUAL_AREA, always_xy=True)
