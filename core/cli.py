"""The `landlore` command. Its flags are the fields of the requests."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence
from typing import NoReturn

from . import __doc__ as summary
from . import __version__
from .errors import InputError
from .requests import COMMANDS
from .results import Event
from .serve import BAD_INPUT, fail, serve


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="landlore", description=summary)
    parser.add_argument("--version", action="version", version=f"landlore {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for request in COMMANDS:
        command = verbs.add_parser(
            request.verb,
            help=request.__doc__,
            description=request.__doc__,
            argument_default=argparse.SUPPRESS,
        )
        if subject := getattr(request, "subject", ("MODEL", "the model's folder")):
            command.add_argument("model", metavar=subject[0], help=subject[1])
        for field in (field for field in dataclasses.fields(request) if field.metadata):
            required = field.default is dataclasses.MISSING
            flag = "--" + field.name.replace("_", "-")
            command.add_argument(flag, required=required, **field.metadata)
        command.add_argument("--json", action="store_true", help="print one JSON event a line")
    return parser


def _print_json(event: Event) -> None:
    print(json.dumps(event), flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = vars(build_parser().parse_args(arguments))
    except InputError as error:
        if "--json" in arguments:
            return fail(_print_json, BAD_INPUT, str(error))
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    verb, model = options.pop("verb"), options.pop("model", "")
    if options.pop("json", False):
        return serve(verb, model, options, _print_json)
    from .console import Terminal

    return serve(verb, model, options, Terminal(verb))
