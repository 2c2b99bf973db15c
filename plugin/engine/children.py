"""Starting and ending other programs. They get a list of arguments, and never a shell."""

from __future__ import annotations

import subprocess  # nosec B404
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Thread

POLL_SECONDS = 0.05


def start(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    folder: Path | None = None,
    merge_output: bool = False,
) -> subprocess.Popen[str]:
    return subprocess.Popen(  # nosec B603
        command,
        stdin=subprocess.PIPE,  # on Windows QGIS has no streams to inherit
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
        cwd=folder or Path.home(),  # Windows could not replace the plugin's folder if it were here
        env=environment,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def end(process: subprocess.Popen[str], patience: float) -> None:
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def run(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    hear: Callable[[str], None],
    tick: Callable[[], None],
    folder: Path | None = None,
) -> int:
    """Give each line of output to `hear`, and return the exit status. `tick` raises to stop it."""
    with start(command, environment, folder, merge_output=True) as process:

        def read() -> None:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                hear(line)

        reader = Thread(target=read, daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                tick()
                reader.join(POLL_SECONDS)
            return process.wait()
        finally:
            end(process, patience=0)
            reader.join()
