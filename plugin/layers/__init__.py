"""From QGIS layers to inputs of the engine, and from its results to styled layers."""
