import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from landlore.data.contribution import prepare
from landlore.data.datasets import reading_session
from landlore.data.past import Past
from landlore.progress import Reporter
from landlore.requests import AddRequest
from landscapes import Landscape, generate, write_raster

# Settings under which a network trains for a moment.
BRIEF = {
    "segment": {"epochs": 1, "steps": 2, "batch": 4, "crop": 32},
    "scene": {
        "epochs": 1,
        "steps": 2,
        "batch": 6,
        "first_batch": 6,
        "side": 32,
        "warm_up_images": 18,
    },
}


@dataclass
class Site:
    landscape: Landscape
    image: Path
    labels: Path

    @classmethod
    def write(cls, folder, name, landscape):
        image, labels = landscape.write(folder / f"{name}.tif"), folder / f"{name} labels.gpkg"
        landscape.labels(radius=6).to_file(labels)
        return cls(landscape, image, labels)

    @property
    def codes(self):
        """The true map: names are numbered alphabetically, as the covers are listed."""
        return self.landscape.truth + 1


def read(path):
    with rasterio.open(path) as source:
        return source.read(1)


def map_of(model, image, folder, **options):
    output = folder / "map.tif"
    model.predict(image=image, output=output, overwrite=True, **options)
    return read(output)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def command(*arguments):
    return [sys.executable, "-m", "landlore", *map(str, arguments)]


def run_json(*arguments, env=None):
    done = subprocess.run(command(*arguments, "--json"), capture_output=True, text=True, env=env)
    return done, [json.loads(line) for line in done.stdout.splitlines()]


class Division:
    """What `add` would train on and hold out, without learning it."""

    def __init__(self, image, labels, held=(), **options):
        events = []
        request = AddRequest("test", image, labels, **options)
        with reading_session():
            reporter = Reporter(events.append)
            self.prepared = prepared = prepare(request, "segment", [], None, Past(held), reporter)
            self.examples = [prepared.training.example(i) for i in range(len(prepared.training))]
            self.chips = prepared.holdout.chips()
        self.domain = prepared.domain
        self.names = [known.name for known in self.domain.classes]
        self.pixels = dict(zip(self.names, prepared.training.trained, strict=True))
        self.warnings = " ".join(e["message"] for e in events if e["event"] == "warning")

    def trained_values(self):
        """The first band under the training labels; tests number their pixels in it."""
        return _under_labels(self.examples)

    def held_values(self):
        return _under_labels(self.chips)


def _under_labels(pieces):
    return np.concatenate([[], *(p.patch.values[0][p.target >= 0] for p in pieces)]).astype(int)


def scene_folders(root, covers, count=5, seed=0):
    for index, (name, cover) in enumerate(covers.items()):
        for number in range(count):
            picture = generate({name: cover}, "uint8", (48, 48), seed=[seed, index, number])
            write_raster(root / name / f"{number}.png", picture.values, crs=None)
    return root
