"""CCLNet (Peng et al., 2022): replay, distillation, and contrast on unlabelled scenes."""

from typing import ClassVar

from .base import Values
from .gradient.scenes import Scenes


class Cclnet(Scenes):
    summary = "CCLNet: a ResNet that learns from unlabelled scenes too, held by distillation."
    own: ClassVar = {
        **{"replay": True, "task_weight": 0.5, "retention_weight": 0.5},
        **{"spatial_weight": 1, "class_weight": 1},
        **{"contrast_weight": 1, "contrast_temperature": 0.1},
    }

    @classmethod
    def uses(cls, settings: Values) -> set[str]:
        return super().uses(settings) | ({"unlabelled"} if settings["contrast_weight"] else set())
