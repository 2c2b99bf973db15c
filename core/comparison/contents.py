"""What a comparison's results rest on: the contents of its files, and the code."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..data.datasets import dataset
from ..keys import key_of
from ..parallel import ordered_map
from ..progress import Reporter

READ_UP_TO = 256 * 2**20  # a larger file is known by its size and date
# They lie beside a file, under its name, and change what it means.
SIDECARS = (".dbf", ".prj", ".cpg", ".tfw", ".pgw", ".jgw", ".wld", ".hdr")


def code_key() -> str:
    return key_of([_digest(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


def files_key(paths: Iterable[Path], reporter: Reporter) -> str:
    """Independent of where the files lie."""
    named = {
        file: member.relative_to(path).parent.as_posix() + f"/{file.name}"
        if path.is_dir()
        else file.name
        for path in paths
        for member in (sorted(path.rglob("*")) if path.is_dir() else [path])
        for file in _with_sidecars(member)
        if file.is_file() and not file.name.endswith("-shm")  # opening a GeoPackage writes it
    }
    return key_of(list(zip(named.values(), digests(list(named), reporter), strict=True)))


def digests(files: Sequence[Path], reporter: Reporter) -> Iterator[str]:
    return reporter.each(ordered_map(_digest, files), "Checking the data")


def _with_sidecars(path: Path) -> list[Path]:
    if path.suffix.lower() == ".vrt":
        with dataset(str(path)) as source:
            return [Path(file) for file in source.files]
    appended = (path.with_name(path.name + ending) for ending in ("", "-wal", ".aux.xml"))
    return [*appended, *map(path.with_suffix, SIDECARS)]


def _digest(path: Path) -> str:
    status = path.stat()
    if status.st_size > READ_UP_TO:
        return key_of(status.st_size, status.st_mtime_ns)
    return hashlib.sha256(path.read_bytes()).hexdigest()
