"""A heat map of what speaks for a scene's label."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..data.grid import Box
from ..data.imagery import Image, open_images
from ..data.scenes import Scene
from ..errors import InputError
from ..evaluation.report import live_columns
from ..files import check_outputs
from ..manifest import Manifest
from ..mapping.geotiff import writing_raster
from ..progress import Reporter
from ..requests import ExplainRequest
from ..results import Explanation
from ..store import Store
from .fitting import Readings, readings_of
from .judging import cell_side, cells_of, judge_scenes
from .loading import load_labeller, read_learnt
from .parts import input_files

if TYPE_CHECKING:
    from ..strategies.base import Explains


def explain(store: Store, request: ExplainRequest, reporter: Reporter) -> Explanation:
    manifest, output = read_learnt(store), Path(request.output)
    if not manifest.explains:
        raise InputError(
            f"This '{manifest.strategy}' model has no Score-CAM. It needs a scene model that "
            "trains a network, such as cclnet."
        )
    image, *others = open_images(request.image, request, reporter)
    if others or output.suffix.lower() not in (".tif", ".tiff"):
        raise InputError("Name one image to explain, and a .tif file for its heat map.")
    check_outputs([output], request.overwrite, input_files([image]))
    (readings,) = readings_of(manifest, request.domain, [image])
    box = _scene_at(manifest, image, readings, request)

    runtime = load_labeller(store, manifest, request, reporter)
    (verdict,) = judge_scenes(runtime, [(readings, box)], until=0.05)
    if verdict is None:
        raise InputError(f"'{image.name}' has no data there. Choose another place.")
    column, domain, position = verdict.best
    if request.class_name is not None:
        named = [
            (at, own, index)
            for at, own, index in live_columns(manifest)
            if own.id in readings
            and manifest.meaning(own.classes[index].name) == manifest.meaning(request.class_name)
        ]
        if not named:
            raise InputError(f"No domain that fits has a class '{request.class_name}'.")
        column, domain, position = min(named, key=lambda entry: entry[1] is not verdict.best.domain)
    scene = Scene(readings[domain.id], box)
    row = runtime.strategy.describe([scene.read()], domain.lens)[0]
    strategy = cast("Explains", runtime.strategy)
    heat = strategy.explain(runtime.state, row, column, request.stage, reporter)

    with writing_raster(output, scene.grid.upright.resized(*heat.shape), "float32", None) as target:
        target.write(heat, 1)
    label = domain.classes[position].name
    return Explanation(files=[str(output)], domain=domain.name, label=label, device=runtime.device)


def _scene_at(manifest: Manifest, image: Image, readings: Readings, request: ExplainRequest) -> Box:
    """The whole image, or the box by which `predict` labels the grid's cell at that point."""
    if request.at is None:
        return image.grid.box
    column, row = ~image.grid.transform @ tuple(request.at)
    if not (0 <= row < image.grid.height and 0 <= column < image.grid.width):
        raise InputError(f"That point lies outside '{image.name}'. Choose one on the imagery.")
    pixel = Box(int(row), int(column), int(row) + 1, int(column) + 1)
    return cells_of(image, pixel, cell_side(manifest, image, readings))[0][1]
