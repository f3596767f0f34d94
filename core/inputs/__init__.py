"""Each kind of table that users bring, read and checked."""

__all__ = [
    "axes",
    "counts",
    "osm_files",
    "overpass",
    "pois",
    "record_locations",
    "records",
    "screenlines",
    "stays",
    "survey",
    "towers",
    "traces",
    "weights",
    "zones",
]
