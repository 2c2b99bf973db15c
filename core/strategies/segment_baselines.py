"""The baselines of DILRS, all on a plain ERFNet."""

from typing import ClassVar

from ..data.lesson import Lesson
from ..progress import Reporter
from .base import State
from .gradient import penalties
from .gradient.paths import Layout
from .gradient.pixel_course import PixelCourse
from .gradient.segmentation import Segmentation
from .gradient.strategy import QUICK_FISHER_IMAGES

FORGETS = "All domains share the network that each step changes, so expect earlier ones to fall."
LEVEL = "A new domain alters nothing that earlier ones use, so their lines stay level."


class SingleTask(Segmentation):
    summary = "A whole network for each domain: the reference for the others."
    remark = LEVEL
    reference = True

    @property
    def layout(self) -> Layout:
        return Layout(decoder=True, everything=True)


class MultiTask(Segmentation):
    summary = "One encoder and a decoder for each domain, trained again on all domains so far."
    remark = "Each step trains on all domains, which compete for one encoder."
    own: ClassVar = {"replay": True}

    @property
    def layout(self) -> Layout:
        return Layout(decoder=True)


class Finetune(Segmentation):
    summary = "One network, trained on each new domain alone. It forgets the most."
    remark = FORGETS


class FeatureExtraction(Segmentation):
    summary = "The first domain's encoder is frozen, and each later domain trains a decoder."
    remark = LEVEL

    @property
    def layout(self) -> Layout:
        return Layout(decoder=True)

    def course(self, state: State, lesson: Lesson, reporter: Reporter) -> PixelCourse:
        course = super().course(state, lesson, reporter)
        course.freeze([piece for piece in course.path.encoder if piece not in course.new_pieces])
        return course


class Ewc(Segmentation):
    summary = "Elastic weight consolidation: fine-tuning that holds important weights in place."
    remark = FORGETS
    own: ClassVar = {"penalty": 1000, "fisher_images": 0}
    own_quick: ClassVar = {"fisher_images": QUICK_FISHER_IMAGES}
    penalty = penalties.Ewc


class Lwf(Segmentation):
    summary = "Learning without forgetting: fine-tuning that imitates the earlier outputs."
    remark = FORGETS
    own: ClassVar = {"heads": "one", "distil_weight": 1, "temperature": 2}


class Iltss(Segmentation):
    summary = "ILTSS: fine-tuning that imitates the earlier outputs and encoder features."
    remark = FORGETS
    own: ClassVar = {"heads": "one", "distil_weight": 1, "temperature": 1, "feature_weight": 1}
