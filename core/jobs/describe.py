"""Showing what imagery some paths give, before anything is learnt or mapped."""

from ..data.bands import true_colour_bands
from ..data.imagery import Image, open_images
from ..data.sources import products_in
from ..progress import Reporter
from ..requests import DescribeRequest
from ..results import DescribedImage, Description


def describe(request: DescribeRequest, reporter: Reporter) -> Description:
    paths = products_in(request.image) if request.products_only else request.image
    return Description(images=list(map(_described, open_images(paths, request, reporter))))


def _described(image: Image) -> DescribedImage:
    source, grid, first = image.source, image.grid, image.files[0]
    return DescribedImage(
        path=source.name,
        name=source.stem,
        bands=image.band_names,
        files=[file.path for file in image.files],
        true_colour=true_colour_bands(image),
        mask=source.mask.path if source.mask else None,
        scale=first.scales[0],
        offset=first.offsets[0],
        crs=grid.crs and grid.crs.to_string(),
        width=grid.width,
        height=grid.height,
        metres=min(grid.resolution) if grid.resolution else None,
    )
