"""Time and memory as the input grows: many bands and pixels, polygons, and domains."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import pandas
import rasterio
import rasterio.transform
import shapely
from osgeo import gdal

from landlore import Model
from landlore.data.grid import Box
from landscapes import AERIAL, CRS, Cover, Landscape, generate

from .measure import Figure, Run, detail, landlore

BANDS, PIECE, METRES = 13, 512, 10
SENTINEL_SIDE, A_TENTH = 10_980, 3472
SPACING = 13  # pixels between many small polygons


def _repeated(piece: Landscape, side: int, path: Path) -> Path:
    """Noise makes every piece different, so that the feature cache cannot help."""
    rng, (count, dtype) = np.random.default_rng(0), (len(piece.values), piece.values.dtype)
    profile = {"count": count, "dtype": dtype, "crs": CRS, "transform": piece.transform}
    with (
        rasterio.Env(GDAL_CACHEMAX=2**26),
        rasterio.open(path, "w", height=side, width=side, tiled=True, **profile) as target,
    ):
        for box in Box(0, 0, side, side).cells(PIECE):
            noisy = piece.values[:, *map(slice, box.shape)] + rng.integers(
                9, size=box.shape, dtype=dtype
            )
            target.write(noisy, window=box.window)
    return path


def _add(model: Path, name: str, image: Path, labels: geopandas.GeoDataFrame) -> Run:
    labels.to_file(file := model.with_name(f"{name}.gpkg"))
    return landlore("add", model, "--domain", name, "--image", image, "--labels", file)


def large(data: Path, scratch: Path) -> Iterator[Figure]:
    rng, model = np.random.default_rng(0), scratch / "model"
    covers = {name: Cover(rng.uniform(500, 3000, BANDS).tolist(), 150, 1) for name in AERIAL}
    piece = generate(covers, "uint16", (PIECE, PIECE), METRES, parcel=120)
    images = [_repeated(piece, side, scratch / f"{side}.tif") for side in (SENTINEL_SIDE, A_TENTH)]
    patches, step = piece.labels(), PIECE * METRES
    shifted = [patches.set_geometry(patches.translate(i * step, -i * step)) for i in range(14)]
    learnt = _add(model, "large", images[0], pandas.concat(shifted))
    whole, tenth = (
        landlore("predict", model, "--image", image, "--output", scratch / "maps")
        for image in images
    )
    what = f"{SENTINEL_SIDE:,} x {SENTINEL_SIDE:,} x {BANDS} bands"
    detail(f"{what}: learnt in {learnt.seconds:.1f} s, mapped in {whole.seconds:.1f} s")
    yield Figure(f"Peak memory learning from {what}, GB", learnt.peak_gb, at_most=2)
    yield Figure(f"Peak memory mapping {what}, GB", whole.peak_gb, at_most=2)
    more = 100 * (whole.peak_gb / tenth.peak_gb - 1)
    yield Figure("The same, over that at a tenth of the pixels, %", more, -20, 20)


def polygons(data: Path, scratch: Path) -> Iterator[Figure]:
    piece, runs = generate(AERIAL, "uint8", (PIECE, PIECE), parcel=90), []
    for across in (100, 317):
        rows, columns = np.indices((across, across)).reshape(2, -1) * SPACING + 2
        west, north = rasterio.transform.xy(piece.transform, rows, columns, offset="ul")
        names = np.take(piece.names, piece.truth[rows % PIECE, columns % PIECE])
        shapes = shapely.box(west - 1, north - 2, west + 2, north + 1)
        image = _repeated(piece, across * SPACING, scratch / f"{across}.tif")
        labels = geopandas.GeoDataFrame({"cover": names}, geometry=shapes, crs=CRS)
        runs.append(run := _add(scratch / f"{across}", f"{across}", image, labels))
        detail(f"{len(labels):,} polygons: {run.seconds:.1f} s, {run.peak_gb:.2f} GB")
    yield Figure(
        "Ten times the polygons, times the time", runs[1].seconds / runs[0].seconds, at_most=10
    )

    lands = [
        generate(AERIAL, "uint8", corner=(650_000 + n, 3_990_000 - n)) for n in (0, 99_744, 256)
    ]
    files = [land.write(scratch / f"piece {n}.tif", nodata=0) for n, land in enumerate(lands)]
    gdal.UseExceptions()
    times = []
    for other in (1, 2):
        gdal.BuildVRT(scratch / f"{other}.vrt", [files[0], files[other]]).FlushCache()
        two = pandas.concat([lands[0].labels()[:1], lands[other].labels()[1:2]])
        times.append(
            _add(scratch / f"sparse {other}", "two", scratch / f"{other}.vrt", two).seconds
        )
    detail(f"two polygons: {times[0]:.1f} s on 100,000 pixels a side, {times[1]:.1f} s on 512")
    yield Figure(
        "Two polygons on a huge sparse mosaic, times the time", times[0] / times[1], at_most=1.25
    )


def domains(data: Path, scratch: Path) -> Iterator[Figure]:
    """All share their bands and classes, so that each may borrow and be mistaken for another."""
    warnings.simplefilter("ignore")
    model, runs = Model(scratch / "model"), {}
    for number in range(1, 51):
        tint = np.random.default_rng(number).uniform(-25, 25, 3)
        covers = {name: own._replace(bands=list(own.bands + tint)) for name, own in AERIAL.items()}
        timed, corner = number in (2, 20, 50), (600_000 + 2000 * number, 3_960_000)
        side, parcel = (PIECE, 45) if timed else (PIECE // 2, 30)
        land = generate(covers, "uint8", (side, side), corner=corner, parcel=parcel, seed=number)
        image = land.write(scratch / f"{number}.tif")
        if timed:
            runs[number] = run = _add(model.path, f"{number}", image, land.labels(5))
            detail(f"domain {number}: {run.seconds:.1f} s, {run.peak_gb:.2f} GB")
        else:
            land.labels(5).to_file(scratch / f"{number}.gpkg")
            model.add(f"{number}", image, scratch / f"{number}.gpkg")
    yield Figure(
        "Adding the 20th domain against the 2nd", runs[20].seconds / runs[2].seconds, at_most=1.5
    )
    yield Figure(
        "Adding the 50th domain against the 2nd", runs[50].seconds / runs[2].seconds, at_most=25
    )
