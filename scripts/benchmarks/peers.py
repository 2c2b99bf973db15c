"""The U-Net that learning is timed against. Run as a script, it prints its seconds."""

import time

import segmentation_models_pytorch as smp
import torch

STEPS, BATCH, SIDE, CLASSES = 1500, 8, 256, 6
TIMED_STEPS = 4


def seconds_a_step(half: bool, side: int = SIDE) -> float:
    """The arithmetic alone, channels-last, after a step of warming up."""
    network = smp.Unet("resnet34", encoder_weights=None, classes=CLASSES)
    network = network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    images = torch.randn(BATCH, 3, side, side).to(memory_format=torch.channels_last)
    masks = torch.randint(CLASSES, (BATCH, side, side))
    times = []
    for _ in range(1 + TIMED_STEPS):
        began = time.perf_counter()
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            loss = torch.nn.functional.cross_entropy(network(images), masks)
        loss.backward()
        optimiser.step()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def fastest_training() -> float:
    """Seconds for all steps in the faster precision."""
    # Emulated bfloat16 takes minutes a step, so a small trial rules it out first.
    worth_trying = seconds_a_step(True, side=32) < 3 * seconds_a_step(False, side=32)
    return STEPS * min(seconds_a_step(half) for half in {False, worth_trying})


if __name__ == "__main__":
    print(fastest_training())
