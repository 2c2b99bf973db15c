"""Mapping and training on a GPU. Without one, there are no figures."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import rasterio

from landlore import Model
from landlore.errors import Cancelled
from landlore.results import Event

from .inputs import patchwork
from .mapping import SIDE, learnt_model
from .measure import Figure, detail

WARM_UP_STEPS, TIMED_STEPS = 12, 20


def gpu(data: Path, scratch: Path) -> Iterator[Figure]:
    import torch

    if not torch.cuda.is_available():
        detail("GPU: not measured")
        return
    warnings.simplefilter("ignore")
    detail(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    yield from _mapping(data, scratch)
    sets = sorted((data / "landcover").iterdir())[1:3]
    lessons = [
        {"image": s / "train/images", "labels": s / "train/masks", "classes": s / "classes.json"}
        for s in sets
    ]
    yield _step("dilrs", lessons, scratch)
    sets = sorted((data / "scenes").iterdir())[:2]
    scenes = [{"image": s / "train", "unlabelled": s / "unlabelled", "task": "scene"} for s in sets]
    yield _step("cclnet", scenes, scratch)


def _mapping(data: Path, scratch: Path) -> Iterator[Figure]:
    import torch

    from landlore.strategies.analytic import Analytic

    from .peers import mapping_unet

    model, image = learnt_model(data, scratch), patchwork(data, scratch, SIDE)[0]
    layout: dict[str, Any] = {"memory_format": torch.channels_last}
    unet = mapping_unet().to("cuda", torch.bfloat16, **layout)

    def seconds(**options: Any) -> float:
        began = time.perf_counter()
        model.predict(image, scratch / "map.tif", "tiles", overwrite=True, **options)
        return time.perf_counter() - began

    def peer(tiles: Any) -> Any:
        return unet(torch.from_numpy(tiles.view).cuda().to(torch.bfloat16, **layout) / 255).float()

    ours = min(seconds() for _ in range(3))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        seconds()
    busy = sum(event.self_device_time_total for event in profile.key_averages()) / 1e6
    with patch.object(Analytic, "predictor", lambda *_: peer):
        theirs = min(seconds() for _ in range(3))
    detail(f"{SIDE:,} pixels a side in {ours:.2f} s, the U-Net in {theirs:.2f} s")
    yield Figure("Mapping on the GPU, times faster than the tuned U-Net", theirs / ours, at_least=2)
    yield Figure("The GPU's busy share, %", 100 * busy / ours)

    maps = []
    for device in ("cuda", "cpu"):
        seconds(device=device, bounds=(700_000, 3_956_000, 704_000, 3_960_000))
        with rasterio.open(scratch / "map.tif") as source:
            maps.append(source.read(1))
    yield Figure(
        "Pixels on which the GPU and the CPU agree, %", 100 * float(np.mean(np.equal(*maps))), 97
    )


def _step(strategy: str, lessons: list[dict[str, Any]], scratch: Path) -> Figure:
    """Of the second domain, with the paper's batches."""
    import torch

    from landlore.networks.device import Device

    options: dict[str, Any] = {"strategy": strategy, "preset": "paper", "holdout": 0}
    Model(scratch / strategy).add("first", **lessons[0], **options, set={"epochs": 1, "steps": 2})

    def seconds() -> float:
        moments = []

        def note(event: Event) -> None:
            if "losses" in event:
                moments.append(time.perf_counter())
            if len(moments) > WARM_UP_STEPS + TIMED_STEPS:
                raise Cancelled

        with suppress(Cancelled):
            Model(scratch / strategy, note).add(
                "second", **lessons[1], **options, set={"steps": 500}
            )
        return float(np.mean(np.diff(moments[WARM_UP_STEPS:])))

    ours = seconds()
    with (
        patch.object(Device, "mixed", None),
        patch.object(torch, "channels_last", torch.contiguous_format),
        patch.object(
            torch.optim, "Adam", lambda *a, fused, adam=torch.optim.Adam, **k: adam(*a, **k)
        ),
    ):
        plain = seconds()
    detail(f"{strategy}: {1000 * ours:.0f} ms a step, plainly {1000 * plain:.0f} ms")
    return Figure(
        f"A step of {strategy}, times faster than in plain float32", plain / ours, at_least=2
    )
