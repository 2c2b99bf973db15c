"""A model of each format version opens whole, and maps as it did. See scripts/keep_model.py."""

import json
import shutil
from pathlib import Path

import pytest

from helpers import map_of, read
from landlore import Model
from landlore.manifest import FORMAT_VERSION
from landlore.store import Store

KEPT = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_model_opens_and_maps_as_it_did(version, tmp_path):
    shutil.unpack_archive(KEPT / f"format-{version}.zip", tmp_path)
    model, then = Model(tmp_path / "model"), json.loads((tmp_path / "scores.json").read_text())
    assert {own["name"]: own["score"] for own in model.report()["domains"]} == then
    Store(model.path).verify(Store(model.path).read())
    assert (
        map_of(model, tmp_path / "image.tif", tmp_path) == read(tmp_path / "then.tif")
    ).mean() > 0.97

    result = model.add("kept", tmp_path / "more.tif", tmp_path / "more.gpkg", extend=True)
    assert result["domains"][0]["forgetting"] < 0.05
    assert model.undo()["domains"][0]["score"] == pytest.approx(then["kept"])
