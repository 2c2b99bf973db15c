"""Running one request as a stream of events that ends in `result` or `error`."""

import traceback
from collections.abc import Mapping
from typing import Any

from .errors import Cancelled, InputError
from .progress import Listener, Reporter
from .requests import CompareRequest, DescribeRequest, StrategiesRequest, WarmRequest

DONE, FAILED, BAD_INPUT, CANCELLED = 0, 1, 2, 130


def serve(verb: str, model: str, options: Mapping[str, Any], emit: Listener) -> int:
    """Give the exit status, which an `error` event also carries."""
    try:
        result = _run(verb, model, options, emit)
    except InputError as error:
        return fail(emit, BAD_INPUT, str(error))
    except (Cancelled, KeyboardInterrupt):
        return fail(emit, CANCELLED, "Cancelled.")
    except Exception as error:
        traceback.print_exc()
        return fail(emit, FAILED, f"Landlore failed: {type(error).__name__}: {error}")
    emit({"event": "result", **result})
    return DONE


def fail(emit: Listener, status: int, message: str) -> int:
    emit({"event": "error", "message": message, "status": status})
    return status


def _run(verb: str, model: str, options: Mapping[str, Any], emit: Listener) -> Mapping[str, Any]:
    if verb == WarmRequest.verb:
        from .jobs.warm import warm

        return warm(WarmRequest(**options), Reporter(emit))
    from .model import Model, compare, describe, list_strategies

    if verb == StrategiesRequest.verb:
        return list_strategies()
    if verb == DescribeRequest.verb:
        return describe(on_event=emit, **options)
    if verb == CompareRequest.verb:
        return compare(model, emit, **options)
    return getattr(Model(model, emit), verb)(**options)
