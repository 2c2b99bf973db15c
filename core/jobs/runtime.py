"""A model's strategy, loaded on a device."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.chips import Chip, unpack
from ..evaluation.metrics import confusion
from ..manifest import Domain, Manifest
from ..mapping.blocks import highest
from ..mapping.mapper import Mapper
from ..networks.features import open_features
from ..networks.weights import Weights
from ..progress import Reporter
from ..store import Store, StoredState
from ..strategies import strategy_named


class Runtime:
    def __init__(
        self, store: Store, manifest: Manifest, weights: Weights, device: str, reporter: Reporter
    ) -> None:
        self._store, self._manifest, self._reporter = store, manifest, reporter
        self.features = open_features(weights, device, reporter)
        self.strategy = strategy_named(manifest.strategy)(self.features)
        self.state = StoredState(store, manifest)
        self.device = self.features.device.label

    def mapper(self, domain: Domain) -> Mapper:
        # Only the declared parts, so that a stored score cannot outlive what it rests on.
        parts = {name: self.state[name] for name in self.strategy.parts_behind(domain)}
        return Mapper(domain, self.strategy.predictor(parts, domain), self.features)

    def score_domains(self) -> dict[str, str]:
        """Put every domain's hold-out matrix in the manifest, and give their keys."""
        keys = {}
        for domain in self._manifest.domains:
            chips = [c.chips for c in domain.contributions if c.chips]
            behind = [self._manifest.state[name] for name in self.strategy.parts_behind(domain)]
            behind += [*chips, self.features.backend]
            keys[domain.id] = key = hashlib.sha256(" ".join(behind).encode()).hexdigest()
            if key not in self._manifest.confusions:
                held = [chip for digest in chips for chip in unpack(self._store.get(digest))]
                self._manifest.confusions[key] = self._measure(domain, held).tolist()
        return keys

    def _measure(self, domain: Domain, chips: Sequence[Chip]) -> NDArray[np.int64]:
        mapper, classes = self.mapper(domain), len(domain.classes)

        def compare(batch: Sequence[Chip]) -> list[NDArray[np.int64]]:
            scored = mapper.score([chip.patch for chip in batch])
            return [
                confusion(chip.target, highest(content[0]), classes)
                for chip, content in zip(batch, scored, strict=True)
                if content
            ]

        matrices = self.features.map(compare, chips)
        tracked = self._reporter.track(matrices, len(chips), f"Scoring {domain.name}", 0.99)
        return sum(tracked, np.zeros((classes, classes), dtype=np.int64))
