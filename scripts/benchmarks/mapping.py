"""Mapping a large raster against a U-Net, on one machine and on a cluster."""

import time
from collections.abc import Iterator
from pathlib import Path

from landlore import Model
from landlore.requests import BACKBONE_SIZES

from .inputs import patchwork
from .measure import Figure, detail, landlore, peer_seconds

SIDE, CLUSTER_SIDE, TARGET_SIDES = 8192, 5376, (1024, 4096)


def learnt_model(data: Path, scratch: Path) -> Model:
    model = Model(scratch / "model")
    model.add("tiles", *patchwork(data, scratch / "small", 1024, seed=1), resolution=2)
    return model


def mapping(data: Path, scratch: Path) -> Iterator[Figure]:
    model, image = learnt_model(data, scratch), patchwork(data, scratch, SIDE)[0]
    ours = landlore(
        "predict", model.path, "--image", image, "--output", scratch / "map.tif"
    ).seconds
    tuned, shipped = (peer_seconds(name, SIDE) for name in ("tuned", "shipped"))
    detail(
        f"{SIDE:,} pixels a side in {ours:.1f} s; U-Net {tuned:.0f} s, as shipped {shipped:.0f} s"
    )
    yield Figure("Mapping on the CPU, times faster than the tuned U-Net", tuned / ours, at_least=2)
    yield Figure("The same, against the U-Net as shipped", shipped / ours, at_least=10)


def backbones(data: Path, scratch: Path) -> Iterator[Figure]:
    """What a target costs with each, from learning a few tiles to mapping many."""
    (classes := scratch / "classes.json").write_text('{"1": "building"}')
    rasters = {side: patchwork(data, scratch / str(side), side) for side in TARGET_SIDES}
    tuned = peer_seconds("tuned", TARGET_SIDES[-1])
    for size in BACKBONE_SIZES:
        for side, (image, masks) in rasters.items():
            model = scratch / f"{size} {side}"
            learning = landlore(
                *("add", model, "--domain", "a", "--image", image, "--labels", masks),
                *("--within", masks, "--classes", classes, "--backbone-size", size),
            )
            run = landlore("predict", model, "--image", image, "--output", f"{model}.tif")
            metres = learning.result["domains"][0]["resolution"]
            detail(
                f"{size}, {side:,} pixels a side: learnt in {learning.seconds:.1f} s, at "
                f"{metres:.0f} m a pixel; mapped in {run.seconds:.1f} s"
            )
        peak, ratio = max(learning.peak_gb, run.peak_gb), tuned / run.seconds
        yield Figure(f"Peak memory with the {size} backbone, GB", peak, at_most=2)
        yield Figure("Its mapping, times faster than the tuned U-Net", ratio, at_least=2)


def cluster(data: Path, scratch: Path) -> Iterator[Figure]:
    from local_cluster import local_cluster

    model, image = learnt_model(data, scratch), patchwork(data, scratch, CLUSTER_SIDE)[0]

    def seconds(address: str | None) -> float:
        for imagery in (scratch / "small" / "images.tif", image):  # the first warms the workers up
            began = time.perf_counter()
            model.predict(imagery, scratch / "map.tif", "tiles", scheduler=address, overwrite=True)
        return time.perf_counter() - began

    times = [seconds(None)]
    for workers in (1, 2):
        with local_cluster(workers, a_core_each=True) as running:
            times.append(seconds(running.address))
    alone, one, two = times
    detail(f"no cluster {alone:.1f} s, one worker {one:.1f} s, two workers {two:.1f} s")
    yield Figure("Efficiency of two workers against one, %", 100 * one / (2 * two))
    yield Figure("Efficiency of two workers against no cluster, %", 100 * alone / two)
