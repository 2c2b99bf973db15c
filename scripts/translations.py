"""Start or update a translation of the plugin in `resources/i18n`, and compile it."""

import argparse
import subprocess
from pathlib import Path

import environment
from environment import ROOT


def extract(target: Path) -> None:
    sources = [*(ROOT / "plugin").rglob("*.py"), *(ROOT / "core").glob("*.py")]
    subprocess.run(["pylupdate5", "-noobsolete", *sorted(sources), "-ts", target], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", help="such as de or pt_BR")
    target = ROOT / "resources" / "i18n" / f"landlore_{parser.parse_args().language}.ts"
    target.parent.mkdir(exist_ok=True)
    extract(target)
    subprocess.run(["lrelease", target], check=True)


if __name__ == "__main__":
    environment.enter()
    main()
