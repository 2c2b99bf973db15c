"""What the dock and Processing tell the user before a long job, and after learning."""

from __future__ import annotations

from collections.abc import Sequence

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import DomainReport, Forecast
from ..layers.handover import Export


def export_notices(exports: Sequence[Export]) -> list[str]:
    return [
        tr(
            "QGIS will export {pixels} of '{layer}' at {metres} m a pixel, which takes up to "
            "{size} of temporary space.",
            pixels=tables.megapixels(export.pixels),
            layer=export.layer_name,
            metres=f"{export.metres:.3g}",
            size=tables.file_size(export.size),
        )
        for export in exports
    ]


def altogether(forecasts: Sequence[Forecast]) -> Forecast:
    return Forecast(
        seconds=sum(own["seconds"] or 0 for own in forecasts) or None,
        pixels=sum(own["pixels"] for own in forecasts),
        max_bytes=sum(own["max_bytes"] for own in forecasts),
        device=next((own["device"] for own in forecasts if own["device"]), None),
    )


def learnt_notice(domain: DomainReport) -> str:
    score = tables.percent(domain["score"])
    message = tr(
        "Learnt '{domain}', with a score of {score} out of 100.", domain=domain["name"], score=score
    )
    if headline := tables.target_headline(domain):
        message = tr("Learnt '{domain}'.", domain=domain["name"]) + f" {headline}"
    if domain["resolution"] != domain["native_resolution"] or domain["target"]:
        message += f" {tables.working_resolution(domain)}"
    if lenders := ", ".join(domain["borrowed_from"]):
        message += " " + tr("It borrows from {domains}.", domains=lenders)
    return message
