"""Surveying labelled scenes, and dividing them into a hold-out and folds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..parallel import ordered_map
from ..progress import Reporter
from ..store import Tensors
from .chips import CHIP_BYTES, Chip, group_numbers, storage_type
from .classes import UNLABELLED
from .glance import fingerprint
from .grid import TILE
from .ground import WHOLE_IMAGE, Ground, Nodes, among, nodes_under, worlds_of
from .groups import group_nodes
from .imagery import Image
from .lesson import Example
from .past import NothingNew, Past, compress, pack_taught, tile_key
from .scenes import Scene, SceneSet
from .selection import assign_folds, hold_out, open_ground
from .sites import Site
from .survey import BAND_SAMPLE

NODES_ACROSS = 4  # a chip cut from a raster


class Located(NamedTuple):
    scene: Scene
    key: str
    world: str
    nodes: Nodes
    free: bool
    closed: bool  # other imagery of its ground was trained on


class SceneSurvey:
    """The scenes that have data and are new to the domain, and where they lie."""

    def __init__(
        self, given: SceneSet, past: Past, seed: int, reporter: Reporter, until: float
    ) -> None:
        self.labels, self.past, self.ground = given.labels, past, Ground()
        self.repeated: set[str] = set()
        images = {scene.image.source: scene.image for scene in given.scenes}
        prints = list(ordered_map(fingerprint, images.values()))
        worlds = prints if given.whole_images else worlds_of(list(images.values()), prints)
        identities = dict(zip(images, zip(prints, worlds, strict=True), strict=True))
        lookup = self.labels.match({scene.value for scene in given.scenes}, past.classes)
        rng, repeats, samples = np.random.default_rng(seed), 0, []
        located: dict[tuple[str, int], Located] = {}

        patches = ordered_map(Scene.read, given.scenes)
        patches = reporter.track(patches, len(given.scenes), "Reading the scenes", until)
        for scene, patch in zip(given.scenes, patches, strict=True):
            own, world = identities[scene.image.source]
            key = tile_key(own, scene.box)
            taught = past.taught_on(key)
            if taught is not None and taught.item() == lookup.get(scene.value):
                repeats += 1
            elif patch.valid.any():
                located[key, scene.value] = self._locate(scene, key, world, given.whole_images)
                pixels = patch.values[:, patch.valid]
                count = max(1, BAND_SAMPLE // len(given.scenes))
                samples.append(pixels[:, rng.integers(pixels.shape[1], size=count)])
        if not located:
            raise NothingNew if repeats else self.labels.none_on_imagery()
        self.located = list(located.values())
        self.band_sample = np.concatenate(samples, axis=1)
        self.ground.nodes = np.unique(np.concatenate([place.nodes for place in self.located]))

    def values(self, only_free: bool = False) -> list[int]:
        return sorted({p.scene.value for p in self.located if p.free or not only_free})

    def images(self) -> list[Image]:
        return list({p.scene.image.source: p.scene.image for p in self.located}.values())

    def _locate(self, scene: Scene, key: str, world: str, whole_image: bool) -> Located:
        grid = scene.grid
        pixels = np.ones((1, 1) if whole_image else scene.box.shape, dtype=bool)
        side = WHOLE_IMAGE if whole_image else max(scene.box.shape) / NODES_ACROSS
        nodes = np.unique(nodes_under(*self.ground.locate(world, grid, side), pixels))
        free = not any(held.covers(world, grid, pixels).any() for held in self.past.held)
        closed = bool(self.past.trained_at(world, grid, pixels).closed.any())
        return Located(scene, key, world, nodes, free, closed and not self.past.knows_image(key))


class SceneSplit:
    """Each scene's role. Scenes that overlap or touch are a group; `share` is held out."""

    complete = False

    def __init__(
        self, survey: SceneSurvey, lookup: Mapping[int, int], classes: int, share: float, seed: int
    ) -> None:
        self._survey, self._lookup = survey, lookup
        self._located = located = [p for p in survey.located if p.scene.value in lookup]
        self._class = np.array([lookup[place.scene.value] for place in located], dtype=np.int16)
        nodes = survey.ground.nodes
        middles = [place.nodes[len(place.nodes) // 2] for place in located]
        group = group_nodes(nodes, TILE**2)[np.searchsorted(nodes, middles)]

        def by_group(counted: NDArray[np.bool_]) -> NDArray[np.int32]:
            table = np.zeros((group.max() + 1, classes), dtype=np.int32)
            np.add.at(table, (group, self._class), counted)
            return table

        free, past = np.array([place.free for place in located]), survey.past
        known = np.array([past.knows_image(place.key) for place in located])
        eligible = ~by_group(known & np.isin(self._class, past.earlier_classes)).any(1)
        pixel_bytes = len(survey.band_sample) * storage_type(survey.band_sample).itemsize + 1
        sizes = np.minimum([place.scene.box.shape for place in located], TILE).prod(1) * pixel_bytes
        scenes = by_group(np.ones_like(free))
        held = hold_out(
            scenes,
            by_group(free),
            eligible
            & open_ground(by_group(np.array([p.closed for p in located])), scenes, by_group(free)),
            share,
            seed,
            lambda g: sizes[g[group]].sum() <= CHIP_BYTES,
        )
        self._held, self._numbers = np.flatnonzero(held[group]), group_numbers(held)[group]
        held_nodes = self.held_ground().nodes
        trains = free & ~np.array([among(place.nodes, held_nodes).any() for place in located])
        self._training = np.flatnonzero(trains)
        self._folds = assign_folds(by_group(trains))[group]
        self.areas: list[int] = np.count_nonzero(scenes, axis=0).tolist()
        self.trained: list[int] = by_group(trains).sum(0).tolist()
        self.held_areas = int(held.sum())

    def __len__(self) -> int:
        return len(self._training)

    def example(self, index: int) -> Example:
        at = self._training[index]
        patch = self._located[at].scene.read()
        return Example(patch, np.array(self._class[at]), np.array(self._folds[at]))

    def spare(self, index: int) -> NDArray[np.bool_]:
        """A scene has no pixels besides its labelled ones."""
        return np.array(False)

    def chips(self) -> list[Chip]:
        def cut(at: int) -> Chip:
            scene = self._located[at].scene
            patch = scene.read()
            target = np.where(patch.valid, self._class[at], np.int16(UNLABELLED))
            groups = np.full(target.shape, self._numbers[at])
            return Chip(
                patch, target, groups, scene.grid.resized(*target.shape), self._located[at].key
            )

        return list(ordered_map(cut, self._held.tolist()))

    def sites(self) -> list[Site]:
        places = (self._located[at] for at in self._training)
        return [Site([place.world], place.scene.grid) for place in places]

    def held_ground(self) -> Ground:
        return self._ground_of(self._held)

    def trained_ground(self) -> Ground:
        return self._ground_of(self._training).on_earth()

    def _ground_of(self, scenes: NDArray[np.intp]) -> Ground:
        nodes = [self._survey.ground.nodes[:0], *(self._located[at].nodes for at in scenes)]
        return Ground(self._survey.ground.frames, np.unique(np.concatenate(nodes)))

    def taught(self) -> Tensors:
        one = np.ones((1, 1), dtype=bool)
        values = {p.key: compress(one, np.array([p.scene.value], np.int32)) for p in self._located}
        return pack_taught(values, self._lookup)
