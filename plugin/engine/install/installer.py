"""The steps of an install. The stamp goes first and comes back last, so any step may be cut off."""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsFeedback

from ...bundled.landlore.errors import Cancelled
from ...bundled.landlore.language import tr
from .. import children
from ..environment import engine_environment
from ..installation import PINS, RECIPE, REQUIREMENTS, Installation
from ..process import EngineError
from .advice import advice
from .builds import FROM_INDEX, Build, gigabytes, system
from .uv import obtain_uv, uv_environment

OWN_PYTHON, USABLE_PYTHONS = "3.12", ">=3.11,<3.15"  # those that the pins have wheels for
PROOF = ("-m", "landlore.proof")
# Relative names, because uv splits a constraint's path at spaces. Wheels only: nothing is built.
PACKAGES = (REQUIREMENTS, "--constraints", PINS, "--only-binary", ":all:")
SECONDS_BETWEEN_MEASURES = 2
PACKAGES_FROM, PACKAGES_TO = 10, 90  # per cent


class LargerDownload(Exception):
    """Only a build that is larger than the user agreed to can be had."""


class StepFailed(EngineError):
    pass


class Installer:
    """It blocks, so keep it off the main thread. `feedback` takes progress, and cancels."""

    def __init__(
        self,
        installation: Installation,
        feedback: QgsFeedback,
        announce: Callable[[str], None],
        log: Callable[[str], None],
    ) -> None:
        self._installation, self._feedback = installation, feedback
        self._announce, self._log = announce, log

    def install(self, build: Build) -> dict[str, str]:
        """Give what the new engine says of itself."""
        installation = self._installation
        for cut_off in installation.cache.glob(".tmp*"):  # a killed uv leaves them, gigabytes large
            shutil.rmtree(cut_off, ignore_errors=True)
        self._check_disk(build)
        self._step(1, tr("Downloading the installer, uv"))
        self._program = obtain_uv(installation, self._feedback)
        self._variables = uv_environment(installation)
        for name in (REQUIREMENTS, PINS):
            shutil.copyfile(RECIPE / name, installation.root / name)
        self._step(4, tr("Getting a Python"))
        python = self._base_python()
        self._step(8, tr("Finding the packages"))
        build = self._obtainable(build, python)

        outdated = installation.record() and not installation.ready_python()
        updating = outdated and installation.record()["backend"] == build.backend
        installation.mark_unfinished()
        if not updating:  # an update keeps the packages that have not changed
            if installation.environment.exists():
                shutil.rmtree(installation.environment)
            self._uv("venv", "--no-project", "--python", python, installation.environment)
        self._install_packages(build)
        self._step(PACKAGES_TO, tr("Testing the engine"))
        record = {**self._prove(), "backend": build.backend}
        installation.mark_finished(record)
        shutil.rmtree(installation.cache, ignore_errors=True)  # it was kept for a second try
        return record

    def _check_disk(self, build: Build) -> None:
        installation = self._installation
        free = installation.free_bytes()
        if free >= build.disk:
            return
        held = max(map(_folder_size, (installation.cache, installation.environment)))
        if free + held < build.disk:
            raise EngineError(
                tr(
                    "The engine needs {needed} in '{folder}', and {free} is free. Make room, and "
                    "try again.",
                    needed=gigabytes(build.disk - held),
                    folder=installation.root,
                    free=gigabytes(free),
                )
            )

    def _base_python(self) -> str:
        """uv's own, which no upgrade of the system can break; or else one that is here."""
        with suppress(StepFailed):
            self._uv("python", "install", "--no-bin", "--no-registry", _python(OWN_PYTHON))
        return self._uv("python", "find", "--system", _python(USABLE_PYTHONS))[-1]

    def _obtainable(self, build: Build, python: str) -> Build:
        def resolve(build: Build) -> None:
            quietly = ("--quiet", "--upgrade", "--output-file", "resolved.txt")
            self._uv("pip", "compile", *PACKAGES, *_source(build), "--python", python, *quietly)

        if build != FROM_INDEX:
            with suppress(StepFailed):
                resolve(build)
                return build
            self._log(tr("PyTorch's own server cannot be reached; trying the package index."))
        resolve(FROM_INDEX)
        if FROM_INDEX.download > build.download:
            raise LargerDownload
        return FROM_INDEX

    def _install_packages(self, build: Build) -> None:
        size = gigabytes(build.download)
        self._step(PACKAGES_FROM, tr("Downloading packages: up to {size}", size=size))
        cache = Path(self._variables["UV_CACHE_DIR"])
        due = time.monotonic()

        def measure() -> None:
            """Without a terminal uv tells no progress, but it unpacks as it downloads."""
            nonlocal due
            if time.monotonic() >= due:
                done = min(1, _folder_size(cache) / build.disk)
                self._feedback.setProgress(PACKAGES_FROM + (PACKAGES_TO - PACKAGES_FROM) * done)
                due = time.monotonic() + SECONDS_BETWEEN_MEASURES

        target = ("--exact", "--python", self._installation.python)
        self._uv("pip", "install", *target, *_source(build), "-r", *PACKAGES, meanwhile=measure)

    def _prove(self) -> dict[str, str]:
        python = self._installation.python
        lines = self._run([python, *PROOF], engine_environment(str(python)))
        return json.loads(next(line for line in reversed(lines) if line.startswith("{")))

    def _step(self, percent: int, text: str) -> None:
        self._feedback.setProgress(percent)
        self._announce(text)

    def _uv(self, *arguments: str | Path, meanwhile: Callable[[], None] | None = None) -> list[str]:
        return self._run([self._program, *arguments], self._variables, meanwhile)

    def _run(
        self,
        command: list[str | Path],
        variables: dict[str, str],
        meanwhile: Callable[[], None] | None = None,
    ) -> list[str]:
        lines: list[str] = []

        def hear(line: str) -> None:
            lines.append(line)
            self._log(line)

        def tick() -> None:
            if self._feedback.isCanceled():
                raise Cancelled
            if meanwhile:
                meanwhile()

        self._log(" ".join(["$", Path(command[0]).name, *map(str, command[1:])]))
        root = self._installation.root
        if status := children.run(command, variables, hear, tick, root):
            silent = tr("exit status {status}", status=status)
            raise StepFailed(advice("\n".join(lines) or silent, root))
        return lines


def _python(versions: str) -> str:
    """With its system, lest an Intel Python be taken on Apple silicon."""
    return f"cpython-{versions}-{system()}"


def _source(build: Build) -> list[str]:
    return ["--torch-backend", build.backend] if build.backend else []


def _folder_size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):  # uv moves what it has unpacked
            size += sum(os.lstat(f"{parent}/{name}").st_size for name in names)
    return size
