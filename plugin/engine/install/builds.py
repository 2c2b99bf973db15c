"""Which build of PyTorch suits this computer, and how large the engine is with it."""

from __future__ import annotations

import platform
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass

from ...bundled.landlore.language import tr
from .. import children
from ..environment import engine_environment

GB = 10**9
# Bytes to download and on disk, with uv and a Python, for the versions in pins.txt.
WITHOUT_CUDA, WITH_CUDA = (0.5 * GB, 2 * GB), (4.4 * GB, 8.5 * GB)
OLDEST_DRIVER, OLDEST_CARD = 528, 5.0  # for CUDA 12
OLDEST_CARD_OF_CU128 = 7.5  # older cards need cu126, which in turn lacks the RTX 50 series
SECONDS_TO_ASK_DRIVER = 15


@dataclass(frozen=True)
class Build:
    backend: str  # a `--torch-backend` of uv's, or "" for the package index's own torch

    @property
    def cuda(self) -> bool:
        return self.backend.startswith("cu") if self.backend else system() == "linux-x86_64"

    @property
    def download(self) -> float:
        return (WITH_CUDA if self.cuda else WITHOUT_CUDA)[0]

    @property
    def disk(self) -> float:
        return (WITH_CUDA if self.cuda else WITHOUT_CUDA)[1]


FROM_INDEX = Build("")


def system() -> str:
    name, machine = platform.system().lower(), platform.machine().lower()
    if name == "windows":  # on Arm too, which emulates it: the GIS packages have no Arm wheels
        return "windows-x86_64"
    if name == "darwin":  # under Rosetta only the kernel's name tells of Apple silicon
        return "macos-aarch64" if "ARM64" in platform.version() else "macos-x86_64"
    return f"{name}-{machine}"


def plain_build() -> Build:
    """For a computer with no NVIDIA GPU. Only on Linux does PyPI's torch bring CUDA."""
    return Build("cpu") if FROM_INDEX.cuda else FROM_INDEX


def gpu_build() -> Build | None:
    """Chosen by the card as well as the driver: uv's `auto` reads only the driver."""
    program = shutil.which("nvidia-smi")
    if program is None or not system().endswith("x86_64"):
        return None
    lines: list[str] = []
    deadline = time.monotonic() + SECONDS_TO_ASK_DRIVER

    def give_up() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with suppress(OSError, ValueError, IndexError):  # the program is there, but no working card
        query = [program, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
        children.run(query, engine_environment(program), lines.append, give_up)
        card, driver = lines[0].split(",")
        if float(card) >= OLDEST_CARD and int(driver.partition(".")[0]) >= OLDEST_DRIVER:
            return Build("cu128" if float(card) >= OLDEST_CARD_OF_CU128 else "cu126")
    return None


def gigabytes(size: float) -> str:
    return tr("{size} GB", size=f"{size / GB:.1f}")
