"""From the paths that a user names to descriptions of images."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..names import name_key, natural_key
from ..requests import Paths

# What counts as a raster inside a folder; a file that is named may be anything GDAL opens.
RASTER_SUFFIXES = {
    *(".tif", ".tiff", ".gtif", ".jp2", ".png", ".jpg", ".jpeg", ".webp", ".bmp"),
    *(".vrt", ".img", ".asc", ".bil", ".bsq", ".bip", ".ntf"),
}


@dataclass(frozen=True)
class ImageSource:
    """One image: the files that hold its bands, in order. It serves learning and mapping."""

    name: str  # the file or folder, for messages
    stem: str  # what its mask and its map are called
    files: tuple[str, ...]


def as_paths(paths: Paths) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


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
    """For scenes: each folder stands for all the rasters under it, unless it is one stack."""
    named = as_paths(paths)
    if stack:
        return named
    return [f for p in named for f in (Path(p).is_dir() and rasters_under(Path(p))) or [p]]


def _rasters_among(paths: Iterable[Path]) -> list[str]:
    files = [p for p in paths if p.suffix.lower() in RASTER_SUFFIXES and not p.name.startswith(".")]
    return list(map(str, sorted(files, key=lambda p: (p.parent, natural_key(p.stem), p.name))))


def find_images(paths: Paths, stack: bool) -> list[ImageSource]:
    named = as_paths(paths)
    if not named:
        raise InputError("No imagery was given. Name a raster or a folder of them.")
    if not stack:
        files = [f for path in named for f in (rasters_in(path) if Path(path).is_dir() else [path])]
        return [ImageSource(file, Path(file).stem, (file,)) for file in dict.fromkeys(files)]
    folders = [path for path in named if Path(path).is_dir()]
    if not folders:
        return [ImageSource(named[0], Path(named[0]).stem, tuple(named))]
    if folders != named:
        raise InputError(
            f"The stack mixes files with the folder '{folders[0]}'. Give either the band files "
            "of one image, or one folder for each image."
        )
    return [ImageSource(f, Path(f).resolve().name, tuple(rasters_in(f))) for f in folders]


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
