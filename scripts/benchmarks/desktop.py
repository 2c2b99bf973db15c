"""How the plugin feels in the QGIS desktop: its start, its stalls, and its live preview."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from desktop import run_in_qgis

from .inputs import patchwork
from .measure import Figure, detail


def desktop(data: Path, scratch: Path) -> Iterator[Figure]:
    """On real tiles laid side by side as one raster of 2,048 pixels."""
    patchwork(data, scratch, 2048)
    times = times_in_qgis(scratch, "desktop_driver.py")

    edits, stalls = times["edits"], times["stalls"]
    detail(f"first preview {times['first']:.1f} s; after an edit, median {median(edits):.2f} s")
    yield Figure("From a label edit to the redrawn preview, slowest, s", max(edits), at_most=1)
    detail(", ".join(f"{job} {stall:.0f}" for job, stall in stalls.items()))
    yield Figure(
        "Longest stall of QGIS's main thread in a job, ms", max(stalls.values()), at_most=100
    )
    yield Figure("The plugin's share of QGIS's start, ms", times["start"], at_most=100)


def times_in_qgis(folder: Path, driver: str, **plan: object) -> dict[str, Any]:
    run_in_qgis(folder, Path(__file__).with_name(driver), plan)
    if not (folder / "times.json").exists():
        raise RuntimeError((folder / "qgis.log").read_text())
    return json.loads((folder / "times.json").read_text())
