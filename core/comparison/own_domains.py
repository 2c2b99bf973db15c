"""A plan that learns a model's own contributions again, in the order of its steps."""

from collections.abc import Mapping
from typing import Any

from ..data.sources import as_paths, files_at
from ..errors import InputError
from ..manifest import Contribution, Domain, Manifest
from ..names import name_key
from ..networks.editions import size_of
from .plan import Dataset, Plan, Run

# Where the model changed these, so does every strategy, to be fair.
BUDGET = ("epochs", "steps", "batch", "first_batch", "crop", "shrink", "network", "side")


def plan_of(manifest: Manifest, sources: Mapping[str, Mapping[str, Any]]) -> Plan:
    """`sources` stand in for the files that contributions were learnt from, by their ids."""
    from ..strategies import USUAL_CONTENDERS, strategy_named  # it loads torch

    learnt = list(dict.fromkeys(key for step in manifest.steps for key in step.scores))
    parts = [(domain, part) for domain in manifest.domains for part in domain.contributions]
    # A retrained contribution has a newer id than the extensions that follow it.
    ranks = {
        part.id: min(learnt.index(later.id) for later in domain.contributions[index:])
        for domain in manifest.domains
        for index, part in enumerate(domain.contributions)
    }
    parts.sort(key=lambda pair: ranks[pair[1].id])
    usual = strategy_named(manifest.task, manifest.strategy).defaults(manifest.preset or "")
    changed = {name: value for name, value in manifest.settings.items() if value != usual.get(name)}
    runs = {name: Run(strategy=name) for name in USUAL_CONTENDERS[manifest.task]}
    runs[manifest.strategy] = Run(strategy=manifest.strategy, settings=changed)
    seed = min(part.seed for _, part in parts)  # so that no offset is negative
    return Plan(
        task=manifest.task,
        preset=manifest.preset,  # type: ignore[arg-type]
        settings={name: changed[name] for name in BUDGET if name in changed},
        seeds=[seed],
        domains=[_dataset(manifest, *pair, seed, sources.get(pair[1].id, {})) for pair in parts],
        runs=list(runs.values()),
    )


def _dataset(
    manifest: Manifest, domain: Domain, part: Contribution, seed: int, given: Mapping[str, Any]
) -> Dataset:
    number = domain.contributions.index(part) + 1
    options = {**(part.sources.model_dump() if part.sources else {}), **given}
    needed = [*as_paths(options.get("image", [])), *filter(None, [options.get("labels")])]
    gone = [path for path in needed if not _is_there(path)]
    if gone or not needed:
        cause = f"'{gone[0]}' is gone" if gone else "an export does not name them"
        raise InputError(
            f"A comparison needs the imagery and labels of '{domain.name}', but {cause}. Bring "
            "them back, or write a plan that names them."
        )
    current = {name_key(known.name) for known in domain.classes}
    return Dataset(
        **options,
        name=domain.name if number == 1 else f"{domain.name}, part {number}",
        extends=None if number == 1 else domain.name,
        chip=domain.chip,
        resolution=domain.resolution if number == 1 and manifest.task == "segment" else None,
        backbone_size=size_of(manifest.backbone),  # type: ignore[arg-type]
        seed_offset=part.seed - seed,
        same=[f"{a}={b}" for a, b in manifest.synonyms.items() if "=" not in a],
        renamed={
            old: c.name for c in domain.classes for old in c.former if name_key(old) not in current
        },
    )


def _is_there(path: str) -> bool:
    try:
        return bool(files_at(path))
    except InputError:
        return False
