"""Build the plugin's zip in `dist/`, for QGIS's "Install from ZIP"."""

import ast
import configparser
import re
import shutil
import tempfile
from pathlib import Path

from environment import ROOT

PLUGIN = "landlore_qgis"
REQUIREMENTS = "engine/install/requirements.txt"


def stage(parent: Path) -> Path:
    """Assemble the plugin's folder in `parent`, with the engine's source inside."""
    folder = parent / PLUGIN
    shutil.rmtree(folder, ignore_errors=True)
    caches = shutil.ignore_patterns("__pycache__", ".*")
    for source, target in (
        ("plugin", ""),
        ("core", "bundled/landlore"),
        ("resources", "resources"),
    ):
        shutil.copytree(ROOT / source, folder / target, ignore=caches)
    (folder / "bundled" / "__init__.py").touch()
    for name in ("metadata.txt", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / REQUIREMENTS).write_text("".join(f"{line}\n" for line in dependencies()))
    return folder


def dependencies() -> list[str]:
    """With the extra for clusters. This script runs on Python 3.9, which cannot read TOML."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    lists = re.findall(r"^(?:dependencies|cluster) = (\[.*?\])$", project, re.MULTILINE | re.DOTALL)
    return [needed for listed in lists for needed in ast.literal_eval(listed)]


def build(destination: Path) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    name = destination / f"{PLUGIN}-{metadata['general']['version']}"
    with tempfile.TemporaryDirectory() as scratch:
        for path in stage(Path(scratch)).rglob("*"):
            if path.is_file():
                path.chmod(0o644)  # the repository flags executable files
        return Path(shutil.make_archive(str(name), "zip", scratch, PLUGIN))


if __name__ == "__main__":
    print(build(ROOT / "dist"))
