"""The same jobs through the command line, Python, the dock and Processing."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from landlore import Model

from .desktop import times_in_qgis
from .inputs import patchwork, points_on
from .measure import Figure, detail, landlore

SIDES, POINTS, CHIP = (512, 2048), 60, 128


def interfaces(data: Path, scratch: Path) -> Iterator[Figure]:
    """Each learns one raster, and then maps and scores others whose features are not cached."""
    warnings.simplefilter("ignore")
    for side in SIDES:
        for seed, name in enumerate(("learnt", "mapped", "scored")):
            patchwork(data, scratch / f"{side} {name}", side, seed=side + seed)
        points_on(scratch / f"{side} learnt" / "masks.tif", POINTS)
    times = times_in_qgis(scratch, "interfaces_driver.py", sides=SIDES, chip=CHIP)
    for side in SIDES:
        learnt, mapped, scored = (scratch / f"{side} {n}" for n in ("learnt", "mapped", "scored"))
        for job, (model, verb, options) in _jobs(learnt, mapped, scored).items():
            flags = [own for name, value in options.items() for own in (f"--{name}", value)]
            run = landlore(verb, learnt / f"command {model}", *flags)
            times[f"command line {side} {job}"] = run.seconds
            more = {"overwrite": True} if "output" in options else {}
            call = partial(getattr(Model(learnt / f"python {model}"), verb), **options, **more)
            times[f"Python {side} {job}"] = _seconds(call)
    for name, seconds in sorted(times.items()):
        detail(f"{name}: {seconds:.2f} s")
    for name, job, limit in (("", "predict", 2), (", features cached", "predict again", 0.5)):
        seconds = times[f"dock {SIDES[-1]} {job}"]
        yield Figure(
            f"Segment visible, {SIDES[-1]:,} pixels a side{name}, s", seconds, at_most=limit
        )


def _jobs(
    learnt: Path, mapped: Path, scored: Path
) -> dict[str, tuple[str, str, dict[str, object]]]:
    """Each with its model, its verb and its options."""
    masks, tested = (
        {"image": own / "images.tif", "labels": own / "masks.tif"} for own in (learnt, scored)
    )
    points, image = {**masks, "labels": learnt / "points.gpkg"}, {"image": mapped / "images.tif"}
    layers = {"confidence": mapped / "sure.tif", "polygons": mapped / "map.gpkg"}
    return {
        "add": ("pixels", "add", {"domain": "a", **masks}),
        "predict": ("pixels", "predict", {**image, "output": mapped / "map.tif"}),
        "trace": ("pixels", "predict", {**image, "output": mapped / "again.tif", **layers}),
        "evaluate": ("pixels", "evaluate", {**tested}),
        "review": ("pixels", "review", {**points}),
        "preview": ("pixels", "preview", {**points, "output": learnt / "preview.tif"}),
        "suggest": ("pixels", "suggest", {**points}),
        "holdout": ("pixels", "holdout", {"domain": "a", "output": learnt / "held.gpkg"}),
        "report": ("pixels", "report", {"output": mapped / "report.html"}),
        "add scenes": ("scenes", "add", {"domain": "a", **points, "task": "scene", "chip": CHIP}),
        "label scenes": ("scenes", "predict", {**image, "output": mapped / "grid.gpkg"}),
    }


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
