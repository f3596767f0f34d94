"""Downloading the roads or POIs of a place or an extent from OpenStreetMap, through osmnx."""

import hashlib
import os
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import osmium
import osmnx
import pyproj
import requests
import shapely

# osmnx's public functions return a graph without turn restrictions, so the query is our own.
from osmnx._overpass import _make_overpass_settings, _overpass_request

from ..errors import InputError
from ..folders import cache_folder
from ..outputs import whole_file
from .classes import CLASS_NUMBER

Extent = tuple[float, float, float, float]

_LARGEST_KM2 = 10_000  # the public servers are not meant for more
_FRESH_S = 30 * 24 * 3600


def download_roads(place: str | None, extent: Extent | None) -> Path:
    """Return an `.osm.pbf` of the roads in a place's bounding box, or in an extent."""
    ways = f'way["highway"~"^({"|".join(CLASS_NUMBER)})$"](BOX)->.roads'
    members = '(node(w.roads);.roads;rel(bw.roads)["type"~"^restriction"];)'
    return _download("roads", f"{ways};{members}", place, extent)


def download_pois(place: str | None, extent: Extent | None, keys: Sequence[str]) -> Path:
    """Return the same of all that has one of these keys, with the ways and nodes of areas."""
    tagged = "".join(f'nwr["{key}"](BOX);' for key in keys)
    return _download("POIs", f"({tagged});(._;>;)", place, extent)


def _download(what: str, query: str, place: str | None, extent: Extent | None) -> Path:
    """The file is kept for a month."""
    name = hashlib.sha256(repr((query, place, extent)).encode()).hexdigest()
    path = cache_folder("downloads") / f"{name}.osm.pbf"
    if path.exists() and time.time() - path.stat().st_mtime < _FRESH_S:
        return path
    try:
        with _osmnx_settings():
            query = query.replace("BOX", _box(extent or _extent_of(str(place))))
            answer = _overpass_request(
                OrderedDict(data=f"{_make_overpass_settings()};{query};out;")
            )
    except (requests.RequestException, ValueError) as error:
        raise InputError(
            f"The {what} cannot be downloaded ({type(error).__name__}). Check the connection and"
            f" the proxy, or choose a file of {what}."
        ) from error
    if "remark" in answer:  # how Overpass says that an answer is incomplete
        raise InputError(f"The download stopped early ({answer['remark']}) Try a smaller area.")
    if not answer["elements"]:
        raise InputError(f"OpenStreetMap has no {what} there. Check the place or the extent.")
    with whole_file(path) as draft, osmium.SimpleWriter(draft) as writer:
        for element in answer["elements"]:
            writer.add(_osm_object(element))
    return path


@contextmanager
def _osmnx_settings() -> Iterator[None]:
    """Apply our settings for the block alone: they are global, and the caller may use osmnx too."""
    ours = {
        "use_cache": False,
        "doh_url_template": None,  # or a failed look-up goes to a third party
        "overpass_url": os.environ.get("CELLTRAIL_OVERPASS_URL", osmnx.settings.overpass_url),
        "nominatim_url": os.environ.get("CELLTRAIL_NOMINATIM_URL", osmnx.settings.nominatim_url),
    }
    settings = vars(osmnx.settings)
    theirs = {name: settings[name] for name in ours}
    settings.update(ours)
    try:
        yield
    finally:
        settings.update(theirs)


def _extent_of(place: str) -> Extent:
    try:
        west, south, east, north = osmnx.geocode_to_gdf(place).total_bounds
    except (osmnx._errors.InsufficientResponseError, TypeError) as error:
        raise InputError(
            f"OpenStreetMap knows no area called {place!r}. Add its country, or give an extent."
        ) from error
    return west, south, east, north


def _box(extent: Extent) -> str:
    area_km2 = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(shapely.box(*extent))[0] / 1e6
    west, south, east, north = extent
    if abs(area_km2) > _LARGEST_KM2 or east - west >= 180:
        raise InputError(
            f"The area to download is over {_LARGEST_KM2:,} km². Zoom in, or choose an .osm.pbf"
            " extract of the region."
        )
    return f"{south},{west},{north},{east}"


def _osm_object(element: dict[str, Any]) -> Any:
    common = {"id": element["id"], "tags": element.get("tags", {})}
    if element["type"] == "node":
        return osmium.osm.mutable.Node(location=(element["lon"], element["lat"]), **common)
    if element["type"] == "way":
        return osmium.osm.mutable.Way(nodes=element["nodes"], **common)
    members = [(member["type"][0], member["ref"], member["role"]) for member in element["members"]]
    return osmium.osm.mutable.Relation(members=members, **common)
