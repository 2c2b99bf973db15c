"""How the plugin feels in the QGIS desktop: its start, its stalls, and its live preview."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import PIL.Image
from affine import Affine

from desktop import run_in_qgis
from landscapes import write_raster

from .measure import Figure, detail

TILES_ACROSS, CORNER = 8, (700_000, 3_960_000)


def desktop(data: Path, scratch: Path) -> Iterator[Figure]:
    """On real tiles laid side by side as one raster of 2,048 pixels."""
    tiles = data / "landcover" / "2-whdld" / "test"
    for kind in ("images", "masks"):
        pieces = np.array(
            [PIL.Image.open(path) for path in sorted((tiles / kind).iterdir())[: TILES_ACROSS**2]]
        )
        rows = np.hstack(
            list(np.hstack(list(pieces.reshape(TILES_ACROSS, TILES_ACROSS, *pieces.shape[1:]))))
        )
        grid = Affine(2, 0, CORNER[0], 0, -2, CORNER[1])
        write_raster(
            scratch / f"{kind}.tif", np.atleast_3d(rows).transpose(2, 0, 1), transform=grid
        )
    run_in_qgis(scratch, Path(__file__).with_name("desktop_driver.py"), {})
    if not (scratch / "times.json").exists():
        raise RuntimeError((scratch / "qgis.log").read_text())
    times = json.loads((scratch / "times.json").read_text())

    edits, stalls = times["edits"], times["stalls"]
    detail(f"first preview {times['first']:.1f} s; after an edit, median {median(edits):.2f} s")
    yield Figure("From a label edit to the redrawn preview, slowest, s", max(edits), at_most=1)
    detail(", ".join(f"{job} {stall:.0f}" for job, stall in stalls.items()))
    yield Figure(
        "Longest stall of QGIS's main thread in a job, ms", max(stalls.values()), at_most=100
    )
    yield Figure("The plugin's share of QGIS's start, ms", times["start"], at_most=100)
