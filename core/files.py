"""Writing files so that a half-written one never stands under its final name."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from .errors import InputError

PARTIAL_SUFFIX = ".partial"
LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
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
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        partial.unlink(missing_ok=True)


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
