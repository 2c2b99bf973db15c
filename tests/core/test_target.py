"""One target inside fully checked plots."""

import geopandas
import numpy as np
import pytest
import torch

from helpers import Division, map_of, read
from landlore import InputError, Model
from landlore.strategies.finishing import matching_offsets
from landlore.tables import summary
from landscapes import write_raster
from products import drone_site

pytestmark = pytest.mark.filterwarnings("ignore::landlore.LandloreWarning")

QUICK = {"backbone_size": "small"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return drone_site(tmp_path_factory.mktemp("site"), side=480, radius=6, noise=45)


@pytest.fixture(scope="module")
def shrubs(site, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("shrubs") / "model")
    model.add(
        "shrubs", site.image, site.shrubs, within=site.plots, resolution=0.03, holdout=0, **QUICK
    )
    return model


def test_undrawn_pixels_in_plots_are_background_and_plots_stay_whole(site):
    division = Division(site.image, site.shrubs, within=site.plots)
    assert division.names == ["background", "shrub"]
    assert division.prepared.contribution.areas == [6, 5]
    held = sum(np.count_nonzero(chip.target >= 0) for chip in division.chips)
    assert held in (120**2, 2 * 120**2)
    assert held + sum(division.pixels.values()) == 6 * 120**2


def test_one_class_points_to_checked_areas(site, tmp_path):
    geopandas.read_file(site.shrubs).assign(kind="roof")[["kind", "geometry"]].to_file(
        tmp_path / "a.gpkg"
    )
    with pytest.raises(InputError, match=r"only one class.*--within"):
        Division(site.image, tmp_path / "a.gpkg")
    assert Division(site.image, tmp_path / "a.gpkg", within=site.plots).names[1] == "roof"
    geopandas.read_file(site.plots)[:1].to_file(tmp_path / "empty.gpkg")
    with pytest.raises(InputError, match="lies in the checked areas"):
        Division(site.image, site.shrubs, within=tmp_path / "empty.gpkg")


def test_masks_can_be_the_checked_areas_of_tiles(tmp_path):
    mask = np.array([[0, 1, 2, 3]], "uint8").repeat(8, 0).repeat(2, 1)
    write_raster(tmp_path / "images" / "a.png", np.stack([mask * 40] * 3), crs=None)
    masks = write_raster(tmp_path / "masks" / "a.png", mask, crs=None).parent
    division = Division(tmp_path / "images", masks, classes={2: "roof"}, within=masks, holdout=0)
    assert division.pixels == {"background": 32, "roof": 16}


def test_the_mapped_area_is_the_true_one_on_a_new_site(shrubs, tmp_path):
    other = drone_site(tmp_path, seed=1, side=480, radius=6, noise=45)
    mapped = map_of(shrubs, other.image, tmp_path)
    assert np.array_equal(mapped != 255, other.valid)
    assert (mapped == 1).sum() == pytest.approx((other.truth & other.valid).sum(), rel=0.06)
    renamed = geopandas.read_file(other.shrubs)
    renamed.to_file(tmp_path / "week 2.gpkg")
    scores = shrubs.evaluate(other.image, tmp_path / "week 2.gpkg", within=other.plots)
    assert summary(scores, "segment").startswith("shrub: precision ")
    plots = geopandas.read_file(other.plots).union_all()
    assert scores["target"]["true_area"] == pytest.approx(
        (renamed.union_all() & plots).area, rel=0.02
    )


def test_a_threshold_cuts_the_scores(shrubs, site, tmp_path, trained, aerial):
    usual = map_of(shrubs, site.image, tmp_path)
    options = {"scores": tmp_path / "scores.tif", "threshold": 70, "overwrite": True}
    (file,) = shrubs.predict(site.image, tmp_path / "map.tif", **options)["files"]
    scores = np.where(site.valid, read(tmp_path / "scores.tif"), 0)
    assert np.array_equal(scores >= 50, usual == 1)
    assert np.array_equal(scores >= 70, read(tmp_path / "map.tif") == 1)
    assert sum(file["areas_by_score"][70:]) == pytest.approx(file["areas"][1]["area"])
    with pytest.raises(InputError, match="domain of one target"):
        map_of(trained, aerial.image, tmp_path, threshold=70)


def test_offsets_give_each_class_its_true_count():
    torch.manual_seed(0)
    truth = torch.multinomial(torch.tensor([0.9, 0.07, 0.03]), 5000, replacement=True)
    scores = torch.eye(3)[truth] + torch.randn(5000, 3) / 2
    offsets = matching_offsets(scores, truth)
    assert (scores + offsets).argmax(1).bincount().tolist() == pytest.approx(
        truth.bincount().tolist(), rel=0.02
    )


def write_plots(folder, plots):
    """From each plot's pixels and roofs, the options that learn or evaluate them."""
    images, masks = folder / "images", folder / "masks"
    for index, (pixels, roof) in enumerate(plots):
        write_raster(images / f"{index}.png", pixels.clip(0, 255).astype("uint8"), crs=None)
        write_raster(masks / f"{index}.png", 2 - roof.astype("uint8"), crs=None)
    return {"image": images, "labels": masks, "within": masks, "classes": {1: "roof"}}


def area_error(model, plots):
    counts = np.array(model.evaluate(**plots)["confusion"])
    return counts[:, 1].sum() / counts[1].sum() - 1


def test_a_plot_unlike_the_others_does_not_inflate_the_target(tmp_path):
    rng, red, blue = np.random.default_rng(0), (190, 80, 70), (60, 110, 190)

    def plots():
        for colour in (red, red, red, blue):
            roof = np.roll(np.pad(np.ones((48, 48)), 40), rng.integers(-30, 30, 2), (0, 1))
            yield rng.normal(np.where(roof, np.reshape(colour, (3, 1, 1)), 110), 25), roof

    model = Model(tmp_path / "model")
    model.add("roofs", **write_plots(tmp_path / "learnt", plots()), **QUICK)
    assert abs(area_error(model, write_plots(tmp_path / "new", plots()))) < 0.15


def test_faint_roofs_keep_their_area_where_they_are_scattered_or_dense(tmp_path):
    rng = np.random.default_rng(0)

    def plots(name, shares):
        roofs = ((rng.random((32, 32)) < share).repeat(4, 0).repeat(4, 1) for share in shares)
        pairs = ((rng.normal(100 + 40 * roof, 120, (3, 128, 128)), roof) for roof in roofs)
        return write_plots(tmp_path / name, pairs)

    model = Model(tmp_path / "model")
    model.add("roofs", **plots("learnt", np.linspace(0.03, 0.4, 48)), holdout=0, **QUICK)
    assert abs(area_error(model, plots("scattered", [0.08] * 4))) < 0.1
    assert abs(area_error(model, plots("dense", [0.35] * 4))) < 0.15


def test_the_folds_choose_a_coarser_resolution_where_it_maps_better(tmp_path, short_search):
    """The shrubs are large and faint, so only many pixels together show them."""
    site = drone_site(tmp_path, side=1100, radius=30, noise=400)
    model = Model(tmp_path / "model")
    (domain,) = model.add("a", site.image, site.shrubs, within=site.plots, **QUICK)["domains"]
    assert domain["native_resolution"] == pytest.approx(0.03, rel=0.01)
    assert round(domain["resolution"] / domain["native_resolution"]) in (2, 4)
    mapped = map_of(model, site.image, tmp_path)
    assert np.array_equal(mapped != 255, site.valid)
    assert ((mapped == 1) == site.truth)[site.valid].mean() > 0.9


def test_in_checked_areas_zero_is_a_class_and_a_blank_is_no_background(site, tmp_path):
    drawn, usual = (
        geopandas.read_file(site.shrubs),
        Division(site.image, site.shrubs, within=site.plots, holdout=0),
    )
    drawn["code"] = np.resize(["0", "1", " "], len(drawn))
    drawn.to_file(tmp_path / "a.gpkg")
    coded = Division(site.image, tmp_path / "a.gpkg", field="code", within=site.plots, holdout=0)
    assert coded.names == ["0", "1", "background"]
    assert coded.pixels["background"] == usual.pixels["background"]
    assert (
        "count as one class"
        in Division(site.image, tmp_path / "a.gpkg", within=site.plots).warnings
    )
