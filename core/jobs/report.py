"""A model's report, and its files."""

from pathlib import Path

from ..evaluation.report import report_of
from ..evaluation.sheets import sheets_of
from ..files import check_outputs, write_bytes
from ..requests import ReportRequest
from ..results import Report
from ..store import MANIFEST, Store


def report(store: Store, request: ReportRequest) -> Report:
    result, files = report_of(store.read()), {}
    if request.output is not None:
        from ..evaluation.report_page import report_page  # matplotlib is slow to import

        files[Path(request.output)] = report_page(result, store.folder.resolve().stem).encode()
    if request.csv is not None:
        files |= {Path(request.csv) / name: sheet for name, sheet in sheets_of(result).items()}
    check_outputs(files, request.overwrite, [str(store.folder / MANIFEST)])
    for path, content in files.items():
        write_bytes(path, content)
    return result
