"""From a winning score's lead to its chance of being right, as measured on untrained labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..manifest import Domain, Manifest

BINS = 50


def bins_of(margins: NDArray[Any]) -> NDArray[np.intp]:
    """On a scale that suits both a regression's scores, about 0 to 1, and a network's logits."""
    return np.minimum((BINS * margins / (1 + margins)).astype(np.intp), BINS - 1)


def chances_of(manifest: Manifest, domain: Domain) -> NDArray[np.float64]:
    """For each bin, from the domain's hold-out and folds. A larger lead never has a lower one."""
    from scipy.optimize import isotonic_regression

    outcomes = np.zeros((BINS, 2))
    for measured in manifest.steps[-1].scores.values():
        for key in (measured.held, measured.folded) if measured.domain == domain.id else ():
            for at, *pair in manifest.confusions[key].by_margin if key else ():
                outcomes[at] += pair
    totals = outcomes.sum(1)
    seen = np.flatnonzero(totals)
    if not seen.size:
        raise InputError(
            f"'{domain.name}' has no held-out labels to measure confidence on. Add it with a "
            "hold-out, or map without confidence."
        )
    fitted = isotonic_regression(outcomes[seen, 0] / totals[seen], weights=totals[seen]).x
    # Leads smaller than any that was seen fall to a toss-up between the two best classes.
    chances = np.interp(np.arange(BINS), [-1, *seen], [min(0.5, fitted[0]), *fitted])
    # A few flawless areas prove little, so one more is counted as a blind guess.
    areas = sum(sum(part.areas) for part in domain.contributions)
    return (areas * chances + 1 / len(domain.live_classes())) / (areas + 1)
