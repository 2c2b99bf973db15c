"""Keep a small generated model of today's format version in tests/models, with its map."""

import json
import shutil
import tempfile
from pathlib import Path

import environment
from environment import ROOT


def main() -> None:
    from landlore import Model
    from landlore.manifest import FORMAT_VERSION, Sources
    from landlore.store import Store
    from landscapes import AERIAL, generate, write_raster

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        land, more = (
            generate(
                AERIAL,
                "uint8",
                (160, 160),
                corner=(700_000 + 900 * n, 3_960_000),
                parcel=22,
                seed=n,
            )
            for n in range(2)
        )
        image, model = land.write(folder / "image.tif"), Model(folder / "model")
        more.write(folder / "more.tif")
        more.labels(4).to_file(folder / "more.gpkg")
        labels = write_raster(
            folder / "labels.tif", land.truth.astype("uint8"), transform=land.transform
        )
        report = model.add("kept", image, labels, dict(enumerate(land.names)))
        model.predict(image, folder / "then.tif")
        scores = {domain["name"]: domain["score"] for domain in report["domains"]}
        (folder / "scores.json").write_text(json.dumps(scores))

        store = Store(model.path)
        manifest = store.read()
        manifest.domains[0].contributions[0].sources = Sources(
            image=[image.name], labels=labels.name
        )
        store.commit(manifest)
        shutil.make_archive(
            str(ROOT / "tests" / "models" / f"format-{FORMAT_VERSION}"), "zip", folder
        )


if __name__ == "__main__":
    environment.enter()
    main()
