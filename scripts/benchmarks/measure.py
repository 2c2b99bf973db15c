"""Running whole commands, and reporting figures against their targets."""

import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any


@dataclass(frozen=True)
class Run:
    result: dict[str, Any]
    seconds: float
    peak_gb: float


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = ", ".join(
            f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None
        )
        verdict = f"{target}: {'met' if self.met else 'MISSED'}" if target else ""
        return f"{self.name:<68}{self.value:>9.2f}  {verdict}"


def landlore(*arguments: object) -> Run:
    """Run the command on the CPU, from a cold process. Needs Linux or macOS, for the memory."""
    command = [sys.executable, "-m", "landlore", *map(str, arguments), "--json"]
    command += ["--device", "cpu"] * (arguments[0] != "report")
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        last = json.loads(list(process.stdout or [])[-1])
        usage = os.wait4(process.pid, 0)[2]
    if last["event"] != "result":
        raise RuntimeError(last["message"])
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(last, time.perf_counter() - began, usage.ru_maxrss * unit / 1e9)


def remember_features() -> None:
    """For parts that are not timed: let the backbone see each tile once. It alters no result."""
    from landlore.networks import features

    features.CACHE_BYTES = 4 * 2**30
    warnings.simplefilter("ignore")


def detail(text: str) -> None:
    print(f"  {text}", flush=True)


def peer_seconds(name: str, *arguments: object) -> float:
    # In a process of its own: a child's peak memory starts from its parent's.
    script = Path(__file__).with_name("peers.py")
    return float(subprocess.check_output([sys.executable, script, name, *map(str, arguments)]))


def mean_of(values: Mapping[str, float], name: str, at_least: float | None = None) -> Figure:
    detail(", ".join(f"{key} {value:.1f}" for key, value in values.items()))
    return Figure(name, mean(values.values()), at_least)
