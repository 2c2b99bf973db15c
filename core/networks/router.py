"""Choosing a domain by what imagery looks like: the nearest mean under one pooled covariance."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..data.grid import TILE
from ..data.imagery import Patch
from ..data.lesson import FOLDS
from ..data.tiles import to_tiles
from ..manifest import Bands
from .backbone import GRID_SIDE
from .features import Features

SHRINKAGE = 0.1  # of the covariance's mean diagonal
USUAL_QUANTILE, USUAL_MARGIN = 0.99, 1.1
DOUBT = 4  # over the number of rows: a few show little of how a domain varies
CLOSE_CALL = 1.02


def signatures(
    features: Features, patches: Sequence[Patch], lens: Bands, quarters: bool = False
) -> list[Tensor]:
    """For each patch, the mean deep features [1, feature] of its pixels that have data.

    With `quarters`, [4, feature]: a domain with few tiles needs them to show how it varies.
    """
    tiles = to_tiles(patches, lens)
    found = []
    for valid, patch in zip(tiles.valid, patches, strict=True):
        masks = valid[None]
        if quarters:
            lower, right = np.indices(valid.shape) >= np.reshape(patch.valid.shape, (2, 1, 1)) / 2
            masks = np.stack([valid & (2 * lower + right == quarter) for quarter in range(4)])
        shares = functional.avg_pool2d(torch.from_numpy(masks).float(), TILE // GRID_SIDE).flatten(
            1
        )
        shares = shares[shares.sum(1) > 0]
        found.append(shares / shares.sum(1, keepdim=True))
    return features.pooled(tiles.view, found)


class Router:
    def __init__(self, rows: Mapping[str, Tensor]) -> None:
        """`rows` has the signatures of each domain, by its id."""
        self._rows = rows
        self._means = {domain: own.mean(0) for domain, own in rows.items()}
        centred = torch.cat([own - self._means[domain] for domain, own in rows.items()])
        self._count, self._scatter = len(centred), centred.T @ centred
        self._centre = torch.stack(list(self._means.values())).mean(0)

    @cached_property
    def _factor(self) -> Tensor:
        return _factor(self._scatter, self._count)

    @cached_property
    def _directions(self) -> dict[str, Tensor]:
        offsets = torch.stack(list(self._means.values())) - self._centre
        return dict(zip(self._means, torch.cholesky_solve(offsets.T, self._factor).T, strict=True))

    def distances(self, queries: Tensor, domain: str) -> Tensor:
        return _distances(self._factor, queries - self._means[domain])

    def nearest(self, queries: Tensor, domains: Sequence[str]) -> list[str]:
        """A domain for each signature by itself."""
        if len(domains) == 1:
            return list(domains) * len(queries)
        # Under one covariance the nearest mean is a linear rule, so many domains cost little.
        table = torch.stack(
            [
                (queries - (self._means[domain] + self._centre) / 2) @ self._directions[domain]
                for domain in domains
            ]
        )
        return [domains[index] for index in table.argmax(0).tolist()]

    def choose(self, queries: Mapping[str, Tensor]) -> tuple[str, str | None, bool]:
        """The domain for an image, any that is nearly as close, and whether all are far.

        `queries` are its windows' signatures as each candidate sees them.
        """
        distances = {domain: self.distances(own, domain) for domain, own in queries.items()}
        best, *others = sorted(distances, key=lambda domain: float(distances[domain].mean()))
        close = others and distances[others[0]].mean() < CLOSE_CALL * distances[best].mean()
        unfamiliar = all(own.median() > self._usual[domain] for domain, own in distances.items())
        return best, others[0] if close else None, unfamiliar

    @cached_property
    def _usual(self) -> dict[str, float]:
        """How far from each domain its own tiles lie when they are left out."""
        found: dict[str, list[Tensor]] = {domain: [] for domain in self._rows}
        for fold in range(FOLDS):
            left_out = {d: own[fold::FOLDS] - self._means[d] for d, own in self._rows.items()}
            scatter, count = self._scatter.clone(), self._count
            for domain, own in left_out.items():
                # Without these rows, the domain's mean lies `shift` further from them.
                kept = max(1, len(self._rows[domain]) - len(own))
                shift = own.sum(0) / kept
                scatter.addmm_(own.T, own, alpha=-1).addr_(shift, shift, alpha=-kept)
                count -= len(own)
                own += shift
            factor = _factor(scatter, count)
            for domain, own in left_out.items():
                found[domain].append(_distances(factor, own))
        return {
            domain: (USUAL_MARGIN + DOUBT / len(self._rows[domain]))
            * float(torch.cat(parts).quantile(USUAL_QUANTILE))
            for domain, parts in found.items()
        }


def _factor(scatter: Tensor, count: int) -> Tensor:
    covariance = scatter / max(1, count)
    covariance.diagonal().add_(SHRINKAGE * covariance.diagonal().mean().clamp(min=1e-4))
    return torch.linalg.cholesky(covariance)


def _distances(factor: Tensor, offsets: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(factor, offsets.T, upper=False).square().sum(0)
