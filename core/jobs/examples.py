"""Pictures of the held-out scenes behind one cell of the confusion matrix."""

from pathlib import Path

import PIL.Image

from ..data.chips import unpack
from ..data.tiles import colour_view
from ..errors import InputError
from ..evaluation.report import live_columns
from ..files import check_outputs, replacing
from ..progress import Reporter
from ..requests import ExamplesRequest
from ..results import Written
from ..store import Store
from .loading import read_learnt


def examples(store: Store, request: ExamplesRequest, reporter: Reporter) -> Written:
    manifest = read_learnt(store)
    classes = live_columns(manifest)
    if manifest.task != "scene":
        raise InputError("Only a scene model holds out whole pictures.")
    if not all(1 <= number <= len(classes) for number in (request.row, request.column)):
        raise InputError(
            f"The matrix has rows and columns from 1 to {len(classes)}. Choose among them."
        )
    (_, domain, truth), (given, *_) = classes[request.row - 1], classes[request.column - 1]
    views = []
    for part in domain.contributions:
        if part.chips and (held := manifest.steps[-1].scores[part.id].held):
            judged = zip(
                unpack(store.get(part.chips)), manifest.confusions[held].pairs, strict=True
            )
            views += [
                colour_view(c.patch, domain.bands) for c, pair in judged if pair == (truth, given)
            ]
    stem = f"{request.row}-as-{request.column}"
    paths = [Path(request.output) / f"{stem}-{number + 1}.png" for number in range(len(views))]
    check_outputs(paths, request.overwrite)
    for view, path in zip(views, paths, strict=True):
        with replacing(path) as partial:
            PIL.Image.fromarray(view.transpose(1, 2, 0)).save(partial, "PNG")
    return Written(files=list(map(str, paths)))
