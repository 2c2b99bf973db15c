"""The gradient loop of every strategy that trains a network."""

import math
import time
from collections.abc import Callable
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor

from ...errors import InputError
from ...parallel import ordered_map
from ...progress import Reporter
from ...store import Tensors
from ..base import LEARNT_AT
from .course import B, Course, Terms
from .tensors import restore, stored

SMALLEST_BATCH = 2  # batch norm needs two
TRAINED_AT = LEARNT_AT - 0.02
# Past this many weights a checkpoint nears a gigabyte, and very short epochs share one.
LARGE_NETWORK, SECONDS_BETWEEN_LARGE = 50_000_000, 30
PROBE_STEPS, PROBE_SECONDS = 6, 2


class Loop(Generic[B]):
    def __init__(self, course: Course[B], losses: Callable[[B], Terms], reporter: Reporter) -> None:
        self._course, self._losses, self._reporter = course, losses, reporter
        self._settings, self._device = course.settings, course.device
        self._optimiser = torch.optim.Adam(
            course.groups(), weight_decay=self._settings.weight_decay, fused=True
        )
        self._rates = [group["lr"] for group in self._optimiser.param_groups]
        self._scaler = self._new_scaler()
        self._batch = course.batch_size
        steps = self._settings.steps or max(
            self._settings.least_steps, math.ceil(course.size / self._batch)
        )
        self._images = steps * self._batch  # of an epoch, also after the batch is halved
        self.earlier_seconds = 0.0  # spent before the checkpoint that it carried on from
        self._best: Tensors = {}
        self._best_score = -math.inf

    def run(self) -> None:
        """Train, from the last checkpoint if there is one, and leave the network to keep."""
        course, epochs = self._course, self._settings.epochs
        large = sum(weight.numel() for weight in course.network.parameters()) > LARGE_NETWORK
        began = saved_at = time.perf_counter()
        if epoch := self._resume():
            self._reporter.warn(f"Training carries on after epoch {epoch} of {epochs}.")
        else:
            course.warm_up(self._reporter)
        tell = self._reporter.training(epoch / epochs, TRAINED_AT)
        while epoch < epochs:
            try:
                self._train_epoch(epoch, tell)
            except RuntimeError as error:
                self._halve_batch(error)
                continue
            if course.lesson.validation:
                course.network.eval()
                if (score := course.validate(self._reporter)) > self._best_score:
                    self._best, self._best_score = stored(course.network.state_dict()), score
            epoch += 1
            if not large or time.perf_counter() - saved_at > SECONDS_BETWEEN_LARGE:
                seconds = self.earlier_seconds + time.perf_counter() - began
                course.lesson.checkpoint.save(self._snapshot(epoch, seconds))
                saved_at = time.perf_counter()
        self._optimiser.zero_grad()
        restore(course.network.state_dict(), self._best)
        course.network.eval()

    def seconds(self) -> float:
        """How long `run` would take, from a few real steps. They spoil the network."""
        epoch = self._resume()
        on_cpu = self._device.kind == "cpu"
        self._batch = min(self._batch, self._course.probe_batch) if on_cpu else self._batch
        self._course.enter_training()
        times: list[float] = []
        while len(times) < 2 or (len(times) < PROBE_STEPS and sum(times[1:]) < PROBE_SECONDS):
            self._reporter.stage("Timing a few steps")
            began, batch = time.perf_counter(), self._course.batch(range(self._batch))
            began = began if on_cpu else time.perf_counter()
            try:
                self._update(batch)
                times.append(time.perf_counter() - began)
            except RuntimeError as error:
                self._halve_batch(error)
        steps = (self._settings.epochs - epoch) * self._images / self._batch
        warm_up = 0 if epoch else self._course.seconds_to_warm_up()
        return float(np.median(times[1:])) * steps + warm_up

    def _train_epoch(
        self, epoch: int, tell: Callable[[str, float, dict[str, float]], None]
    ) -> None:
        course, epochs = self._course, self._settings.epochs
        course.seed_torch(epoch)
        course.enter_training()
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * (1 - epoch / epochs) ** self._settings.rate_power
        starts = range(epoch * self._images, (epoch + 1) * self._images, self._batch)
        draws = [range(start, start + self._batch) for start in starts]
        # Threads feed an accelerator; on a CPU they would only take cores from it.
        feed: Any = map if self._device.kind == "cpu" else ordered_map
        for step, batch in enumerate(feed(course.batch, draws), 1):
            done = (epoch + step / len(draws)) / epochs
            tell(f"Training, epoch {epoch + 1} of {epochs}", done, self._update(batch))

    def _update(self, batch: B) -> dict[str, float]:
        self._optimiser.zero_grad()
        terms: dict[str, Tensor] = {}
        with self._device.autocast():
            for name, loss in self._losses(self._device.moved(batch)):
                terms[name] = terms.get(name, 0) + loss
        self._scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        self._scaler.unscale_(self._optimiser)
        if penalty := self._course.penalty:
            terms["penalty"] = penalty.pull()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        if penalty:
            penalty.updated()
        values = {name: loss.item() for name, loss in terms.items()}
        if not math.isfinite(sum(values.values())):
            raise InputError("Training diverged. Lower the setting 'rate', or a loss's weight.")
        return values

    def _new_scaler(self) -> torch.GradScaler:
        return torch.GradScaler(self._device.kind, enabled=self._device.mixed == torch.float16)

    def _halve_batch(self, error: RuntimeError) -> None:
        if not (isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)):  # MPS
            raise error
        if self._batch <= SMALLEST_BATCH:
            raise InputError(
                f"{self._device.label} has too little free memory for even {self._batch} images. "
                "Close other programs that use it, or choose the preset quick or the device cpu."
            ) from None
        self._batch = max(SMALLEST_BATCH, self._batch // 2)
        self._scaler = self._new_scaler()  # the old one may be stuck halfway through an update
        self._reporter.warn(
            f"{self._device.label} ran out of memory, so the batch is halved to {self._batch}."
        )

    def _changing(self) -> dict[str, Tensor]:
        running = self._course.penalty.running if self._course.penalty else {}
        return {**self._course.network.state_dict(), **_under("penalty", running)}

    def _snapshot(self, epoch: int, seconds: float) -> Tensors:
        moments = {
            f"{index} {name}": values
            for index, own in self._optimiser.state_dict()["state"].items()
            for name, values in own.items()
        }
        tensors = stored(self._changing() | _under("adam", moments)) | _under("best", self._best)
        return tensors | {"reached": np.array([epoch, self._batch, self._best_score, seconds])}

    def _resume(self) -> int:
        saved = self._course.lesson.checkpoint.load()
        if saved is None:
            return 0
        restore(self._changing(), saved)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, values in _from_under("adam", saved).items():
            number, name = key.split()
            moments.setdefault(int(number), {})[name] = torch.tensor(values)
        weights = [w for group in self._optimiser.param_groups for w in group["params"]]
        for index, own in moments.items():
            for name in own.keys() - {"step"}:  # the fused update needs each weight's own layout
                own[name] = torch.empty_like(weights[index]).copy_(own[name])
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        epoch, batch, self._best_score, self.earlier_seconds = saved["reached"].tolist()
        self._best, self._batch = _from_under("best", saved), int(batch)
        return int(epoch)


def _under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}:{name}": values for name, values in named.items()}


def _from_under(prefix: str, named: Tensors) -> Tensors:
    return {k.partition(":")[2]: v for k, v in named.items() if k.startswith(f"{prefix}:")}
