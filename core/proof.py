"""Shows that a new environment can run the engine, and on which device. The installer runs it."""

import importlib
import json
import pkgutil
import platform
from pathlib import Path

import torch

from .networks.device import Device, accelerators
from .networks.features import MAX_RELATIVE_ERROR


def fault_of(device: Device) -> str:
    """A GPU that torch lists may still lack kernels, so compute on it as the engine would."""
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.Linear(30, 8))
    pictures = torch.rand(2, 3, 32, 32)
    expected = network(pictures).detach()
    try:
        error = device.run(device.holding(network), pictures).cpu() - expected
    except (RuntimeError, AssertionError) as failure:  # torch asserts on a build without CUDA
        return str(failure).partition("\n")[0]
    agrees = error.norm() < MAX_RELATIVE_ERROR * expected.norm()
    return "" if agrees else "it gives other results than the CPU"


def findings() -> dict[str, str]:
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], "landlore."):
        if module.name != "landlore.__main__":
            importlib.import_module(module.name)
    found = {"python": platform.python_version(), "torch": torch.__version__}
    for device in accelerators():
        if not (fault := fault_of(device)):
            return {**found, "gpu": device.label}
        found["gpu_fault"] = f"{device.label}: {fault}"
    return found


if __name__ == "__main__":
    print(json.dumps(findings()))
