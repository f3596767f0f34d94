"""All that runs inside QGIS. It computes nothing of the method: the engine does, as a child."""
