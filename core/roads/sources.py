"""Getting the network from wherever a job's settings say that the roads are."""

import hashlib
from dataclasses import fields
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..settings import Settings
from .cache import cached_network
from .network import Network
from .osm import check_osm_size, is_osm, read_osm
from .ways import Ways


def load_network(settings: Settings) -> tuple[Network, dict[str, int]]:
    """Return the network of `roads`, `place` or `extent`, and the features set aside by reason."""
    if sum(source is not None for source in (settings.roads, settings.place, settings.extent)) != 1:
        raise InputError("Give the roads in one way: as a file or layer, a place or an extent.")
    if settings.roads is None:
        from .download import download_roads

        return _osm_network(download_roads(settings.place, settings.extent)), {}
    if is_osm(settings.roads):
        return _osm_network(Path(settings.roads)), {}
    from .lines import read_lines

    ways, set_aside = read_lines(settings.roads, settings)
    return cached_network(_digest(ways), lambda: ways), set_aside


def _osm_network(path: Path) -> Network:
    check_osm_size(path)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the name.") from error
    return cached_network(digest, lambda: read_osm(path))


def _digest(ways: Ways) -> str:
    digest = hashlib.sha256(repr(ways.source_id.to_pylist()).encode())
    for field in fields(ways):
        if isinstance(values := getattr(ways, field.name), np.ndarray):
            digest.update(values.tobytes())
    return digest.hexdigest()
