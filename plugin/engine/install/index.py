"""The package index and certificates that pip or uv have been told to use on this computer."""

from __future__ import annotations

import configparser
import os
from contextlib import suppress
from pathlib import Path

from ..proxy import PYPI


def package_index() -> str:
    chosen = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return (chosen or pip_setting("index-url") or PYPI).rstrip("/")


def pip_setting(name: str) -> str:
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        with suppress(configparser.Error, UnicodeError):
            parser.read(path)
    values = [parser.get(section, name, fallback="") for section in ("install", "global")]
    return next(
        filter(None, [os.environ.get(f"PIP_{name.upper().replace('-', '_')}"), *values]), ""
    )


def _pip_files() -> list[Path]:
    """In pip's order: later ones win."""
    home, variable = Path.home(), os.environ.get
    named = variable("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    if os.name == "nt":
        folders = (variable("PROGRAMDATA"), home, variable("APPDATA"))
        files = [Path(folder, "pip", "pip.ini") for folder in folders if folder]
    else:
        files = [
            Path("/etc/xdg/pip/pip.conf"),
            Path("/etc/pip.conf"),
            Path("/Library/Application Support/pip/pip.conf"),
            home / ".pip/pip.conf",
            Path(variable("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf"),
            home / "Library/Application Support/pip/pip.conf",
        ]
    return [*files, Path(named)] if named else files
