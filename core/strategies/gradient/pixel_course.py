"""One step of training an ERFNet: its pieces, what is frozen, the teacher and the data."""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...data.classes import UNLABELLED
from ...data.grid import TILE
from ...data.lesson import WITH_LABELS, Example, Lesson
from ...evaluation.metrics import confusion, mean_iou
from ...manifest import Domain
from ...networks.device import Device
from ...progress import Reporter
from ...store import Tensors
from ..base import State, class_weights
from .course import Course
from .crops import random_crop, training_tile, without
from .kept import earlier_kept, pack_kept
from .losses import cross_entropy
from .paths import Layout, Path, PathNetwork
from .settings import Settings
from .tensors import restore, stored

CHANNELS = "channels"
CACHE_BYTES = 2**30
PROBE_PIXELS = 2 * TILE**2


class Crops(NamedTuple):
    domain: Domain
    inputs: Tensor  # [crop, band, y, x]
    target: Tensor  # [crop, y, x]: indexes of the domain's classes, or UNLABELLED


class _Source(NamedTuple):
    domain: Domain
    size: int
    tile: Callable[[int], Tensors]


def channels_part(domain: Domain) -> str:
    return f"{CHANNELS}/{domain.id}"


class PixelCourse(Course[list[Crops]]):
    """A batch has crops of the lesson, and with replay also of each earlier contribution."""

    network: PathNetwork

    def __init__(
        self,
        state: State,
        lesson: Lesson,
        settings: Settings,
        device: Device,
        layout: Layout,
        reporter: Reporter,
    ) -> None:
        super().__init__(lesson, settings, device)
        self.layout, self.domain, self.size = layout, lesson.domain, lesson.size
        self.probe_batch = PROBE_PIXELS // settings.crop**2
        model = lesson.model
        self.paths = {domain.id: Path.of(model, domain, layout) for domain in model.domains}
        self.path = self.paths[self.domain.id]
        # The decoder's channel for each class: before this step, and from now on.
        self.known = {
            domain.id: part[CHANNELS].tolist()
            for domain in model.domains
            if (part := state.get(channels_part(domain)))
        }
        self.channels = {**self.known, self.domain.id: self._own_channels()}
        self.old_domains = [d for d in model.domains if d.id in self.known]

        self.network = self._assemble(state)
        self.new_pieces = [name for name in self.network if name not in state]
        self.teacher = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.trained = list(self.network if settings.replay else self.path)

        tile_bytes = 2 * (len(self.domain.bands.names) + 1) * (TILE // settings.shrink) ** 2
        read = lru_cache(CACHE_BYTES // tile_bytes)(lambda i: self._tile(lesson.example(i)))
        self._sources = [_Source(self.domain, lesson.size, read)]
        for domain, _, kept in (
            earlier_kept(WITH_LABELS, state, lesson, reporter) if settings.replay else ()
        ):
            tiles = [without(tile, held) for tile, held in kept]
            if tiles := [tile for tile in tiles if tile["target"].max() != UNLABELLED]:
                self._sources.append(_Source(domain, len(tiles), tiles.__getitem__))

    def freeze(self, pieces: Sequence[str]) -> None:
        self.trained = [name for name in self.trained if name not in pieces]

    def enter_training(self) -> None:
        for name, piece in self.network.items():
            piece.train(name in self.trained).requires_grad_(name in self.trained)

    def groups(self) -> list[dict[str, Any]]:
        others = {
            name for d in self.old_domains if d is not self.domain for name in self.paths[d.id]
        }
        rate, slow = self.settings.rate, self.settings.shared_rate
        return [
            {
                "params": self.network.weights_of([name]),
                "lr": slow if slow is not None and name in others else rate,
            }
            for name in self.trained
        ]

    def batch(self, draws: range) -> list[Crops]:
        batches = []
        for stream, (domain, size, tile) in enumerate(self._sources):
            rng, settings = self.rng(stream, draws.start), self.settings
            tiles = map(tile, self.drawn(draws, size, stream))
            crops = [random_crop(own, settings.crop, settings.turn, rng) for own in tiles]
            inputs, target = map(torch.stack, zip(*crops, strict=True))
            batches.append(Crops(domain, inputs, target))
        return batches

    def task_loss(self, logits: Tensor, crops: Crops) -> Tensor:
        channels = self.channels[crops.domain.id]
        weights = torch.zeros(logits.shape[1])
        weights[channels] = class_weights(crops.domain)
        return cross_entropy(logits, looked_up(crops.target, channels), weights.to(logits.device))

    def image_loss(self, index: int) -> Tensor:
        crops = self._whole(self._sources[0].tile(index))
        return self.task_loss(self.network(self.path, crops.inputs), crops)

    @torch.no_grad()
    def validate(self, reporter: Reporter) -> float:
        channels = self.channels[self.domain.id]
        counts = np.zeros((len(channels), len(channels)), dtype=np.int64)
        for example in reporter.each(self.lesson.validation, "Validating"):
            crops = self._whole(self._tile(example))
            mapped = self.network(self.path, crops.inputs)[:, channels].argmax(1)
            counts += confusion(crops.target.cpu().numpy(), mapped.cpu().numpy(), len(channels))
        return mean_iou(counts) or 0

    def parts(self, reporter: Reporter) -> dict[str, Tensors]:
        parts = {name: stored(self.network[name].state_dict()) for name in self.trained}
        parts[channels_part(self.domain)] = {CHANNELS: np.array(self.channels[self.domain.id])}
        if self.settings.replay:
            _, size, tile = self._sources[0]
            parts |= pack_kept(WITH_LABELS, self.lesson.contribution, size, tile)
        return parts

    def _own_channels(self) -> list[int]:
        """In a decoder that domains share, a class has the channel of its earlier namesakes."""
        model, channels = self.lesson.model, list(self.known.get(self.domain.id, []))
        sharing = [
            domain
            for domain in model.domains
            if domain.id in self.known and self.paths[domain.id].decoder == self.path.decoder
        ]
        by_meaning = {
            model.meaning(known.name): channel
            for domain in sharing
            for known, channel in zip(domain.classes, self.known[domain.id], strict=False)
        }
        taken = [channel for domain in sharing for channel in self.known[domain.id]]
        for new in self.domain.classes[len(channels) :]:
            channel = by_meaning.get(model.meaning(new.name))
            unused = max([-1, *taken, *channels]) + 1
            channels.append(unused if channel is None or channel in channels else channel)
        return channels

    def width_of(self, path: Path, channels: dict[str, list[int]]) -> int:
        """How many of its decoder's channels are in use."""
        sharing = (own for d, own in channels.items() if self.paths[d].decoder == path.decoder)
        return 1 + max(map(max, sharing), default=-1)

    def _assemble(self, state: State) -> PathNetwork:
        network, domains = PathNetwork(), self.lesson.model.domains
        for domain in domains:
            path = self.paths[domain.id]
            network.add_path(path, self.layout, domain, self.width_of(path, self.channels))
        for name, piece in network.items():
            restore(piece.state_dict(), state.get(name, {}))
        if self.layout.adapters and self.domain.id not in self.known and not self.first:
            # A new path starts as a copy of the last one, with a fresh classifier.
            last: Any = self.paths[domains[-2].id]
            network[self.path.norms].load_state_dict(network[last.norms].state_dict())
            body: Any = network[last.decoder].body
            network[self.path.decoder].get_submodule("body").load_state_dict(body.state_dict())
        return self.device.holding(network)

    def _tile(self, example: Example) -> Tensors:
        all_bands, shrink = self.layout.all_bands, self.settings.shrink
        return training_tile(example, self.domain.bands, all_bands, shrink)

    def _whole(self, tile: Tensors) -> Crops:
        inputs, target = (
            torch.tensor(tile[key][None], device=self.device.kind) for key in ("inputs", "target")
        )
        return Crops(self.domain, inputs.float(), target.long())


def looked_up(target: Tensor, table: Sequence[int | None]) -> Tensor:
    """`table` at each class index; UNLABELLED for no label, and where it has None."""
    entries = [UNLABELLED if entry is None else entry for entry in table]
    return torch.tensor([*entries, UNLABELLED], device=target.device)[target]
