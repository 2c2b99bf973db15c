"""What a trial's last model makes of a few test examples: its predictions and its features."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch
from numpy.typing import NDArray

from ..data.chips import unpack
from ..data.classes import UNLABELLED
from ..data.contribution import prepare
from ..data.grid import TILE
from ..data.imagery import Patch
from ..data.past import Past
from ..data.tiles import colour_view, to_tiles
from ..jobs.labelling import Labeller
from ..jobs.runtime import Runtime
from ..jobs.segmenting import Segmenter
from ..manifest import Domain, Record
from ..mapping.blending import winners
from ..requests import AddRequest, Labelling, Reading, options_of
from .steps import Step

SHOWN = 2  # examples of each step
TILES, POINTS_A_TILE = 12, 16
CLASSES_A_STEP, SCENES_A_CLASS = 3, 25
PERPLEXITY = 30


class Shown(Record):
    """Each of these is a class's name, or a PNG as a data URL."""

    step: str
    image: str
    truth: str
    given: str


class Point(Record):
    x: float
    y: float
    domain: str
    label: str


class Glimpses(Record):
    shown: list[Shown]
    points: list[Point]  # by t-SNE
    colours: dict[str, str]  # of the classes in the pictures


class _Example(NamedTuple):
    patch: Patch
    target: NDArray[np.int16]


_Featured = tuple[NDArray[Any], Domain, int]  # features, and their domain and class


def glimpse(runtime: Runtime, steps: Sequence[Step]) -> Glimpses:
    model, shown, featured = runtime.manifest, [], []
    for step in steps:
        domain = model.domain(step.add.domain)
        examples = _examples(runtime, step, domain)
        look = _look_at_scenes if isinstance(runtime, Labeller) else _look_at_tiles
        if examples:
            own, features = look(runtime, domain, examples)  # type: ignore[arg-type]
            shown += [Shown(step=step.name, image=i, truth=t, given=g) for i, t, g in own]
            featured += features
    painted = [c for domain in model.domains for c in domain.classes if model.task == "segment"]
    colours = {known.name: model.colour(known) for known in painted}
    return Glimpses(shown=shown, points=_embedded(featured), colours=colours)


def _examples(runtime: Runtime, step: Step, domain: Domain) -> list[_Example]:
    model, test = runtime.manifest, step.test
    if test is None:
        chips = (unpack(runtime.store.get(c.chips)) for c in domain.contributions if c.chips)
        found: Any = (chip for own in chips for chip in own if not step.add.extend)
    else:
        reading = {**options_of(test, Reading, Labelling), "classes": test.classes}
        request = AddRequest(
            domain.name, test.image, test.labels, holdout=0, max_tiles=TILES, **reading
        )
        quiet = runtime.reporter.part(1, 1, warns=False)
        split = prepare(request, model.task, [], domain, Past(), quiet).training
        found = map(split.example, quiet.each(range(len(split)), "Choosing examples"))
    known = len(domain.classes)
    examples = (_Example(e.patch, np.where(e.target < known, e.target, UNLABELLED)) for e in found)
    labelled = (example for example in examples if example.target.max() != UNLABELLED)
    if model.task == "segment":
        return list(islice(labelled, TILES))
    # As in CCLNet's figure, the classes that most domains share.
    sharing = Counter(model.meaning(c.name) for d in model.domains for c in d.classes)
    by_class: dict[str, list[_Example]] = {}
    for example in labelled:
        own = by_class.setdefault(model.meaning(domain.classes[example.target.max()].name), [])
        if len(own) < SCENES_A_CLASS:
            own.append(example)
    chosen = sorted(by_class, key=lambda meaning: (-sharing[meaning], meaning))[:CLASSES_A_STEP]
    return [example for meaning in chosen for example in by_class[meaning]]


def _look_at_tiles(
    runtime: Segmenter, domain: Domain, examples: Sequence[_Example]
) -> tuple[list[tuple[str, str, str]], list[_Featured]]:
    colours = [bytes.fromhex(runtime.manifest.colour(known)[1:]) for known in domain.classes]
    palette = np.array([*map(list, colours), [255] * 3], dtype=np.uint8)
    varied = sorted(examples, key=lambda example: -len(np.unique(example.target)))[:SHOWN]
    with torch.no_grad():
        scored = runtime.mapper(domain).score([example.patch for example in varied])
        tiles = to_tiles([example.patch for example in examples], domain.bands)
        grids = runtime.strategy.embed(runtime.state, domain, tiles).cpu().numpy()
    shown = [
        (_picture(patch, domain), _png(palette[target]), _png(palette[winners(scores).classes]))
        for (patch, target), scores in zip(varied, scored, strict=True)
        if scores is not None
    ]
    rng, featured = np.random.default_rng(0), []
    for grid, (_, target) in zip(grids, examples, strict=True):
        for row, column in rng.permutation(np.argwhere(target != UNLABELLED))[:POINTS_A_TILE]:
            cell = grid[:, row * grid.shape[1] // TILE, column * grid.shape[2] // TILE]
            featured.append((cell, domain, int(target[row, column])))
    return shown, featured


def _look_at_scenes(
    runtime: Labeller, domain: Domain, examples: Sequence[_Example]
) -> tuple[list[tuple[str, str, str]], list[_Featured]]:
    described = runtime.rows_of(examples, lambda example: example.patch, domain.lens)
    rows = np.stack([row for row in described if row is not None])
    classes = [int(example.target.max()) for example in examples]
    picks = np.unique(np.linspace(0, len(rows) - 1, SHOWN).astype(int))
    verdicts = runtime.judge(rows[picks], runtime.kin_of(domain))
    shown = [
        (
            _picture(examples[pick].patch, domain),
            domain.classes[classes[pick]].name,
            f"{verdict.best.label.name} ({verdict.best.domain.name})",
        )
        for pick, verdict in zip(picks, verdicts, strict=True)
    ]
    features = runtime.strategy.embed(runtime.state, rows).cpu().numpy()
    return shown, [(row, domain, index) for row, index in zip(features, classes, strict=True)]


def _embedded(featured: Sequence[_Featured]) -> list[Point]:
    from sklearn.manifold import TSNE  # slow to import

    if len(featured) < 4:
        return []
    features = np.stack([row for row, *_ in featured])
    perplexity = min(PERPLEXITY, (len(features) - 1) / 3)
    places = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(features)
    return [
        Point(x=round(x, 2), y=round(y, 2), domain=domain.name, label=domain.classes[index].name)
        for (x, y), (_, domain, index) in zip(places.tolist(), featured, strict=True)
    ]


def _picture(patch: Patch, domain: Domain) -> str:
    return _png(colour_view(patch, domain.bands).transpose(1, 2, 0))


def _png(pixels: NDArray[np.uint8]) -> str:
    content = io.BytesIO()
    PIL.Image.fromarray(pixels).save(content, "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
