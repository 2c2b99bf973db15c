"""From a plan's dataset to the steps that learn it."""

import shutil
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..data import datasets
from ..data.classes import read_class_names, value_key
from ..data.grid import Grid
from ..data.scenes import class_folders
from ..data.sources import as_paths, files_at, located, with_subfolders
from ..errors import InputError
from ..keys import key_of
from ..manifest import PATH_OPTIONS
from ..names import natural_key
from ..progress import Reporter
from ..requests import (
    DEFAULT_HOLDOUT,
    AddRequest,
    EvaluateRequest,
    Labelling,
    Paths,
    Reading,
    Setting,
    options_of,
)
from . import layouts
from .contents import Contents
from .plan import Dataset, Shares


@dataclass(frozen=True)
class Step:
    name: str
    add: AddRequest  # its seed is added to the trial's
    test: EvaluateRequest | None  # without one, the hold-out is scored
    settings: dict[str, Setting]
    key: str  # of its options and the contents of its files
    renamed: dict[str, str]


def steps_of(dataset: Dataset, task: str, root: Path, work: Path, reporter: Reporter) -> list[Step]:
    """`root` is where the dataset's paths start, and `work` a folder for laid-out data."""
    options = dataset.model_dump(
        exclude={"name", "extends", "split", "steps", "settings", "renamed", "seed_offset"}
    )
    keys, contents = {}, Contents(reporter)
    if dataset.split or layouts.is_pattern(dataset.image):
        laid_out, keys["image"] = _laid_out(dataset, task, root, work, contents, reporter)
        options |= laid_out
    else:
        laid_out = {}
    for name in PATH_OPTIONS:
        if name not in laid_out and isinstance(options[name], str | list):
            paths = [located(path, root) for path in as_paths(options[name])]
            keys[name] = contents.key([Path(file) for own in paths for file in files_at(own)])
            options[name] = paths if isinstance(options[name], list) else paths[0]
    key = key_of(dataset.model_dump(exclude=set(keys)), keys)

    image, labels = options.pop("test_image"), options.pop("test_labels")
    test = None
    if image or labels:
        reading = options_of(SimpleNamespace(**options), Reading, Labelling)
        test = EvaluateRequest(
            image or options["image"], labels, None, options["classes"], **reading
        )
        if _may_share_ground(options["image"], test.image, contents, reporter):
            options |= {"test_image": image, "test_labels": labels}  # so that it never trains
    if options["holdout"] is None:
        options["holdout"] = 0 if test else DEFAULT_HOLDOUT
    options["seed"] = dataset.seed_offset
    add = AddRequest(
        dataset.extends or dataset.name, task=task, extend=bool(dataset.extends), **options
    )
    whole = Step(dataset.name, add, test, dataset.settings, key, dataset.renamed)
    return _by_classes(whole, dataset.steps) if dataset.steps else [whole]


def _may_share_ground(training: Paths, test: Paths, contents: Contents, reporter: Reporter) -> bool:
    """Only plain tiles in other files surely do not, which spares surveying them."""
    own, tested = (list(map(Path, with_subfolders(paths, False))) for paths in (training, test))
    for path in reporter.each(tested, "Checking the data"):
        with datasets.dataset(str(path)) as source:
            if Grid.of(source).placed:
                return True
    return not set(contents.digests(own)).isdisjoint(contents.digests(tested))


def _laid_out(
    dataset: Dataset, task: str, root: Path, work: Path, contents: Contents, reporter: Reporter
) -> tuple[dict[str, Any], str]:
    if not isinstance(dataset.image, str):
        raise InputError(f"To split '{dataset.name}', give its image as one folder or pattern.")
    if task == "scene":
        groups = layouts.scenes_by_class(root, dataset.image)
    else:
        groups = layouts.masked_images(root, dataset.image, dataset.labels)
    samples = layouts.divide(groups, dataset.split or Shares(train=1))
    originals = [path for own in samples.values() for member in own for path in member.values()]
    key = key_of([[list(m) for m in own] for own in samples.values()], contents.key(originals))
    folder = work / key_of(key, [path.resolve() for path in originals])[:16]
    if not folder.exists():
        shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
        for sample, members in samples.items():
            layouts.lay_out(members, partial / sample, reporter)
        partial.rename(folder)
    options: dict[str, Any] = {}
    for sample in (sample for sample in samples if samples[sample]):
        prefix = "" if sample == "train" else f"{sample}_"
        options["unlabelled" if sample == "unlabelled" else f"{prefix}image"] = (
            folder / sample / "images"
        )
        if task == "segment" and sample != "unlabelled":
            options[f"{prefix}labels"] = folder / sample / "masks"
    return options, key


def _by_classes(whole: Step, counts: list[int]) -> list[Step]:
    """Classes arrive in the order of `classes`, or else in that of their folders' names."""
    table = read_class_names(whole.add.classes)
    if table is None:
        folders = sorted(class_folders(whole.add.image), key=lambda f: natural_key(f.name))
        table = {value_key(folder.name): folder.name for folder in folders}
    if sum(counts) > len(table):
        raise InputError(
            f"The steps of '{whole.name}' bring {sum(counts)} classes, but it has {len(table)}."
        )
    pools = [Path(path) for path in as_paths(whole.add.unlabelled or [])]
    steps = []
    for index, span in enumerate(pairwise(accumulate([0, *counts]))):
        classes = dict(list(table.items())[slice(*span)])
        own = [
            f
            for pool in pools
            for f in pool.glob("*")
            if f.is_dir() and value_key(f.name) in classes
        ]
        add = replace(
            whole.add,
            classes=classes,
            extend=whole.add.extend or index > 0,
            unlabelled=sorted(own) or (None if index else whole.add.unlabelled),
        )
        test = whole.test and replace(whole.test, classes=classes)
        steps.append(replace(whole, name=f"{whole.name} {index + 1}", add=add, test=test))
    return steps
