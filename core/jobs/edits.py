"""Changes that need only the manifest: undoing, renaming and recolouring."""

from collections.abc import Callable, Iterable

from ..errors import InputError
from ..evaluation.report import report_of
from ..manifest import Class, Domain, Manifest
from ..names import name_key
from ..requests import RecolourRequest, RenameRequest
from ..results import Report
from ..store import Store


def edit(store: Store, change: Callable[[Manifest], None]) -> Report:
    with store.writing():
        manifest = store.read()
        change(manifest)
        manifest.colour_classes()
        store.commit(manifest)
    return report_of(manifest)


def undo(manifest: Manifest) -> None:
    """Names are not steps, so they stay as they are now."""
    step = manifest.steps.pop() if manifest.steps else None
    if step is None or step.undo is None:
        raise InputError(
            "There is no step to undo. A removal is final, and so is all that came before a "
            "removal or an export."
        )
    restored = {**manifest.state, **step.undo.state}
    manifest.state = {name: digest for name, digest in restored.items() if digest}
    manifest.synonyms, manifest.settings = step.undo.synonyms, step.undo.settings
    index = [domain.id for domain in manifest.domains].index(step.domain)
    now, earlier = manifest.domains.pop(index), step.undo.domain
    if earlier is not None:
        earlier.name, earlier.classes = now.name, now.classes[: len(earlier.classes)]
        manifest.domains.insert(index, earlier)


def rename(manifest: Manifest, request: RenameRequest) -> None:
    name = request.to.strip()
    if request.class_name is not None:
        domains = [manifest.domain(request.domain)] if request.domain else manifest.domains
        for domain, known in _classes_named(domains, request.class_name):
            rename_class(manifest, domain, known, name)
    elif request.domain is None:
        raise InputError("Say what to rename: a domain (--domain) or a class (--class-name).")
    else:
        domain = manifest.domain(request.domain)
        if manifest.find(name) not in (None, domain):
            raise InputError(f"The model already has a domain '{name}'. Choose another name.")
        domain.name = name


def rename_class(manifest: Manifest, domain: Domain, known: Class, name: str) -> None:
    if any(
        name_key(other.name) == name_key(name) for other in domain.classes if other is not known
    ):
        raise InputError(
            f"The domain '{domain.name}' already has a class '{name}'. Choose another name."
        )
    manifest.colours.setdefault(manifest.meaning(name), manifest.colour(known))
    known.former, known.name = [*known.former, known.name], name


def recolour(manifest: Manifest, request: RecolourRequest) -> None:
    for _, known in _classes_named(manifest.domains, request.class_name):
        manifest.colours[manifest.meaning(known.name)] = "#" + request.colour[-6:].lower()


def declare_same(manifest: Manifest, pairs: Iterable[str]) -> None:
    for pair in pairs:
        alias, _, name = pair.partition("=")
        old, new = manifest.meaning(alias), manifest.meaning(name)
        synonyms = {**manifest.synonyms, old: old}
        manifest.synonyms = {k: new if v == old else v for k, v in synonyms.items() if k != new}


def check_removable(manifest: Manifest) -> None:
    if not manifest.removable:
        raise InputError(
            f"The strategy '{manifest.strategy}' cannot unlearn. Undo the step, or use a new model."
        )


def _classes_named(domains: Iterable[Domain], name: str) -> list[tuple[Domain, Class]]:
    found = [(d, c) for d in domains for c in d.classes if name_key(c.name) == name_key(name)]
    if not found:
        raise InputError(f"There is no class '{name}'. The report lists the classes.")
    return found
