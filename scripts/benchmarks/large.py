"""Time and memory on one large generated raster with many bands."""

from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import pandas
import rasterio
from rasterio.windows import Window

from landscapes import AERIAL, CRS, Cover, generate

from .measure import Figure, detail, landlore

BANDS, PIECE, PIECES, METRES = 13, 512, 14, 10


def large(data: Path, scratch: Path) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    covers = {name: Cover(rng.uniform(500, 3000, BANDS).tolist(), 150, 1) for name in AERIAL}
    piece = generate(covers, "uint16", (PIECE, PIECE), METRES, parcel=120)
    image, labels, side = scratch / "large.tif", scratch / "large.gpkg", PIECE * PIECES
    profile = {"count": BANDS, "dtype": "uint16", "crs": CRS, "transform": piece.transform}
    with (
        rasterio.Env(GDAL_CACHEMAX=2**26),
        rasterio.open(image, "w", height=side, width=side, tiled=True, **profile) as target,
    ):
        for row, column in np.ndindex(PIECES, PIECES):
            # Noise makes every piece different, so that the feature cache cannot help.
            noisy = piece.values + rng.integers(0, 60, piece.values.shape, dtype="uint16")
            target.write(noisy, window=Window(column * PIECE, row * PIECE, PIECE, PIECE))
    patches, step = piece.labels(), PIECE * METRES
    shifted = [patches.set_geometry(patches.translate(i * step, -i * step)) for i in range(PIECES)]
    geopandas.GeoDataFrame(pandas.concat(shifted)).to_file(labels)

    model = scratch / "large.landlore"
    learnt = landlore("add", model, "--domain", "large", "--image", image, "--labels", labels)
    mapped = landlore("predict", model, "--image", image, "--output", scratch / "map.tif")
    what = f"{side:,} x {side:,} x {BANDS} bands"
    detail(f"{what}: learnt in {learnt.seconds:.1f} s, mapped in {mapped.seconds:.1f} s")
    yield Figure(f"Peak memory learning from {what}, GB", learnt.peak_gb, at_most=2)
    yield Figure(f"Peak memory mapping {what}, GB", mapped.peak_gb, at_most=2)
