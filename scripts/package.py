"""Build the plugin's zip in `dist/`, for QGIS's "Install from ZIP"."""

import configparser
import shutil
import tempfile
from pathlib import Path

from environment import ROOT

PLUGIN = "landlore_qgis"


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
    return folder


def main() -> None:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    name = ROOT / "dist" / f"{PLUGIN}-{metadata['general']['version']}"
    with tempfile.TemporaryDirectory() as scratch:
        stage(Path(scratch))
        print(shutil.make_archive(str(name), "zip", scratch, PLUGIN))


if __name__ == "__main__":
    main()
