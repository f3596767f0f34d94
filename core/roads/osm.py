"""Reading drivable ways and turn restrictions from an OpenStreetMap file."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import pyarrow as pa

from .. import limits
from ..arrays import owners_of, starts_of
from ..errors import InputError
from .classes import CLASS_NUMBER, limit_kmh
from .ways import Restriction, Ways

_ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")  # the most specific decides
_CLOSED = {"no", "private", "agricultural", "forestry", "emergency", "military", "psv", "bus"}
_SOLID_BARRIERS = {"bollard", "block", "jersey_barrier", "bus_trap", "cycle_barrier"}
_FORMATS = {".osm": "osm", ".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}
_UNITS_PER_DEGREE = 1e7


def is_osm(source: object) -> bool:
    """Tell whether a source names an OpenStreetMap file."""
    return isinstance(source, str | Path) and str(source).lower().endswith(
        (".osm", ".pbf", ".osm.gz", ".osm.bz2")
    )


def read_osm(path: Path) -> Ways:
    """Read the ways that cars may use. A way is cut where a node is missing or bars the road."""
    with reading_osm(path):
        return _read(path)


def osm_file(path: Path) -> osmium.io.File:
    """Name a file's format. osmium would tell it from the name itself, but only in lower case."""
    return osmium.io.File(path.absolute(), _FORMATS[path.suffix.lower()])


def check_osm_size(path: Path) -> None:
    """Refuse a file whose nodes would not fit in memory."""
    size, cure = path.is_file() and path.stat().st_size, "Cut out the area, as osmium extract does."
    limits.check_limit(path.name, size, limits.LOADED_BYTES, "bytes", cure)


@contextmanager
def reading_osm(path: Path) -> Iterator[None]:
    """Refuse a file that is too large, and explain osmium's errors."""
    check_osm_size(path)
    try:
        yield
    except (RuntimeError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"{path} cannot be read as an OpenStreetMap file ({error}). Check the name, or"
            " download the file again."
        ) from error


def _read(path: Path) -> Ways:
    # One pass for each kind of object, because files are not always sorted.
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    nodes = _objects(path, osmium.osm.NODE, locations, osmium.filter.KeyFilter("barrier"))
    barriers = [node.id for node in nodes if _bars_cars(node.tags)]

    ids, sizes, attributes, vertices = [], [], [], array("q")
    highways = osmium.filter.TagFilter(*(("highway", name) for name in CLASS_NUMBER))
    for way in _objects(path, osmium.osm.WAY, highways, locations):
        if found := _attributes(dict(way.tags)):
            ids.append(way.id)
            sizes.append(len(way.nodes))
            attributes.append(found)
            for vertex in way.nodes:
                vertices.extend((vertex.ref, vertex.x, vertex.y))

    node, x, y = np.array(vertices).reshape(-1, 3).T
    lon, lat = x / _UNITS_PER_DEGREE, y / _UNITS_PER_DEGREE
    if len(drawn := np.flatnonzero(node < 0)):  # an editor's new nodes, which osmium cannot index
        known = {n.id: (n.lon, n.lat) for n in _objects(path, osmium.osm.NODE) if n.id < 0}
        lon[drawn], lat[drawn] = np.transpose([known.get(n, (np.inf,) * 2) for n in node[drawn]])

    start = starts_of(np.array(sizes, dtype=np.int64))
    owner = owners_of(start)
    usable = (np.abs(lon) <= 180) & ~np.isin(node, barriers)
    joined = np.r_[False, usable[:-1] & usable[1:] & (owner[:-1] == owner[1:]), False]
    first = np.flatnonzero(joined[1:] & ~joined[:-1])
    last = np.flatnonzero(joined[:-1] & ~joined[1:])
    if not len(first):
        raise InputError(f"{path} holds no roads that cars may use. Choose a file with highways.")
    kept, way_of_run = joined[1:] | joined[:-1], owner[first]
    road_class, forward_kmh, backward_kmh, roundabout = np.array(attributes)[way_of_run].T
    return Ways(
        source_id=pa.array(ids).cast(pa.string()).take(way_of_run),
        first_vertex=first - start[way_of_run],
        road_class=road_class.astype(np.uint8),
        forward_kmh=forward_kmh,
        backward_kmh=backward_kmh,
        roundabout=roundabout.astype(bool),
        start=starts_of(last - first + 1),
        node=node[kept],
        lon=lon[kept],
        lat=lat[kept],
        restrictions=tuple(_restrictions(path)),
    )


def _objects(path: Path, kind: osmium.osm.osm_entity_bits, *filters: Any) -> Iterator[Any]:
    with osmium.io.Reader(osm_file(path), kind) as reader:
        yield from osmium.OsmFileIterator(reader, *filters)


def _access(tags: Any) -> str | None:
    return next((tags[key] for key in _ACCESS_KEYS if key in tags), None)


def _bars_cars(tags: Any) -> bool:
    access = _access(tags)
    return access in _CLOSED if access else tags["barrier"] in _SOLID_BARRIERS


def _attributes(tags: dict[str, str]) -> tuple[int, float, float, bool] | None:
    """Return a way's class, its limits each way and whether it is a roundabout; None if closed."""
    if _access(tags) in _CLOSED or tags.get("area") == "yes":
        return None
    roundabout = tags.get("junction") in ("roundabout", "circular")
    implied = "yes" if roundabout or tags["highway"] == "motorway" else "no"
    oneway = tags.get("oneway:motor_vehicle") or tags.get("oneway", implied)
    forward_kmh = limit_kmh(tags.get("maxspeed:forward") or tags.get("maxspeed"))
    backward_kmh = limit_kmh(tags.get("maxspeed:backward") or tags.get("maxspeed"))
    return (
        CLASS_NUMBER[tags["highway"]],
        0 if oneway in ("-1", "reverse") else forward_kmh,
        0 if oneway in ("yes", "true", "1") else backward_kmh,
        roundabout,
    )


def _restrictions(path: Path) -> Iterator[Restriction]:
    keys = ("restriction:motorcar", "restriction:motor_vehicle", "restriction")
    for relation in _objects(path, osmium.osm.RELATION, osmium.filter.KeyFilter(*keys)):
        rule = next(relation.tags[key] for key in keys if key in relation.tags)
        exempt = {name.strip() for name in relation.tags.get("except", "").split(";")}
        if exempt & {"motorcar", "motor_vehicle"} or not rule.startswith(("no_", "only_")):
            continue
        if rule.endswith("_on_red"):  # the turn itself is allowed
            continue
        members: dict[tuple[str, str], list[int]] = {}
        for member in relation.members:
            members.setdefault((member.role, member.type), []).append(member.ref)
        via_node = members.get(("via", "n"), [None])[0]
        for source in members.get(("from", "w"), []):
            for target in members.get(("to", "w"), []):
                ways = (source, *members.get(("via", "w"), []), target)
                yield Restriction(tuple(map(str, ways)), via_node, rule.startswith("only_"))
