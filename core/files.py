"""Writing files so that a half-written one never stands under its final name."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from .errors import InputError
from .keys import key_of
from .tables import file_size

PARTIAL_SUFFIX = ".partial"
LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` if the block ends well."""
    partial = path.with_name(f"{_prefix(path)}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise unwritable(path, error) from error
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):  # it is gone, or the next job clears it
            partial.unlink()


def _prefix(path: Path) -> str:
    return f".{key_of(path.name)[:12]}"


def _sync_folder(folder: Path) -> None:
    """So that renames survive a power cut in their order. Windows and some shares cannot."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def clear_partials(outputs: Collection[Path]) -> None:
    """Those that a killed job left of these outputs."""
    ours = {(path.parent, _prefix(path)) for path in outputs}
    for folder in {path.parent for path in outputs}:
        for partial in folder.glob(f".*{PARTIAL_SUFFIX}*"):
            if (folder, "." + partial.name.split(".")[1]) in ours:
                with suppress(OSError):
                    partial.unlink()


def check_space(path: Path, needed: int) -> None:
    folder = next(own for own in (path.absolute(), *path.absolute().parents) if own.exists())
    if (free := shutil.disk_usage(folder).free) < needed:
        raise InputError(
            f"There is too little disk space for '{path}': {free / 1e6:,.0f} MB are free, and it "
            f"needs about {file_size(needed)}. Free some, or choose another place."
        )


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def locked(folder: Path, busy: str) -> Iterator[None]:
    """Create the folder, and be its only writer. `busy` tells a second one why it cannot."""
    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(f"{busy} Try again when it has ended.") from error
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        yield
    finally:
        lock.release()


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write '{path}': {error.strerror or error}. Check the folder's permissions and "
        "free space, or choose another place."
    )


def check_outputs(outputs: Iterable[Path], overwrite: bool, inputs: Iterable[str] = ()) -> None:
    """Refuse to replace an input at all, and any other file unless asked to."""
    protected = {Path(path).resolve() for path in inputs}
    for output in outputs:
        if output.resolve() in protected:
            raise InputError(f"The output '{output}' is also an input. Choose another output.")
        if output.is_dir():
            raise InputError(f"The output '{output}' is a folder. Name a file.")
        if output.exists() and not overwrite:
            raise InputError(f"'{output}' exists. Choose another output, or give --overwrite.")
