"""From the paths that a user names to descriptions of images."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import name_key, natural_key
from ..requests import FOUND_MASK, NO_MASK, Paths, Reading, listed
from . import products
from .datasets import missing, origin_of

# What counts as a raster inside a folder; a file that is named may be anything GDAL opens.
RASTER_SUFFIXES = {
    *(".tif", ".tiff", ".gtif", ".jp2", ".png", ".jpg", ".jpeg", ".webp", ".bmp"),
    *(".vrt", ".img", ".asc", ".bil", ".bsq", ".bip", ".ntf"),
}


@dataclass(frozen=True)
class MaskSource:
    path: str
    band: int | None = None
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImageSource:
    """One image: the files that hold its bands, in order. It serves learning and mapping."""

    name: str  # the file or folder, for messages
    stem: str  # what its labels and its map are called
    files: tuple[str, ...]
    bands: tuple[str, ...] = ()  # the user's choice among the files' bands
    extra: tuple[str, ...] = ()
    mask: MaskSource | None = None
    scale: float | None = None
    offset: float | None = None
    unmasked: bool = False  # the user wants no mask
    recalled: tuple[str, ...] = ()  # which of its mask, bands and extra a domain's habit gave


def as_paths(paths: Paths | None) -> list[str]:
    return list(map(os.fspath, listed(paths)))


def located(path: str, root: Path = Path()) -> str:
    """Absolute, from `root`. An address, or a word that stands for a mask, stays as it is."""
    special = path in (NO_MASK, FOUND_MASK) or ":" in path[2:] or path.startswith("/vsi")
    return path if special and not (root / path).exists() else str((root / path).resolve())


def files_at(path: str) -> list[str]:
    """The files or folder that a path stands for, which must be there."""
    if path in (NO_MASK, FOUND_MASK):
        return []
    if Path(path).exists():
        return [path]
    if not (found := _products_at(Path(path))):
        raise missing(path)
    return found[0].bands


def rasters_in(folder: str) -> list[str]:
    """A folder's rasters, in natural order."""
    files = _rasters_among(Path(folder).iterdir())
    if not files:
        raise InputError(
            f"The folder '{folder}' holds no rasters. Name the folder that has the files "
            "directly in it, or the files themselves."
        )
    return files


def rasters_under(folder: Path) -> list[str]:
    """The rasters in a folder and all its subfolders."""
    return _rasters_among(folder.rglob("*"))


def with_subfolders(paths: Paths, stack: bool) -> list[str]:
    """For scenes: each folder stands for all the rasters under it, unless they are bands."""

    def expanded(path: Path) -> list[str]:
        return [] if stack or not path.is_dir() or _products_at(path) else rasters_under(path)

    return [file for path in as_paths(paths) for file in expanded(Path(path)) or [path]]


def _rasters_among(paths: Iterable[Path]) -> list[str]:
    files = [p for p in paths if p.suffix.lower() in RASTER_SUFFIXES and not p.name.startswith(".")]
    return list(map(str, sorted(files, key=lambda p: (p.parent, natural_key(p.stem), p.name))))


def find_images(paths: Paths, reading: Reading) -> list[ImageSource]:
    sources = _found(as_paths(paths), reading.stack)
    masks = _for_each(as_paths(reading.mask), sources, "mask")
    scales = _for_each(listed(reading.scale), sources, "scale")
    offsets = _for_each(listed(reading.offset), sources, "offset")
    folders = {
        mask: by_stem((Path(file).stem, file) for file in rasters_in(mask))
        for mask in set(masks)
        if mask and Path(mask).is_dir()
    }
    described = []
    for source, mask, scale, offset in zip(sources, masks, scales, offsets, strict=True):
        if mask in folders and name_key(source.stem) not in folders[mask]:
            raise InputError(
                f"'{mask}' has no mask for '{source.name}'. Name one '{source.stem}.tif'."
            )
        mask = folders[mask][name_key(source.stem)] if mask in folders else mask
        own = replace(
            source, bands=words(reading.bands), extra=(*source.extra, *as_paths(reading.extra))
        )
        described.append(replace(with_mask(own, mask, reading), scale=scale, offset=offset))
    return described


def with_mask(source: ImageSource, given: str | None, reading: Reading) -> ImageSource:
    """`given` is a file; without one, a band of the image or a product's own mask serves."""
    if given == NO_MASK:
        return replace(source, unmasked=True)
    path, band = None if given == FOUND_MASK else given, reading.mask_band
    if path is None and band and len(source.files) > 1:
        if band > len(source.files):
            raise InputError(f"'{source.name}' has no band {band} to be its mask (--mask-band).")
        path, band = source.files[band - 1], None
    elif path is None and band:
        path = source.files[0]
    elif path is None and len(source.files) > 1:
        path = source.mask.path if source.mask else None
        path = path or products.mask_beside(origin_of(source.files[0]), RASTER_SUFFIXES)
    if path is None and reading.mask_values:
        raise InputError(f"'{source.name}' has no mask to have those values. Name one (--mask).")
    return replace(
        source, mask=(path and MaskSource(path, band, words(reading.mask_values))) or None
    )


def words(values: Any) -> tuple[str, ...]:
    return tuple(w.strip() for own in listed(values) for w in str(own).split(",") if w.strip())


def _for_each(values: list[Any], sources: Sequence[ImageSource], kind: str) -> list[Any]:
    if len(values) <= 1:
        return (values or [None]) * len(sources)
    if len(values) != len(sources):
        raise InputError(
            f"There are {len(values)} {kind}s for {len(sources)} image(s). Give one for all, or "
            f"one for each (--{kind})."
        )
    return values


def _found(named: list[str], stack: bool) -> list[ImageSource]:
    if not named:
        raise InputError("No imagery was given. Name a raster or a folder of them.")
    recognised = {path: _products_at(Path(path)) for path in named}
    folders = [path for path in recognised if recognised[path] or Path(path).is_dir()]
    if stack and not folders:
        return [_stacked(named[0], Path(named[0]).stem, named)]
    if stack and len(folders) < len(recognised):
        raise InputError(
            f"The stack mixes files with the folder '{folders[0]}'. Give either the band files "
            "of one image, or one folder for each image."
        )
    sources = []
    for path, own in recognised.items():
        if len(own) == 1:
            stem = Path(path).resolve().name.removesuffix(".SAFE")
            # In a stack, rasters that are not the product's count too.
            beside = _rasters_among(Path(path).glob("*")) if stack else []
            others = (f for f in beside if not products.belongs_with(f, own[0].bands[0]))
            sources.append(ImageSource(path, stem, tuple(own[0].bands), extra=tuple(others)))
        elif own:
            sources += [ImageSource(str(p.path), p.stem, tuple(p.bands)) for p in own]
        elif stack:
            sources.append(_stacked(path, Path(path).resolve().name, rasters_in(path)))
        else:
            files = rasters_in(path) if path in folders else [path]
            sources += [ImageSource(file, Path(file).stem, (file,)) for file in files]
    return list(dict.fromkeys(sources))


def _stacked(name: str, stem: str, files: Sequence[str]) -> ImageSource:
    masks = [file for file in files if products.mask_kind(file)][: len(files) - 1]
    bands = tuple(file for file in files if file not in masks)
    return ImageSource(name, stem, bands, mask=MaskSource(masks[0]) if masks else None)


def _products_at(path: Path) -> list[products.Product]:
    """In a folder; or the one whose files' names begin with a path at which nothing lies."""
    if not path.is_dir():
        folder = [] if path.exists() else [*path.parent.glob("*"), *path.parent.glob("R??m/*")]
        near = products.products_among(map(Path, _rasters_among(folder)))
        return [own for own in near if own.path == path]
    files = list(map(Path, rasters_under(path)))
    found, direct = products.products_among(files), [f for f in files if f.parent == path]
    if found and direct and path.suffix != ".SAFE" and not products.products_among(direct):
        raise InputError(
            f"'{path}' holds both rasters, such as '{direct[0].name}', and folders of bands. "
            "Name either the rasters or those folders."
        )
    return found


def products_in(folders: Paths) -> list[str]:
    """A path for each product under the folders."""
    paths = []
    for folder in map(Path, as_paths(folders)):
        found = products.products_among(map(Path, rasters_under(folder)))
        if not found:
            raise InputError(
                f"'{folder}' holds no band files that are named as Sentinel-2's or Landsat's are. "
                "Add the files as layers, and choose them as the bands of one image."
            )
        paths += [str(own.path) for own in found]
    return paths


def by_stem(files: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Paths by the keys of their stems, which must differ: they pair images, masks and maps."""
    found: dict[str, str] = {}
    for stem, path in files:
        if (other := found.setdefault(name_key(stem), path)) != path:
            raise InputError(
                f"'{other}' and '{path}' have the same name, but an image is paired with its mask "
                "and its map by name. Rename or remove one."
            )
    return found
