"""The arithmetic that a model needs to classify."""

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from ..data.grid import TILE
from ..data.imagery import Patch
from ..data.tiles import to_tiles
from ..jobs.runtime import Runtime
from ..manifest import Domain
from ..strategies.base import SceneStrategy, SegmentStrategy


def flops_of(runtime: Runtime, domain: Domain) -> int:
    """In convolutions and matrix products, for one tile or scene; a multiply-add counts as two."""
    strategy, bands = runtime.strategy, domain.bands
    # Unseeded, so that no cache knows it. The count does not depend on the pixels.
    values = np.random.default_rng().uniform(0, bands.magnitude, (len(bands.names), TILE, TILE))
    values[bands.view] += np.reshape(bands.view_low, (3, 1, 1))
    patches = [Patch(values.astype(np.float32), np.ones((TILE, TILE), dtype=bool))]
    counter, backbone = FlopCounterMode(display=False), runtime.features.network
    before = backbone.flops_outside_torch
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH):  # fused attention goes uncounted
        if isinstance(strategy, SegmentStrategy):
            predict = strategy.predictor(runtime.state, domain)
            with counter:
                predict(to_tiles(patches, bands))
        elif isinstance(strategy, SceneStrategy):
            classify = strategy.classifier(runtime.state)
            with counter:
                classify(strategy.describe(patches, domain.lens), None)
    total = counter.get_total_flops() + backbone.flops_outside_torch - before
    return total // runtime.features.device.batch
