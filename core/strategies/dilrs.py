"""DILRS (Rui et al., 2023): domain residual adapters, with class and feature distillation."""

from typing import ClassVar

from .gradient.paths import Layout
from .gradient.segmentation import QUICK, Segmentation


class Dilrs(Segmentation):
    summary = (
        "DILRS: one network with adapters and a decoder for each domain, held in place by "
        "distillation."
    )
    remark = (
        "Earlier domains' own weights are frozen, but the convolutions that all share move "
        "slowly, so scores can fall a little."
    )
    own: ClassVar = {
        **{"shared_rate": 5e-6, "class_weight": 1, "feature_weight": 1},
        **{"distil_weight": 0, "temperature": 1},  # for the ablation without masks
    }
    own_quick: ClassVar = {"shared_rate": float(QUICK["rate"]) / 100}

    @property
    def layout(self) -> Layout:
        return Layout(decoder=True, adapters=True)
