"""What a comparison's results rest on: the contents of its files, and the code."""

import hashlib
from collections.abc import Iterable, Sequence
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


class Contents:
    """Reads each file once, so it must not outlive a change to them."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._known: dict[Path, str] = {}

    def key(self, paths: Iterable[Path]) -> str:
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
        return key_of(list(zip(named.values(), self.digests(list(named)), strict=True)))

    def digests(self, files: Sequence[Path]) -> list[str]:
        new = [file for file in files if file not in self._known]
        found = self._reporter.each(ordered_map(_digest, new), "Checking the data")
        self._known.update(zip(new, found, strict=True))
        return [self._known[file] for file in files]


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
