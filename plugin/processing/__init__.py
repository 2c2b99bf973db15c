"""Landlore's algorithms for the toolbox, batch mode, the model designer and `qgis_process`."""
