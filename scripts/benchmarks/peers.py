"""The networks that learning is timed against. Run as a script, it prints their seconds."""

import sys
import time
from collections.abc import Callable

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


def fastest_step(make: Callable[[], nn.Module], batch: int, side: int) -> float:
    def probe() -> nn.Module:
        return nn.Sequential(nn.Conv2d(3, 64, 3), nn.Conv2d(64, 64, 3))

    # Emulated bfloat16 takes minutes a step, so two layers rule it out first.
    worth_trying = seconds_a_step(probe, 4, 64, True) < 2 * seconds_a_step(probe, 4, 64, False)
    return min(seconds_a_step(make, batch, side, half) for half in {False, worth_trying})


def unet() -> float:
    def make() -> nn.Module:
        return smp.Unet("resnet34", encoder_weights=None, classes=CLASSES)

    return UNET_STEPS * fastest_step(make, UNET_BATCH, UNET_SIDE)


def resnet(images: int) -> float:
    step = fastest_step(
        lambda: timm.create_model("resnet34", num_classes=71), RESNET_BATCH, RESNET_SIDE
    )
    return RESNET_EPOCHS * images / RESNET_BATCH * step


if __name__ == "__main__":
    print(unet() if sys.argv[1] == "unet" else resnet(int(sys.argv[2])))
