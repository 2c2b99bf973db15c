"""DILRS with one more loss: low entropy, which asks for confident maps. own-loss.toml runs it."""

from typing import ClassVar

from landlore.strategies.dilrs import Dilrs
from landlore.strategies.gradient.course import Terms
from landlore.strategies.gradient.pixel_course import Crops, PixelCourse


class SureDilrs(Dilrs):
    own: ClassVar = {**Dilrs.own, "entropy_weight": 0.1}

    def losses(self, course: PixelCourse, batch: list[Crops]) -> Terms:
        yield from super().losses(course, batch)
        logs = course.network(course.path, batch[0].inputs).float().log_softmax(1)
        entropy = -(logs.exp() * logs).sum(1).mean()
        yield "entropy", float(self.model.settings["entropy_weight"]) * entropy
