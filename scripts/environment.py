"""Build the conda-forge environment in `.conda/`, starting from nothing but Python and pip.

`python scripts/environment.py COMMAND...` runs a command in it.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".conda"
PREFIX = HOME / "env"
STAMP = PREFIX / "landlore.stamp"
RECIPE = ROOT / "environment.yml"
RATTLER = "py-rattler==0.30.0"
# Run by a fresh interpreter that has py-rattler on its path.
FETCH_MICROMAMBA = """
import asyncio, os, sys
import rattler

async def fetch():
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=virtual)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(fetch())
os._exit(0)  # its threads can crash an ordinary exit
"""


def enter() -> None:
    """Go on if this is the environment's Python; otherwise run the script there and exit."""
    if Path(sys.prefix).resolve() != PREFIX.resolve():
        raise SystemExit(run(["python", *sys.argv]))


def run(command: Sequence[str]) -> int:
    micromamba = _micromamba()
    inside = [micromamba, "run", "--prefix", str(PREFIX)]
    variables = {
        **{k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")},
        "PYTHONNOUSERSITE": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
    }
    stamp = hashlib.sha256(RECIPE.read_bytes() + os.fsencode(ROOT)).hexdigest()
    if not STAMP.exists() or STAMP.read_text() != stamp:
        print(f"Building the environment in {PREFIX}: about 5 GB, and a few minutes.", flush=True)
        shutil.rmtree(PREFIX, ignore_errors=True)
        create = [micromamba, "create", "--yes", "--quiet", "--prefix", str(PREFIX)]
        only_conda_forge = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *only_conda_forge, "--file", RECIPE], check=True, env=variables)
        pip = [*inside, "python", "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
        subprocess.run(
            [*pip, "--no-build-isolation", "--editable", ROOT], check=True, env=variables
        )
        STAMP.write_text(stamp)  # last, so that an interrupted build is redone
    return subprocess.run([*inside, *command], env=variables).returncode


def _micromamba() -> str:
    tools = HOME / "micromamba"
    search = os.pathsep.join(
        map(str, [tools / "bin", tools / "Library" / "bin", *os.get_exec_path()])
    )
    if not shutil.which("micromamba", path=search):
        print("Fetching micromamba.", flush=True)
        library = HOME / "rattler"
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
        subprocess.run([*pip, "--target", str(library), RATTLER], check=True)
        variables = {**os.environ, "PYTHONPATH": str(library)}
        subprocess.run(
            [sys.executable, "-c", FETCH_MICROMAMBA, str(tools)], check=True, env=variables
        )
    return shutil.which("micromamba", path=search) or "micromamba"


if __name__ == "__main__":
    raise SystemExit(run(sys.argv[1:] or ["python", "--version"]))
