"""The same jobs through the command line, Python, the dock and Processing."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from landlore import Model

from .desktop import times_in_qgis
from .inputs import patchwork
from .measure import Figure, detail, landlore

SIDES = (512, 2048)


def interfaces(data: Path, scratch: Path) -> Iterator[Figure]:
    """Each learns one raster, and then maps and scores others whose features are not cached."""
    warnings.simplefilter("ignore")
    for side in SIDES:
        for seed, name in enumerate(("learnt", "mapped", "scored")):
            patchwork(data, scratch / f"{side} {name}", side, seed=side + seed)
    times = times_in_qgis(scratch, "interfaces_driver.py", sides=SIDES)
    for side in SIDES:
        learnt, mapped, scored = (scratch / f"{side} {n}" for n in ("learnt", "mapped", "scored"))
        jobs: dict[str, dict[str, object]] = {
            "add": {"domain": "a", "image": learnt / "images.tif", "labels": learnt / "masks.tif"},
            "predict": {"image": mapped / "images.tif", "output": mapped / "map.tif"},
            "evaluate": {"image": scored / "images.tif", "labels": scored / "masks.tif"},
            "report": {"output": mapped / "report.html"},
        }
        for verb, options in jobs.items():
            flags = [own for name, value in options.items() for own in (f"--{name}", value)]
            run = landlore(verb, learnt / "command", *flags)
            times[f"command line {side} {verb}"] = run.seconds
            more = {"overwrite": True} if "output" in options else {}
            call = partial(getattr(Model(learnt / "python"), verb), **options, **more)
            times[f"Python {side} {verb}"] = _seconds(call)
    for name, seconds in sorted(times.items()):
        detail(f"{name}: {seconds:.2f} s")
    for name, job, limit in (("", "predict", 2), (", features cached", "predict again", 0.5)):
        seconds = times[f"dock {SIDES[-1]} {job}"]
        yield Figure(
            f"Segment visible, {SIDES[-1]:,} pixels a side{name}, s", seconds, at_most=limit
        )


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
