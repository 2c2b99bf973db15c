"""The devices that this machine has, and how to use each well."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..requests import DEVICES

M = TypeVar("M", bound=nn.Module)

ACCELERATOR_BATCH = 16


@dataclass(frozen=True)
class Device:
    kind: str  # torch's name for it
    label: str  # for people
    dtype: torch.dtype

    @property
    def batch(self) -> int:
        """Tiles in one call. A CPU is fastest with one tile on each core."""
        return 1 if self.kind == "cpu" else ACCELERATOR_BATCH

    def holding(self, network: M) -> M:
        layout: dict[str, Any] = {"memory_format": torch.channels_last}
        return network.to(self.kind, **layout)

    def moved(self, batch: Any) -> Any:
        """A named tuple, or a list of them, with its tensors on this device."""
        if isinstance(batch, list):
            return list(map(self.moved, batch))
        return batch._make(own.to(self.kind) if isinstance(own, Tensor) else own for own in batch)

    @property
    def mixed(self) -> torch.dtype | None:
        """The half type to train in. On MPS, older versions of torch cannot scale gradients."""
        return None if self.dtype == torch.float32 or self.kind == "mps" else self.dtype

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.kind, self.mixed) if self.mixed else nullcontext()

    def run(self, network: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        """Apply a trained network, always to full batches: the last bits depend on their size."""
        count = len(inputs)
        filled = inputs.to(self.kind)[torch.arange(count + -count % self.batch) % count]
        with torch.no_grad(), self.autocast():
            return torch.cat([network(batch) for batch in filled.split(self.batch)])[:count].float()


def cpu() -> Device:
    native_half = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return Device("cpu", "CPU", torch.bfloat16 if native_half else torch.float32)


def accelerators() -> list[Device]:
    found = []
    if torch.cuda.is_available():
        generation = torch.cuda.get_device_capability()[0]
        half = torch.bfloat16 if generation >= 8 else torch.float16
        label = f"{torch.cuda.get_device_name()} (CUDA)"
        found.append(Device("cuda", label, half if generation >= 7 else torch.float32))
    if torch.backends.mps.is_available():
        found.append(Device("mps", "Apple GPU (MPS)", torch.float16))
    return found


def candidates(wanted: str) -> list[Device]:
    """The devices to try for a `--device`, best first."""
    if wanted not in DEVICES:
        raise InputError(f"There is no device '{wanted}'. Choose one of {', '.join(DEVICES)}.")
    if wanted == "cpu":
        return [cpu()]
    devices = [device for device in [*accelerators(), cpu()] if wanted in ("auto", device.kind)]
    if not devices:
        raise InputError(
            f"The device '{wanted}' is not available to this build of torch on this machine. "
            "Choose auto or cpu."
        )
    return devices
