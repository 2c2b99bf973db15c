"""Removing a domain or a contribution for good."""

from typing import TYPE_CHECKING, cast

from ..errors import InputError
from ..evaluation.report import report_of
from ..manifest import Manifest
from ..progress import Reporter
from ..requests import RemoveRequest
from ..results import Report
from ..store import Store
from .edits import check_removable
from .loading import load_runtime

if TYPE_CHECKING:
    from ..strategies.base import Unlearns


def remove(store: Store, request: RemoveRequest, reporter: Reporter) -> Report:
    with store.writing():
        manifest = store.read()
        check_removable(manifest)
        domain = manifest.domain(request.domain)
        whole = request.contribution is None
        gone = domain.contributions if whole else [domain.contribution(request.contribution)]
        domain.contributions = [part for part in domain.contributions if part not in gone]
        if domain.contributions and len(domain.live_classes()) < 2:
            raise InputError(
                f"'{domain.name}' would be left with one class. Remove the whole domain instead."
            )
        if not request.yes:
            raise InputError(
                f"Removing {len(gone)} contribution(s) of '{domain.name}' cannot be undone, nor "
                "can any earlier step afterwards. Confirm it (--yes)."
            )
        left = domain if domain.contributions else None
        if left is None:
            manifest.domains.remove(domain)
        _erase_history(manifest, {part.id for part in gone}, None if left else domain.id)

        runtime = load_runtime(store, manifest, request, reporter)
        runtime.apply(cast("Unlearns", runtime.strategy).refit(runtime.state, left), left)
        runtime.record_step(domain, action="remove")
        reporter.stage("Saving")
        store.commit(manifest)
    if borrowers := [f"'{other.name}'" for other in manifest.domains if domain.id in other.lenders]:
        reporter.warn(
            f"{', '.join(borrowers)} borrowed from '{domain.name}', and their weights stay as they "
            "are. Retrain them to be rid of what they borrowed."
        )
    return report_of(manifest)


def _erase_history(manifest: Manifest, contributions: set[str], domain: str | None) -> None:
    for step in manifest.steps:
        step.undo = None  # it would keep the files alive
        step.scores = {
            key: part
            for key, part in step.scores.items()
            if key not in contributions and part.domain != domain
        }
        if step.domain == domain:
            step.before = None
