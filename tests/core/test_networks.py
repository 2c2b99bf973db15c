import pytest
import torch

from landlore.networks.erfnet import Decoder, Halving, Norms, Trunk
from landlore.networks.resnet import SceneNetwork
from landlore.networks.score_cam import score_cam
from landlore.strategies.gradient.scenes import PAPER
from landlore.strategies.gradient.settings import Settings


def count(*modules):
    return sum(weight.numel() for module in modules for weight in module.parameters())


def test_erfnet_has_the_published_parameter_counts():
    shared, norms, decoder = count(Halving(3), Trunk()), Norms(adapters=True), Decoder(7)
    adapters = [module for name, module in norms.named_modules() if name.endswith("adapter")]
    batch_norms = [m for m in norms.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    assert shared == 1_868_252
    assert (len(adapters), count(*adapters)) == (26, 305_792)
    assert (len(batch_norms), count(*batch_norms)) == (29, 5_792)
    assert (count(decoder), count(Decoder(8))) == (189_367, 189_367 + 65)
    assert count(norms, decoder) == 500_951
    assert shared + count(norms, decoder) == 2_369_203
    assert shared + count(Norms(adapters=False), decoder) == 2_063_411


@pytest.mark.parametrize("bands", [1, 13, 16, 200])
def test_erfnet_takes_any_number_of_bands(bands):
    features = Trunk()(Halving(bands)(torch.ones(2, bands, 32, 48)), Norms(adapters=True))
    assert features.shape == (2, 128, 4, 6)
    assert Decoder(5)(features).shape == (2, 5, 32, 48)


def test_the_paper_preset_has_a_wide_resnet_with_one_growing_classifier():
    with torch.device("meta"):
        network = SceneNetwork(Settings.checked(PAPER).network, [30, 35])
        seen = network(torch.ones(2, 3, 256, 256))
    assert [stage.shape[1] for stage in seen.stages] == [256, 512, 1024, 2048]
    assert network.classify(seen.pooled).shape == (2, 65)
    assert [layer.out_features for layer in network.projection[::2]] == [512, 512, 512, 128]


def test_score_cam_weighs_each_map_by_the_score_under_it(reporter):
    maps = torch.tensor([[[2.0, 0, 0]], [[0, 4, 0]], [[-3, -3, -3]]])
    chances = torch.tensor([0.9, 0.3, 0.1])
    heat = score_cam(torch.ones(3, 1, 3), maps, lambda x: x[:, 0, 0] @ chances, reporter)
    assert heat[0].tolist() == pytest.approx([1, 1.2 / 1.8, 0])
