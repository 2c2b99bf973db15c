"""A Dask scheduler and workers on loopback, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from distributed import Client

SECONDS_TO_START = 60


class Running(NamedTuple):
    address: str
    workers: list[subprocess.Popen[bytes]]


@contextmanager
def local_cluster(workers: int, a_core_each: bool = False) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:

        def start(*arguments: object) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "dask", *map(str, arguments)]
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen([*command, *local], cwd=folder, stderr=subprocess.DEVNULL)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        file, deadline = Path(folder) / "scheduler.json", time.monotonic() + SECONDS_TO_START
        start("scheduler", "--port", 0, "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            if time.monotonic() > deadline:
                raise TimeoutError("the scheduler did not start")
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        started = [start("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(workers)]
        for index, worker in enumerate(started if a_core_each else ()):  # on Linux only
            os.sched_setaffinity(worker.pid, {sorted(os.sched_getaffinity(0))[index]})
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=SECONDS_TO_START)
        yield Running(address, started)
