"""Reading tracks and stops, from OpenStreetMap or from layers of lines and points."""

from array import array
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import osmium

from ..base.arrays import Floats, Shapes, owners_of, starts_of
from ..base.errors import InputError
from ..base.options import ReadOptions
from ..inputs.osm_files import reading_osm
from .classes import limit_kmh
from .osm import UNITS_PER_DEGREE, osm_objects
from .railway import STOP_KINDS, TRACK_KMH, Rails, Stops

if TYPE_CHECKING:
    from ..tables.roles import Roles
    from ..tables.table import Table

_HIGH_SPEED_KMH = 250.0
_SHARE_OF_LIMIT = 0.85
_NO_PASSENGERS = {
    "service": ("yard", "spur"),
    "usage": ("industrial", "military", "test", "freight"),
    "railway:traffic_mode": ("freight",),
}
_NOT_IN_USE = ("disused", "abandoned", "construction", "proposed")


def read_osm_rail(path: Path) -> tuple[Rails, Stops]:
    """Read the tracks that passengers may use, and the stops. A track is cut at a missing node."""
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    wanted = osmium.filter.TagFilter(
        *(("railway", kind) for kind in (*STOP_KINDS, *TRACK_KMH)),
        *((vehicle, "yes") for vehicle in ("train", "subway", "tram", "light_rail")),
    )
    sizes, attributes, vertices = [], [], array("q")
    with reading_osm(path) as file:
        nodes = osm_objects(file, osmium.osm.NODE, locations, wanted)
        stops = [(n.tags.get("name", ""), n.lon, n.lat) for n in nodes if _is_stop(n.tags)]
        for way in osm_objects(file, osmium.osm.WAY, wanted, locations):
            if way.tags.get("railway") in TRACK_KMH and _carries_passengers(way.tags):
                sizes.append(len(way.nodes))
                attributes.append(_attributes(way.tags))
                for vertex in way.nodes:
                    vertices.extend((vertex.ref, vertex.x, vertex.y))
            elif _is_stop(way.tags) and (
                outline := [(n.lon, n.lat) for n in way.nodes if n.location.valid()]
            ):
                stops.append((way.tags.get("name", ""), *np.mean(outline, axis=0)))

    node, x, y = np.array(vertices).reshape(-1, 3).T
    way, is_known = (
        owners_of(starts_of(np.array(sizes, np.int64))),
        np.abs(x) <= 180 * UNITS_PER_DEGREE,
    )
    run = way + np.cumsum(~is_known)
    _, first, run_sizes = np.unique(run[is_known], return_index=True, return_counts=True)
    top_kmh, is_through = np.reshape(attributes, (-1, 2))[way[is_known][first]].T
    lon, lat = (axis[is_known] / UNITS_PER_DEGREE for axis in (x, y))
    tracks = Rails(top_kmh, is_through > 0, starts_of(run_sizes), node[is_known], lon, lat)
    lonlat = np.reshape([stop[1:] for stop in stops], (-1, 2))
    return tracks, Stops([stop[0] for stop in stops], *lonlat.T)


def _is_stop(tags: Any) -> bool:
    is_stop = tags.get("railway") in STOP_KINDS or tags.get("public_transport") == "station"
    is_stop |= tags.get("public_transport") == "stop_position" and "railway" not in tags
    is_closed = tags.get("railway") in _NOT_IN_USE or any(tags.get(k) == "yes" for k in _NOT_IN_USE)
    return is_stop and not is_closed and tags.get("station") != "miniature"


def _carries_passengers(tags: Any) -> bool:
    return not any(tags.get(key) in values for key, values in _NO_PASSENGERS.items())


def _attributes(tags: Any) -> tuple[float, bool]:
    """Return a track's top speed, and whether it is a line that ends only at a station."""
    usual_kmh = _HIGH_SPEED_KMH if tags.get("highspeed") == "yes" else TRACK_KMH[tags["railway"]]
    top_kmh = np.nan_to_num(_SHARE_OF_LIMIT * limit_kmh(tags.get("maxspeed")), nan=usual_kmh)
    is_line = tags["railway"] not in ("rail", "narrow_gauge") or tags.get("usage") == "main"
    return float(top_kmh), is_line and "service" not in tags


def read_rail_lines(table: "Table", roles: "Roles", options: ReadOptions) -> tuple[Rails, Stops]:
    """Read a layer's lines as tracks, and any points among them as stops."""
    import shapely

    from .noding import UNKNOWN, Joints, join_lines

    shapes, names, speeds = _features(table, roles, options)
    parts, feature = shapely.get_parts(shapes, return_index=True)
    is_line = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & (
        shapely.length(parts) > 0
    )
    if not is_line.any():
        raise InputError(f"{table.name} holds no lines. Choose a layer of tracks as the railway.")
    lonlat, part = shapely.get_coordinates(parts[is_line], return_index=True)
    unknown, count = np.full((is_line.sum(), 2), UNKNOWN), int(is_line.sum())
    joints = Joints(unknown, unknown, np.zeros(count, int))
    noded = join_lines(starts_of(np.bincount(part)), lonlat, np.full(len(part), np.nan), joints)
    top_kmh = np.nan_to_num(_SHARE_OF_LIMIT * speeds[feature[is_line]], nan=TRACK_KMH["rail"])
    tracks = Rails(top_kmh, np.zeros(count, bool), noded.start, noded.node, *noded.lonlat.T)
    return tracks, _stops(shapes, names)


def read_stations(table: "Table", roles: "Roles", options: ReadOptions) -> Stops:
    """Read points or outlines as stops."""
    from ..tables.positions import Positions

    if table.has_geometry:
        stops = _stops(*_features(table, roles, options)[:2])
    else:
        placed = Positions.needed(table, roles, "stations", options.crs).rows(table.rows)
        query = f"SELECT {_text(table, roles, 'name')}, lon, lat FROM {placed} WHERE placed"  # nosec B608
        name, lon, lat = table.arrow(query).columns
        stops = Stops(name.to_pylist(), lon.to_numpy(), lat.to_numpy())
    if not stops.name:
        raise InputError(f"{table.name} holds no points. Choose a layer of stations.")
    return stops


def _features(
    table: "Table", roles: "Roles", options: ReadOptions
) -> tuple[Shapes, list[str], Floats]:
    """Return each row's shape in degrees, its name and its speed limit."""
    from ..tables.positions import shapes_in_degrees

    if not table.has_geometry:
        raise InputError(f"{table.name} holds no lines. Choose a layer of tracks as the railway.")
    name, speed = (_text(table, roles, role) for role in ("name", "speed"))
    rows = table.arrow(
        f"SELECT n, {name} AS name, {speed} AS speed, ST_AsWKB(geometry) AS wkb"  # nosec B608
        f" FROM {table.numbered()} ORDER BY n"
    ).to_pandas()
    speeds = np.array([limit_kmh(text) for text in rows["speed"]])
    return shapes_in_degrees(table, rows, options.crs), rows["name"].tolist(), speeds


def _text(table: "Table", roles: "Roles", role: str) -> str:
    return f"coalesce({table.sql(roles[role][0])}::VARCHAR, '')" if role in roles else "''"


def _stops(shapes: Shapes, names: list[str]) -> Stops:
    import shapely

    own = np.flatnonzero(
        np.isin(shapely.get_dimensions(shapes), (0, 2)) & ~shapely.is_empty(shapes)
    )
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes[own])).T
    return Stops([names[n] for n in own], lon, lat)
