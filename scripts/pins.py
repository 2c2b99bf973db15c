"""Pin the versions that "Install engine" takes, preferring those that the tests ran on.

It needs `uv` on the PATH.
"""

import re
import subprocess
import tempfile
from importlib.metadata import distributions
from pathlib import Path

import environment
from environment import ROOT

PINS = ROOT / "plugin" / "engine" / "install" / "pins.txt"
HEADER = "# Written by scripts/pins.py. Versions only: pyproject.toml says what is needed.\n"
CHOSEN_BY_TORCH = re.compile(r"(nvidia-|cuda-|triton)")  # they differ from build to build


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "pins.txt"  # uv keeps the versions that it finds there
        output.write_text("".join(f"{d.name}=={d.version}\n" for d in distributions()))
        everywhere = ["--universal", "--python-version", "3.11", "--only-binary", ":all:"]
        plainly = ["--quiet", "--no-annotate", "--no-header", "--output-file", str(output)]
        command = ["uv", "pip", "compile", "pyproject.toml", "--all-extras", "--system-certs"]
        subprocess.run([*command, *everywhere, *plainly], cwd=ROOT, check=True)
        lines = output.read_text().splitlines(keepends=True)
    PINS.write_text(HEADER + "".join(line for line in lines if not CHOSEN_BY_TORCH.match(line)))


if __name__ == "__main__":
    environment.enter()
    main()
