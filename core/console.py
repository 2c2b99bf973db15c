"""Events for a person at a terminal: a progress bar, then tables."""

from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from . import compared, tables
from .results import Event

MAX_MATRIX_CLASSES = 12  # more do not fit a terminal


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
                self._task,
                completed=event["fraction"],
                description=tables.progress_line(event)
                + (f", loss {sum(event['losses'].values()):.3f}" if "losses" in event else ""),
            )
        elif kind == "warning":
            self._err.print(f"Warning: {event['message']}", style="yellow")
        else:
            if self._bar.live.is_started:
                self._bar.stop()
            if kind == "error":
                self._err.print(f"Error: {event['message']}", style="red")
            else:
                self._show(event)

    def _show(self, result: Any) -> None:
        if self._verb in ("predict", "preview"):
            self._show_maps(result)
        elif self._verb == "evaluate":
            self._line(f"'{result['domain']}' on {result['device']}.")
            self._show_scores(result, result["task"])
            if len(result["classes"]) <= MAX_MATRIX_CLASSES:
                self._table(tables.confusion_table(result))
        elif self._verb == "report":
            self._show_report(result)
        elif self._verb == "estimate":
            self._line(tables.expected_time(result))
        elif self._verb == "forecast":
            self._line(tables.expected_mapping(result))
        elif self._verb == "suggest":
            self._table(tables.place_table(result["places"]))
        elif self._verb == "describe":
            self._table(tables.image_table(result["images"]))
        elif self._verb == "review":
            self._table(tables.review_table(result["review"]))
            self._line("\n".join(result["files"]) or f"{len(result['review'])} disagree.")
        elif self._verb == "explain":
            self._line(f"{result['files'][0]}: '{result['label']}' of {result['domain']}.")
        elif self._verb == "compare":
            for order in result["orders"]:
                self._table(compared.main_table(result["task"], order))
            self._line(f"{compared.conditions(result)} {compared.legend()}\n{result['files'][0]}")
        elif self._verb == "strategies":
            self._show_strategies(result)
        elif "files" in result:
            self._line("\n".join(result["files"]))
        elif "domain" in result:
            domain = next(d for d in result["domains"] if d["name"] == result["domain"])
            self._line(
                f"'{domain['name']}'"
                + (f", learnt on {result['device']}." if result["device"] else ".")
            )
            self._show_scores(domain, result["task"])
            if result["review"]:
                self._table(tables.review_table(result["review"]))
            self._line(f"{tables.working_resolution(domain)} {tables.verdict(result)}".strip())
        else:
            self._table(tables.domain_table(result))

    def _show_maps(self, result: Any) -> None:
        for mapped in result["files"]:
            self._line(f"{mapped['file']} ({mapped['domain'] or 'several domains'})")
            for companion in sorted(mapped.keys() & {"confidence", "polygons", "scores"}):
                self._line(mapped[companion])
        if self._verb == "predict":
            if "areas" in result["files"][0] and not result["files"][1:]:
                self._table(tables.area_table(result["files"][0]))
            for caveat in {own["accuracy"] for own in result["files"] if "accuracy" in own}:
                count = sum(own.get("accuracy") == caveat for own in result["files"])
                self._line(f"{count} of the maps: " * bool(result["files"][1:]) + caveat)
        for domain, legend in result["legends"].items():
            classes = ", ".join(f"{entry['code']} {entry['name']}" for entry in legend)
            self._line(f"Classes of {domain}: {classes}.")
        self._line(f"Done on {result['device']}.")

    def _show_strategies(self, result: Any) -> None:
        for task, strategies in result["strategies"].items():
            self._out.rule(f"--task {task}", align="left")
            for strategy in strategies:
                self._out.print(strategy["name"], style="bold")
                self._out.print(f"  {tables.strategy_summary(strategy)}")
                for preset, settings in strategy["settings"].items() if strategy["trains"] else ():
                    pairs = " ".join(f"{name}={value}" for name, value in settings.items())
                    self._out.print(Padding(f"{preset}: {pairs}", (0, 2), style="dim"))

    def _show_report(self, result: Any) -> None:
        self._table(tables.domain_table(result))
        for domain in result["domains"]:
            self._out.rule(Text(domain["name"]), align="left")
            self._show_scores(domain, result["task"])
        self._table(tables.step_table(result))
        if result["overall"]:
            self._line(tables.overall_summary(result["overall"]))
        self._line(f"{tables.verdict(result)} {result['remark']}")

    def _show_scores(self, scores: Any, task: str) -> None:
        self._line(f"{tables.summary(scores, task)} {scores.get('basis', '')}")
        self._table(tables.class_table(scores, task))

    def _line(self, text: str) -> None:
        self._out.print(text, soft_wrap=True)

    def _table(self, table: tables.Table) -> None:
        shown = rich.table.Table(title=Text(table.title), title_justify="left", box=box.SIMPLE_HEAD)
        for index, name in enumerate(table.header):
            shown.add_column(Text(name), justify="right" if index else "left", overflow="fold")
        for row in table.rows:
            shown.add_row(*map(Text, row))
        self._out.print(shown)
