"""How results look, whether the dock or Processing made them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsFillSymbol,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..bundled.landlore.colours import WRONG
from ..bundled.landlore.language import tr
from ..bundled.landlore.names import BACKGROUND, name_key
from ..bundled.landlore.results import LegendEntry

OPACITY, GRID_OPACITY = 0.75, 0.55
# Doubt darkens the map beneath, and what is sure leaves it clear.
CONFIDENCE = (
    (50, QColor(30, 0, 50, 220)),
    (75, QColor(30, 0, 50, 110)),
    (95, QColor(30, 0, 50, 0)),
)
# From clear to hot, so that what does not matter leaves the imagery visible.
HEAT = (
    (0, QColor(60, 10, 110, 0)),
    (0.5, QColor(190, 55, 85, 130)),
    (1, QColor(255, 230, 60, 210)),
)


def _as_text(field: str) -> str:
    """Map tips are HTML."""
    return f"""[% replace("{field}", array('&', '<'), array('&amp;', '&lt;')) %]"""


def _colour_of(entry: LegendEntry) -> QColor:
    clear = name_key(entry["name"]) == BACKGROUND  # so that only the target covers the imagery
    return QColor(0, 0, 0, 0) if clear else QColor(entry["colour"])


def style_scores(layer: QgsRasterLayer, target: LegendEntry, threshold: int) -> None:
    """The target wherever its score reaches the threshold."""
    ramp, shader = QgsColorRampShader(0, 100), QgsRasterShader(0, 100)
    ramp.setColorRampType(Qgis.ShaderInterpolationMethod.Discrete)
    item = QgsColorRampShader.ColorRampItem
    ramp.setColorRampItemList(
        [
            item(threshold - 0.5, QColor(0, 0, 0, 0), tr("under {score}", score=threshold)),
            item(100, QColor(target["colour"]), target["name"]),
        ]
    )
    shader.setRasterShaderFunction(ramp)
    layer.setRenderer(QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader))
    layer.setOpacity(OPACITY)
    layer.triggerRepaint()


def target_in(legend: Sequence[LegendEntry]) -> LegendEntry:
    return max(legend, key=lambda entry: (name_key(entry["name"]) != BACKGROUND, entry["code"]))


def style_map(layer: QgsRasterLayer, legend: Sequence[LegendEntry]) -> None:
    classes = [QgsPalettedRasterRenderer.Class(e["code"], _colour_of(e), e["name"]) for e in legend]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    layer.setOpacity(OPACITY)


def style_ramp(layer: QgsRasterLayer, stops: Sequence[tuple[float, QColor]]) -> None:
    low, high = stops[0][0], stops[-1][0]
    ramp, shader = QgsColorRampShader(low, high), QgsRasterShader(low, high)
    ramp.setColorRampItemList([QgsColorRampShader.ColorRampItem(*stop) for stop in stops])
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)


def style_confidence(layer: QgsRasterLayer) -> None:
    style_ramp(layer, CONFIDENCE)


def category(value: object, colour: str, name: str, outline: float = 0.1) -> QgsRendererCategory:
    look = {"color": colour, "outline_color": "white", "outline_width": str(outline)}
    return QgsRendererCategory(value, QgsFillSymbol.createSimple(look), name)


def style_polygons(layer: QgsVectorLayer, field: str, colours: Mapping[str, str]) -> None:
    categories = [category(name, colour, name) for name, colour in colours.items()]
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))
    layer.setOpacity(OPACITY)


def style_grid(layer: QgsVectorLayer, legends: Mapping[str, Sequence[LegendEntry]]) -> None:
    colours = {entry["name"]: entry["colour"] for legend in legends.values() for entry in legend}
    given = sorted(layer.uniqueValues(layer.fields().indexOf("label")))
    style_polygons(layer, "label", {name: colours[name] for name in given})
    layer.setOpacity(GRID_OPACITY)
    doubt = tr(
        "{percent}% sure; otherwise {other}",
        percent='[% round(100 * "confidence") %]',
        other=_as_text("runner_up"),
    )
    layer.setMapTipTemplate(f"<b>{_as_text('label')}</b> ({_as_text('domain')})<br>{doubt}")


def style_holdout(layer: QgsVectorLayer) -> None:
    categories = [
        category(1, "lightgrey", tr("Mapped rightly")),  # blue would pass for water
        category(0, WRONG, tr("Mapped wrongly")),
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer('if("right", 1, 0)', categories))
    layer.setMapTipTemplate(
        tr(
            "Labelled {label}, mapped as {mapped}",
            label=_as_text("label"),
            mapped=_as_text("mapped"),
        )
    )
