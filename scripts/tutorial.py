"""Do the tutorial as a new user would, from the zip in a fresh profile, and keep each screen.

It runs the `qgis` on the PATH, which needs no torch, and installs the engine in that profile.
"""

import argparse
from pathlib import Path

from desktop import run_in_qgis
from package import build


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--image", nargs="+", type=Path, required=True, help="or its band files")
    parser.add_argument("--labels", type=Path, required=True, help="the polygons to trace")
    parser.add_argument("--field", required=True)
    parser.add_argument("--python", help="use this Python instead of installing the engine")
    options = parser.parse_args()
    folder = options.output.resolve()
    folder.mkdir(parents=True)
    plan = {**vars(options), "zip": build(folder), "labels": options.labels.resolve()}
    plan["image"] = [path.resolve() for path in options.image]
    status = run_in_qgis(folder, Path(__file__).with_name("tutorial_driver.py"), plan)
    return status or int(not (folder / "report.png").exists())


if __name__ == "__main__":
    raise SystemExit(main())
