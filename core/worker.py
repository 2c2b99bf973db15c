"""A long-lived engine that speaks JSON lines: `python -m landlore.worker`.

It reads `{"verb": ..., "model": ..., "options": {...}}` and answers with the events of
`--json`, one job at a time. `{"verb": "cancel"}` stops the job in hand. It ends with its input,
and so with the program that started it.
"""

import json
import os
import queue
import sys
import threading
from functools import partial
from typing import Any, TextIO

from .errors import Cancelled
from .results import Event
from .serve import serve

SECONDS_TO_TIDY_UP = 1.5

Jobs = queue.Queue[tuple[dict[str, Any], threading.Event] | None]


def _take_over_pipes() -> tuple[TextIO, TextIO]:
    """Keep libraries off the protocol: their prints go to stderr, and they get no stdin."""
    requests, events = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    # On Windows, loading a DLL hangs while another thread reads the real stdin.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, events


def _listen(requests: TextIO, jobs: Jobs) -> None:
    cancelled = threading.Event()
    try:
        for line in requests:
            message = json.loads(line)
            if message["verb"] == "cancel":
                cancelled.set()
            else:
                cancelled = threading.Event()
                jobs.put((message, cancelled))
    finally:
        cancelled.set()
        jobs.put(None)
        threading.Event().wait(SECONDS_TO_TIDY_UP)
        os._exit(0)


def _emit(events: TextIO, cancelled: threading.Event, event: Event) -> None:
    if event["event"] == "progress" and cancelled.is_set():
        raise Cancelled
    print(json.dumps(event), file=events, flush=True)


def main() -> None:
    requests, events = _take_over_pipes()
    jobs: Jobs = queue.Queue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while job := jobs.get():
        message, cancelled = job
        emit = partial(_emit, events, cancelled)
        serve(message["verb"], message.get("model", ""), message.get("options", {}), emit)
        if torch := sys.modules.get("torch"):  # another engine may want the GPU's memory
            torch.cuda.empty_cache()
    os._exit(0)  # unloading torch would take another second


if __name__ == "__main__":
    main()
