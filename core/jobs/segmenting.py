"""A segmentation model at work: mapping, choosing domains, and scoring hold-outs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..data.chips import Chip, unpack
from ..data.imagery import Image, Patch
from ..data.lesson import Lesson
from ..evaluation.matrices import own_and_other, spread
from ..evaluation.tally import Tally
from ..keys import key_of
from ..manifest import OTHER, Bands, Confusion, Contribution, Domain, Measured
from ..mapping.blending import winners
from ..mapping.blocks import Mapped
from ..mapping.mapper import Mapper
from ..mapping.windows import spread_windows
from ..networks.router import Router, signatures
from ..store import Store
from ..strategies.base import LEARNT_AT, SegmentStrategy
from .fitting import Choice
from .runtime import SCORED_AT, Runtime

SIGNED_TILES = 240  # the last ones learnt, whose features are still cached
FEW_TILES = 20
WINDOWS_TO_CHOOSE_BY = 6
ROWS = "rows"


class Segmenter(Runtime):
    strategy: SegmentStrategy

    def mapper(self, domain: Domain) -> Mapper:
        # Only the declared parts, so that a stored score cannot outlive what it rests on.
        parts = {name: self.state[name] for name in self.strategy.parts_behind(domain)}
        return Mapper(domain, self.strategy.predictor(parts, domain), self.features)

    def map_chips(self, domain: Domain, chips: Sequence[Chip], until: float) -> Iterator[Mapped]:
        mapper = self.mapper(domain)

        def classify(batch: Sequence[Chip]) -> list[Mapped]:
            scored = mapper.score([chip.patch for chip in batch])
            return [winners(scores) for scores in scored if scores is not None]

        maps = self.features.map(classify, chips)
        return self.reporter.track(maps, len(chips), f"Scoring {domain.name}", until)

    def choose(
        self, images: Sequence[Mapping[str, Image]], until: float, named: bool = False
    ) -> list[Choice]:
        """A domain for each image, which is given as each candidate would read it, by its id."""
        if named:
            return [Choice(next(iter(readings)), None, False) for readings in images]
        domains = {domain.id: domain for domain in self.manifest.domains}

        def sign(jobs: Sequence[Mapping[str, Image]]) -> list[dict[str, Tensor]]:
            signed = []
            for readings in jobs:
                # Domains that share a lens and a resolution see the image alike.
                views = {
                    d: (repr(domains[d].lens), i.working, i.order) for d, i in readings.items()
                }
                seen = {view: domain for domain, view in views.items()}
                rows = {v: self._sign_image(readings[d], domains[d].lens) for v, d in seen.items()}
                signed.append({domain: rows[view] for domain, view in views.items()})
            return signed

        signed = self.reporter.track(
            self.features.map(sign, images), len(images), "Choosing the domain", until
        )
        choices = []
        for queries in list(signed):
            first = next(iter(queries))
            if all(len(rows) for rows in queries.values()):
                router = self._router(*(domains[own] for own in queries))
                choices.append(Choice(*router.choose(queries)))
            else:  # it has no data to go by, and little or none to map
                choices.append(Choice(first, None, False))
        return choices

    def learn(self, lesson: Lesson) -> None:
        super().learn(lesson)

        def sign(indexes: Sequence[int]) -> list[Tensor]:
            patches = [lesson.example(index).patch for index in indexes]
            return signatures(self.features, patches, lesson.domain.lens, lesson.size < FEW_TILES)

        indexes = range(lesson.size)[-SIGNED_TILES:]
        signed = self.features.map(sign, indexes)
        rows = list(
            self.reporter.track(signed, len(indexes), "Noting the imagery", LEARNT_AT + 0.03)
        )
        lesson.contribution.signatures = self.store.put({ROWS: torch.cat(rows).half().numpy()})

    def take_in(
        self, domain: Domain, contribution: Contribution, chips: Sequence[Chip]
    ) -> Confusion | None:
        def sign(batch: Sequence[Chip]) -> list[Tensor]:
            return signatures(self.features, [chip.patch for chip in batch], domain.lens)

        signed = self.reporter.track(self.features.map(sign, chips), len(chips), "Holding out", 0.2)
        rows = torch.cat(list(signed))
        contribution.chip_features = self.store.put({ROWS: rows.half().numpy()})
        candidates = [d for d in self.manifest.domains if d.id == domain.id] or self.kin_of(
            domain
        ).values()
        shared = {
            index
            for other in candidates
            for own, index in enumerate(self.manifest.translation(other, domain))
            if index is not None and own in other.live_classes()
        }
        if not shared:
            return None
        routes = self._router(domain).nearest(rows, [d.id for d in candidates])
        counts = self._tally(domain, chips, routes, 0.22).counts
        counts[~np.isin(np.arange(len(counts)), list(shared))] = 0
        return own_and_other(counts, domain)

    def measure(self, domain: Domain, contribution: Contribution) -> Measured:
        def chips() -> list[Chip]:
            return unpack(self.store.get(contribution.chips or ""))

        def named() -> Confusion:
            held = chips()
            return self._tally(domain, held, [domain.id] * len(held), SCORED_AT).confusion()

        held = self.remembered(key_of(self._behind(domain), contribution.chips), named)
        kin = self.kin_of(domain)
        rows = torch.tensor(self.store.get(contribution.chip_features or "")[ROWS]).float()
        routes = self._router(domain).nearest(rows, list(kin))
        strays = {index: route for index, route in enumerate(routes) if route != domain.id}

        def automatic() -> Confusion:
            strayed = [chip for index, chip in enumerate(chips()) if index in strays]
            counts = spread(self.manifest.confusions[held], len(domain.classes), [domain])
            counts -= self._tally(domain, strayed, [domain.id] * len(strayed), SCORED_AT).counts
            counts += self._tally(domain, strayed, list(strays.values()), SCORED_AT).counts
            return own_and_other(counts.clip(min=0), domain)

        behind = [
            (index, self._behind(kin[route]), self.manifest.translation(kin[route], domain))
            for index, route in strays.items()
        ]
        chosen = self.remembered(key_of(held, behind), automatic) if strays else held
        return Measured(domain=domain.id, held=held, automatic=chosen)

    def _behind(self, domain: Domain) -> list[str]:
        parts = [self.manifest.state[name] for name in self.strategy.parts_behind(domain)]
        return [domain.id, self.features.backend, *parts]

    def _router(self, *like: Domain) -> Router:
        counts = {len(domain.lens.names) for domain in like}
        files = tuple(
            (domain.id, tuple(part.signatures or "" for part in domain.contributions))
            for domain in self.manifest.domains
            if len(domain.lens.names) in counts
        )
        return _load_router(self.store, files)

    def _sign_image(self, image: Image, lens: Bands) -> Tensor:
        patches: list[Patch] = []
        for window in spread_windows(image.working.box):
            if (patch := image.read(window)).valid.any():
                patches.append(patch)
            if len(patches) == WINDOWS_TO_CHOOSE_BY:
                break
        return torch.cat(signatures(self.features, patches, lens)) if patches else torch.empty(0)

    def _tally(
        self, domain: Domain, chips: Sequence[Chip], routes: Sequence[str], until: float
    ) -> Tally:
        """Map each of a domain's chips with the domain in `routes`, and match classes by name."""
        other = len(domain.classes)
        tally = Tally(other, {domain.id: other, OTHER: 1})
        for used in (known for known in self.manifest.domains if known.id in routes):
            translation = self.manifest.translation(used, domain)
            table = np.array([other if index is None else index for index in translation])
            if used.id == domain.id:
                table = np.arange(other)
            own = [chip for chip, route in zip(chips, routes, strict=True) if route == used.id]
            for chip, mapped in zip(own, self.map_chips(used, own, until), strict=True):
                tally.add(chip.target, table[mapped.classes], chip.groups, mapped.margins)
        return tally


@lru_cache(maxsize=2)
def _load_router(store: Store, files: tuple[tuple[str, tuple[str, ...]], ...]) -> Router:
    def rows(digests: Sequence[str]) -> Tensor:
        return torch.cat([torch.tensor(store.get(d)[ROWS]) for d in digests]).float()

    return Router({domain: rows(digests) for domain, digests in files})
