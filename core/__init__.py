"""The engine. It runs in its own environment and never imports QGIS."""
