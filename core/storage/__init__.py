"""Results and models on disk: written whole, versioned, and checked for damage."""

__all__ = [
    "columns",
    "damage",
    "files",
    "geopackage",
    "link_index",
    "model_files",
    "parquet",
    "parts",
    "reader",
    "trip_records",
    "writer",
]
