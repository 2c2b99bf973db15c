"""The networks that Landlore is timed against. Run as a script, it prints their seconds."""

import math
import sys
import time
from collections.abc import Callable
from itertools import product

import segmentation_models_pytorch as smp
import timm
import torch
from torch import nn

UNET_STEPS, UNET_BATCH, UNET_SIDE = 1500, 8, 256
RESNET_EPOCHS, RESNET_BATCH, RESNET_SIDE = 50, 32, 224
CLASSES, TIMED_STEPS = 6, 4


def seconds_a_step(make: Callable[[], nn.Module], batch: int, side: int, half: bool) -> float:
    """The arithmetic alone, channels-last, after a step of warming up."""
    network = make().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    images = torch.randn(batch, 3, side, side).to(memory_format=torch.channels_last)
    times = []
    for _ in range(1 + TIMED_STEPS):
        began = time.perf_counter()
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            scores = network(images)
            loss = nn.functional.cross_entropy(scores, torch.zeros_like(scores[:, 0]).long())
        loss.backward()
        optimiser.step()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def precisions() -> set[bool]:
    """Whether to use bfloat16: the ways that are worth timing."""

    def probe() -> nn.Module:
        return nn.Sequential(nn.Conv2d(3, 64, 3), nn.Conv2d(64, 64, 3))

    # Emulated bfloat16 takes minutes a step, so two layers rule it out first.
    worth_trying = seconds_a_step(probe, 4, 64, True) < 2 * seconds_a_step(probe, 4, 64, False)
    return {False, worth_trying}


def fastest_step(make: Callable[[], nn.Module], batch: int, side: int) -> float:
    return min(seconds_a_step(make, batch, side, half) for half in precisions())


def unet() -> float:
    def make() -> nn.Module:
        return smp.Unet("resnet34", encoder_weights=None, classes=CLASSES)

    return UNET_STEPS * fastest_step(make, UNET_BATCH, UNET_SIDE)


def mapping_unet() -> nn.Module:
    return smp.Unet("resnet34", encoder_weights=None, classes=CLASSES).eval()


@torch.inference_mode()
def seconds_a_window(side: int, batch: int, layout: torch.memory_format, half: bool) -> float:
    network = mapping_unet().to(memory_format=layout)  # type: ignore[call-overload]
    images, times = torch.randn(batch, 3, side, side).to(memory_format=layout), []
    for _ in range(1 + TIMED_STEPS):
        began = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            network(images)
        times.append(time.perf_counter() - began)
    return min(times[1:]) / batch


def windows_over(side: int, window: int, stride: int) -> int:
    return (math.ceil((side - window) / stride) + 1) ** 2


def tuned(side: int) -> float:
    ways = product((1, 4, 8), [torch.channels_last], precisions())
    return windows_over(side, 256, 224) * min(seconds_a_window(256, *way) for way in ways)


def shipped(side: int) -> float:
    each = min(seconds_a_window(512, batch, torch.contiguous_format, False) for batch in (1, 4))
    return windows_over(side, 512, 256) * each


def resnet(images: int) -> float:
    step = fastest_step(
        lambda: timm.create_model("resnet34", num_classes=71), RESNET_BATCH, RESNET_SIDE
    )
    return RESNET_EPOCHS * images / RESNET_BATCH * step


if __name__ == "__main__":
    peers: dict[str, Callable[..., float]] = {f.__name__: f for f in (unet, resnet, tuned, shipped)}
    print(peers[sys.argv[1]](*map(int, sys.argv[2:])))
