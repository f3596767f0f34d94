"""Getting the roads and the railway from a file, a layer or a download, and keeping them built."""

import logging
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast, get_type_hints

import numpy as np

from ..base.cache import cache_folder, code_digest
from ..base.digests import digest_of, file_digest
from ..base.errors import CellTrailError, InputError
from ..base.options import RailSource, ReadOptions, RoadSource
from ..inputs.osm_files import check_osm_size
from ..storage.files import whole_file
from .classes import CROSSINGS, HIGHWAYS
from .network import Network, build_network
from .osm import is_osm, read_osm
from .rail_sources import read_osm_rail, read_rail_lines, read_stations
from .railway import STOP_KINDS, TRACK_KMH, Rails, Railway, Stops, build_railway
from .ways import Ways

if TYPE_CHECKING:
    from ..tables.table import Table

OSM_CREDIT = {"credit": "© OpenStreetMap contributors, ODbL"}

_log = logging.getLogger(__name__)

_KEPT = 16  # files; the least recently used go first

Built = TypeVar("Built", Network, Railway)


class OsmFile(NamedTuple):
    """An OpenStreetMap file, and the digest of its bytes."""

    path: Path
    digest: str


class Roads(NamedTuple):
    """A network, and what a summary tells of its source."""

    network: Network
    set_aside: dict[str, int]  # features, by reason
    credit: dict[str, str]  # the fact that results must carry, or nothing
    osm: OsmFile | None = None  # which may hold a railway too


def load_roads(source: RoadSource) -> Roads:
    """Return the roads of a file, a layer, a place or an extent."""
    if sum(given is not None for given in (source.roads, source.place, source.extent)) != 1:
        raise InputError("Give the roads in one way: as a file or layer, a place or an extent.")
    if source.roads is None:
        return _osm_roads(_download(source))
    if is_osm(source.roads):
        return _osm_roads(Path(source.roads))
    from ..tables.sources import read_as

    return read_as(_from_lines, source.roads, "roads", source.reading)


def load_railway(source: RailSource, roads: Roads) -> Railway | None:
    """Return the railway, on the roads' map. That is None if the roads' own file has none."""
    if isinstance(source.rail, str) and source.rail.lower() == "none":
        return None
    osm = _osm_file(Path(source.rail)) if is_osm(source.rail) else roads.osm
    projection, has_lines = (
        roads.network.projection,
        not (source.rail is None or is_osm(source.rail)),
    )
    if has_lines or source.stations is not None:
        railway = build_railway(*_from_layers(source, osm, has_lines), projection)
    elif osm:
        digest = digest_of("rail", osm.digest, projection)
        railway = cached(
            Railway, digest, lambda: build_railway(*read_osm_rail(osm.path), projection)
        )
    else:
        return None
    if railway is None and (source.rail is not None or source.stations is not None):
        raise InputError(
            "No track of the railway joins two stations. Give stations, as points within 100 m of"
            " the tracks, and check their CRS."
        )
    return railway


def credit_of(*sources: RoadSource) -> dict[str, str]:
    """Return the fact `credit` if any source is an OpenStreetMap file or download."""
    is_from_osm = any(s.place or s.extent or is_osm(s.roads) for s in sources)
    return OSM_CREDIT if is_from_osm else {}


def _from_lines(table: "Table", roles: dict[str, list[str]], options: ReadOptions) -> Roads:
    from .fields import is_from_osm
    from .lines import ways_of

    ways, set_aside = ways_of(table, roles, options)
    network = cached_network(digest_of(ways), lambda: ways)
    return Roads(network, set_aside, OSM_CREDIT if is_from_osm(table) else {})


def _from_layers(source: RailSource, osm: OsmFile | None, has_lines: bool) -> tuple[Rails, Stops]:
    """Read the layers that are given. What they lack comes from OpenStreetMap."""
    from ..tables.sources import read_as

    if has_lines:
        tracks, stops = read_as(read_rail_lines, source.rail, "rail", source.reading)
    elif osm:
        tracks, stops = read_osm_rail(osm.path)
    else:
        raise InputError("Stations need tracks. Give those as rail.")
    if is_osm(source.stations):
        return tracks, read_osm_rail(Path(source.stations))[1]
    if source.stations is not None:
        return tracks, read_as(read_stations, source.stations, "stations", source.reading)
    return tracks, read_osm_rail(osm.path)[1] if osm and not stops.name else stops


def _osm_roads(path: Path) -> Roads:
    osm = _osm_file(path)
    return Roads(cached_network(osm.digest, lambda: read_osm(path)), {}, OSM_CREDIT, osm)


def _osm_file(path: Path) -> OsmFile:
    check_osm_size(path)
    try:
        return OsmFile(path, file_digest(path))
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the name.") from error


def _download(source: RoadSource) -> Path:
    """Return a file of the roads and ferries with their turn restrictions, and the railways."""
    from ..inputs.overpass import download_osm

    kinds = {"highway": HIGHWAYS, "route": CROSSINGS}
    ways = "".join(f'way["{key}"~"^({"|".join(values)})$"](BOX);' for key, values in kinds.items())
    tracks, stops = (f'["railway"~"^({"|".join(own)})$"](BOX);' for own in (TRACK_KMH, STOP_KINDS))
    roads = 'node(w.roads);.roads;rel(bw.roads)["type"~"^restriction"];'
    rail = f"node(w.rail);.rail;node{stops}"
    query = f"({ways})->.roads;(way{tracks}way{stops})->.rail;({roads}{rail})"
    return download_osm("roads", query, source.place, source.extent)


def cached_network(digest: str, read: Callable[[], Ways]) -> Network:
    """Return the network of the roads with this digest, building it only if it is not stored."""
    return cast(Network, cached(Network, digest, lambda: build_network(read())))


def cached(kind: type[Built], digest: str, build: Callable[[], Built | None]) -> Built | None:
    """Return what is stored under a digest, or else build it. That there is none is stored too."""
    readers_and_builders = code_digest(Path(__file__))
    path = cache_folder("roads") / f"{digest}-{readers_and_builders}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):  # absent or damaged
        with path.open("rb") as file, np.load(file) as arrays:
            found = _put_together(kind, arrays, "") if arrays.files else None
        path.touch()
        return found
    built = build()
    _log.info("Built a %s, which was not in the cache", kind.__name__.lower())
    with suppress(CellTrailError, OSError):  # a cache that cannot be written only costs time
        with whole_file(path) as draft:
            np.savez(draft, allow_pickle=False, **dict(_taken_apart(built, "") if built else ()))
        files = sorted(path.parent.glob("*.npz"), key=lambda file: file.stat().st_mtime)
        for old in files[:-_KEPT]:
            old.unlink()
    return built


def _taken_apart(whole: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield the arrays of nested named tuples, each under its path."""
    for name, part in whole._asdict().items():
        if isinstance(part, tuple):
            yield from _taken_apart(part, f"{prefix}{name}.")
        else:
            yield prefix + name, part


def _put_together(kind: Any, arrays: Any, prefix: str) -> Any:
    parts = (
        _put_together(part, arrays, f"{prefix}{name}.")
        if hasattr(part, "_fields")
        else (float if part is float else np.asarray)(arrays[prefix + name])
        for name, part in get_type_hints(kind).items()
    )
    return kind(*parts)
