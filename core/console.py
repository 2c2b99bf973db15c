"""Events for a person at a terminal: a progress bar, then tables."""

from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from . import tables
from .results import Event


class Terminal:
    def __init__(self, verb: str) -> None:
        self._verb = verb
        # No markup: names from users are text.
        plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
        self._out = Console(**plain)
        self._err = Console(stderr=True, soft_wrap=True, **plain)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._err,
            transient=True,
            disable=not self._err.is_terminal,
        )
        self._task = self._bar.add_task("", total=1)

    def __call__(self, event: Event) -> None:
        kind = event["event"]
        if kind == "progress":
            self._bar.start()
            self._bar.update(
                self._task, completed=event["fraction"], description=tables.progress_line(event)
            )
        elif kind == "warning":
            self._err.print(f"Warning: {event['message']}", style="yellow")
        else:
            if self._bar.live.is_started:
                self._bar.stop()
            if kind == "error":
                self._err.print(f"Error: {event['message']}", style="red")
            else:
                getattr(self, f"_show_{self._verb}")(event)

    def _show_add(self, result: Any) -> None:
        domain = next(d for d in result["domains"] if d["name"] == result["domain"])
        self._line(f"Learnt '{result['domain']}' on {result['device']}.")
        self._show_domain(domain)
        self._line(tables.verdict(result))

    def _show_predict(self, result: Any) -> None:
        for mapped in result["files"]:
            self._line(f"{mapped['file']} ({mapped['domain']})")
        classes = ", ".join(f"{code} {name}" for code, name in result["classes"].items())
        self._line(f"Mapped on {result['device']}. Pixel values: {classes}.")

    def _show_evaluate(self, result: Any) -> None:
        self._line(f"'{result['domain']}' on {result['device']}. {tables.summary(result)}")
        self._table(tables.class_table(result))
        self._table(tables.confusion_table(result))

    def _show_report(self, result: Any) -> None:
        self._table(tables.domain_table(result))
        for domain in result["domains"]:
            self._out.rule(Text(domain["name"]), align="left")
            self._show_domain(domain)
        self._table(tables.step_table(result))
        self._line(f"{tables.verdict(result)} {result['remark']}")

    def _show_domain(self, domain: Any) -> None:
        self._line(f"{tables.summary(domain)} {domain['basis']}")
        self._table(tables.class_table(domain))

    def _line(self, text: str) -> None:
        self._out.print(text, soft_wrap=True)

    def _table(self, table: tables.Table) -> None:
        shown = rich.table.Table(title=Text(table.title), title_justify="left", box=box.SIMPLE_HEAD)
        for index, name in enumerate(table.header):
            shown.add_column(Text(name), justify="right" if index else "left", overflow="fold")
        for row in table.rows:
            shown.add_row(*map(Text, row))
        self._out.print(shown)
