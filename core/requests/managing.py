"""The requests that tell of a model, edit it or share it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from dataclasses import field as option  # several requests have a `field` of their own
from typing import Any, ClassVar

from ..errors import InputError
from . import flags
from .flags import PathLike, flag


@dataclass(frozen=True)
class ReportRequest:
    """Give every domain's score after every step."""

    verb: ClassVar[str] = "report"

    output: PathLike | None = option(default=None, metadata=flag("also write HTML here", "FILE"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)
    csv: PathLike | None = option(
        default=None, metadata=flag("also write the tables as CSV files here", "FOLDER")
    )


@dataclass(frozen=True)
class UndoRequest:
    """Take back the last step."""

    verb: ClassVar[str] = "undo"


@dataclass(frozen=True)
class RemoveRequest:
    """Remove a domain, or one of its contributions. This cannot be undone."""

    verb: ClassVar[str] = "remove"

    domain: str = option(metadata=flags.NAMED_DOMAIN)
    contribution: int | None = option(
        default=None, metadata=flag("only this contribution, from 1", "N", type=int)
    )
    yes: bool = option(default=False, metadata=flag("confirm", action="store_true"))
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)


@dataclass(frozen=True)
class RenameRequest:
    """Rename a domain; or a class, in one domain or in all."""

    verb: ClassVar[str] = "rename"

    to: str = option(metadata=flag("the new name", "NAME"))
    domain: str | None = option(default=None, metadata=flags.NAMED_DOMAIN)
    class_name: str | None = option(default=None, metadata=flags.CLASS_NAME)

    def __post_init__(self) -> None:
        if not self.to.strip():
            raise InputError("The new name is blank. Give a name.")


@dataclass(frozen=True)
class RecolourRequest:
    """Set the colour of a class, in all domains."""

    verb: ClassVar[str] = "recolour"

    class_name: str = option(metadata=flags.CLASS_NAME)
    colour: str = option(metadata=flag("such as #2b7bba", "HEX"))

    def __post_init__(self) -> None:
        if not re.fullmatch("#?[0-9a-fA-F]{6}", self.colour):
            raise InputError(f"'{self.colour}' is not a colour. Write it like #2b7bba.")


@dataclass(frozen=True)
class ExportRequest:
    """Save the model as one file that holds no imagery."""

    verb: ClassVar[str] = "export"

    output: PathLike = option(metadata=flag("a .zip", "FILE"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)


@dataclass(frozen=True)
class OpenRequest:
    """Make MODEL, a new folder, from an exported file."""

    verb: ClassVar[str] = "open"

    file: PathLike = option(metadata=flag("what `export` wrote", "FILE"))


@dataclass(frozen=True)
class ExamplesRequest:
    """Write pictures of the held-out scenes in one cell of the confusion matrix."""

    verb: ClassVar[str] = "examples"

    row: int = option(metadata=flag("the true class's number in the report, from 1", "N", type=int))
    column: int = option(metadata=flag("the number of the class given", "N", type=int))
    output: PathLike = option(metadata=flag("a folder", "FOLDER"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)


@dataclass(frozen=True)
class StrategiesRequest:
    """List the strategies and their settings."""

    verb: ClassVar[str] = "strategies"
    subject: ClassVar[Any] = None


@dataclass(frozen=True)
class HoldoutRequest:
    """Write a domain's hold-out as polygons that say where the model is right and wrong."""

    verb: ClassVar[str] = "holdout"

    domain: str = option(metadata=flags.NAMED_DOMAIN)
    output: PathLike = option(metadata=flag("a .gpkg", "FILE"))
    overwrite: bool = option(default=False, metadata=flags.OVERWRITE)
    device: str = option(default="auto", metadata=flags.DEVICE)
    backbone: PathLike | None = option(default=None, metadata=flags.BACKBONE)
