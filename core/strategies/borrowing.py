"""Lending a domain with few labels what other domains know of the same classes.

Only the deep features are shared, since local ones are particular to a sensor. Each lender is
centred on its own mean, so that the difference between two domains is not taken for a class.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..manifest import Domain, Manifest
from ..networks.backbone import FEATURES
from .ridge import Moments

FEW_LABELS = 200_000  # pixels; with more, a domain has nothing to gain
MAX_LENDERS = 4
LENDER_PENALTY = 0.01
TRUST_IN_NAMES = 0.1


def lenders_for(model: Manifest, domain: Domain, repeated: Collection[str]) -> list[Domain]:
    """The best-labelled of the domains that share most classes with this one.

    None has a `repeated` contribution: it would give away the labels that the folds are judged by.
    """

    def shared(other: Domain) -> int:
        return sum(index is not None for index in model.translation(other, domain))

    others = [other for other in model.domains if other.id != domain.id and shared(other)]
    others = [own for own in others if not any(part.id in repeated for part in own.contributions)]
    ranked = sorted(others, key=lambda other: (shared(other), sum(other.trained())), reverse=True)
    return ranked[:MAX_LENDERS] if sum(domain.trained()) < FEW_LABELS else []


class _Lender(NamedTuple):
    weight: Tensor  # its classifier on the deep features
    cross: Tensor
    same: Tensor  # [its class, the borrower's]: 1 where they have one meaning


class Loan:
    def __init__(
        self,
        model: Manifest,
        domain: Domain,
        lenders: Sequence[Domain],
        moments_of: Callable[[Domain], Moments],
    ) -> None:
        self._lenders: list[_Lender] = []
        self._covariance = torch.zeros(FEATURES, FEATURES, dtype=torch.float64)
        for lender in lenders:
            x_mean, y_mean, covariance, cross = moments_of(lender)
            deep = Moments(
                x_mean[:FEATURES], y_mean, covariance[:FEATURES, :FEATURES], cross[:FEATURES]
            )
            indexes = range(len(domain.classes))
            same = [[to == index for index in indexes] for to in model.translation(lender, domain)]
            weight = deep.solve([LENDER_PENALTY], roughly=True)[0].weight.double()
            self._lenders.append(_Lender(weight, deep.cross, torch.tensor(same).double()))
            self._covariance += deep.covariance

    def lend(self, own: Moments, weight: float) -> Moments:
        """`own`, with the lenders together counting `weight` times as much."""
        if not (weight and self._lenders):
            return own
        share = weight / len(self._lenders)
        covariance, cross = own.covariance.clone(), own.cross.clone()
        covariance[:FEATURES, :FEATURES] += share * self._covariance
        for lender in self._lenders:
            cross[:FEATURES] += share * lender.cross @ _translation(lender, own)
        return own._replace(covariance=covariance, cross=cross)


def _translation(lender: _Lender, own: Moments) -> Tensor:
    """How the lender's classes read as the borrower's: by name, and as its labels correct that."""
    spread = lender.weight.T @ own.covariance[:FEATURES, :FEATURES] @ lender.weight
    spread.diagonal().add_(TRUST_IN_NAMES)
    evidence = lender.weight.T @ own.cross[:FEATURES]
    return torch.linalg.solve(spread, evidence + TRUST_IN_NAMES * lender.same)
