"""Marks the strings that the plugin shows, so that they can be translated.

Standard library only: the plugin imports this, and lends it Qt's translator.
"""

from __future__ import annotations

from collections.abc import Callable

_translate: Callable[[str], str] = str


def translate_with(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def tr(text: str, **values: object) -> str:
    """`text` is a literal, with a named place such as {layer} for each value."""
    return _translate(text).format(**values) if values else _translate(text)
