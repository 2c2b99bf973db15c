"""Run ruff, mypy and the tests. With arguments, run only pytest, with those arguments."""

import subprocess
import sys

import environment
from environment import ROOT
from package import stage

IN_PARALLEL = ["--numprocesses", "2", "--dist", "loadfile"]


def main() -> int:
    commands = [["pytest", *(sys.argv[1:] or IN_PARALLEL)]]
    # mypy needs the folders under their import names, as the plugin's zip has them.
    plugin = stage(ROOT / "build" / "mypy")
    if not sys.argv[1:]:
        commands[:0] = [
            ["ruff", "check"],
            ["ruff", "format", "--check"],
            ["mypy", str(plugin)],
            ["mypy", "--cache-dir", ".mypy_cache/scripts", "scripts"],
        ]
    for command in commands:
        print("$", *command, flush=True)

        if status := subprocess.run([sys.executable, "-m", *command], cwd=ROOT).returncode:
            return status
    return 0


if __name__ == "__main__":
    environment.enter()
    raise SystemExit(main())
