"""A rough map of one view, from labels that the model does not keep."""

import math
from contextlib import closing
from pathlib import Path

from ..data.grid import Box
from ..data.habits import fitted
from ..data.imagery import open_images
from ..files import check_outputs
from ..mapping.panels import Painter
from ..progress import Reporter
from ..requests import PreviewRequest
from ..results import PredictResult
from ..store import Store
from .fitting import predict_result
from .outputs import Wanted
from .parts import Part, input_files, parts_in_bounds
from .sketch import sketch
from .writing import write_map

MAX_SIDE = 2048  # in the domain's pixels; the features of such a view all stay cached


def preview(store: Store, request: PreviewRequest, reporter: Reporter) -> PredictResult:
    """Of several images, the one with most pixels in view; of a large view, the middle."""
    images, output = open_images(request.image, request, reporter), Path(request.output)
    check_outputs([output], request.overwrite, input_files(images, request.labels, request.within))
    (image,), _, box, _ = max(
        parts_in_bounds(images, request.bounds), key=lambda part: part.box.area
    )
    manifest, mapper = sketch(store, request, images[0], reporter)
    domain = mapper.domain
    image = fitted(image, domain, domain.resolution)

    reach = math.ceil(MAX_SIDE / 2 * min(1, image.grid.width / image.working.width))
    row, column = (box.top + box.bottom) // 2, (box.left + box.right) // 2
    middle = Box(row, column, row, column).grow(reach).clip(box)
    wanted = Wanted(Part([image], image.grid, middle), output)
    panels = wanted.part.panels(len(domain.classes))
    with closing(Painter(domain).paint(mapper, panels, reporter, 0.99)) as results:
        files = [write_map(manifest, domain, wanted, panels, results)]
    manifest.domains = [domain]
    return predict_result(manifest, files, [domain.name], reporter.device or "")
