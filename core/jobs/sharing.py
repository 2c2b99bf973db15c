"""A model as one file without imagery, and back."""

from pathlib import Path

from ..errors import InputError
from ..evaluation.report import report_of
from ..files import check_outputs
from ..manifest import KEPT_IMAGES, Manifest
from ..requests import ExportRequest, OpenRequest
from ..results import Report, Written
from ..store import MANIFEST, Store


def export(store: Store, request: ExportRequest) -> Written:
    output = Path(request.output)
    check_outputs([output], request.overwrite, [str(store.folder), str(store.folder / MANIFEST)])
    store.export(_shareable(store.read()), output)
    return Written(files=[str(output)])


def open_export(store: Store, request: OpenRequest) -> Report:
    source = Store(Path(request.file))
    manifest = _shareable(source.read())
    with store.writing():
        if store.exists():
            raise InputError(f"There is already a model in '{store.folder}'. Choose a new folder.")
        store.copy_files(source, manifest)
        store.commit(manifest)
    return report_of(manifest)


def _shareable(manifest: Manifest) -> Manifest:
    """Without imagery, and without the paths of the machine that it came from."""
    manifest.backbone.folder = None
    manifest.state = {
        n: file for n, file in manifest.state.items() if not n.startswith(KEPT_IMAGES)
    }
    for step in manifest.steps:
        step.undo = None
    for part in (part for domain in manifest.domains for part in domain.contributions):
        part.exported |= part.chips is not None
        part.chips = part.chip_features = part.sources = part.sites = None
    return manifest
